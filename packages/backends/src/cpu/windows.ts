/**
 * Loops over a window, which only update tiles. All their turns can share one pass over those, in registers.
 *
 *     for r: let i2 = i + r; y[i, j] = y + x[i2, j]   →   each i: lanes j: for r: y = y + x[i + r, j]
 */

import { allStatements, mapValues, type Statement, type Value, valuesOf } from "@einkorn/compiler";
import { inlineLets, literalValue, loadsIn, substituter, variablesIn } from "./values.ts";

type Loop = Statement & { kind: "loop" };

const MOST_UNROLLED = 16;

/** Whether all that a loop does is to update tiles of one shape, from memory that its turns share or gather. */
export function isWindow(loop: Statement): loop is Loop {
  if (loop.kind !== "loop") return false;
  const statements = allStatements([loop]);
  const updates = statements.filter(({ kind }) => kind !== "loop" && kind !== "comment");
  const axes = updates[0] && "target" in updates[0] ? updates[0].target.axes : [];
  const isUpdate = (each: Statement): boolean =>
    (each.kind === "set" || each.kind === "let") &&
    each.target.axes.length === axes.length &&
    axes.every((axis) => each.target.axes.includes(axis));
  if (axes.length === 0 || !updates.every(isUpdate)) return false;
  const isCounter = (index: Value): boolean =>
    index.kind === "cast" ? isCounter(index.operand) : index.kind === "variable" && index.variable === loop.counter;
  // Turns that each read a whole tile of their own are better streamed one after another.
  const streams = loadsIn(updates.flatMap(valuesOf)).some(
    ({ indices }) =>
      indices.some(isCounter) && axes.every((axis) => indices.some((index) => index.axes.includes(axis))),
  );
  return !streams || turnsOf(loop) <= MOST_UNROLLED;
}

/** NaN where it is not known. */
function turnsOf(loop: Loop): number {
  const [start, stop, step] = valuesOf(loop).map((each) =>
    each.kind === "literal" && Math.abs(Number(each.value)) < 2 ** 30 ? Number(each.value) : Number.NaN,
  );
  return Math.max(0, Math.ceil((stop - start) / step));
}

function unrolled(loop: Loop): Statement[] {
  const updates = loop.body.filter(({ kind }) => kind !== "comment");
  const { start, step, counter } = loop;
  const short = turnsOf(loop) * updates.length <= MOST_UNROLLED && updates.every(({ kind }) => kind !== "loop");
  if (!short || start.kind !== "literal" || step.kind !== "literal") return [loop];
  const again = updates.map((each): Statement => (each.kind === "let" ? { ...each, kind: "set" } : each));
  if (updates.some((each) => each.kind === "let" && !each.target.mutable)) return [loop];
  return Array.from({ length: turnsOf(loop) }).flatMap((_, turn) => {
    const position = literalValue(counter.type, BigInt(start.value) + BigInt(turn) * BigInt(step.value));
    const rewrite = substituter(new Map([[counter, position]]));
    return (turn === 0 ? loop.body : again).map((update) => mapValues(update, rewrite));
  });
}

/** Inlines what each window computes on the way to its updates, and writes out the short ones. */
export function flattenWindows(body: readonly Statement[]): Statement[] {
  return body.flatMap((statement): Statement[] => {
    if (!("body" in statement)) return [statement];
    const nested = { ...statement, body: flattenWindows(statement.body) };
    const [flat] = inlineLets([nested], (value) => variablesIn([value]).every(({ mutable }) => !mutable));
    return isWindow(flat) ? unrolled(flat) : [nested];
  });
}
