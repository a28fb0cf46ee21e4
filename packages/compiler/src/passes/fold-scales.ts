/**
 * Gives an inner matrix product one scale, which the host could compute, in place of a chain of factors and divisors.
 *
 *   sum(tanh(dot[m, n] / sqrt(D) / cap) for n)   →   sum(tanh(dot[m, n] * (1 / sqrt(D) / cap)) for n)
 */

import { exprsOf } from "../equations/equation.ts";
import { mul } from "../expr/arithmetic.ts";
import { type Expr, isHost, isOp } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import { factorsOf, isProduct, occurrencesOf, productOf } from "../expr/structure.ts";
import { mapEquations, type Pass } from "./pass.ts";

export const foldScales: Pass = (equations) => {
  const inner = new Set<Expr>(
    occurrencesOf(equations.flatMap(exprsOf)).flatMap(({ node, around }) =>
      around.length > 0 && isProduct(node) ? node : [],
    ),
  );
  const fold = rewriter((expr, original) => {
    if (inner.has(original)) inner.add(expr);
    if (!expr.heavy || expr.type === "i64" || !(isOp(expr, "mul") || isOp(expr, "div"))) return undefined;
    const factors = factorsOf(expr, isHost);
    const scales = factors.filter((factor) => isHost(factor.expr));
    const [product, ...others] = factors.filter((factor) => !scales.includes(factor));
    const foldable = others.length === 0 && !product.divides && inner.has(product.expr);
    return foldable ? mul(product.expr, productOf(scales, expr.type)) : undefined;
  });
  return mapEquations(equations, fold);
};
