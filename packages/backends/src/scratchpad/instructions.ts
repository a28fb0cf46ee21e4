/**
 * What a scratchpad provider offers, and which values its vector unit can compute.
 *
 * A tile lies densely in local memory, with only its live lanes, and is padded at its end alone. So one instruction
 * covers a whole tile, whatever its shape. Counts are in elements.
 */

import { type Combiner, operandsOf, type Value } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import type { Ranges } from "../cpu/ranges.ts";

/** What the vector unit works on. A bool is an `i32` that is 0 or 1. */
export type Lane = "f32" | "i32" | "bool";

/** Called as (result, operands, spares, count). The count is padded. */
export interface VectorForm {
  readonly callee: string;
  readonly countFirst?: boolean;
  /** The form whose last operand is a scalar. */
  readonly withScalar?: string;
  /** How many spare tiles it needs. With any, its result may not be one of its operands. */
  readonly spares?: number;
}

export type Routine =
  /** (tile, value, count) */
  | "fill"
  /** (tile, first, count): consecutive integers. */
  | "count"
  /** (result, source, count) */
  | "move"
  /** (result, source, outer, times, inner): puts a new axis between two. */
  | "repeat"
  /** (result, source, outer, rows, columns): swaps the last two axes. */
  | "turn"
  /** (tile, tensor, length, rows, tile's stride, tensor's stride). `prefetch` only starts, and `wait` ends it. */
  | "fetch"
  | "prefetch"
  | "wait"
  /** Makes a later `prefetch` follow the vector instructions so far. */
  | "settle"
  /** (tensor, tile, length, rows, tensor's stride, tile's stride) */
  | "put"
  /** (tensor, tile, length): adds, safely among cores. */
  | "add"
  /** (result, left, right, height, depth, width, 3 spares, spare result, weights): the operands' rows are summed along. */
  | "multiply"
  /** (order, spare, keys, count): the positions of the keys, smallest first, stably. It works in any memory. */
  | "sort"
  /** (result, 2 spares, source, outer, length, inner, identity): all three have room for half of the source. */
  | `${Combiner}Fold`
  /** (result, spare, source, outer, length, inner, identity, reverse) */
  | `${Combiner}Scan`;

export interface Instructions {
  /** By the keys that `keyOf` gives. */
  readonly maps: Readonly<Record<string, VectorForm>>;
  /** Between a tensor's elements and the lanes that hold them. Other types are converted one by one. */
  readonly widens: Partial<Record<DType, VectorForm>>;
  readonly narrows: Partial<Record<DType, VectorForm>>;
  /** The types that `add` takes. */
  readonly adds: readonly DType[];
  routine(name: Routine): string;
}

export function laneOf(value: Value, ranges: Ranges): Lane | undefined {
  if (value.type === "f32" || value.type === "bool") return value.type;
  return ranges.fits(value) ? "i32" : undefined;
}

/** Such as `add f32`, `lt i32`, `select bool`, `rounded bf16` or `i32 to f32`. */
function keyOf(value: Value, ranges: Ranges): string | undefined {
  const [result, ...lanes] = [value, ...operandsOf(value)].map((each) => laneOf(each, ranges));
  if (!result || lanes.includes(undefined)) return undefined;
  if (value.kind === "apply") return `${value.op} ${lanes.at(-1)}`;
  if (value.kind === "cast") return `${lanes[0]} to ${result}`;
  return value.kind === "rounded" ? `rounded ${value.dtype}` : undefined;
}

export function formOf(value: Value, ranges: Ranges, { maps }: Instructions): VectorForm | undefined {
  const key = keyOf(value, ranges);
  return key === undefined ? undefined : maps[key];
}
