/** The distributions that samplers name, with numbers for their arguments. */

import { allocateTensor, type DType, elementCount, type Sampler, storeValues, type Tensor } from "@einkorn/spec";
import type { Random } from "./random.ts";
import { numberOf, type Scope } from "./scope.ts";
import { allTerms } from "./terms.ts";

export interface Draw {
  readonly kind: Sampler["draw"];
  /** The arguments for each column, or one entry where they are the same for all. */
  readonly columns: readonly (readonly number[])[];
  /** A value that takes the place of this share of the elements. */
  readonly special?: { readonly value: number; readonly share: number };
}

const DEFAULT_SHARE = 0.1;

/** Larger tensors are pieced together from about this many drawn elements. */
const POOL = 2 ** 18;

export function plainDraw(kind: Draw["kind"], ...values: number[]): Draw {
  return { kind, columns: [values] };
}

function rowLength(shape: readonly number[]): number {
  return shape.at(-1) ?? 1;
}

export function drawOf(scope: Scope, sampler: Sampler, shape: readonly number[]): Draw {
  const varies = sampler.arguments.flatMap(allTerms).some((term) => term.kind === "index");
  const columns = Array.from({ length: varies ? rowLength(shape) : 1 }, (_, column) =>
    sampler.arguments.map((term) => numberOf(scope, term, column)),
  );
  const special = sampler.special && {
    value: numberOf(scope, sampler.special),
    share: sampler.share ? numberOf(scope, sampler.share) : DEFAULT_SHARE,
  };
  return { kind: sampler.draw, columns, special };
}

/** Why no tensor of this shape can be drawn, if none can. */
export function obstacle({ kind, columns }: Draw, shape: readonly number[]): string | undefined {
  const count = elementCount(shape);
  if (count === 0) return undefined;
  if (!columns.flat().every(Number.isFinite)) return "an argument of its sampler is not finite";
  const [low, high] = columns[0];
  switch (kind) {
    case "integers":
      return columns.every(([from, to]) => from < to) ? undefined : "its range of integers is empty";
    case "distinct":
      return high - low >= count ? undefined : `it needs ${count} distinct values, and its range has ${high - low}`;
    case "offsets":
      return low === 0 || (low > 0 && rowLength(shape) > 1) ? undefined : `its offsets cannot run from 0 to ${low}`;
    case "positive_definite":
      return shape.length > 1 && shape.at(-1) === shape.at(-2) ? undefined : "its last two axes are not square";
    case "normal":
    case "uniform":
    case "spread":
    case "constant":
      return undefined;
  }
}

/** The first `count` steps of a shuffle of the range, without storing the range. */
function distinctValues(low: number, high: number, count: number, random: Random): Float64Array {
  const moved = new Map<number, number>();
  return Float64Array.from({ length: count }, (_, step) => {
    const chosen = step + random.below(high - low - step);
    const value = moved.get(chosen) ?? chosen;
    moved.set(chosen, moved.get(step) ?? step);
    return low + value;
  });
}

/** Symmetric, with a diagonal that outweighs the rest of its row. */
function fillPositiveDefinite(matrix: Float64Array, side: number, random: Random): void {
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < row; column++) {
      matrix[row * side + column] = 2 * random.unit() - 1;
      matrix[column * side + row] = matrix[row * side + column];
    }
    matrix[row * side + row] = side + random.unit();
  }
}

/** Fills `values`, which holds whole rows, or whole matrices for `positive_definite`. */
function fill(values: Float64Array, { kind, columns }: Draw, width: number, random: Random): void {
  const elements = (next: (first: number, second: number) => number): void => {
    for (let at = 0; at < values.length; at++) {
      const given = columns[at % columns.length];
      values[at] = next(given[0], given[1]);
    }
  };
  const blocks = (length: number, fillBlock: (block: Float64Array) => void): void => {
    for (let at = 0; at < values.length; at += length) fillBlock(values.subarray(at, at + length));
  };
  const [low, high] = columns[0];
  const fillers: Record<Draw["kind"], () => void> = {
    normal: () => elements((mean, deviation) => mean + deviation * random.normal()),
    uniform: () => elements((from, to) => from + (to - from) * random.unit()),
    integers: () => elements((from, to) => from + random.below(to - from)),
    constant: () => elements((value) => value),
    distinct: () => values.set(distinctValues(low, high, values.length, random)),
    spread: () =>
      blocks(width, (row) => row.set(random.shuffle(row.map((_, at) => low + ((high - low) * at) / width)))),
    offsets: () =>
      blocks(width, (row) => {
        row.set(row.map(() => random.below(low + 1)));
        row[0] = 0;
        row[width - 1] = low;
        row.sort();
      }),
    positive_definite: () => blocks(width * width, (matrix) => fillPositiveDefinite(matrix, width, random)),
  };
  fillers[kind]();
}

/** `count` values in row-major order, for a tensor whose rows have `width` elements. */
export function drawValues(draw: Draw, count: number, width: number, random: Random): Float64Array {
  const values = new Float64Array(count);
  if (count > 0) fill(values, draw, width, random);
  const { special } = draw;
  return special ? values.map((value) => (random.unit() < special.share ? special.value : value)) : values;
}

/** The run of elements that must stay together when a large tensor is pieced together. */
function pieceUnit(draw: Draw, shape: readonly number[]): number {
  const width = rowLength(shape);
  if (draw.kind === "positive_definite") return width * width;
  // Repeated subscripts would make a gather look more local than it is.
  const widelySpread = draw.kind === "integers" && draw.columns.some(([low, high]) => high - low > 256);
  if (draw.kind === "distinct" || widelySpread) return elementCount(shape);
  return draw.kind === "offsets" || draw.kind === "spread" || draw.columns.length > 1 ? width : 1;
}

function encoded(dtype: DType, values: Float64Array): Tensor {
  const tensor = allocateTensor(dtype, [values.length]);
  const { data } = tensor;
  const fits = (value: number): boolean => Math.abs(value) < 2 ** 31;
  if (dtype === "f32" || (dtype === "i32" && values.every(fits))) (data as Float32Array | Int32Array).set(values);
  else storeValues(tensor, values);
  return tensor;
}

/** A row-major tensor. A large one is made of stretches of a drawn pool, which copy at the speed of memory. */
export function drawTensor(draw: Draw, dtype: DType, shape: readonly number[], random: Random): Tensor {
  const tensor = allocateTensor(dtype, shape);
  const count = elementCount(shape);
  if (count === 0) return tensor;
  const unit = pieceUnit(draw, shape);
  const units = Math.min(Math.max(Math.ceil(POOL / unit), 4), count / unit);
  const pool = encoded(dtype, drawValues(draw, units * unit, rowLength(shape), random)).data;
  if (pool.length === count) return { ...tensor, data: pool };
  const [source, target] = [pool, tensor.data].map((array) => new Uint8Array(array.buffer));
  for (let at = 0; at < target.length; ) {
    const from = random.below(units) * unit * pool.BYTES_PER_ELEMENT;
    const stretch = source.subarray(from, from + target.length - at);
    target.set(stretch, at);
    at += stretch.length;
  }
  return tensor;
}
