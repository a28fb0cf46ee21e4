/** Ranges of indices: solving a condition for one, and bounding an expression over several. */

import { add, ceildiv, extreme, floordiv, max, min, mul, neg, sub } from "./arithmetic.ts";
import { intervalOf, intervalOfPolynomial, mayWrap } from "./interval.ts";
import { and, conjuncts, disjuncts, le, or, select, slackOfCondition } from "./logic.ts";
import { bool, dependsOn, type Expr, type Index, int, isConstant, isHost, isOp } from "./node.ts";
import { atomsOf, byAtom, fromPolynomial, numberOf, type Polynomial, polynomialOf } from "./polynomial.ts";

export interface Range {
  readonly lo: Expr;
  /** One past the last. */
  readonly hi: Expr;
}

export const extentOf = (range: Range): Expr => max(sub(range.hi, range.lo), int(0));

/** The part of `range` where `slack >= 0`, if that is a range. */
function solveInequality(slack: Polynomial, index: Index, range: Range): Range | undefined {
  const [atom, ...others] = atomsOf(slack).filter((each) => dependsOn(each, index));
  if (!atom || others.length > 0) return undefined;
  const parts = byAtom(slack, atom);
  const [slope, rest] = [fromPolynomial(parts.quotient), fromPolynomial(parts.rest)];
  const [least, most] = intervalOfPolynomial(parts.quotient);
  if (dependsOn(slope, index) || (least < 1 && most > -1)) return undefined;
  const rising = least >= 1;
  const edge = rising ? ceildiv(neg(rest), slope) : add(floordiv(rest, neg(slope)), int(1));
  if (atom === index)
    return rising ? { lo: max(range.lo, edge), hi: range.hi } : { lo: range.lo, hi: min(range.hi, edge) };
  if (!isOp(atom, "floordiv")) return undefined;
  const [x, divisor] = atom.args;
  if (dependsOn(divisor, index) || intervalOf(divisor)[0] < 0 || mayWrap(x)) return undefined;
  const past = sub(x, mul(edge, divisor));
  return solveInequality(polynomialOf(rising ? past : sub(int(-1), past)), index, range);
}

export interface Solution extends Range {
  /** What of the condition the range does not say. */
  readonly rest: Expr;
}

function solveEither(condition: Expr, index: Index, range: Range): Solution {
  const always = or(...disjuncts(condition).filter((term) => !dependsOn(term, index)));
  const parts = disjuncts(condition)
    .filter((term) => dependsOn(term, index))
    .map((term) => solve(term, index, range));
  const outermost = (side: "lo" | "hi"): Expr =>
    parts.some((part) => part[side] === range[side])
      ? range[side]
      : parts.map((part) => part[side]).reduce(side === "lo" ? min : max);
  const [lo, hi] = [outermost("lo"), outermost("hi")];
  const nested = parts.every((part) => part.lo === parts[0].lo) || parts.every((part) => part.hi === parts[0].hi);
  const exact = nested && parts.every((part) => isConstant(part.rest, true));
  const rest = exact ? bool(true) : parts.length === 1 ? or(always, parts[0].rest) : condition;
  return { lo: select(always, range.lo, lo), hi: select(always, range.hi, hi), rest };
}

/** Narrows a range to where a condition on its index can hold. */
export function solve(condition: Expr, index: Index, range: Range = index): Solution {
  let { lo, hi } = range;
  const rest: Expr[] = [];
  for (const term of conjuncts(condition)) {
    let part: Solution | undefined;
    if (isOp(term, "or") && dependsOn(term, index)) part = solveEither(term, index, { lo, hi });
    else {
      const sides =
        isOp(term, "eq") && term.args[0].type === "i64"
          ? [le(term.args[0], term.args[1]), le(term.args[1], term.args[0])]
          : [term];
      const solved = sides
        .map(slackOfCondition)
        .reduce<Range | undefined>((sofar, slack) => sofar && slack && solveInequality(slack, index, sofar), {
          lo,
          hi,
        });
      part = solved && { ...solved, rest: bool(true) };
    }
    ({ lo, hi } = part ?? { lo, hi });
    rest.push(part?.rest ?? term);
  }
  return { lo, hi, rest: and(...rest) };
}

export type Side = "least" | "most";
const opposite = (side: Side): Side => (side === "least" ? "most" : "least");

/**
 * A bound on an integer expression in which nothing is left that `varies`.
 * `rangeOf` gives the values that an index takes, by default its own.
 */
export function boundOf(
  root: Expr,
  rootSide: Side,
  varies: (expr: Expr) => boolean,
  rangeOf: (index: Index) => Range = (index) => index,
): Expr | undefined {
  const known = { least: new Map<Expr, Expr | undefined>(), most: new Map<Expr, Expr | undefined>() };
  const numeric = (expr: Expr, side: Side): Expr | undefined => {
    const edge = intervalOf(expr)[side === "least" ? 0 : 1];
    return Math.abs(edge) <= 2 ** 16 ? int(edge) : undefined;
  };

  const ofAtom = (atom: Expr, side: Side): Expr | undefined => {
    if (atom.kind === "index") return bound(side === "least" ? rangeOf(atom).lo : sub(rangeOf(atom).hi, int(1)), side);
    if (isOp(atom, "min") || isOp(atom, "max")) {
      const [a, b] = atom.args.map((arg) => bound(arg, side));
      return a && b ? extreme(atom.op, a, b) : (atom.op === "min") === (side === "most") ? (a ?? b) : undefined;
    }
    if (isOp(atom, "select")) {
      const [a, b] = atom.args.slice(1).map((arg) => bound(arg, side));
      if (!a || !b) return undefined;
      return varies(atom.args[0]) ? extreme(side === "least" ? "min" : "max", a, b) : select(atom.args[0], a, b);
    }
    if ((isOp(atom, "floordiv") || isOp(atom, "mod")) && !varies(atom.args[1]) && intervalOf(atom.args[1])[0] >= 0) {
      if (atom.op === "mod") return side === "least" ? int(0) : max(sub(atom.args[1], int(1)), int(0));
      const x = bound(atom.args[0], side);
      return x && floordiv(x, atom.args[1]);
    }
    return undefined;
  };

  const ofSum = (expr: Expr, side: Side): Expr | undefined => {
    const atom = atomsOf(polynomialOf(expr)).findLast(varies) as Expr;
    const { quotient, rest } = byAtom(polynomialOf(expr), atom);
    const [least, most] = intervalOfPolynomial(quotient);
    const at = (end: Side): Expr | undefined => {
      const edge = ofAtom(atom, end) ?? numeric(atom, end);
      return edge && bound(add(mul(fromPolynomial(quotient), edge), fromPolynomial(rest)), side);
    };
    if (least >= 0 || most <= 0) return at(least >= 0 ? side : opposite(side));
    const [a, b] =
      numberOf(quotient) === undefined && !atomsOf(quotient).includes(atom) ? [at("least"), at("most")] : [];
    return a && b && extreme(side === "least" ? "min" : "max", a, b);
  };

  const bound = (expr: Expr, side: Side): Expr | undefined => {
    if (!varies(expr)) return expr;
    if (!known[side].has(expr)) known[side].set(expr, mayWrap(expr) ? undefined : ofSum(expr, side));
    return known[side].get(expr);
  };
  return bound(root, rootSide);
}

/** A range that holds every value of `expr`, and that the host can compute. */
export function hostRangeOf(expr: Expr): Range | undefined {
  const varies = (part: Expr): boolean => !isHost(part);
  const [lo, last] = [boundOf(expr, "least", varies), boundOf(expr, "most", varies)];
  return lo && last && { lo, hi: add(last, int(1)) };
}
