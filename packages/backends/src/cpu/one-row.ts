/** Computes a value along one axis, into a tile or other scratch memory. */

import type { Axis, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { type Expression, integer, offset, times, vectorOfDType } from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import type { Lowering } from "./lowering.ts";
import { Scalars, writeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";

/** Gives a variable that has one axis left its value, in vectors if the kernel has them. */
export function assignRow(lowering: Lowering, scope: Scope, target: Variable, value: Value, axis: Axis): void {
  if (lowering.narrow) {
    const statement = { kind: "set" as const, target, value };
    lowerLanes(lowering, scope, axis, [{ statement, order: [axis], vector: true, comments: [] }]);
    return;
  }
  scope.repeat(`${axis.name}_at`, scope.placement(axis).count, 1, (inner, at) => {
    inner.moveTo(axis, at);
    writeScalar(inner, target, new Scalars(inner, [value]).of(value), true);
  });
}

/** Computes a value along one axis into the memory at `row`, which has room for whole vectors. */
export function computeRow(
  lowering: Lowering,
  scope: Scope,
  row: Expression,
  dtype: DType,
  value: Value,
  axis: Axis,
): void {
  const type = vectorOfDType(dtype) === "vi32" ? "index" : value.type;
  const target: Variable = { name: "row", type, axes: [axis], mutable: false };
  const pointer = offset(row, times(scope.placement(axis).skipped, integer(-1)));
  scope.frame.homes.set(target, { kind: "tile", pointer, dtype, axes: [axis], strides: [integer(1)] });
  assignRow(lowering, scope, target, value, axis);
}
