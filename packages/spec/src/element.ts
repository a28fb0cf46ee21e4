/** One element of any type: the conversions of a store, and the bits that hold the result. */

import { DTYPES, type DType } from "./dtype.ts";
import type { Scalar } from "./operator.ts";

export type NarrowFloat = "f8e4m3" | "f8e5m2" | "f16" | "bf16";

interface FloatFormat {
  readonly mantissaBits: number;
  readonly bias: number;
  readonly signBit: number;
  readonly largestBits: number;
  /** What a magnitude past the largest becomes: infinity, or the largest where the format saturates. */
  readonly overflowBits: number;
  readonly nanBits: number;
}

const FORMATS: Record<NarrowFloat, FloatFormat> = {
  f8e4m3: { mantissaBits: 3, bias: 7, signBit: 0x80, largestBits: 0x7e, overflowBits: 0x7e, nanBits: 0x7f },
  f8e5m2: { mantissaBits: 2, bias: 15, signBit: 0x80, largestBits: 0x7b, overflowBits: 0x7c, nanBits: 0x7f },
  f16: { mantissaBits: 10, bias: 15, signBit: 0x8000, largestBits: 0x7bff, overflowBits: 0x7c00, nanBits: 0x7e00 },
  bf16: { mantissaBits: 7, bias: 127, signBit: 0x8000, largestBits: 0x7f7f, overflowBits: 0x7f80, nanBits: 0x7fc0 },
};

const scratch = new DataView(new ArrayBuffer(8));
const POWERS_OF_TWO = Float64Array.from({ length: 401 }, (_, index) => 2 ** (index - 200));

export function isNarrowFloat(dtype: DType): dtype is NarrowFloat {
  return Object.hasOwn(FORMATS, dtype);
}

/** The nearest whole number, with ties to even. */
export function roundHalfEven(value: number): number {
  const nearest = Math.round(value);
  return nearest - value === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

function encodeNarrow(format: FloatFormat, value: number): number {
  if (Number.isNaN(value)) return format.nanBits;
  scratch.setFloat64(0, value);
  const high = scratch.getUint16(0);
  const sign = high & 0x8000 ? format.signBit : 0;
  const exponent = Math.max(((high & 0x7ff0) >> 4) - 1023, 1 - format.bias);
  if (exponent > format.bias + 1) return sign | format.overflowBits;
  const units = roundHalfEven(Math.abs(value) * POWERS_OF_TWO[200 + format.mantissaBits - exponent]);
  // The leading one of `units` carries into the exponent field, which also covers subnormals and rounding up.
  const bits = ((exponent + format.bias - 1) << format.mantissaBits) + units;
  return sign | (bits > format.largestBits ? format.overflowBits : bits);
}

function decodeNarrow(format: FloatFormat, bits: number): number {
  const magnitude = bits & (format.signBit - 1);
  const sign = bits & format.signBit ? -1 : 1;
  if (magnitude > format.largestBits) return magnitude === format.overflowBits ? sign * Infinity : Number.NaN;
  const exponent = Math.max(magnitude >> format.mantissaBits, 1);
  const units = magnitude - ((exponent - 1) << format.mantissaBits);
  return sign * units * POWERS_OF_TWO[200 + exponent - format.bias - format.mantissaBits];
}

/** A double that any narrower float rounds as it would round the integer: lost bits are folded into the last. */
function stickyDouble(value: bigint): number {
  const magnitude = value < 0n ? -value : value;
  if (magnitude < 1n << 53n) return Number(value);
  const kept = Number((magnitude >> 11n) | (magnitude & 0x7ffn ? 1n : 0n)) * 2048;
  return value < 0n ? -kept : kept;
}

/** The lowest and the highest value of an integer type. */
export function integerRange(dtype: DType): [bigint, bigint] {
  const bits = BigInt(DTYPES[dtype].bytes * 8);
  return DTYPES[dtype].kind === "signed" ? [-(1n << (bits - 1n)), (1n << (bits - 1n)) - 1n] : [0n, (1n << bits) - 1n];
}

function toInteger(dtype: DType, value: Scalar): bigint {
  if (typeof value !== "number") {
    const wrap = DTYPES[dtype].kind === "signed" ? BigInt.asIntN : BigInt.asUintN;
    return wrap(DTYPES[dtype].bytes * 8, BigInt(value));
  }
  if (Number.isNaN(value)) return 0n;
  const [lowest, highest] = integerRange(dtype);
  if (value <= lowest) return lowest;
  return value >= highest ? highest : BigInt(Math.trunc(value));
}

/**
 * What a typed array holds after a store of `value`: bits for a narrow float, a bigint for 64-bit integers.
 * A number counts as a float, so it truncates and saturates. A bigint keeps its low bits.
 */
export function encodeElement(dtype: DType, value: Scalar): number | bigint {
  if (dtype === "bool") return Number(value) === 0 ? 0 : 1;
  if (dtype === "f64") return Number(value);
  if (DTYPES[dtype].kind === "float") {
    const float = typeof value === "bigint" ? stickyDouble(value) : Number(value);
    return isNarrowFloat(dtype) ? encodeNarrow(FORMATS[dtype], float) : Math.fround(float);
  }
  const integer = toInteger(dtype, value);
  return DTYPES[dtype].bytes === 8 ? integer : Number(integer);
}

/** The widened value of what a typed array holds: a boolean, a bigint (`u64` reads as `i64`) or a number. */
export function decodeElement(dtype: DType, stored: number | bigint): Scalar {
  if (dtype === "bool") return stored !== 0;
  if (DTYPES[dtype].kind !== "float") return BigInt.asIntN(64, BigInt(stored));
  return isNarrowFloat(dtype) ? decodeNarrow(FORMATS[dtype], Number(stored)) : Number(stored);
}

/** Converts as a store to `dtype` does, and widens again. */
export function convertScalar(dtype: DType, value: Scalar): Scalar {
  return decodeElement(dtype, encodeElement(dtype, value));
}

/** The same as `convertScalar` from a float to a float type, for use in loops. */
export function floatRounder(dtype: DType): (value: number) => number {
  if (!isNarrowFloat(dtype)) return dtype === "f32" ? Math.fround : (value) => value;
  const format = FORMATS[dtype];
  return (value) => decodeNarrow(format, encodeNarrow(format, value));
}

/** Reads the bits of `value`, a widened value of `from`, as `to`. The two types have one width. */
export function bitcastScalar(from: DType, to: DType, value: Scalar): Scalar {
  const stored = encodeElement(from, value);
  let bits: bigint;
  if (from === "f32") {
    scratch.setFloat32(0, Number(stored));
    bits = BigInt(scratch.getUint32(0));
  } else if (from === "f64") {
    scratch.setFloat64(0, Number(stored));
    bits = scratch.getBigUint64(0);
  } else {
    bits = BigInt.asUintN(DTYPES[from].bytes * 8, BigInt(stored));
  }
  if (isNarrowFloat(to)) return decodeElement(to, bits);
  if (DTYPES[to].kind !== "float") return convertScalar(to, bits);
  scratch.setBigUint64(0, bits);
  return to === "f32" ? scratch.getFloat32(4) : scratch.getFloat64(0);
}
