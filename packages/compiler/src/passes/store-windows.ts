/**
 * Stores what stands between a convolution and plain memory, on either side of it.
 *
 *   sum(f(x[c, t + r]) * w[k, c, r] for c for r)   →   p[c, u] = f(x[c, u]);  sum(p[c, t + r] * w[k, c, r] for c for r)
 *   sum(g(conv[k, t]) for t)                       →   h[k, t] = conv[k, t];  sum(g(h[k, t]) for t)
 */

import { exprsOf } from "../equations/equation.ts";
import { hostRangeOf } from "../expr/bounds.ts";
import { fitsIn, intervalOfType } from "../expr/interval.ts";
import { inverseOf } from "../expr/inverse.ts";
import { type Expr, hasHostRange, type Index, indexOver, indicesIn, isConstant, nodesOf } from "../expr/node.ts";
import { byAtom, polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { rewriter, substitution } from "../expr/rewrite.ts";
import {
  factorsOf,
  isProductNest,
  literalExtent,
  namedIndices,
  narrowFloatOf,
  occurrencesOf,
  productOf,
  sumsOf,
} from "../expr/structure.ts";
import { isWindow, loadsAlong, slides } from "../expr/windows.ts";
import { type Extracted, extract } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { store } from "./store.ts";

/** A reduction over so few results of a product is written out around it. */
const FEW_RESULTS = 4;

/** The operand over a position in place of the tap and the index that it follows, if it reads them only together. */
function overPosition(operand: Expr, tap: Index): { operand: Expr; place: [Index, Expr] } | undefined {
  const named = namedIndices(operand).length;
  for (const position of nodesOf([operand]).toReversed()) {
    const linear = position.type === "i64" && byAtom(polynomialOf(position), tap).quotient.length > 0;
    const [inverse, hull] = linear && isWindow(tap, position) ? [inverseOf(position, tap), hostRangeOf(position)] : [];
    if (!inverse || !hull || !position.free.every((index) => operand.free.includes(index))) continue;
    const index = indexOver(hull.lo, hull.hi, indicesIn(operand), "position");
    const replaced = rewriter(
      () => undefined,
      (expr) => (expr === position ? index : expr.free.includes(tap) ? undefined : expr),
    )(operand);
    const moved = isConstant(inverse.step, 1n) ? substitution([[tap, inverse.at(index).value]])(replaced) : replaced;
    if (!moved.free.includes(tap) && namedIndices(moved).length < named)
      return { operand: moved, place: [index, position] };
  }
  return undefined;
}

/** Whether the subscripts of a load go straight to memory, so that a copy would gain nothing. */
const isPlainLoad = (expr: Expr, taps: readonly Index[]): boolean =>
  expr.kind === "load" && expr.args.every((arg) => taps.every((tap) => !arg.free.includes(tap) || inverseOf(arg, tap)));

/** The factors of a product that its windows slide over, from memory, if they take any computing. */
function storedOperand(node: Expr): Extracted | undefined {
  const sums = sumsOf(node);
  const { body } = sums[sums.length - 1];
  const indices = sums.map(({ index }) => index);
  const factors = factorsOf(body);
  const isWindowed = (expr: Expr): boolean =>
    expr.heavy &&
    occurrencesOf([expr]).every(({ node: inner }) => inner.kind === "reduce" && slides(inner.index, inner.body));
  const moving = factors.filter(({ expr }) => isWindowed(expr) || indices.some((tap) => overPosition(expr, tap)));
  const original = productOf(moving, body.type);
  if (moving.length === 0 || isPlainLoad(original, indices) || !original.free.every(hasHostRange)) return undefined;
  let operand = original;
  const places: [Index, Expr][] = [];
  for (const tap of indices) {
    const moved = overPosition(operand, tap);
    if (moved) places.push(moved.place);
    operand = moved?.operand ?? operand;
  }
  const rest = factors.filter((factor) => !moving.includes(factor));
  const stored =
    (places.length > 0 || operand.heavy) &&
    store(
      operand,
      [],
      fitsIn(operand, intervalOfType("i8")) ? "i8" : narrowFloatOf([operand, productOf(rest, body.type)]),
    );
  if (!stored) return undefined;
  const term = productOf([{ expr: substitution(places)(stored.load), divides: false }, ...rest], body.type);
  const replace = rewriter(
    () => undefined,
    (expr) => (expr === body ? term : undefined),
  );
  return { equations: [stored.equation], value: replace(node) };
}

const slidesWith = (tap: Index, position: Index, term: Expr): boolean =>
  loadsAlong(tap, term).some(({ args }) => args.some((arg) => arg.free.includes(position) && isWindow(tap, arg)));

export const storeWindows: Pass = (equations, context) => {
  const occurrences = occurrencesOf(equations.filter(({ kind }) => kind === "assign").flatMap(exprsOf));
  const outermost = occurrences.filter(
    ({ node, around }) =>
      isProductNest(node) &&
      !around.some((outer) => outer.kind === "reduce" && outer.body === node && isProductNest(outer)),
  );
  const follows = (node: Expr, { index }: { index: Index }): boolean =>
    (literalExtent(index) ?? Infinity) > FEW_RESULTS &&
    sumsOf(node).some((sum) => slidesWith(sum.index, index, sum.body));
  const nests = new Map(
    outermost.map(({ node, around }) => [node as Expr, around.some((outer) => follows(node, outer))]),
  );
  return extract(equations, (expr, within, original) => {
    const reduced = nests.get(original);
    if (reduced === undefined || within.kind !== "assign" || !isProductNest(expr)) return undefined;
    const operand = storedOperand(expr);
    if (operand) context.note(`What the windows of ${describe(expr)} slide over is computed once and stored.`);
    const result = reduced ? store(operand?.value ?? expr, within.domain) : undefined;
    if (!result) return operand;
    context.note(
      `${describe(expr)} is stored before it is reduced, so that its positions fill the tiles of a product.`,
    );
    return { equations: [...(operand?.equations ?? []), result.equation], value: result.load };
  });
};
