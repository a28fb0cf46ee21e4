/** Tensors in the memory of this process, and the arguments of a call. */

import type { DType } from "./dtype.ts";
import { decodeElement, encodeElement } from "./element.ts";
import { ArgumentError } from "./errors.ts";
import type { Scalar } from "./operator.ts";

/** The array that holds each type. Floats narrower than `f32` are held as their bits. */
export const ARRAY_TYPES = {
  bool: Uint8Array,
  i8: Int8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  f8e4m3: Uint8Array,
  f8e5m2: Uint8Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  f32: Float32Array,
  f64: Float64Array,
} as const satisfies Record<DType, unknown>;

export type TypedArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

/** The element at `index` is `data[offset + Σ index[axis] * strides[axis]]`. */
export interface Tensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  /** In elements. A stride may be 0 or negative. */
  readonly strides: readonly number[];
  readonly offset: number;
  readonly data: TypedArray;
}

/** The arrays that hold `Type`. */
export type ArrayOf<Type extends DType> = (typeof ARRAY_TYPES)[Type]["prototype"];

/** A tensor whose type TypeScript knows. */
export interface TensorOf<Type extends DType> extends Tensor {
  readonly dtype: Type;
  readonly data: ArrayOf<Type>;
}

export interface Arguments {
  readonly tensors: Readonly<Record<string, Tensor>>;
  /** In place of the tensors that the spec says may be lists. Those that are updated are not among the results. */
  readonly lists?: Readonly<Record<string, readonly Tensor[]>>;
  readonly params: Readonly<Record<string, Scalar>>;
}

export function elementCount(shape: readonly number[]): number {
  return shape.includes(0) ? 0 : shape.reduce((count, size) => count * size, 1);
}

export function rowMajorStrides(shape: readonly number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 1; axis > 0; axis--) strides[axis - 1] = strides[axis] * Math.max(shape[axis], 1);
  return strides;
}

/** Whether the elements follow each other in row-major order with no gap. */
export function isRowMajor({ shape, strides }: Tensor): boolean {
  return rowMajorStrides(shape).every((stride, axis) => stride === strides[axis] || shape[axis] === 1);
}

/** A row-major tensor of zeros. */
export function allocateTensor<Type extends DType>(dtype: Type, shape: readonly number[]): TensorOf<Type> {
  try {
    const data = new ARRAY_TYPES[dtype](elementCount(shape));
    return { dtype, shape: [...shape], strides: rowMajorStrides(shape), offset: 0, data };
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new ArgumentError(`A tensor ${dtype}[${shape.join(", ")}] does not fit in memory. Use smaller sizes.`);
  }
}

/** Visits the elements in row-major order, with the position of each in `data` and its count from 0. */
export function forEachElement(tensor: Tensor, visit: (position: number, ordinal: number) => void): void {
  const { shape, strides } = tensor;
  const count = elementCount(shape);
  const index = shape.map(() => 0);
  let position = tensor.offset;
  for (let ordinal = 0; ordinal < count; ordinal++) {
    visit(position, ordinal);
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      position += strides[axis];
      if (++index[axis] < shape[axis]) break;
      position -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

/** Converts `values`, given in row-major order, and stores them through the tensor's strides. */
export function storeValues(tensor: Tensor, values: ArrayLike<Scalar>): void {
  const count = elementCount(tensor.shape);
  if (values.length !== count) {
    throw new ArgumentError(`The shape [${tensor.shape.join(", ")}] needs ${count} values, not ${values.length}.`);
  }
  forEachElement(tensor, (position, ordinal) => {
    tensor.data[position] = encodeElement(tensor.dtype, values[ordinal]);
  });
}

/** A row-major tensor that holds `values`, converted as a store converts them. */
export function tensorFrom<Type extends DType>(
  dtype: Type,
  shape: readonly number[],
  values: ArrayLike<Scalar>,
): TensorOf<Type> {
  const tensor = allocateTensor(dtype, shape);
  storeValues(tensor, values);
  return tensor;
}

/** The exact elements in row-major order: booleans, bigints (`u64` reads as `i64`) or numbers. */
export function tensorScalars(tensor: Tensor): Scalar[] {
  const values: Scalar[] = [];
  forEachElement(tensor, (position) => values.push(decodeElement(tensor.dtype, tensor.data[position])));
  return values;
}

/** The elements in row-major order, as numbers. Integers past 2^53 lose digits: see `tensorScalars`. */
export function tensorValues(tensor: Tensor): number[] {
  return tensorScalars(tensor).map(Number);
}

/** A row-major copy with the same bits. */
export function cloneTensor(tensor: Tensor): Tensor {
  const copy = allocateTensor(tensor.dtype, tensor.shape);
  forEachElement(tensor, (position, ordinal) => {
    copy.data[ordinal] = tensor.data[position];
  });
  return copy;
}

/** Copies the bits between two tensors of one type and shape. */
export function copyElements(source: Tensor, target: Tensor): void {
  const { data, offset } = isRowMajor(source) ? source : cloneTensor(source);
  forEachElement(target, (position, ordinal) => {
    target.data[position] = data[offset + ordinal];
  });
}
