/** Transpositions, sorts and random numbers, as calls of a provider's routines. */

import { type Axis, operandsOf, type Statement, type Value, type Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { apply, type Expression, integer, least, less, minus, offset, plus, type Routine, times } from "./code.ts";
import type { Lowering } from "./lowering.ts";
import { computeRow } from "./one-row.ts";
import { Rows } from "./rows.ts";
import { read, Scalars, writeScalar } from "./scalars.ts";
import { found, type Scope, type Tile } from "./scope.ts";

export function call(scope: Scope, op: Routine, dtype: DType, ...operands: Expression[]): void {
  scope.add({ kind: "routine", op, dtype, operands });
}

export function tileOf(scope: Scope, variable: Variable): Tile {
  const home = found(scope.frame.homes, variable);
  if (home.kind !== "tile") throw new Error(`"${variable.name}" has no tile.`);
  return home;
}

/** Runs `write` on parts of an axis that have at most `size` lanes, or with no size on the whole. */
export function inParts(
  scope: Scope,
  axis: Axis,
  size: number | undefined,
  write: (part: Scope, first: Expression) => void,
): void {
  if (!size) {
    write(scope, integer(0));
    return;
  }
  const { count } = scope.placement(axis);
  scope.repeat(`${axis.name}_first`, count, size, (part, first) => {
    part.restrict(axis, first, part.declare(`${axis.name}_part`, least(minus(count, first), integer(size))));
    write(part, first);
  });
}

/** Where a transposition writes: the current element, and the step from one row to the next. */
interface Turned {
  readonly dtype: DType;
  readonly stride: Expression;
  element(scope: Scope): Expression;
}

function turn(lowering: Lowering, scope: Scope, value: Value, [from, across]: readonly Axis[], result: Turned): void {
  const batch = 2 * lowering.machine.lanes;
  const rows = new Rows(lowering, scope, value, { across, along: from, dtypes: [result.dtype], batch });
  scope.when(less(integer(0), scope.placement(from).count), (inner) => {
    inner.moveTo(from, integer(0));
    inner.moveTo(across, integer(0));
    inParts(inner, across, rows.inPlace ? undefined : batch, (part) => {
      rows.fill(part);
      const counts = [across, from].map((axis) => part.placement(axis).count);
      call(part, "transpose", result.dtype, result.element(part), result.stride, rows.table, ...counts);
    });
  });
}

/** Makes a tile of the value whose last axis is not `from`, the one that the value is contiguous along. */
export function lowerTranspose(lowering: Lowering, scope: Scope, target: Variable, value: Value, from: Axis): void {
  const tile = tileOf(scope, target);
  turn(lowering, scope, value, [from, tile.axes[tile.axes.length - 1]], {
    dtype: tile.dtype,
    stride: tile.strides[tile.axes.indexOf(from)],
    element: (part) => part.elementOf(tile),
  });
}

export function lowerTransposedStore(
  lowering: Lowering,
  scope: Scope,
  store: Statement & { kind: "store" },
  from: Axis,
): void {
  const { access, value, axes } = store;
  const across = axes.find((axis) => lowering.layouts.isContiguous(access, axis)) as Axis;
  const { strides } = found(scope.frame.buffers, access.buffer.name);
  turn(lowering, scope, value, [from, across], {
    dtype: access.buffer.dtype,
    stride: strides[access.indices.findIndex((index) => index.axes.includes(from))],
    element: (part) => new Scalars(part, access.indices).address(access),
  });
}

export function lowerSort(lowering: Lowering, scope: Scope, sort: Statement & { kind: "sort" }): void {
  const { axis, ranks, target } = sort;
  const dtype = lowering.narrow && (sort.narrowKeys || lowering.ranges.fits(sort.keys)) ? "i32" : "i64";
  const keys = lowering.reserve(`${target.name}_keys`, `*${dtype}`, lowering.strideOf(axis));
  const order = lowering.reserve(`${target.name}_order`, "*i64", times(lowering.blockOf(axis), integer(2)));
  const { start, count } = scope.placement(axis);
  const wanted = scope.placement(ranks).count;
  computeRow(lowering, scope, keys, dtype, sort.keys, axis);
  call(scope, "sort", dtype, order, wanted, keys, count);
  scope.repeat(`${ranks.name}_at`, wanted, 1, (inner, at) => {
    inner.moveTo(ranks, at);
    const position = apply("when", "i64", less(at, count), read(offset(order, at)), integer(0));
    writeScalar(inner, target, plus(start, position), true);
  });
}

export function lowerDraws(scope: Scope, target: Variable, draw: Value): void {
  const tile = tileOf(scope, target);
  const axis = tile.axes[tile.axes.length - 1];
  const { count } = scope.placement(axis);
  scope.when(less(integer(0), count), (inner) => {
    inner.moveTo(axis, integer(0));
    const scalars = new Scalars(inner, [draw]);
    call(inner, "draw", "f32", inner.elementOf(tile), ...operandsOf(draw).map((each) => scalars.of(each)), count);
  });
}
