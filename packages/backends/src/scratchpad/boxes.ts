/** How much of an access one copy can move. */

import { type Access, type Axis, accessPattern, type Buffer, slope, type Value } from "@einkorn/compiler";

/** One copy moves a contiguous `run` for each of evenly spaced `rows`. The `outer` axes take a copy for each lane. */
export interface Box {
  readonly outer: readonly Axis[];
  readonly rows?: Axis;
  readonly run?: Axis;
}

export type IsDense = (buffer: Buffer) => boolean;

export function conjuncts(condition: Value | undefined): Value[] {
  if (condition?.kind === "apply" && condition.op === "and") return condition.operands.flatMap(conjuncts);
  return condition ? [condition] : [];
}

/** The axis that runs along memory, if one does. */
export function runOf(access: Access, axes: readonly Axis[], isDense: IsDense): Axis | undefined {
  return isDense(access.buffer) ? axes.findLast((axis) => accessPattern(access, axis) === "contiguous") : undefined;
}

/** Whether the lanes that touch memory are one range of the axis, evenly spaced, at every lane of `beside`. */
function isEven({ indices, checked, mask }: Access, axis: Axis, beside?: Axis): boolean {
  if (mask?.axes.includes(axis)) return false;
  return indices.every((index, at) => {
    const step = slope(index, axis);
    if (step === undefined || step > 2n ** 31n || step < -(2n ** 31n)) return false;
    const crosses = beside !== undefined && index.axes.includes(beside);
    if (crosses && slope(index, beside) === undefined) return false;
    return step === 0n || !checked[at] || (step === 1n && !crosses);
  });
}

/** For a tile that has these axes, outermost first. */
export function boxOf(access: Access, axes: readonly Axis[], isDense: IsDense): Box {
  const outer = [...axes];
  const last = runOf(access, axes.slice(-1), isDense);
  const run = last && isEven(access, last) ? outer.pop() : undefined;
  const next = outer.at(-1);
  const rows = next && isEven(access, next, run) ? outer.pop() : undefined;
  return { outer, rows, run };
}
