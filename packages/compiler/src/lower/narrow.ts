/**
 * Decides which integers of a kernel fit 32 bits, and builds the condition on sizes under which they do.
 *
 *   m + N - M   is narrow where   M + N < 2^30
 */

import { abs, add, mul } from "../expr/arithmetic.ts";
import { cast } from "../expr/convert.ts";
import { fitsIn, intervalOf, intervalOfType, mayWrap } from "../expr/interval.ts";
import { lt } from "../expr/logic.ts";
import { type Application, constant, type Expr, memoised, rangeOfValues } from "../expr/node.ts";
import { type Monomial, multipliesOut, number, numberOf, type Polynomial, plus, times } from "../expr/polynomial.ts";

/** Half of what 32 bits hold, which leaves room for the padding of a tile. */
const LIMIT = 2 ** 30;

/** Polynomials in the magnitudes of symbols, with no negative coefficient: how far above 0, and how far below. */
type Bound = Polynomial | undefined;
type Reach = readonly [up: Bound, down: Bound];

function larger(a: Bound, b: Bound): Bound {
  if (!a || !b) return undefined;
  const terms = new Map<string, Monomial>();
  for (const term of [...a, ...b]) {
    const key = term.atoms.map((atom) => atom.id).join();
    if (term.coefficient > (terms.get(key)?.coefficient ?? 0n)) terms.set(key, term);
  }
  return [...terms.values()];
}

const weight = (bound: Polynomial): number =>
  bound.reduce((total, term) => total + Number(term.coefficient) * 64 ** term.atoms.length, 0);
const either = (a: Bound, b: Bound): Bound => (!a || !b ? (a ?? b) : weight(a) <= weight(b) ? a : b);
const sum = (a: Bound, b: Bound): Bound => a && b && plus(a, b);
const product = (a: Bound, b: Bound): Bound =>
  a?.length === 0 || b?.length === 0 ? [] : a && b && multipliesOut(a, b) ? times(a, b) : undefined;

function reachOfProduct([aUp, aDown]: Reach, [bUp, bDown]: Reach): Reach {
  return [larger(product(aUp, bUp), product(aDown, bDown)), larger(product(aUp, bDown), product(aDown, bUp))];
}

function reachOfApplication(expr: Application): Reach {
  if (mayWrap(expr)) return [undefined, undefined];
  const [a, b, c] = expr.args.map(reachOf);
  const both = (bound: Bound): Reach => [bound, bound];
  switch (expr.op) {
    case "add":
      return [sum(a[0], b[0]), sum(a[1], b[1])];
    case "sub":
      return [sum(a[0], b[1]), sum(a[1], b[0])];
    case "neg":
      return [a[1], a[0]];
    case "mul":
      return reachOfProduct(a, b);
    case "min":
      return [either(a[0], b[0]), larger(a[1], b[1])];
    case "max":
      return [larger(a[0], b[0]), either(a[1], b[1])];
    case "select":
      return [larger(b[0], c[0]), larger(b[1], c[1])];
    case "abs":
    case "floordiv":
    case "quot":
    case "shr":
      return both(larger(...a));
    case "mod":
    case "rem":
      return both(larger(...b));
    default:
      return [undefined, undefined];
  }
}

function reachOfParts(expr: Expr): Reach {
  if (expr.type !== "i64") return [undefined, undefined];
  if (expr.kind === "symbol") return [[{ coefficient: 1n, atoms: [expr] }], [{ coefficient: 1n, atoms: [expr] }]];
  const range = rangeOfValues(expr);
  if (range) return [reachOf(range.hi)[0], reachOf(range.lo)[1]];
  if (expr.kind === "apply") return reachOfApplication(expr);
  if (expr.kind === "sort") return reachOf(expr.index);
  if ((expr.kind !== "reduce" && expr.kind !== "scan") || expr.op !== "sum") return [undefined, undefined];
  return reachOfProduct(reachOf(expr.body), [sum(...reachOf(expr.index)), []]);
}

const reachOf: (expr: Expr) => Reach = memoised((expr) => {
  const [lo, hi] = intervalOf(expr);
  const numeric = (edge: number): Bound => (edge < LIMIT / 2 ? number(BigInt(Math.max(0, edge))) : undefined);
  const [up, down] = reachOfParts(expr);
  const better = (known: Bound, symbolic: Bound): Bound =>
    known && (numberOf(known) as bigint) < 2n ** 16n ? known : (symbolic ?? known);
  return [better(numeric(hi), up), better(numeric(-lo), down)];
});

export class Narrowing {
  private total: Polynomial = [];

  /** Whether the integer is to have 32 bits. A scalar is cheap at any width, so it adds no large term to the condition. */
  fits(expr: Expr, scalar: boolean): boolean {
    if (expr.type !== "i64") return false;
    if (expr.kind !== "index" && fitsIn(expr, intervalOfType("i32"))) return true;
    const bound = larger(...reachOf(expr));
    const most = (degree: number): number =>
      degree === 0 ? LIMIT / 2 : scalar ? ([0, 256, 8, 1, 1][degree] ?? 0) : 2 ** 14 / 16 ** (degree - 1);
    if (!bound?.every((term) => term.coefficient <= most(term.atoms.length))) return false;
    this.total = larger(this.total, bound) as Polynomial;
    return true;
  }

  /** In floats, which do not wrap. */
  condition(): Expr {
    const terms = this.total.map(({ coefficient, atoms }) =>
      atoms.map((atom) => cast(abs(atom), "f64")).reduce(mul, constant("f64", coefficient)),
    );
    return lt(terms.length > 0 ? terms.reduce(add) : constant("f64", 0), constant("f64", LIMIT));
  }
}
