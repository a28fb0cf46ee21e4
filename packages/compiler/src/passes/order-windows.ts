/**
 * Puts the windows of a matrix product outside its other sums, so that the matrix unit gets a long depth.
 *
 *   sum(x[c, i + r] * w[f, c, r] for c for r if 0 <= i + r < L)   →   sum(x[c, i + r] * w[f, c, r] for r for c)
 *
 * A filter that only keeps the window inside its tensor is dropped, since a load outside is 0.
 */

import { and, conjuncts } from "../expr/logic.ts";
import { type Expr, hasHostRange, indexOver, isConstant, labelled } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { factorsOf, isProductNest, sumsOf } from "../expr/structure.ts";
import { slides, windowEdges } from "../expr/windows.ts";
import { mapEquations, type Pass } from "./pass.ts";

function withoutEdges(expr: Expr): Expr {
  const sums = sumsOf(expr);
  if (sums.length === 0) return expr;
  const [node] = sums;
  const loads = factorsOf(sums[sums.length - 1].body).flatMap(({ expr: factor, divides }) =>
    factor.kind === "load" && !divides ? factor : [],
  );
  const edges = windowEdges(node.filter, node.index, loads);
  const filter = and(...conjuncts(node.filter).filter((term) => !edges.includes(term)));
  return labelled(reduce("sum", node.index, filter, withoutEdges(node.body)), node.label);
}

function outward(expr: Expr): Expr {
  const [node, inner] = sumsOf(expr);
  if (!inner) return expr;
  const swaps = isConstant(inner.filter, true) && hasHostRange(inner.index) && hasHostRange(node.index);
  if (!swaps || slides(node.index, node.body) || !slides(inner.index, inner.body)) return node;
  const window = indexOver(inner.index.lo, inner.index.hi, [...node.free, node.index], describe(inner.index));
  const body = substitution([[inner.index, window]])(inner.body);
  return reduce("sum", window, inner.filter, outward(reduce("sum", node.index, node.filter, body)));
}

export const orderWindows: Pass = (equations) =>
  mapEquations(
    equations,
    rewriter((expr) => (isProductNest(expr) ? labelled(outward(withoutEdges(expr)), expr.label) : undefined)),
  );
