/** Values as the evaluator holds them: booleans, doubles for every float, and `Int` for integers. */

import { DTYPES, type DType, type ValueType } from "../dtype.ts";
import { convertScalar, decodeElement, encodeElement, floatRounder, integerRange, isNarrowFloat } from "../element.ts";
import type { Scalar } from "../operator.ts";
import { allocateTensor, elementCount, forEachElement, type Tensor } from "../tensor.ts";
import { type Int, toInt } from "./integers.ts";

export type Value = Int | boolean;

/** The elements of a tensor in row-major order. */
export type Values = { [ordinal: number]: Value; readonly length: number };

export function fromScalar(scalar: Scalar): Value {
  return typeof scalar === "bigint" ? toInt(scalar) : scalar;
}

export function toScalar(type: ValueType, value: Value): Scalar {
  return type === "i64" ? BigInt(value) : value;
}

/** What a store to `to` makes of a value of type `from`, widened again. */
export function converter(from: ValueType, to: DType): (value: Value) => Value {
  const exactly = (value: Value): Value => fromScalar(convertScalar(to, toScalar(from, value)));
  if (to === "bool") return (value) => value !== 0 && value !== false;
  if (from === "bool") return Number;
  if (DTYPES[to].kind === "float") {
    const round = floatRounder(to);
    return (value) => (typeof value === "number" ? round(value) : exactly(value));
  }
  const [lowest, highest] = integerRange(to).map(Number);
  const fits = (value: number): boolean => value >= lowest && value <= highest && Math.abs(value) < 2 ** 53;
  return (value) => (typeof value === "number" && fits(value) ? Math.trunc(value) + 0 : exactly(value));
}

/** Zeros, with room for any value of the widened type of `dtype`. */
export function zeros(dtype: DType, count: number): Values {
  const { data } = allocateTensor("f64", [count]);
  if (DTYPES[dtype].kind === "float") return data;
  return Array.from(data as Float64Array, () => (dtype === "bool" ? false : 0));
}

export function copyValues(from: Values, to: Values, change: (value: Value) => Value = (value) => value): void {
  for (let ordinal = 0; ordinal < to.length; ordinal++) to[ordinal] = change(from[ordinal]);
}

export function readValues(tensor: Tensor): Values {
  const { dtype, data } = tensor;
  const count = elementCount(tensor.shape);
  const isWide = dtype === "bool" || dtype === "i64" || dtype === "u64";
  const values: Values = isWide
    ? zeros(dtype, count)
    : allocateTensor(isNarrowFloat(dtype) ? "f32" : dtype, [count]).data;
  const isDecoded = isWide || isNarrowFloat(dtype);
  forEachElement(tensor, (position, ordinal) => {
    values[ordinal] = isDecoded ? fromScalar(decodeElement(dtype, data[position])) : data[position];
  });
  return values;
}

/** An element that equals its value in `before` keeps its bits. */
export function writeValues(tensor: Tensor, values: Values, before?: Values): void {
  const { dtype, data } = tensor;
  forEachElement(tensor, (position, ordinal) => {
    if (before && Object.is(before[ordinal], values[ordinal])) return;
    data[position] = encodeElement(dtype, toScalar(DTYPES[dtype].widened, values[ordinal]));
  });
}
