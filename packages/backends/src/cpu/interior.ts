/**
 * The lanes of a loop over vectors where checked indices are surely in range and clamps do nothing.
 *
 *     x[max(j - 1, 0)] + x[j + 1?]   →   from lane 1 to the last but one: x[j - 1] + x[j + 1], with no masks
 */

import { type Axis, mapValues, slope, type Value, valuesOf, visitValues } from "@einkorn/compiler";
import { apply, type Expression, integer, least, minus, plus } from "./code.ts";
import { DIVISIONS } from "./quotients.ts";
import type { Scalars } from "./scalars.ts";
import { found } from "./scope.ts";
import type { Task } from "./tasks.ts";
import { isIntegerType, loadsIn, rewriter } from "./values.ts";

export interface Interior {
  readonly first: Expression;
  readonly stop: Expression;
  /** The tasks as they are there. */
  readonly tasks: readonly Task[];
}

/** A position that steps by one, and its limit, if the value is the one clamped by the other. */
export function clampAlong(value: Value, axis: Axis): [position: Value, limit: Value] | undefined {
  if (value.kind !== "apply" || (value.op !== "min" && value.op !== "max") || !isIntegerType(value.type))
    return undefined;
  const [position, limit] = value.operands[0].axes.includes(axis) ? value.operands : value.operands.toReversed();
  return slope(position, axis) === 1n && !limit.axes.includes(axis) ? [position, limit] : undefined;
}

/** It covers each index that steps by one. With none of those, there is no edge to keep apart. */
export function interiorOf(before: Scalars, axis: Axis, original: readonly Task[]): Interior | undefined {
  const { scope } = before;
  // Operands are kept within 2^61, so that nothing wraps.
  const near = (bound: Expression): Expression =>
    least(apply("max", "i64", bound, integer(-(2 ** 61))), integer(2 ** 61));
  const firsts: Expression[] = [];
  const stops: Expression[] = [];
  // The loop has been cut into runs by its divisions, and a dividend that lost its clamp would make a new one.
  const divided = new Set<Value>();
  visitValues(
    original.flatMap(({ statement }) => valuesOf(statement)),
    (value) => {
      if (value.kind === "apply" && isIntegerType(value.type) && DIVISIONS.has(value.op))
        visitValues([value.operands[0]], (part) => void divided.add(part));
    },
  );
  const unclamp = rewriter((value) => {
    const clamp = divided.has(value) ? undefined : clampAlong(value, axis);
    if (!clamp || value.kind !== "apply") return value;
    const [position, limit] = clamp.map((each) => near(before.held(each)));
    if (value.op === "max") firsts.push(minus(limit, position));
    else stops.push(plus(minus(limit, position), integer(1)));
    return clamp[0];
  });
  const tasks = original.map((task) => (task.body ? task : { ...task, statement: mapValues(task.statement, unclamp) }));
  const accesses = tasks.flatMap(({ statement }) => [
    ...loadsIn(valuesOf(statement)),
    ...(statement.kind === "store" ? [statement.access] : []),
  ]);
  for (const { buffer, indices, checked } of accesses) {
    for (const [at, index] of indices.entries()) {
      if (!checked[at] || slope(index, axis) !== 1n) continue;
      const start = near(before.held(index));
      firsts.push(minus(integer(0), start));
      stops.push(minus(found(scope.frame.buffers, buffer.name).shape[at], start));
    }
  }
  if (firsts.length + stops.length === 0) return undefined;
  return {
    first: scope.declare(
      "interior_first",
      firsts.reduce((a, b) => apply("max", "i64", a, b), integer(0)),
    ),
    stop: scope.declare("interior_stop", stops.reduce(least, scope.placement(axis).count)),
    tasks,
  };
}
