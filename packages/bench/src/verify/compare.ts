/** Compares a result with its reference, element by element. */

import {
  cloneTensor,
  DTYPES,
  type DType,
  decodeElement,
  elementCount,
  isNarrowFloat,
  rowMajorStrides,
  type Tensor,
} from "@einkorn/spec";
import type { Tolerance } from "./tolerance.ts";

export interface Element {
  readonly index: readonly number[];
  /** As text, since JSON has no NaN and no 64-bit integer. */
  readonly got: string;
  readonly want: string;
  readonly allowed: number;
}

export interface Comparison {
  readonly passed: boolean;
  /** What is wrong, in words. */
  readonly problem?: string;
  /** The count of elements past their tolerance. */
  readonly wrong: number;
  /** The largest finite error, as a share of the element's magnitude plus its row's. */
  readonly error: number;
  /** The element that is furthest past its tolerance. */
  readonly worst?: Element;
}

export interface Allowances {
  /** The least magnitude that a row counts as having. */
  readonly leastScale?: number;
  /** A further error that each element may have, in row-major order. */
  readonly extra?: ArrayLike<number>;
}

const tables = new Map<DType, Float32Array>();

function denseData(tensor: Tensor): Tensor["data"] {
  const dense = rowMajorStrides(tensor.shape).every((stride, axis) => stride === tensor.strides[axis]);
  return dense
    ? tensor.data.subarray(tensor.offset, tensor.offset + elementCount(tensor.shape))
    : cloneTensor(tensor).data;
}

function decoded(dtype: DType, data: Tensor["data"]): ArrayLike<number> {
  if (data instanceof BigInt64Array || data instanceof BigUint64Array) return Float64Array.from(data, Number);
  if (!isNarrowFloat(dtype)) return data;
  const table =
    tables.get(dtype) ??
    Float32Array.from({ length: 256 ** DTYPES[dtype].bytes }, (_, bits) => Number(decodeElement(dtype, bits)));
  tables.set(dtype, table);
  const values = new Float32Array(data.length);
  for (let at = 0; at < data.length; at++) values[at] = table[data[at]];
  return values;
}

/** The elements in row-major order, fast enough for the tensors of a benchmark. */
export function denseValues(tensor: Tensor): ArrayLike<number> {
  return decoded(tensor.dtype, denseData(tensor));
}

/** The root mean square of the finite elements of each row. */
function rowScales(values: ArrayLike<number>, width: number): Float64Array {
  return Float64Array.from({ length: values.length / width }, (_, row) => {
    let norm = 0;
    let peak = 0;
    for (let at = row * width; at < (row + 1) * width; at++) {
      if (Number.isFinite(values[at])) peak = Math.max(peak, Math.abs(values[at]));
    }
    for (let at = row * width; at < (row + 1) * width && peak > 0; at++) {
      if (Number.isFinite(values[at])) norm += (values[at] / peak) ** 2;
    }
    return peak * Math.sqrt(norm / width);
  });
}

function median(scales: Float64Array): number {
  return scales.toSorted()[scales.length >> 1] ?? 0;
}

function widthOf(tensor: Tensor): number {
  return Math.max(tensor.shape.at(-1) ?? 1, 1);
}

/** The magnitude of a usual row. */
export function typicalScale(tensor: Tensor): number {
  return median(rowScales(denseValues(tensor), widthOf(tensor)));
}

function describeType({ dtype, shape }: Tensor): string {
  return `${dtype}[${shape.join(", ")}]`;
}

/** NaN must meet NaN, and an infinity its equal. A row counts as no smaller than the median row. */
export function compareTensors(got: Tensor, want: Tensor, tolerance: Tolerance, allow: Allowances = {}): Comparison {
  if (describeType(got) !== describeType(want)) {
    const problem = `is ${describeType(got)}, and should be ${describeType(want)}`;
    return { passed: false, problem, wrong: elementCount(want.shape), error: 0 };
  }
  const [gotData, wantData] = [denseData(got), denseData(want)];
  const [gotValues, wantValues] = [decoded(got.dtype, gotData), decoded(want.dtype, wantData)];
  const isWide = typeof wantData[0] === "bigint";
  const width = widthOf(want);
  const scales = rowScales(wantValues, width);
  const leastScale = Math.max(median(scales), allow.leastScale ?? 0);
  let [wrong, error] = [0, 0];
  let worst = { at: 0, excess: 0, allowed: 0 };
  for (let at = 0; at < wantValues.length; at++) {
    const value = gotValues[at];
    const wanted = wantValues[at];
    if (isWide ? gotData[at] === wantData[at] : value === wanted || Object.is(value, wanted)) continue;
    const gap = Math.abs(isWide ? Number(BigInt(gotData[at]) - BigInt(wantData[at])) : value - wanted);
    const scale = Math.max(scales[Math.floor(at / width)], leastScale);
    const areFinite = Number.isFinite(gap);
    const allowed = areFinite
      ? tolerance.relative * Math.abs(wanted) + tolerance.ofRow * scale + (allow.extra?.[at] ?? 0)
      : 0;
    if (areFinite) error = Math.max(error, gap / (Math.abs(wanted) + scale || 1));
    if (gap <= allowed) continue;
    wrong++;
    const excess = areFinite ? gap / (allowed || Number.EPSILON) : Infinity;
    if (excess > worst.excess) worst = { at, excess, allowed };
  }
  if (wrong === 0) return { passed: true, wrong, error };
  const index = rowMajorStrides(want.shape).map((stride, axis) => Math.floor(worst.at / stride) % want.shape[axis]);
  const [gotText, wantText] = (isWide ? [gotData, wantData] : [gotValues, wantValues]).map((all) => `${all[worst.at]}`);
  const problem =
    `has ${wrong} of ${wantValues.length} elements wrong; the worst, at [${index.join(", ")}], is ${gotText} ` +
    `and should be ${wantText}${worst.allowed > 0 ? ` ± ${worst.allowed.toPrecision(2)}` : ""}`;
  return {
    passed: false,
    problem,
    wrong,
    error,
    worst: { index, got: gotText, want: wantText, allowed: worst.allowed },
  };
}
