/** What changes a declared tensor after it has its starting value. */

import type { Call, Operator, TensorDeclaration, Write } from "./operator.ts";

/** The callee's inout that the caller's tensor `name` is given for, if there is one. */
export function inoutOf(call: Call, name: string): TensorDeclaration | undefined {
  return call.callee.tensors.find((tensor) => tensor.role === "inout" && call.tensors.get(tensor.name)?.name === name);
}

/** The callee's output that gives the caller's tensor `name`, if there is one. */
export function outputOf(call: Call, name: string): TensorDeclaration | undefined {
  return call.callee.tensors.filter((tensor) => tensor.role === "output")[call.results.indexOf(name)];
}

const known = new WeakMap<Operator, Map<string, (Write | Call)[]>>();

function indexUpdates({ writes, calls }: Operator): Map<string, (Write | Call)[]> {
  const updates = new Map<string, (Write | Call)[]>();
  for (const update of [...writes, ...calls].sort((a, b) => a.place.line - b.place.line)) {
    const names = "callee" in update ? [...update.tensors.values()].map(({ name }) => name) : [update.target];
    for (const name of new Set(names)) {
      if ("callee" in update && !inoutOf(update, name)) continue;
      if (!updates.get(name)?.push(update)) updates.set(name, [update]);
    }
  }
  return updates;
}

/** The writes to a tensor and the calls that update it, in the order written. */
export function updatesOf(operator: Operator, name: string): readonly (Write | Call)[] {
  if (!known.has(operator)) known.set(operator, indexUpdates(operator));
  return known.get(operator)?.get(name) ?? [];
}
