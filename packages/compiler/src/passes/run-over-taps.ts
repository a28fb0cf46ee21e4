/**
 * Lets a reduction that slides along a long axis run over the taps of its window, which are the same for all lanes.
 *
 *   sum(x[l] * w[t - l] for l in range(L) if 0 <= t - l < R)   →   sum(x[t - r] * w[r] for r in range(R) if 0 <= t - r < L)
 *   max(x[j] for j in range(max(t - 7, 0), t + 1))             →   max(x[t - 7 + r] for r in range(8) if 0 <= t - 7 + r)
 */

import { exprsOf, mapEquation } from "../equations/equation.ts";
import { add, mul, sub } from "../expr/arithmetic.ts";
import { hostRangeOf } from "../expr/bounds.ts";
import { inverseOf } from "../expr/inverse.ts";
import { and, conjuncts, given, le, lt, withinAxis } from "../expr/logic.ts";
import {
  dependsOn,
  type Expr,
  type Index,
  indexOver,
  indicesIn,
  int,
  isConstant,
  isHost,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { meaningOf } from "../expr/prove.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { armsOf, factorsOf, hasProduct, isLiteralBelow, namedIndices, sumsOf } from "../expr/structure.ts";
import { isWindow, loadsAlong } from "../expr/windows.ts";
import type { Pass, PassContext } from "./pass.ts";

const sizesIn = (expr: Expr): Expr[] =>
  nodesOf([expr]).flatMap((each) =>
    each.kind !== "symbol" ? [] : meaningOf(each) === each ? each : sizesIn(meaningOf(each)),
  );

/** A window of up to so many taps is taken to be shorter than its axis. */
const FEW_TAPS = 256;

/** Whether there are fewer taps than terms. Positions are about as many as the longer of the two, so their sizes are a hint. */
function areFewer(taps: Expr, terms: Expr, positions: readonly Index[], { assume }: PassContext): boolean {
  const mayBeLong = positions.some(({ hi }) => sizesIn(hi).some((size) => sizesIn(terms).includes(size)));
  return mayBeLong && (isLiteralBelow(taps, FEW_TAPS + 1) || (assume?.(lt(taps, terms)) ?? false));
}

const tapsOf = (node: Reduction, count: Expr): Index => indexOver(int(0), count, indicesIn(node), "tap");

/** Over an axis that the filter keeps the window in, where that axis is the shorter one. */
function overAxis(node: Reduction, context: PassContext): Expr | undefined {
  const { index, filter, body } = node;
  const subscripts = loadsAlong(index, body).flatMap(({ args, tensor }) =>
    args.map((arg, axis) => [arg, tensor.shape[axis]]),
  );
  for (const [subscript, size] of subscripts) {
    const others = subscript.free.filter((each) => each !== index);
    const inverse = isWindow(index, subscript) && inverseOf(subscript, index);
    if (!inverse || !others.every((each) => node.free.includes(each))) continue;
    const edges = withinAxis(subscript, size);
    const filtered = edges.length > 0 && edges.every((edge) => isConstant(given(conjuncts(filter), edge), true));
    if (!filtered || !areFewer(size, mul(inverse.step, index.hi), others, context)) continue;
    const tap = tapsOf(node, size);
    const { value, exists } = inverse.at(tap);
    // An inner reduction may bind the same index, and is left alone.
    const named = rewriter(
      () => undefined,
      (expr) => (expr === subscript ? tap : dependsOn(expr, index) ? undefined : expr),
    );
    const [kept, term] = [filter, body].map(named).map(substitution([[index, value]]));
    return reduce(node.op, tap, and(kept, exists), term);
  }
  return undefined;
}

/** Over a range that moves, overlaps its neighbours, and has a length that the host knows. */
function overRange(node: Reduction, context: PassContext): Expr | undefined {
  const { index } = node;
  const [los, his] = [armsOf(index.lo, "max"), armsOf(index.hi, "min")];
  for (const lo of los.filter((end) => !isHost(end) && !end.readsData && !end.heavy)) {
    const hi = his.find((end) => isHost(sub(end, lo)));
    const tap = hi && tapsOf(node, sub(hi, lo));
    if (!tap || !isWindow(tap, add(lo, tap))) continue;
    const terms = his.find(isHost) ?? hostRangeOf(index)?.hi;
    if (!terms || !areFewer(tap.hi, terms, lo.free, context)) continue;
    const position = add(lo, tap);
    const bounds = [...los.map((end) => le(end, position)), ...his.map((end) => lt(position, end))];
    const [filter, body] = [node.filter, node.body].map(substitution([[index, position]]));
    return reduce(node.op, tap, and(filter, ...bounds), body);
  }
  return undefined;
}

/** Whether a sum multiplies loads, one of which moves with its range, as the filters of a convolution do. */
function convolves(node: Reduction): boolean {
  const factors = factorsOf(sumsOf(node).at(-1)?.body ?? node).map(({ expr }) => expr);
  const moves = (subscript: Expr): boolean =>
    dependsOn(subscript, node.index) &&
    namedIndices(subscript).some((each) => each !== node.index && dependsOn(node.index, each));
  return factors.every(({ kind }) => kind === "load") && factors.some(({ args }) => args.some(moves));
}

export const runOverTaps: Pass = (equations, context) =>
  equations.map((equation) => {
    if (equation.kind !== "assign") return equation;
    // Other products skip the blocks outside a moving range by themselves.
    const multiplies = hasProduct(exprsOf(equation));
    const rule = (expr: Expr): Expr | undefined => {
      if (expr.kind !== "reduce" || expr.op === "any" || expr.weight) return undefined;
      const turned = overAxis(expr, context) ?? (!multiplies || convolves(expr) ? overRange(expr, context) : undefined);
      if (turned) context.note(`A reduction for ${equation.tensor.name} runs over the taps of its window.`);
      return turned && labelled(turned, expr.label);
    };
    return mapEquation(equation, rewriter(rule));
  });
