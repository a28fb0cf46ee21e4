/** The targets that a user can name: `host`, those that ship, and files. */

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { DtuMachine } from "@einkorn/layout";
import { EinkornError } from "@einkorn/spec";
import { fieldsOf, findDevice, targetOf } from "./devices.ts";
import { loadSystem, shippedNames, shippedSystem } from "./files.ts";
import { detectHost } from "./host.ts";
import type { System } from "./system.ts";
import type { Target } from "./target.ts";

export { parseSystem } from "./files.ts";

const KINDS = ["cpu", "gpu", "scratchpad"] as const;

export function targetNames(): string[] {
  return ["host", ...shippedNames()];
}

export function namedSystem(name: string, withGpus = true): System {
  if (name === "host") return detectHost(withGpus);
  if (shippedNames().includes(name)) return shippedSystem(name);
  if (existsSync(name)) return loadSystem(name);
  throw new EinkornError(
    `There is no target "${name}". Choose one of: ${targetNames().join(", ")}. Or give the path of a file.`,
  );
}

/** The system's first device of that kind. If it has none, another that runs kernels, for the caller to refuse. */
export function namedTarget(name: string, kind: Target["kind"] = "cpu"): Target {
  const system = namedSystem(name, kind === "gpu");
  const device = findDevice(system, [kind, ...KINDS]);
  if (device) return targetOf(system, device);
  throw new EinkornError(
    `The target ${name} has no device that runs kernels: one whose kind is cpu, gpu or scratchpad.`,
  );
}

/** What to compile for when nothing is named: `usual`, unless that is a GPU and this machine has a different one. */
export function defaultTarget(usual: Target): Target {
  if (usual.kind !== "gpu") return usual;
  const here = namedTarget("host", "gpu");
  return here.kind === "gpu" && !isDeepStrictEqual({ ...here, name: usual.name }, usual) ? here : usual;
}

export function namedDtu(name: string): DtuMachine {
  const system = namedSystem(name, false);
  const device = findDevice(system, ["dtu"]);
  if (device) return fieldsOf(system, device, "dtu");
  throw new EinkornError(`The target ${name} has no device whose kind is dtu. \`einkorn target dtu\` prints one.`);
}
