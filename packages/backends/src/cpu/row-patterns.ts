/**
 * Rows whose elements all lie at the same offsets from their starts, as those of a convolution's operands do.
 *
 *     x[c(k), 2 * j(n) + s(k)?], a row for each k   →   start[k] + offset[n], wherever 0 <= s(k) + 2 * j(n) < extent
 */

import type { Axis, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { type Expression, integer, least, offset, plus, times, truth } from "./code.ts";
import type { Lowering } from "./lowering.ts";
import { computeRow } from "./one-row.ts";
import { Scalars } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";
import { applyValue, castValue, literalValue, readVariable } from "./values.ts";

/** How many checked indices may differ both between rows and along them. */
const MOST_EDGES = 3;
const ZERO = literalValue("i64", 0n);

export interface Pattern {
  /** Notes where the current row starts, as row `at` of the next batch. */
  addRow(scope: Scope, at: Expression): void;
  /** `strides` lead from one row of the result to the next, and from one panel's part of a row to the next's. */
  gather(scope: Scope, result: Expression, strides: readonly [Expression, Expression]): void;
}

/** An index as a part that is the same along a row, plus one that is the same for all rows. */
interface Parts {
  readonly row: Value;
  readonly lane: Value;
}

function partsOf(index: Value, across: Axis, along: Axis): Parts | undefined {
  if (!index.axes.includes(across)) return { row: ZERO, lane: castValue("i64", index) };
  if (!index.axes.includes(along)) return { row: castValue("i64", index), lane: ZERO };
  if (index.kind !== "apply" || index.type !== "index" || (index.op !== "add" && index.op !== "sub")) return undefined;
  const [a, b] = index.operands.map((operand) => partsOf(operand, across, along));
  return a && b && { row: applyValue(index.op, a.row, b.row), lane: applyValue(index.op, a.lane, b.lane) };
}

/** If a load has such rows, this computes the offsets. Rows are to have the type `dtype`. */
export function patternOf(
  lowering: Lowering,
  scope: Scope,
  load: Value,
  { across, along }: { readonly across: Axis; readonly along: Axis },
  dtype: DType,
): Pattern | undefined {
  if (load.kind !== "load" || !lowering.machine.gathersRows || !lowering.narrow) return undefined;
  const { access } = load;
  const { buffer, indices, checked, mask } = access;
  const floats = ["f32", "bf16", "f16"].includes(buffer.dtype) && [buffer.dtype, "f32"].includes(dtype);
  if (!floats || mask?.axes.includes(across) || lowering.layouts.isContiguous(access, along)) return undefined;
  const parts = indices.flatMap((index) => partsOf(index, across, along) ?? []);
  const checks = [...indices.keys()].filter((at) => checked[at]);
  const edges = checks.filter((at) => indices[at].axes.includes(across));
  const narrow = edges.every((at) => indices[at].type === "index");
  if (parts.length < indices.length || edges.length > MOST_EDGES || !narrow) return undefined;

  const { shape, strides } = found(scope.frame.buffers, buffer.name);
  const known = (expression: Expression): Value => {
    const variable: Variable = { name: "size", type: "i64", axes: [], mutable: false };
    scope.frame.homes.set(variable, scope.declare(`${buffer.name}_size`, expression));
    return readVariable(variable);
  };
  const test = (op: "le" | "lt", a: Value, b: Value): Value => ({ ...applyValue(op, a, b), type: "bool" });
  const total = parts
    .map(({ lane }, at) => applyValue("mul", lane, known(strides[at])))
    .reduce((a, b) => applyValue("add", a, b));
  const allowed = checks
    .filter((at) => !edges.includes(at))
    .flatMap((at) => [test("le", ZERO, parts[at].lane), test("lt", parts[at].lane, known(shape[at]))])
    .reduce((a, b) => applyValue("and", a, b), mask ?? literalValue("bool", true));

  const [length, most] = [lowering.strideOf(along), lowering.blockOf(across)];
  const offsets = lowering.reserve(`${buffer.name}_offsets`, "*i64", length);
  const lanes = lowering.reserve(`${buffer.name}_lanes`, "*i32", times(length, integer(1 + edges.length)));
  const starts = lowering.reserve(`${buffer.name}_starts`, `**${buffer.dtype}`, most);
  const limits = lowering.reserve(`${buffer.name}_limits`, "*i32", times(plus(most, integer(1)), integer(MOST_EDGES)));
  const writeLimits = (inner: Scope, row: Expression, values: readonly Expression[]): void => {
    for (const [edge, value] of values.entries()) {
      const element = offset(limits, plus(times(row, integer(MOST_EDGES)), integer(edge)));
      inner.add({ kind: "effect", op: "write", operands: [element, value] });
    }
  };
  writeLimits(
    scope,
    integer(0),
    edges.map((at) => least(shape[at], integer(2 ** 31))),
  );
  computeRow(lowering, scope, offsets, "i64", total, along);
  for (const [row, value] of [allowed, ...edges.map((at) => parts[at].lane)].entries()) {
    computeRow(lowering, scope, offset(lanes, times(length, integer(row))), "i32", castValue("index", value), along);
  }
  return {
    addRow(inner, row) {
      const scalars = new Scalars(
        inner,
        parts.map((each) => each.row),
      );
      const start = scalars.address({ ...access, indices: parts.map((each) => each.row) });
      inner.add({ kind: "effect", op: "setRow", operands: [starts, row, start] });
      writeLimits(
        inner,
        plus(row, integer(1)),
        edges.map((at) => scalars.of(parts[at].row)),
      );
    },
    gather(inner, result, resultStrides) {
      const [count, live] = [across, along].map((axis) => inner.placement(axis).count);
      const pattern = [offsets, lanes, length, integer(edges.length), limits];
      const operands = [result, ...resultStrides, starts, count, live, ...pattern, truth(dtype !== buffer.dtype)];
      inner.add({ kind: "routine", op: "gatherRows", dtype: buffer.dtype, operands });
    },
  };
}
