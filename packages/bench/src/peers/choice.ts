/** Which peers a run times, and what they are called. */

import { ArgumentError, type Spec } from "@einkorn/spec";
import type { RunOptions } from "../options.ts";
import type { Device } from "../results.ts";

const PREFIX = "peer_";
const TITLES: Readonly<Record<string, string>> = {
  eager: "PyTorch eager",
  compile: "torch.compile",
  onnx: "ONNX Runtime",
};
const GROUPS = [...Object.keys(TITLES), "library", "none"];

/** `key` is `eager`, `compile`, `onnx`, or the name of a spec's function. */
export function peerTitle(key: string): string {
  return key.startsWith(PREFIX) ? key.slice(PREFIX.length) : TITLES[key];
}

export function isChosen(key: string, { peers, torch = false }: RunOptions): boolean {
  const names = key.startsWith(PREFIX) ? ["library", peerTitle(key)] : [key];
  return peers ? names.some((name) => peers.includes(name)) : torch;
}

export function checkPeerNames(specs: readonly Spec[], { peers, torch }: RunOptions): void {
  if (!peers) return;
  if (!torch && peers.some((name) => name !== "onnx" && name !== "none"))
    throw new ArgumentError("These peers run the Python in each spec, so they need --torch.");
  const defined = specs.flatMap(({ reference = "" }) => [...reference.matchAll(/^(?:def )?peer_(\w+)/gm)]);
  const known = [...new Set([...GROUPS, ...defined.map(([, name]) => name)])];
  const unknown = peers.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new ArgumentError(`There is no peer "${unknown}". Choose from: ${known.join(", ")}.`);
}

/** On a GPU it may try its own matrix kernels beside cuBLAS. Every contender is then replayed as a graph. */
export function compileMode(device: Device, { autotune }: RunOptions): string {
  return device === "gpu" && autotune !== false ? "max-autotune-no-cudagraphs" : "default";
}
