/**
 * Joins the nested sums of a matrix product into one, where the innermost is too short to be its depth.
 *
 *   sum(sum(x[i + r, c] * w[f, r, c] for c in range(3)) for r in range(7))
 *   →   sum(x[i + k // 3, k % 3] * w[f, k // 3, k % 3] for k in range(21))
 */

import { mapEquation, type Simple } from "../equations/equation.ts";
import { unflatten } from "../equations/source.ts";
import { product } from "../expr/arithmetic.ts";
import { lt } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  indexOver,
  int,
  isConstant,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { isProduct, occurrencesOf } from "../expr/structure.ts";
import { type Group, rootsOf } from "./group.ts";

/** Operands that are contiguous along the depth are used in place, which a joined depth would end. */
const SHORTEST_DEPTH = { contiguous: 16, strided: 64 };

/** The plain sums that lie directly inside each other, from this one in. */
function chainOf(expr: Expr): Reduction[] {
  const plain = expr.kind === "reduce" && expr.op === "sum" && !expr.weight && isConstant(expr.filter, true);
  return plain && hasHostRange(expr.index) && isConstant(expr.index.lo, 0n) ? [expr, ...chainOf(expr.body)] : [];
}

/** The equations with such sums joined, and the condition on sizes under which that pays. */
export function joinedDepths(group: Group): { pays: Expr; equations: Simple[] } | undefined {
  for (const { node, around } of occurrencesOf(rootsOf(group))) {
    const chain = chainOf(node);
    const innermost = chain.at(-1);
    if (around.length > 0 || chain.length < 2 || !innermost || innermost.body.heavy) continue;
    const sizes = chain.map(({ index }) => index.hi);
    const taken = [...group.domain, ...nodesOf([node]).filter((each) => each.kind === "index")];
    const depth = indexOver(int(0), product(sizes), taken, chain.map(({ index }) => describe(index)).join("_"));
    const places = unflatten(depth, sizes);
    const body = substitution(chain.map(({ index }, at) => [index, places[at]]))(innermost.body);
    const joined = reduce("sum", depth, bool(true), body);
    if (joined.kind !== "reduce" || !isProduct(joined)) continue;
    const replace = rewriter(
      () => undefined,
      (expr) => (expr === node ? labelled(joined, node.label) : undefined),
    );
    const contiguous = nodesOf([innermost.body]).some(
      (each) => each.kind === "load" && each.args.at(-1)?.free.includes(innermost.index),
    );
    const pays = lt(innermost.index.hi, int(contiguous ? SHORTEST_DEPTH.contiguous : SHORTEST_DEPTH.strided));
    return { pays, equations: group.equations.map((equation) => mapEquation(equation, replace)) };
  }
  return undefined;
}
