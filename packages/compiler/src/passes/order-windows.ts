/**
 * Puts the windows of a matrix product outside its other sums, so that the matrix unit gets a long depth.
 *
 *   sum(x[c, i + r] * w[f, c, r] for c for r if 0 <= i + r < L)   →   sum(x[c, i + r] * w[f, c, r] for r for c)
 *
 * A filter that only keeps the window inside its tensor is dropped, since a load outside is 0.
 */

import { and, conjuncts } from "../expr/logic.ts";
import { type Expr, hasHostRange, indexOver, isConstant, labelled, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { factorsOf, isProduct } from "../expr/structure.ts";
import { slides, windowEdges } from "../expr/windows.ts";
import { mapEquations, type Pass } from "./pass.ts";

const isSum = (expr: Expr): expr is Reduction => expr.kind === "reduce" && expr.op === "sum" && !expr.weight;
const innermost = (node: Reduction): Reduction => (isSum(node.body) ? innermost(node.body) : node);

function withoutEdges(node: Reduction): Expr {
  const loads = factorsOf(innermost(node).body).flatMap(({ expr, divides }) =>
    expr.kind === "load" && !divides ? expr : [],
  );
  const edges = windowEdges(node.filter, node.index, loads);
  return reduce("sum", node.index, and(...conjuncts(node.filter).filter((term) => !edges.includes(term))), node.body);
}

function outward(node: Expr): Expr {
  if (!isSum(node) || !isSum(node.body)) return node;
  const inner = node.body;
  const swaps = isConstant(inner.filter, true) && hasHostRange(inner.index) && hasHostRange(node.index);
  if (!swaps || slides(node.index, node.body) || !slides(inner.index, inner.body)) return node;
  const window = indexOver(inner.index.lo, inner.index.hi, [...node.free, node.index], describe(inner.index));
  const body = substitution([[inner.index, window]])(inner.body);
  return reduce("sum", window, inner.filter, outward(reduce("sum", node.index, node.filter, body)));
}

/** A window's own filter is gone before the sum around it is looked at. */
export const orderWindows: Pass = (equations) =>
  mapEquations(
    equations,
    rewriter((expr) =>
      isSum(expr) && isProduct({ ...innermost(expr), free: expr.free })
        ? labelled(outward(withoutEdges(expr)), expr.label)
        : undefined,
    ),
  );
