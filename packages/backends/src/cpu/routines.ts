/** Products, transpositions, sorts and random numbers, as calls of a provider's routines. */

import { type Axis, operandsOf, type Statement, type Value, type Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import {
  apply,
  type Expression,
  integer,
  least,
  less,
  minus,
  offset,
  plus,
  type Routine,
  roundUp,
  times,
  truth,
  zero,
} from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import type { Lowering } from "./lowering.ts";
import type { Dot } from "./prepare.ts";
import { assignRow, computeRow, Rows } from "./rows.ts";
import { read, readScalar, Scalars, writeScalar } from "./scalars.ts";
import { found, type Scope, type Tile } from "./scope.ts";
import { applyValue, castValue, identityOf, readVariable } from "./values.ts";

/** The types of right operands that the routines widen by themselves. */
const WIDENED_BY_ROUTINES: readonly DType[] = ["f32", "bf16", "f16"];
/** A sum of this many products of two `i8` is exact in `f32`. */
const EXACT_DEPTH = 1024;

function call(scope: Scope, op: Routine, dtype: DType, ...operands: Expression[]): void {
  scope.add({ kind: "routine", op, dtype, operands });
}

function tileOf(scope: Scope, variable: Variable): Tile {
  const home = found(scope.frame.homes, variable);
  if (home.kind !== "tile") throw new Error(`"${variable.name}" has no tile.`);
  return home;
}

/** Runs `write` on parts of an axis that have at most `size` lanes, or with no size on the whole. */
function inParts(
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

function assignTile(lowering: Lowering, scope: Scope, target: Variable, value: Value): void {
  const [rows, columns] = target.axes;
  scope.repeat(`${rows.name}_at`, scope.placement(rows).count, 1, (inner, at) => {
    inner.moveTo(rows, at);
    assignRow(lowering, inner, target, value, columns);
  });
}

/** Makes a tile of the value whose last axis is not `from`, the one that the value is contiguous along. */
export function lowerTranspose(lowering: Lowering, scope: Scope, target: Variable, value: Value, from: Axis): void {
  const tile = tileOf(scope, target);
  const across = tile.axes[tile.axes.length - 1];
  const batch = 2 * lowering.machine.lanes;
  const rows = new Rows(lowering, scope, value, { across, along: from, dtypes: [tile.dtype], batch });
  scope.when(less(integer(0), scope.placement(from).count), (inner) => {
    inner.moveTo(from, integer(0));
    inner.moveTo(across, integer(0));
    inParts(inner, across, rows.inPlace ? undefined : batch, (part) => {
      rows.fill(part);
      const counts = [across, from].map((axis) => part.placement(axis).count);
      call(
        part,
        "transpose",
        tile.dtype,
        part.elementOf(tile),
        tile.strides[tile.axes.indexOf(from)],
        rows.table,
        ...counts,
      );
    });
  });
}

export function lowerDot(lowering: Lowering, scope: Scope, dot: Dot): void {
  const { target, axis } = dot;
  const zeros = identityOf("sum", target.type, true);
  if (target.type === "f32") {
    const some = less(integer(0), scope.placement(axis).count);
    const adds = dot.overwrites
      ? apply("not", "bool", new Scalars(scope, []).of(dot.overwrites))
      : truth(dot.accumulate);
    const body = scope.block((inner) => multiply(lowering, inner, dot, adds));
    const clear = (inner: Scope): void =>
      inner.when(apply("not", "bool", adds), (empty) => assignTile(lowering, empty, target, zeros));
    scope.add({
      kind: "if",
      condition: some,
      body,
      otherwise: dot.accumulate && !dot.overwrites ? [] : scope.block(clear),
    });
    return;
  }
  const exact: Variable = { name: `${target.name}_part`, type: "f32", axes: target.axes, mutable: true };
  scope.frame.homes.set(exact, lowering.tile(exact, exact.axes));
  if (!dot.accumulate) assignTile(lowering, scope, target, zeros);
  inParts(scope, axis, EXACT_DEPTH, (part) => {
    const [left, right] = [castValue("f32", dot.left), castValue("f32", dot.right)];
    multiply(lowering, part, { ...dot, target: exact, left, right }, truth(false));
    const sum = castValue(target.type, castValue("index", readVariable(exact)));
    assignTile(lowering, part, target, applyValue("add", readVariable(target), sum));
  });
}

/** The left operand as rows along the summed axis, transposed first if it lies the other way. */
function leftRows(lowering: Lowering, scope: Scope, { left, axis, target }: Dot): Rows {
  const [across] = target.axes;
  const options = { across, along: axis, dtypes: ["f32" as const] };
  if (lowering.layouts.bestAxis([across, axis], [left]) === axis) return new Rows(lowering, scope, left, options);
  const turned: Variable = { name: "left_turned", type: "f32", axes: left.axes, mutable: false };
  scope.frame.homes.set(turned, lowering.tile(turned, [across, axis]));
  lowerTranspose(lowering, scope, turned, left, across);
  return new Rows(lowering, scope, readVariable(turned), options);
}

/** With one row, a right operand that has to be computed is best used at once, from its registers. */
function multiplyOneRow(lowering: Lowering, scope: Scope, { target, axis, left, right }: Dot, adds: Expression): void {
  const [rowAxis, columnAxis] = target.axes;
  const total: Variable = { name: "total", type: "f32", axes: target.axes, mutable: false };
  const value = applyValue("mul", left, right);
  const statement: Statement = { kind: "reduce", op: "sum", target: total, axis, value, accumulate: false };
  scope.repeat(`${columnAxis.name}_at`, scope.placement(columnAxis).count, 1, (inner, at) => {
    inner.moveTo(rowAxis, integer(0));
    inner.moveTo(columnAxis, at);
    lowerLanes(lowering, inner, axis, [{ statement, order: [axis], vector: true, comments: [] }]);
    const before = apply("when", "f32", adds, readScalar(inner, target), zero("f32"));
    writeScalar(inner, target, plus(before, readScalar(inner, total)), true);
  });
}

/** A product over at least one lane. It `adds` to its target, or else overwrites it. */
function multiply(lowering: Lowering, outer: Scope, dot: Dot, adds: Expression): void {
  const { axis, target } = dot;
  const [height, columns] = target.axes.map((each) => outer.placement(each).count);
  const along = lowering.layouts.bestAxis([axis, target.axes[1]], [dot.right]);
  const across = along === axis ? target.axes[1] : axis;
  const batch = along === axis ? lowering.machine.lanes : 8;
  outer.when(apply("and", "bool", less(integer(0), height), less(integer(0), columns)), (scope) => {
    const right = new Rows(lowering, scope, dot.right, { across, along, dtypes: WIDENED_BY_ROUTINES, batch });
    const general = (inner: Scope): void => multiplyRows(lowering, inner, dot, right, adds);
    if (right.inPlace || along !== axis || !lowering.narrow || lowering.machine.fewRows === 0) {
      general(scope);
      return;
    }
    const body = scope.block((inner) => multiplyOneRow(lowering, inner, dot, adds));
    scope.add({
      kind: "if",
      condition: apply("eq", "bool", height, integer(1)),
      body,
      otherwise: scope.block(general),
    });
  });
}

/** Many rows share a packed right operand, and few read it where it lies. */
function multiplyRows(lowering: Lowering, scope: Scope, dot: Dot, right: Rows, adds: Expression): void {
  const { machine } = lowering;
  const { axis, target } = dot;
  const { across, along, batch } = right.options;
  const way = along === axis ? "Along" : "Across";
  const [height, columns, depth] = [...target.axes, axis].map((each) => scope.placement(each).count);
  const result = tileOf(scope, target);
  const left = leftRows(lowering, scope, dot);
  left.fill(scope);
  const width = roundUp(lowering.blockOf(target.axes[1]), machine.blockVectors * machine.lanes);
  const panels = lowering.reserve("panels", "*f32", times(width, lowering.blockOf(axis)));
  const many = less(integer(machine.fewRows), height);
  const wide = less(integer(machine.lanes / 2), columns);
  const packs = scope.declare(
    "packs",
    way === "Along" && machine.fewRows > 0 ? apply("and", "bool", many, wide) : many,
  );
  const operands = [result.pointer, result.strides[0], left.table];
  inParts(scope, across, right.inPlace ? undefined : batch, (part, first) => {
    right.fill(part);
    const rows = [right.table, first, part.placement(across).count];
    const length = part.placement(along).count;
    part.add({
      kind: "if",
      condition: packs,
      body: part.block((inner) => call(inner, `pack${way}`, right.dtype, panels, ...rows, columns, depth)),
      otherwise: part.block((inner) =>
        call(inner, `dot${way}`, right.dtype, ...operands, ...rows, height, length, adds),
      ),
    });
  });
  scope.when(packs, (inner) => call(inner, "dotPacked", "f32", ...operands, panels, height, columns, depth, adds));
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
