/** Arithmetic, simplified as it is built. Float expressions keep their order of operations. */

import { fitsIn, intervalOf, mayWrap } from "./interval.ts";
import { select } from "./logic.ts";
import { constant, type Expr, int, integerOf, isConstant, isOp, raw } from "./node.ts";
import {
  commonFactor,
  divideTerms,
  fromPolynomial,
  minus,
  multipliesOut,
  negated,
  numberOf,
  type Polynomial,
  plus,
  polynomialOf,
  times,
} from "./polynomial.ts";
import { isNonNegative, isPositive, provesAtMost } from "./prove.ts";

function onFloats(op: "add" | "sub" | "mul" | "div", a: Expr, b: Expr, fold: (x: number, y: number) => number): Expr {
  if (a.kind === "constant" && b.kind === "constant") return constant(a.type, fold(Number(a.value), Number(b.value)));
  return raw(op, a.type, [a, b]);
}

/** The condition of an additive mask, `0 if c else -inf`. */
function maskOf(expr: Expr): Expr | undefined {
  return isOp(expr, "select") && isConstant(expr.args[1], 0) && isConstant(expr.args[2], -Infinity)
    ? expr.args[0]
    : undefined;
}

export function add(a: Expr, b: Expr): Expr {
  if (a.type === "i64") return fromPolynomial(plus(polynomialOf(a), polynomialOf(b)));
  const mask = maskOf(b);
  return mask ? select(mask, a, constant(a.type, -Infinity)) : onFloats("add", a, b, (x, y) => x + y);
}

export function sub(a: Expr, b: Expr): Expr {
  if (a.type === "i64") return fromPolynomial(minus(polynomialOf(a), polynomialOf(b)));
  return onFloats("sub", a, b, (x, y) => x - y);
}

export function neg(a: Expr): Expr {
  if (a.type === "i64") return fromPolynomial(negated(polynomialOf(a)));
  return a.kind === "constant" ? constant(a.type, -Number(a.value)) : raw("neg", a.type, [a]);
}

export function mul(a: Expr, b: Expr): Expr {
  if (a.type !== "i64") return isConstant(a, 1) ? b : isConstant(b, 1) ? a : onFloats("mul", a, b, (x, y) => x * y);
  const [left, right] = [polynomialOf(a), polynomialOf(b)];
  return multipliesOut(left, right) ? fromPolynomial(times(left, right)) : raw("mul", "i64", [a, b]);
}

export function div(a: Expr, b: Expr): Expr {
  if (isConstant(b, 1)) return a;
  const exactInverse =
    b.kind === "constant" && Math.abs(Math.log2(Number(b.value))) < 64 && Number.isInteger(Math.log2(Number(b.value)));
  return exactInverse ? mul(a, constant(b.type, 1 / Number(b.value))) : onFloats("div", a, b, (x, y) => x / y);
}

export function extreme(op: "min" | "max", a: Expr, b: Expr): Expr {
  if (a === b) return a;
  if (a.type !== "i64") {
    const folded = a.kind === "constant" && b.kind === "constant";
    return folded ? constant(a.type, Math[op](Number(a.value), Number(b.value))) : raw(op, a.type, [a, b]);
  }
  const [x, y] = [integerOf(a), integerOf(b)];
  if (x !== undefined && y !== undefined) return x < y === (op === "min") ? a : b;
  if (provesAtMost(a, b)) return op === "min" ? a : b;
  if (provesAtMost(b, a)) return op === "min" ? b : a;
  return raw(op, "i64", a.id < b.id ? [a, b] : [b, a]);
}

export const min = (a: Expr, b: Expr): Expr => extreme("min", a, b);
export const max = (a: Expr, b: Expr): Expr => extreme("max", a, b);

export function abs(a: Expr): Expr {
  if (a.type === "i64" && a.kind !== "constant") return isNonNegative(a) ? a : raw("abs", "i64", [a]);
  return a.kind === "constant" ? (Number(a.value) < 0 || Object.is(a.value, -0) ? neg(a) : a) : raw("abs", a.type, [a]);
}

/** Floor division and its remainder together, since the same rules simplify both. */
function divide(a: Expr, b: Expr): { quotient: Expr; remainder: Expr } {
  const [x, y] = [integerOf(a), integerOf(b)];
  if (y === 0n || y === 1n) return { quotient: a, remainder: int(0) };
  if (x !== undefined && y !== undefined) {
    const remainder = ((x % y) + y) % y;
    return { quotient: int((x - remainder) / y), remainder: int(remainder) };
  }
  const plain = { quotient: raw("floordiv", "i64", [a, b]), remainder: raw("mod", "i64", [a, b]) };
  if (mayWrap(a) || intervalOf(b)[0] < 0) return plain;
  if (isNonNegative(a) && provesAtMost(a, b, 1n)) return { quotient: int(0), remainder: a };
  const [divisor, ...others] = polynomialOf(b);
  if (others.length > 0 || divisor.atoms.some((atom) => intervalOf(atom)[0] < 0)) return plain;

  // (q * b + r) // b is q + r // b.
  const { quotient, rest } = divideTerms(polynomialOf(a), divisor);
  if (numberOf(rest) === -1n)
    return { quotient: sub(fromPolynomial(quotient), int(1)), remainder: max(sub(b, int(1)), int(0)) };
  if (quotient.length > 0) {
    // Division of a negative number costs more, so none is made.
    if (isNonNegative(a) && !isNonNegative(fromPolynomial(rest))) return plain;
    const inner = divide(fromPolynomial(rest), b);
    return { quotient: add(fromPolynomial(quotient), inner.quotient), remainder: inner.remainder };
  }
  if (rest.length === 0) return { quotient: int(0), remainder: int(0) };

  // (f * u + r) // (f * v) is u // v, where 0 <= r < f.
  for (const candidates of [rest, ...rest.map((term): Polynomial => [term])]) {
    const factor = commonFactor([divisor, ...candidates]);
    const scale = fromPolynomial([factor]);
    const parts = divideTerms(rest, factor);
    const small = fromPolynomial(parts.rest);
    if (isConstant(scale, 1n) || !isPositive(scale, a.free)) continue;
    if (parts.rest.length > 0 && !(isNonNegative(small) && provesAtMost(small, scale, 1n))) continue;
    const inner = divide(fromPolynomial(parts.quotient), fromPolynomial(divideTerms([divisor], factor).quotient));
    return { quotient: inner.quotient, remainder: add(mul(scale, inner.remainder), small) };
  }
  return plain;
}

export const floordiv = (a: Expr, b: Expr): Expr => divide(a, b).quotient;
export const mod = (a: Expr, b: Expr): Expr => divide(a, b).remainder;
export const ceildiv = (a: Expr, b: Expr): Expr => floordiv(sub(add(a, b), int(1)), b);
export const product = (factors: readonly Expr[]): Expr => factors.reduce(mul, int(1));

export function ceilPow2(a: Expr): Expr {
  const value = integerOf(a);
  return value === undefined ? raw("ceilPow2", "i64", [a]) : int(2 ** Math.ceil(Math.log2(Math.max(1, Number(value)))));
}

const BITWISE = {
  and: (x: bigint, y: bigint) => x & y,
  or: (x: bigint, y: bigint) => x | y,
  xor: (x: bigint, y: bigint) => x ^ y,
  shl: (x: bigint, y: bigint) => x << y,
  shr: (x: bigint, y: bigint) => x >> y,
};

/** On an index, a shift or a mask by a constant is written as the arithmetic that the prover knows. */
export function bitwise(op: keyof typeof BITWISE, a: Expr, operand: Expr): Expr {
  const shifts = op === "shl" || op === "shr";
  const b = shifts && !fitsIn(operand, [0, 63]) ? bitwise("and", operand, int(63)) : operand;
  const [x, y] = [integerOf(a), integerOf(b)];
  if (x !== undefined && y !== undefined) return int(BITWISE[op](x, y));
  if (y === 0n) return op === "and" ? b : a;
  const lowBits = op === "and" && y !== undefined && y > 0n && (y & (y + 1n)) === 0n;
  if (lowBits && fitsIn(a, [0, Number(y)]) && y < 2n ** 53n) return a;
  if (y !== undefined && !a.readsData && !a.heavy && !mayWrap(a)) {
    if (shifts && y < 31n) return (op === "shl" ? mul : floordiv)(a, int(1n << y));
    if (lowBits && y < 2n ** 31n) return mod(a, int(y + 1n));
    if (op === "xor" && y === 1n) return sub(add(a, int(1)), mul(int(2), mod(a, int(2))));
  }
  return raw(op, "i64", [a, b]);
}

/** A power with a whole exponent, by repeated squaring. */
export function power(base: Expr, exponent: bigint): Expr {
  if (exponent === 0n) return constant(base.type, 1);
  const half = exponent === 1n ? undefined : power(mul(base, base), exponent / 2n);
  return !half ? base : exponent % 2n === 0n ? half : mul(half, base);
}
