/**
 * Finds what a loop nest would compute again for each value of an index that it does not depend on.
 *
 *   for m, n: sum(x[m, k] * scale(m) * w[k, n] for k)   computes the reduction in scale(m) once for each n
 *
 * Such an expression is stored by a kernel of its own.
 */

import { assignsOf, type Equation, mapEquation } from "../equations/equation.ts";
import { type Expr, type Index, isOp, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter } from "../expr/rewrite.ts";
import {
  type Heavy,
  literalExtent,
  namedIndices,
  type Occurrence,
  occurrencesOf,
  ridesAlong,
} from "../expr/structure.ts";
import { type Stored, store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";

/** Repeating work this few times costs less than a trip through memory. */
const FEW = 4;

export interface Nest {
  readonly grid: readonly Index[];
  readonly loops: readonly Index[];
  readonly whole: ReadonlySet<Index>;
}

/** A reduction over a few terms, or over the parts of a split one, is as cheap as any other arithmetic. */
export function isLight(node: Heavy, context: ScheduleContext): boolean {
  if (node.kind !== "reduce") return false;
  const inner = occurrencesOf(node.args.slice(1)).filter((each) => each.node.free.includes(node.index));
  return (
    context.partCounts.has(node.index.hi) ||
    ((literalExtent(node.index) ?? Infinity) <= 2 * FEW && inner.every((each) => isLight(each.node, context)))
  );
}

/** The indices around an occurrence that it is repeated for. */
function repeatsOf({ node, around }: Occurrence, nest: Nest, context: ScheduleContext): Index[] {
  const named = namedIndices(node);
  // The outermost reduction of a nest leaves the loops of the domain that it does not depend on, and takes the nest along.
  const { free } = around[0] ?? node;
  const loops = nest.loops.slice(0, nest.loops.findLastIndex((index) => free.includes(index)) + 1);
  const inner = [...loops, ...around.map((binder) => binder.index)].filter((index) => !nest.whole.has(index));
  const enclosing = [...nest.grid, ...inner.slice(0, inner.findLastIndex((index) => named.includes(index)) + 1)];
  // An index that shares out the range of a named one, as runs of data and the parts of a split do, repeats nothing.
  const sharesOut = (index: Index): boolean =>
    named.some((each) => each.lo.free.includes(index) && (each.lo.readsData || context.partCounts.has(index.hi)));
  return enclosing.filter(
    (index) => !named.includes(index) && !sharesOut(index) && (literalExtent(index) ?? Infinity) > FEW,
  );
}

export interface Cut extends Stored {
  readonly expr: Expr;
}

/** The largest expression around the node that `accepts`, among those under the roots. */
function enclosing(node: Heavy, roots: readonly Expr[], accepts: (expr: Expr) => boolean): Expr {
  const users = new Map<Expr, Set<Expr>>();
  for (const expr of nodesOf(roots, (each) => each.heavy)) {
    for (const arg of expr.args) users.set(arg, (users.get(arg) ?? new Set()).add(expr));
  }
  // Only an expression through which every use of the node passes takes the node with it.
  let best: Expr = node;
  const frontier = new Set<Expr>([node]);
  while (frontier.size > 0) {
    const next = [...frontier].reduce((a, b) => (a.id < b.id ? a : b));
    if (next !== node && !(next.kind === "apply" && accepts(next))) break;
    if (frontier.size === 1) best = next;
    if (roots.includes(next)) break;
    frontier.delete(next);
    for (const user of users.get(next) ?? []) frontier.add(user);
  }
  return best;
}

/** Stores the node with the arithmetic around it. Given `without`, that may name more indices, but none of those. */
export function cutAround(
  node: Heavy,
  roots: readonly Expr[],
  order: readonly Index[],
  without?: readonly Index[],
): Cut | undefined {
  const named = namedIndices(node);
  const accepts = (expr: Expr): boolean =>
    without
      ? !without.some((index) => expr.free.includes(index)) && namedIndices(expr).length <= order.length
      : namedIndices(expr).length === named.length;
  const isPlain = ({ domain }: Stored["equation"]): boolean =>
    domain.length >= order.length && roots.every((root) => root.heavy || !root.readsData);
  const rounds = (expr: Expr): boolean => isOp(expr, "rounded");
  for (const expr of [enclosing(node, roots, without || named.length < order.length ? accepts : rounds), node]) {
    const stored = store(expr, order);
    // Storing all that a kernel computes, for as many elements, would only pass the same work on.
    const all = roots.every((root) => !root.heavy || root === expr) && roots.includes(expr);
    if (stored && !(all && isPlain(stored.equation))) return { ...stored, expr };
  }
  return undefined;
}

/** The outermost thing to store, if anything is repeated that `tolerated` does not excuse. */
export function findRepeated(
  roots: readonly Expr[],
  nest: Nest,
  context: ScheduleContext,
  options: {
    order: readonly Index[];
    grows: boolean;
    tolerated?: (occurrence: Occurrence, repeats: Index[]) => boolean;
  },
): Cut | undefined {
  let cut: Cut | undefined;
  occurrencesOf(roots, (occurrence) => {
    const { node } = occurrence;
    const repeats = cut || isLight(node, context) ? [] : repeatsOf(occurrence, nest, context);
    if (repeats.length > 0 && !ridesAlong(node, roots) && !options.tolerated?.(occurrence, repeats)) {
      cut = cutAround(node, roots, options.order, options.grows ? repeats : undefined);
      if (!cut)
        context.note(`Slow way: ${describe(node)} cannot be stored, so it is computed again where it is needed.`);
    }
    return !cut;
  });
  return cut;
}

/** What is left to schedule: the cut's own equation, then the equations reading what it stored. */
export function applyCut(equations: readonly Equation[], cut: Cut, context: ScheduleContext): Equation[] {
  const replace = rewriter(
    () => undefined,
    (expr) => (expr === cut.expr ? cut.load : undefined),
  );
  const readers = equations.map((equation) => mapEquation(equation, replace));
  if (!assignsOf(equations).some(({ tensor, value }) => tensor.role === "scratch" && value === cut.equation.value))
    return [cut.equation, ...readers];
  // It has been cut out before. On its own it can only be cut into smaller parts, so the cutting ends.
  context.schedule([cut.equation], context);
  return readers;
}
