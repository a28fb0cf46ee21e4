/** Matrix products, as calls of a provider's routines. Many rows share a packed right operand, and few stream it. */

import type { Axis, Statement, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { apply, type Expression, integer, less, plus, roundUp, times, truth, zero } from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import type { Lowering } from "./lowering.ts";
import { panelOf } from "./machine.ts";
import { assignRow } from "./one-row.ts";
import type { Dot } from "./prepare.ts";
import { call, inParts, lowerTranspose, tileOf } from "./routines.ts";
import { Rows } from "./rows.ts";
import { readScalar, Scalars, writeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import { applyValue, castValue, identityOf, readVariable } from "./values.ts";

/** The types of right operands that the routines widen by themselves. */
const WIDENED_BY_ROUTINES: readonly DType[] = ["f32", "bf16", "f16"];
/** A sum of this many products of two `i8` is exact in that type. */
const EXACT_DEPTH = { f32: 1024, index: 65536 };

function assignTile(lowering: Lowering, scope: Scope, target: Variable, value: Value): void {
  const [rows, columns] = target.axes;
  scope.repeat(`${rows.name}_at`, scope.placement(rows).count, 1, (inner, at) => {
    inner.moveTo(rows, at);
    assignRow(lowering, inner, target, value, columns);
  });
}

export function lowerDot(lowering: Lowering, outer: Scope, dot: Dot): void {
  const { machine } = lowering;
  const { target, axis } = dot;
  const [height, columns, depth] = [...target.axes, axis].map((each) => outer.placement(each).count);
  const adds = dot.overwrites ? apply("not", "bool", new Scalars(outer, []).of(dot.overwrites)) : truth(dot.accumulate);
  const words = lowering.narrow ? machine.words?.[dot.operands] : undefined;
  const many = less(integer(machine.fewRows), height);
  const wide = less(integer(runsAlong(lowering, dot) === axis ? machine.lanes / 2 : 0), columns);
  const clear = (scope: Scope): void =>
    scope.when(apply("not", "bool", adds), (inner) =>
      assignTile(lowering, inner, target, identityOf("sum", target.type, true)),
    );

  /** Has `multiply` give sums of a type, which for another type of target are added to it part by part. */
  const giving =
    (type: "f32" | "index", multiply: (scope: Scope, dot: Dot, adds: Expression) => void) => (scope: Scope) => {
      const [left, right] = [dot.left, dot.right].map((operand) => castValue(type, operand));
      if (target.type === type) return multiply(scope, { ...dot, left, right }, adds);
      const exact: Variable = { name: `${target.name}_part`, type, axes: target.axes, mutable: true };
      scope.frame.homes.set(exact, lowering.tile(exact, exact.axes));
      clear(scope);
      inParts(scope, axis, EXACT_DEPTH[type], (part) => {
        multiply(part, { ...dot, target: exact, left, right }, truth(false));
        const sum = castValue(target.type, castValue("index", readVariable(exact)));
        assignTile(lowering, part, target, applyValue("add", readVariable(target), sum));
      });
    };
  const packed = giving(words && target.type !== "f32" ? "index" : "f32", (...rest) =>
    multiplyPacked(lowering, words, ...rest),
  );
  const streamed = giving("f32", (...rest) => multiplyStreamed(lowering, ...rest));
  outer.when(apply("and", "bool", less(integer(0), height), less(integer(0), columns)), (scope) => {
    const some = (inner: Scope): void =>
      machine.fewRows === 0 ? packed(inner) : inner.either(apply("and", "bool", many, wide), packed, streamed);
    if (dot.accumulate && !dot.overwrites) scope.when(less(integer(0), depth), some);
    else scope.either(less(integer(0), depth), some, clear);
  });
}

/** The axis that the right operand's rows run along. */
function runsAlong(lowering: Lowering, { axis, target, right }: Dot): Axis {
  return lowering.layouts.bestAxis([axis, target.axes[1]], [right]);
}

/** The left operand as rows along the summed axis, transposed first if it lies the other way. */
function leftRows(lowering: Lowering, scope: Scope, { left, axis, target }: Dot, dtype: DType): Rows {
  const [across] = target.axes;
  let value = left;
  if (lowering.layouts.bestAxis([across, axis], [left]) !== axis) {
    const turned: Variable = { name: "left_turned", type: left.type, axes: left.axes, mutable: false };
    scope.frame.homes.set(turned, lowering.tile(turned, [across, axis]));
    lowerTranspose(lowering, scope, turned, left, across);
    value = readVariable(turned);
  }
  const rows = new Rows(lowering, scope, value, { across, along: axis, dtypes: [dtype] });
  rows.fill(scope);
  return rows;
}

function rightRows(lowering: Lowering, scope: Scope, dot: Dot, dtypes: readonly DType[]): Rows {
  const along = runsAlong(lowering, dot);
  const [across, batch] = along === dot.axis ? [dot.target.axes[1], lowering.machine.lanes] : [dot.axis, 16];
  return new Rows(lowering, scope, dot.right, { across, along, dtypes, batch });
}

/** Runs `use` on the rows, all at once or batch by batch, with the routines' operands `rows`, `first` and `count`. */
function inBatches(scope: Scope, right: Rows, use: (part: Scope, rows: Expression[]) => void): void {
  const { across, batch } = right.options;
  inParts(scope, across, right.inPlace ? undefined : batch, (part, first) => {
    right.fill(part);
    use(part, [right.table, first, part.placement(across).count]);
  });
}

function multiplyPacked(lowering: Lowering, words: DType | undefined, scope: Scope, dot: Dot, adds: Expression): void {
  const { machine } = lowering;
  const { axis, target } = dot;
  const [height, columns, depth] = [...target.axes, axis].map((each) => scope.placement(each).count);
  const left = leftRows(lowering, scope, dot, words ?? "f32");
  const right = rightRows(lowering, scope, dot, words ? [words] : WIDENED_BY_ROUTINES);
  const width = roundUp(lowering.blockOf(target.axes[1]), panelOf(machine));
  const panels = lowering.reserve("panels", "*f32", times(width, lowering.blockOf(axis)));
  const pack = `pack${words ? "Words" : ""}${right.options.along === axis ? "Along" : "Across"}` as const;
  if (pack !== "packAcross" || !right.gatherInto(scope, panels))
    inBatches(scope, right, (part, rows) => call(part, pack, right.dtype, panels, ...rows, columns, depth));
  const { pointer, strides } = tileOf(scope, target);
  call(scope, "dotPacked", left.dtype, pointer, strides[0], left.table, panels, height, columns, depth, adds);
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

function multiplyStreamed(lowering: Lowering, outer: Scope, dot: Dot, adds: Expression): void {
  const { axis, target } = dot;
  const height = outer.placement(target.axes[0]).count;
  const right = rightRows(lowering, outer, dot, WIDENED_BY_ROUTINES);
  const { along } = right.options;
  const general = (scope: Scope): void => {
    const left = leftRows(lowering, scope, dot, "f32");
    const { pointer, strides } = tileOf(scope, target);
    const routine = along === axis ? "dotAlong" : "dotAcross";
    inBatches(scope, right, (part, rows) =>
      call(
        part,
        routine,
        right.dtype,
        pointer,
        strides[0],
        left.table,
        ...rows,
        height,
        part.placement(along).count,
        adds,
      ),
    );
  };
  if (right.inPlace || along !== axis || !lowering.narrow) general(outer);
  else
    outer.either(
      apply("eq", "bool", height, integer(1)),
      (scope) => multiplyOneRow(lowering, scope, dot, adds),
      general,
    );
}
