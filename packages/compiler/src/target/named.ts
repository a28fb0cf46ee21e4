/** The targets that a user can name. */

import { EinkornError } from "@einkorn/spec";
import { CPU_TARGETS } from "./cpus.ts";
import { detectHost } from "./host.ts";
import type { GpuTarget, Target } from "./target.ts";

const H100: GpuTarget = {
  kind: "gpu",
  name: "h100",
  capability: 90,
  multiprocessors: 132,
  sharedMemoryBytes: 227 * 1024,
  registers: 65536,
  l2Bytes: 50 * 1024 * 1024,
  tensorCopy: true,
};

const TARGETS = new Map<string, () => Target>([
  ["host", detectHost],
  ...CPU_TARGETS.map((target): [string, () => Target] => [target.name, () => target]),
  ["h100", () => H100],
]);

export function targetNames(): string[] {
  return [...TARGETS.keys()];
}

export function namedTarget(name: string): Target {
  const describe = TARGETS.get(name);
  if (!describe) throw new EinkornError(`There is no target "${name}". Choose one of: ${targetNames().join(", ")}.`);
  return describe();
}
