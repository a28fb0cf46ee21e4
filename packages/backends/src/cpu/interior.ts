/** The lanes of a loop over vectors where checked indices are surely in range, and need no masks. */

import { type Axis, slope, valuesOf } from "@einkorn/compiler";
import { apply, type Expression, integer, least, minus } from "./code.ts";
import type { Scalars } from "./scalars.ts";
import { found } from "./scope.ts";
import type { Task } from "./tasks.ts";
import { loadsIn } from "./values.ts";

/** It covers each index that steps by one. With none of those, there is no edge to keep apart. */
export function interiorOf(
  before: Scalars,
  axis: Axis,
  tasks: readonly Task[],
): { first: Expression; stop: Expression } | undefined {
  const { scope } = before;
  const accesses = tasks.flatMap(({ statement }) => [
    ...loadsIn(valuesOf(statement)),
    ...(statement.kind === "store" ? [statement.access] : []),
  ]);
  const checks = accesses.flatMap(({ buffer, indices, checked }) =>
    indices.flatMap((index, at) => {
      if (!checked[at] || slope(index, axis) !== 1n) return [];
      return { start: before.held(index), extent: found(scope.frame.buffers, buffer.name).shape[at] };
    }),
  );
  if (checks.length === 0) return undefined;
  const lowest = checks.map(({ start }) => start).reduce(least);
  // Starts are kept above -2^62, so that nothing wraps.
  const ends = checks.map(({ start, extent }) => minus(extent, apply("max", "i64", start, integer(-(2 ** 62)))));
  return {
    first: scope.declare("interior_first", minus(integer(0), apply("max", "i64", lowest, integer(-(2 ** 62))))),
    stop: scope.declare("interior_stop", ends.reduce(least, scope.placement(axis).count)),
  };
}
