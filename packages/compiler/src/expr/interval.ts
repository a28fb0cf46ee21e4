/** Numeric bounds on integer expressions. */

import { DTYPES, type DType } from "@einkorn/spec";
import { type Application, type Expr, memoised, rangeOfValues } from "./node.ts";
import type { Polynomial } from "./polynomial.ts";

export type Interval = readonly [lo: number, hi: number];

const ANY: Interval = [-Infinity, Infinity];
const EXACT = 2 ** 53;
const declared = new WeakMap<Expr, Interval>();

/** Records what the host has checked of a symbol. */
export function declareInterval(symbol: Expr, lo: number, hi = Infinity): void {
  const [oldLo, oldHi] = declared.get(symbol) ?? ANY;
  declared.set(symbol, [Math.max(lo, oldLo), Math.min(hi, oldHi)]);
}

export function intervalOfType(dtype: DType): Interval {
  const { kind, bytes } = DTYPES[dtype];
  if (kind === "bool") return [0, 1];
  if (bytes === 8) return ANY;
  return kind === "signed" ? [-(2 ** (8 * bytes - 1)), 2 ** (8 * bytes - 1) - 1] : [0, 2 ** (8 * bytes) - 1];
}

/** 0 times an unbounded end is 0. */
const times = (x: number, y: number): number => (x === 0 || y === 0 ? 0 : x * y);

function product(a: Interval, b: Interval): Interval {
  const [p, q] = [times(a[0], b[0]), times(a[0], b[1])];
  const [r, s] = [times(a[1], b[0]), times(a[1], b[1])];
  return [Math.min(p, q, r, s), Math.max(p, q, r, s)];
}

const allOnes = (top: number): number => 2 ** Math.ceil(Math.log2(top + 1)) - 1;

function applied(expr: Application, operands: readonly Interval[]): Interval | undefined {
  const [a, b, c] = operands;
  switch (expr.op) {
    case "add":
      return [a[0] + b[0], a[1] + b[1]];
    case "sub":
      return [a[0] - b[1], a[1] - b[0]];
    case "neg":
      return [-a[1], -a[0]];
    case "mul":
      return product(a, b);
    case "abs":
      return [Math.max(0, a[0], -a[1]), Math.max(-a[0], a[1])];
    case "min":
    case "max":
      return [Math[expr.op](a[0], b[0]), Math[expr.op](a[1], b[1])];
    case "select":
      return [Math.min(b[0], c[0]), Math.max(b[1], c[1])];
    case "floordiv":
    case "quot": {
      if (b[0] < 0) return [-Math.max(-a[0], a[1]), Math.max(-a[0], a[1])];
      const least = Math.max(1, b[0]);
      return [Math.min(0, Math.floor(a[0] / least)), a[1] < 0 ? 0 : Math.floor(a[1] / least)];
    }
    case "mod":
    case "rem": {
      const signed = b[0] < 0 || (expr.op === "rem" && a[0] < 0);
      if (signed) return [-Math.max(-b[0], b[1]), Math.max(-b[0], b[1])];
      return [0, Math.min(Math.max(0, b[1] - 1), a[0] >= 0 ? a[1] : Infinity)];
    }
    case "and":
      if (a[0] < 0 && b[0] < 0) return undefined;
      return [0, Math.min(a[0] < 0 ? Infinity : a[1], b[0] < 0 ? Infinity : b[1])];
    case "or":
    case "xor": {
      const top = allOnes(Math.max(a[1], b[1], -a[0] - 1, -b[0] - 1));
      return [a[0] >= 0 && b[0] >= 0 ? 0 : -top - 1, top];
    }
    case "shr":
      return [Math.min(0, a[0]), Math.max(0, Math.floor(a[1] / 2 ** Math.max(0, b[0])))];
    case "shl":
      return product(a, [1, 2 ** Math.min(63, b[1])]);
    case "ceilPow2":
      return [1, Math.max(1, 2 * a[1])];
    case "cast":
      return expr.args[0].type === "bool" ? [0, 1] : undefined;
    case "wrap":
      return intervalOfType(expr.dtype as DType);
    case "toBits":
      return expr.dtype === "f64" ? undefined : [0, 2 ** (8 * DTYPES[expr.dtype as DType].bytes) - 1];
    default:
      return undefined;
  }
}

function fromParts(expr: Expr, of: (part: Expr) => Interval): Interval {
  if (expr.type !== "i64") return ANY;
  const range = rangeOfValues(expr);
  if (range) return [of(range.lo)[0], Math.max(of(range.lo)[0], of(range.hi)[1] - 1)];
  switch (expr.kind) {
    case "constant":
      return [Number(expr.value), Number(expr.value)];
    case "symbol":
      return declared.get(expr) ?? ANY;
    case "load":
      return intervalOfType(expr.tensor.dtype);
    case "apply":
      return applied(expr, expr.args.map(of)) ?? ANY;
    case "reduce":
    case "scan":
      return expr.op === "sum" ? product(of(expr.body), [0, of(expr.index)[1] - of(expr.index)[0] + 1]) : ANY;
    case "index":
    case "sort":
      return ANY;
  }
}

/** The bounds at everyday sizes. Where even these leave 64 bits, the arithmetic is meant to wrap, as a hash's is. */
const everyday: (expr: Expr) => Interval = memoised((expr) => {
  const [lo, hi] = fromParts(expr, everyday);
  const limit = expr.kind === "symbol" ? (lo >= 0 ? 2 ** 12 : 2 ** 40) : 2 ** 60;
  return [lo === -Infinity ? -limit : lo, hi === Infinity ? limit : hi];
});

const WRAPPING = new Set(["add", "sub", "mul", "shl"]);

export function mayWrap(expr: Expr): boolean {
  if (expr.kind !== "apply" || !WRAPPING.has(expr.op)) return false;
  const [lo, hi] = everyday(expr);
  return lo < -(2 ** 62) || hi > 2 ** 62;
}

const derived = memoised((expr): Interval => {
  const [lo, hi] = mayWrap(expr) ? ANY : fromParts(expr, intervalOf);
  return [
    lo < -EXACT || Number.isNaN(lo) ? -Infinity : Math.min(lo, EXACT - 1),
    hi > EXACT || Number.isNaN(hi) ? Infinity : Math.max(hi, 1 - EXACT),
  ];
});

export function intervalOf(expr: Expr): Interval {
  return expr.kind === "symbol" ? (declared.get(expr) ?? ANY) : derived(expr);
}

/** The bounds of a polynomial over the integers, with no wrapping. */
export function intervalOfPolynomial(polynomial: Polynomial): Interval {
  let [lo, hi] = [0, 0];
  for (const { coefficient, atoms } of polynomial) {
    const scale = Number(coefficient);
    let term: Interval = [scale, scale];
    for (const atom of atoms) term = product(term, intervalOf(atom));
    lo += term[0] < -EXACT ? -Infinity : Math.min(term[0], EXACT);
    hi += term[1] > EXACT ? Infinity : Math.max(term[1], -EXACT);
  }
  return [lo, hi];
}

export function fitsIn(expr: Expr, [lo, hi]: Interval): boolean {
  const own = intervalOf(expr);
  return own[0] >= lo && own[1] <= hi;
}
