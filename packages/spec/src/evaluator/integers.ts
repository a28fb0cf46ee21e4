/** Wrapping 64-bit arithmetic. A value is a number while it is a safe integer, and a bigint only beyond that. */

export type Int = number | bigint;

const SAFE = Number.MAX_SAFE_INTEGER;

export function toInt(value: bigint): Int {
  const wrapped = BigInt.asIntN(64, value);
  return wrapped >= -SAFE && wrapped <= SAFE ? Number(wrapped) : wrapped;
}

function isWord(value: Int): value is number {
  return typeof value === "number" && (value | 0) === value;
}

export function add(a: Int, b: Int): Int {
  if (typeof a === "number" && typeof b === "number" && Math.abs(a + b) <= SAFE) return a + b;
  return toInt(BigInt(a) + BigInt(b));
}

export function sub(a: Int, b: Int): Int {
  if (typeof a === "number" && typeof b === "number" && Math.abs(a - b) <= SAFE) return a - b;
  return toInt(BigInt(a) - BigInt(b));
}

/** Adding 0 turns -0 into 0, here and below. */
export function mul(a: Int, b: Int): Int {
  if (typeof a === "number" && typeof b === "number" && Math.abs(a * b) <= SAFE) return a * b + 0;
  return toInt(BigInt(a) * BigInt(b));
}

/** `b` is not 0. */
export function mod(a: Int, b: Int): Int {
  if (typeof a !== "number" || typeof b !== "number") return toInt(((BigInt(a) % BigInt(b)) + BigInt(b)) % BigInt(b));
  const remainder = a % b;
  return remainder !== 0 && remainder < 0 !== b < 0 ? remainder + b : remainder + 0;
}

/** `b` is not 0. */
export function floordiv(a: Int, b: Int): Int {
  if (isWord(a) && isWord(b)) return Math.floor(a / b) + 0;
  return toInt((BigInt(a) - BigInt(mod(a, b))) / BigInt(b));
}

export function powi(base: Int, exponent: number): Int {
  if (exponent === 0) return 1;
  const half = powi(mul(base, base), Math.floor(exponent / 2));
  return exponent % 2 === 0 ? half : mul(half, base);
}

function shiftCount(count: Int): number {
  return isWord(count) ? count & 63 : Number(BigInt(count) & 63n);
}

export function shl(a: Int, count: Int): Int {
  const bits = shiftCount(count);
  return bits < 31 ? mul(a, 1 << bits) : toInt(BigInt(a) << BigInt(bits));
}

export function shr(a: Int, count: Int): Int {
  const bits = shiftCount(count);
  return isWord(a) ? a >> Math.min(bits, 31) : toInt(BigInt(a) >> BigInt(bits));
}

export function bitand(a: Int, b: Int): Int {
  return isWord(a) && isWord(b) ? a & b : toInt(BigInt(a) & BigInt(b));
}

export function bitor(a: Int, b: Int): Int {
  return isWord(a) && isWord(b) ? a | b : toInt(BigInt(a) | BigInt(b));
}

export function bitxor(a: Int, b: Int): Int {
  return isWord(a) && isWord(b) ? a ^ b : toInt(BigInt(a) ^ BigInt(b));
}

export function bitnot(a: Int): Int {
  return sub(-1, a);
}

export function neg(a: Int): Int {
  return sub(0, a);
}

export function abs(a: Int): Int {
  return a < 0 ? neg(a) : a;
}

export function min(a: Int, b: Int): Int {
  return b < a ? b : a;
}

export function max(a: Int, b: Int): Int {
  return b > a ? b : a;
}
