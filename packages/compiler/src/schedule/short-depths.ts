/**
 * Joins the nested sums of a matrix product into one, unless the innermost runs along memory and is long enough.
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
  countsFromZero,
  type Expr,
  indexOver,
  indicesIn,
  int,
  isConstant,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { isProduct, occurrencesOf, sumsOf } from "../expr/structure.ts";
import { inMemoryOrder } from "../passes/store.ts";
import { type Group, rootsOf } from "./group.ts";

/** Operands that are contiguous along the depth are used in place, which a joined depth would end. */
const SHORTEST_DEPTH = 17;

/** The nest of sums, as far as they are unfiltered and run from 0 to what the host knows. */
function chainOf(expr: Expr): Reduction[] {
  const sums = sumsOf(expr);
  const end = sums.findIndex(({ filter, index }) => !(isConstant(filter, true) && countsFromZero(index)));
  return end < 0 ? sums : sums.slice(0, end);
}

/** The loads that have an axis for each of the sums. */
const plainLoads = (term: Expr, chain: readonly Reduction[]): Expr[] =>
  nodesOf([term]).filter((each) => each.kind === "load" && chain.every(({ index }) => each.args.includes(index)));

/** The equations with such sums joined, and the condition on sizes under which that pays. */
export function joinedDepths(group: Group): { pays: Expr; equations: Simple[] } | undefined {
  for (const { node, around } of occurrencesOf(rootsOf(group))) {
    const chain = chainOf(node);
    const innermost = chain.at(-1);
    if (around.length > 0 || chain.length < 2 || !innermost || innermost.body.heavy) continue;
    const indices = inMemoryOrder(
      chain.map(({ index }) => index),
      plainLoads(innermost.body, chain),
    );
    const sizes = indices.map((index) => index.hi);
    const taken = [...group.domain, ...indicesIn(node)];
    const depth = indexOver(int(0), product(sizes), taken, indices.map(describe).join("_"));
    const places = unflatten(depth, sizes);
    const body = substitution(indices.map((index, at) => [index, places[at]]))(innermost.body);
    const joined = reduce("sum", depth, bool(true), body);
    if (joined.kind !== "reduce" || !isProduct(joined)) continue;
    const replace = rewriter(
      () => undefined,
      (expr) => (expr === node ? labelled(joined, node.label) : undefined),
    );
    const contiguous = nodesOf([innermost.body]).some(
      (each) => each.kind === "load" && each.args.at(-1)?.free.includes(innermost.index),
    );
    const pays = contiguous ? lt(innermost.index.hi, int(SHORTEST_DEPTH)) : bool(true);
    return { pays, equations: group.equations.map((equation) => mapEquation(equation, replace)) };
  }
  return undefined;
}
