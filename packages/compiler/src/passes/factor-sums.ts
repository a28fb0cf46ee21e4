/**
 * Moves out of a sum the factors that do not change within it, and turns a factor that masks into a filter.
 *
 *   sum(w[n] / total * v[n] for n in range(N))   →   sum(w[n] * v[n] for n in range(N)) / total if 0 < N else 0
 */

import { and, select } from "../expr/logic.ts";
import { bool, constant, dependsOn, type Expr, isConstant, isOp, labelled, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter } from "../expr/rewrite.ts";
import { factorsOf, productOf } from "../expr/structure.ts";
import { mapEquations, type Pass, type PassContext } from "./pass.ts";

/** Whether a reduction has any term. */
export function hasTerms(node: Reduction): Expr {
  return reduce("any", node.index, node.filter, bool(true));
}

function factorSum(node: Reduction, context: PassContext): Expr {
  const { index, type } = node;
  const factors = factorsOf(node.body, (expr) => !dependsOn(expr, index));
  // A computed mask is a filter, but data that is multiplied by 0 may be infinite, and then the product is NaN.
  const mask = factors.find(
    ({ expr, divides }) => !divides && isOp(expr, "select") && isConstant(expr.args[2], 0) && expr.args[1].heavy,
  );
  if (mask) {
    const rest = factors.map((factor) => (factor === mask ? { ...mask, expr: mask.expr.args[1] } : factor));
    const filtered = reduce("sum", index, and(node.filter, mask.expr.args[0]), productOf(rest, type), node.weight);
    return factorAll(context)(filtered);
  }
  const fixed = factors.filter((factor) => !dependsOn(factor.expr, index));
  if (fixed.length === 0 || fixed.length === factors.length) return node;
  const inner = reduce(
    "sum",
    index,
    node.filter,
    productOf(
      factors.filter((factor) => !fixed.includes(factor)),
      type,
    ),
    node.weight,
  );
  labelled(inner, node.label);
  for (const { expr } of fixed)
    if (expr.label && expr.heavy)
      context.note(`${describe(expr)} is applied once, after the sum of ${describe(node)}.`);
  const scaled = productOf([{ expr: inner, divides: false }, ...fixed], type);
  const harmless = fixed.every(
    ({ expr }) => expr.kind === "constant" && Number.isFinite(expr.value) && expr.value !== 0,
  );
  return harmless ? scaled : select(hasTerms(node), scaled, constant(type, 0));
}

function factorAll(context: PassContext): (expr: Expr) => Expr {
  return rewriter((expr) =>
    expr.kind === "reduce" && expr.op === "sum" && expr.type !== "i64" ? factorSum(expr, context) : undefined,
  );
}

export const factorSums: Pass = (equations, context) => mapEquations(equations, factorAll(context));
