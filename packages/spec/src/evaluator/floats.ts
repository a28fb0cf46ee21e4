/** The float operations that JavaScript has no operator for, in double precision. */

import { roundHalfEven } from "../element.ts";

export const { abs, ceil, cos, exp, expm1, floor, log, log1p, log2, max, min, sin, sqrt, tanh } = Math;
export const round = roundHalfEven;

export function exp2(x: number): number {
  return 2 ** x;
}

export function rsqrt(x: number): number {
  return 1 / Math.sqrt(x);
}

export function sigmoid(x: number): number {
  return x < 0 ? Math.exp(x) / (1 + Math.exp(x)) : 1 / (1 + Math.exp(-x));
}

/** As in C and Python, 1 to any power is 1, and so is -1 to an infinite one. */
export function pow(base: number, exponent: number): number {
  return base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent;
}

export const powi = pow;

export function mod(a: number, b: number): number {
  const remainder = a % b;
  if (remainder === 0) return b < 0 ? -0 : 0;
  return remainder < 0 !== b < 0 ? remainder + b : remainder;
}

export function floordiv(a: number, b: number): number {
  return b === 0 ? a / b : Math.round((a - (a % b)) / b) - Number(a % b !== 0 && a % b < 0 !== b < 0);
}

/** Below this the series for `erf` is used, and above it the continued fraction for `erfc`. */
const ERF_SPLIT = 1.5;

export function erf(x: number): number {
  if (!(Math.abs(x) < ERF_SPLIT)) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let [term, sum] = [x, x];
  for (let n = 1; Math.abs(term) > 1e-17 * Math.abs(sum); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

export function erfc(x: number): number {
  if (Math.abs(x) < ERF_SPLIT) return 1 - erf(x);
  if (x < 0) return 2 - erfc(-x);
  let fraction = x;
  for (let n = Math.ceil(12 + 220 / (x * x)); n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / (Math.sqrt(Math.PI) * fraction);
}

const STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156];

export function lgamma(x: number): number {
  if (x === 1 || x === 2) return 0;
  if (Math.abs(x) === Infinity || (x <= 0 && Number.isInteger(x))) return Infinity;
  if (x < 0) return Math.log(Math.PI / Math.abs(Math.sin(Math.PI * (x - Math.round(x))))) - lgamma(1 - x);
  let [shifted, product] = [x, 1];
  for (; shifted < 10; shifted++) product *= shifted;
  const correction = STIRLING.reduceRight((sum, factor) => sum / (shifted * shifted) + factor) / shifted;
  return (shifted - 0.5) * Math.log(shifted) - shifted + Math.log(2 * Math.PI) / 2 + correction - Math.log(product);
}
