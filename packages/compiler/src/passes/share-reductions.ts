/**
 * Stores a reduction that would else be computed more than once, in ways that no loop nest shows.
 *
 *   a[i] = sum(r[i, j] for j), b[j] = sum(r[i, j] for i)   reads all that the reduction r[i, j] reads twice
 *   y[c] = x[c] - mean[c // W]                              computes a mean for each c, unless W is known to divide c's range
 */

import { exprsOf } from "../equations/equation.ts";
import { add, floordiv, max, min, sub } from "../expr/arithmetic.ts";
import {
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  indicesIn,
  int,
  isHost,
  isOp,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter, substitution } from "../expr/rewrite.ts";
import { isProduct, literalExtent, occurrencesOf } from "../expr/structure.ts";
import { type Extracted, extract } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { store } from "./store.ts";

/** A shorter reduction costs less than a trip through memory. */
const SHORTEST = 16;

const isStorable = (expr: Expr): expr is Reduction =>
  expr.kind === "reduce" &&
  expr.op !== "any" &&
  !expr.weight &&
  (literalExtent(expr.index) ?? SHORTEST) >= SHORTEST &&
  [expr.index, ...expr.free].every(hasHostRange) &&
  !isProduct(expr);

/** The reduction stored once for each value of a quotient, if that is all that it reads of an index. */
function byQuotient(node: Reduction, index: Index): Extracted | undefined {
  const quotient = nodesOf([node]).find(
    (each) => isOp(each, "floordiv") && each.args[0] === index && isHost(each.args[1]),
  );
  if (
    !quotient ||
    nodesOf([node], (each) => each !== quotient).some((each) => each !== quotient && each.args.includes(index))
  )
    return undefined;
  // The divisor may have either sign.
  const ends = [index.lo, sub(index.hi, int(1))].map((end) => floordiv(end, quotient.args[1]));
  const taken = indicesIn(node);
  const run = indexOver(ends.reduce(min), add(ends.reduce(max), int(1)), taken, "run");
  const stored = store(
    rewriter(
      () => undefined,
      (each) => (each === quotient ? run : undefined),
    )(node),
  );
  return stored && { equations: [stored.equation], value: substitution([[run, quotient]])(stored.load) };
}

export const shareReductions: Pass = (equations, context) => {
  const simple = equations.filter((equation) => equation.kind !== "sequence");
  if (simple.length < equations.length) return [...equations];
  const readers = new Map<Expr, Set<Index>>();
  for (const { node, around } of occurrencesOf(simple.flatMap(exprsOf))) {
    if (around.length === 1 && isStorable(node))
      readers.set(node, (readers.get(node) ?? new Set()).add(around[0].index));
  }
  return extract(equations, (node, within) => {
    if (!isStorable(node) || within.kind === "sequence") return undefined;
    const shared = (readers.get(node)?.size ?? 0) > 1 ? store(node) : undefined;
    const outermost = node.free.every((index) => within.domain.includes(index));
    const found = shared
      ? { equations: [shared.equation], value: shared.load }
      : node.free.flatMap((index) => (outermost && byQuotient(node, index)) || [])[0];
    if (found) context.note(`${describe(node)} is stored first, since it would be computed more than once.`);
    return found;
  });
};
