/**
 * Sums the parts of a term apart, where that shows a matrix product.
 *
 *   sum(x[m, k] * a[n, k] + z[m, k] * b[n, k] for k)   →   sum(x[m, k] * a[n, k] for k) + sum(z[m, k] * b[n, k] for k)
 */

import { type Expr, isOp, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reapply, reduce, rewriter } from "../expr/rewrite.ts";
import { isProduct, isProductNest } from "../expr/structure.ts";
import { mapEquations, type Pass } from "./pass.ts";

const MOST_PARTS = 4;

const isSum = (expr: Expr): expr is Expr & { kind: "apply" } => isOp(expr, "add") || isOp(expr, "sub");

function partsOf(term: Expr, depth = MOST_PARTS): Expr[] {
  return depth > 0 && isSum(term) ? term.args.flatMap((part) => partsOf(part, depth - 1)) : [term];
}

function splitSum(node: Reduction): Expr | undefined {
  const parts = partsOf(node.body);
  if (parts.length < 2 || parts.length > MOST_PARTS || isProduct(node)) return undefined;
  const sums = new Map(parts.map((part) => [part, reduce("sum", node.index, node.filter, part)]));
  const rebuilt = (term: Expr): Expr =>
    sums.get(term) ?? reapply(term as Expr & { kind: "apply" }, term.args.map(rebuilt));
  return [...sums.values()].some(isProductNest) ? rebuilt(node.body) : undefined;
}

export const splitTerms: Pass = (equations, context) =>
  mapEquations(
    equations,
    rewriter((expr) => {
      const plain = expr.kind === "reduce" && expr.op === "sum" && expr.type === "f32" && !expr.weight;
      const split = plain ? splitSum(expr) : undefined;
      if (split) context.note(`The parts of each term of ${describe(expr)} are summed apart, as matrix products.`);
      return split;
    }),
  );
