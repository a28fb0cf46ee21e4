/**
 * Proves inequalities between integer expressions, from the ranges that their indices carry.
 *
 *   m < M, n < m + N - M + 1   proves   n < N
 *
 * It replaces the innermost term by its worst bound until numbers decide. `false` means only "not proved".
 */

import { intervalOf, intervalOfPolynomial, mayWrap } from "./interval.ts";
import { type Expr, freeOf, type Index, isOp, memoised, rangeOfValues } from "./node.ts";
import { atomsOf, byAtom, minus, negated, number, type Polynomial, plus, polynomialOf, times } from "./polynomial.ts";

const STEPS = 150;
const meanings = new WeakMap<Expr, Expr>();

/** Records the expression that a symbol stands for. */
export function declareMeaning(symbol: Expr, meaning: Expr): void {
  meanings.set(symbol, meaning);
}

export const meaningOf = (expr: Expr): Expr => meanings.get(expr) ?? expr;

const limits = new WeakMap<Expr, Expr>();

/** Records that the host has checked that a symbol is no greater than another expression. */
export function declareLimit(symbol: Expr, most: Expr): void {
  limits.set(symbol, most);
}

/** The factors of an index's end. Each is at least 1 wherever the index has a value. */
const positiveFactors = memoised((index: Index): Expr[] => {
  const ends = (end: Expr): Expr[] => (isOp(end, "min") ? end.args.flatMap(ends) : [end]);
  if (intervalOf(index.lo)[0] < 0) return [];
  return ends(index.hi).flatMap((end) => {
    const [term, ...others] = polynomialOf(end);
    const product = term && others.length === 0 && term.coefficient > 0n;
    return product && term.atoms.every((atom) => intervalOf(atom)[0] >= 0) ? term.atoms : [];
  });
});

/** Whether `expr` is at least 1 wherever the indices have values. */
export function isPositive(expr: Expr, indices: readonly Index[]): boolean {
  if (intervalOf(expr)[0] >= 1) return true;
  const [term, ...others] = polynomialOf(expr);
  if (!term || others.length > 0 || term.coefficient < 0n) return false;
  const known = indices.flatMap(positiveFactors);
  return term.atoms.every((atom) => known.includes(atom) || intervalOf(atom)[0] >= 1);
}

/** Bounds on an atom from one side: it is enough that `any` of them will do, or that `every` one does. */
function boundsOf(atom: Expr, upper: boolean): { need: "some" | "every"; bounds: Polynomial[] } | undefined {
  const of = (need: "some" | "every", exprs: readonly Expr[]) =>
    exprs.some(mayWrap) ? undefined : { need, bounds: exprs.map(polynomialOf) };
  const below = (end: Expr) =>
    mayWrap(end) ? undefined : { need: "some" as const, bounds: [minus(polynomialOf(end), number(1n))] };
  const meaning = meanings.get(atom);
  if (meaning) return of("some", [meaning]);
  const range = rangeOfValues(atom);
  if (range) return upper ? below(range.hi) : of("some", [range.lo]);
  if (isOp(atom, "min")) return of(upper ? "some" : "every", atom.args);
  if (isOp(atom, "max")) return of(upper ? "every" : "some", atom.args);
  if (isOp(atom, "select")) return of("every", atom.args.slice(1));
  if (isOp(atom, "mod") && upper && isPositive(atom.args[1], atom.free)) return below(atom.args[1]);
  return undefined;
}

interface Attempt {
  steps: number;
  /** Indices that have values wherever the goal matters. */
  readonly indices: readonly Index[];
}

function search(goal: Polynomial, attempt: Attempt): boolean {
  const [lo, hi] = intervalOfPolynomial(goal);
  if (lo >= 0) return true;
  if (hi < 0 || attempt.steps-- <= 0) return false;
  for (const atom of atomsOf(goal).reverse()) {
    const plain = atom.kind === "symbol" && !meanings.has(atom);
    const filled = plain && intervalOf(atom)[0] === 0 && isPositive(atom, attempt.indices);
    if (plain && !filled && !limits.has(atom)) continue;
    const { quotient, rest } = byAtom(goal, atom);
    const [least, most] = intervalOfPolynomial(quotient);
    if (least < 0 && most > 0) continue;
    const upper = least < 0;
    if (plain) {
      const limit = limits.get(atom);
      const bound = upper ? limit && polynomialOf(limit) : filled && number(1n);
      if (bound && search(plus(times(quotient, bound), rest), attempt)) return true;
      continue;
    }
    if (isOp(atom, "floordiv") && isPositive(atom.args[1], atom.free) && !mayWrap(atom.args[0])) {
      // Times the divisor d, with x - d < d * (x // d) <= x.
      const [x, d] = atom.args.map(polynomialOf);
      const slack = minus(d, number(1n));
      return search(plus(times(quotient, upper ? x : minus(x, slack)), times(d, rest), slack), attempt);
    }
    const known = boundsOf(atom, upper);
    if (known) return known.bounds[known.need]((bound) => search(plus(times(quotient, bound), rest), attempt));
    const edge = intervalOf(atom)[upper ? 1 : 0];
    if (Number.isFinite(edge)) return search(plus(times(quotient, number(BigInt(edge))), rest), attempt);
  }
  return false;
}

export function provesNonNegative(goal: Polynomial, indices: readonly Index[] = []): boolean {
  return search(goal, { steps: STEPS, indices });
}

/** `b - a - gap`, which is at least 0 where `a + gap <= b`. There is none if either side may wrap. */
export function slackOf(a: Expr, b: Expr, gap: bigint): Polynomial | undefined {
  if (a.type !== "i64" || mayWrap(a) || mayWrap(b)) return undefined;
  if ([a, b].some((side) => side.kind === "constant" && Math.abs(Number(side.value)) > 2 ** 61)) return undefined;
  return plus(polynomialOf(b), negated(polynomialOf(a)), number(-gap));
}

const newVerdicts = (): ((expr: Expr) => Map<number, boolean>) => memoised(() => new Map());
let verdicts = newVerdicts();

/** Lets what could not be proved be tried again, once more is known of the symbols. */
export function forgetVerdicts(): void {
  verdicts = newVerdicts();
}

/** Whether `a + gap <= b`, for a gap of 0 or 1. */
export function provesAtMost(a: Expr, b: Expr, gap = 0n): boolean {
  const known = verdicts(a);
  const key = 2 * b.id + Number(gap);
  let proved = known.get(key);
  if (proved === undefined) {
    const slack = slackOf(a, b, gap);
    proved = slack !== undefined && provesNonNegative(slack, freeOf([a, b]));
    known.set(key, proved);
  }
  return proved;
}

export function isNonNegative(expr: Expr): boolean {
  return intervalOf(expr)[0] >= 0 || (!mayWrap(expr) && provesNonNegative(polynomialOf(expr), expr.free));
}
