/**
 * Sums across the lanes last, where a sum of short sums would do that for each of them.
 *
 *     t[j] = sum(x[j, i] along i); y += sum(t * s[j] along j)   →   t[i] = sum(x[j, i] * s[j] along j); y += sum(t along i)
 */

import { allStatements, type Statement, type Value, type Variable, valuesOf } from "@einkorn/compiler";
import type { Layouts } from "./layouts.ts";
import { applyValue, readVariable, variablesIn } from "./values.ts";

/** Over more vectors than this, the sum across the lanes of each row costs little. */
const MOST_VECTORS = 4;

type Reduce = Statement & { kind: "reduce" };

const isSum = (statement?: Statement): statement is Reduce =>
  statement?.kind === "reduce" && statement.op === "sum" && statement.target.type === "f32";

/** The value with `term` in the variable's place, if it is the variable times other things. */
function scaled(value: Value, variable: Variable, term: Value): Value | undefined {
  if (value.kind === "variable") return value.variable === variable ? term : undefined;
  if (value.kind !== "apply" || value.op !== "mul") return undefined;
  const [own, ...others] = value.operands.filter((operand) => variablesIn([operand]).includes(variable));
  const inner = own && others.length === 0 ? scaled(own, variable, term) : undefined;
  return inner && applyValue("mul", ...value.operands.map((operand) => (operand === own ? inner : operand)));
}

export function sumLanesLast(body: readonly Statement[], layouts: Layouts): Statement[] {
  const readers = (variable: Variable): number =>
    allStatements(body).filter((each) => variablesIn(valuesOf(each)).includes(variable)).length;
  const result: Statement[] = [];
  for (const outer of body) {
    const at = result.findLastIndex(({ kind }) => kind !== "comment");
    const inner = result[at];
    const nested = isSum(outer) && isSum(inner) && !inner.accumulate && inner.target.axes.includes(outer.axis);
    const short =
      nested && inner.axis.block.kind === "literal" && Number(inner.axis.block.value) <= MOST_VECTORS * layouts.lanes;
    const value =
      short && readers(inner.target) === 1 && layouts.bestAxis(inner.value.axes, [inner.value]) === inner.axis
        ? scaled(outer.value, inner.target, inner.value)
        : undefined;
    if (!value || !nested) {
      result.push("body" in outer ? { ...outer, body: sumLanesLast(outer.body, layouts) } : outer);
      continue;
    }
    const target = { ...inner.target, axes: value.axes.filter((axis) => axis !== outer.axis) };
    result[at] = { ...inner, target, axis: outer.axis, value };
    result.push({ ...outer, axis: inner.axis, value: readVariable(target) });
  }
  return result;
}
