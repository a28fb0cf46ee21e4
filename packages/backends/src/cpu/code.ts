/**
 * Vector loops: what the CPU family makes of a tile program, and what a CPU provider prints.
 *
 * Every vector has the target's one number of lanes, whatever its element. Scalar integers are all `i64`.
 */

import type { Combiner, Operation } from "@einkorn/compiler";
import { DTYPES, type DType, type Scalar } from "@einkorn/spec";

export type ScalarType = "bool" | "i64" | "f32" | "f64";
export type VectorType = `v${ScalarType | "i32"}`;
/** `*f32` points at elements, and `**f32` at a table of pointers to rows. */
export type Type = ScalarType | VectorType | `*${DType}` | `**${DType}`;

export type Primitive =
  | Operation
  /** Between scalar types or between vector types, as the tile program's `cast`. */
  | "convert"
  /** As in the tile program, for the float type `dtype`. Vectors hold the bits of up to 32 in a `vi32`. */
  | "rounded"
  | "toBits"
  | "fromBits"
  /** (index, extent): whether the index is at least 0 and below the scalar extent. */
  | "inside"
  /** (condition, a, b): a scalar condition picks the one operand that is evaluated. */
  | "when"
  /** (dividend, divisor): for how many steps of one the dividend keeps its quotient, or fewer, but at least 1. */
  | "quotientRun"
  | "splat"
  /** 0, 1, 2 and so on. */
  | "iota"
  /** (count): true in that many first lanes. */
  | "firstLanes"
  /** (mask): bit i says whether lane i is true. */
  | "laneBits"
  /** The number of the lowest bit that is set in a positive integer. */
  | "lowestBit"
  /** (vector, lane) */
  | "extract"
  /** (vector, fill, by): moves each lane up by a literal power of two, and takes the first lanes from `fill`. */
  | "shiftLanes"
  /** (vector, mask): the lanes of 32 bits that are in the mask, moved to the front, and then zeros. */
  | "compress"
  /** The last lane, in every lane. */
  | "lastLane"
  /** Combines the lanes of a vector into a scalar. */
  | `${Combiner}Lanes`
  /** (pointer, count) */
  | "offset"
  /** (pointer): one widened element. */
  | "read"
  /** (pointer): consecutive elements, as the vector type of their dtype. */
  | "load"
  /** (pointer, mask): lanes outside the mask touch no memory, and are 0. */
  | "loadMasked"
  /** (pointer, times): each element fills that many lanes, a literal power of two. */
  | "loadRepeated"
  /** (pointer, step) or (pointer, step, mask): elements of up to 32 bits that lie `step` apart. */
  | "loadStrided"
  /** (pointer, pointer to offsets) */
  | "gatherListed"
  /** As `gather`, for elements of up to 32 bits at offsets that are likely to lie close together. */
  | "gatherNear"
  /** (pointer, offsets, mask, count): as `gather`, from at most two vectors of elements of up to 32 bits. */
  | "lookUp"
  /** (pointer, offsets, mask) */
  | "gather";

export interface Name {
  readonly kind: "name";
  readonly type: Type;
  readonly name: string;
}

export type Expression =
  | Name
  | { readonly kind: "literal"; readonly type: ScalarType; readonly value: Scalar }
  | {
      readonly kind: "apply";
      readonly type: Type;
      readonly op: Primitive;
      readonly operands: readonly Expression[];
      readonly dtype?: DType;
    };

/**
 * What a provider supplies as a library. `left` and `rows` are tables of pointers to rows, which run along the
 * summed axis (`Along`) or across it (`Across`). Results have a stride between rows, which are padded to whole vectors.
 */
export type Routine =
  /** (panels, rows, first, count, columns, depth): packs rows `first` to `first + count` of a right operand. */
  | "packAlong"
  | "packAcross"
  /** The same for a machine's `words`: neighbours along the summed axis share a word. */
  | "packWordsAlong"
  | "packWordsAcross"
  /** (result, stride, left, panels, height, columns, depth, accumulate): `dtype` is that of the left's rows. */
  | "dotPacked"
  /** (result, stride, left, rows, first, count, height, length, accumulate): a product with those rows, unpacked. */
  | "dotAlong"
  | "dotAcross"
  /** (result, stride, rows, count, length): row j becomes column j, and no padding is written. Elements have 32 bits. */
  | "transpose"
  /**
   * (result, stride, runStride, rows, count, length, offsets, lanes, lanesStride, edges, limits, widens): row r of the
   * result has the elements at `offsets` from `rows[r]`, in their own type unless it `widens` them to `f32`, and in
   * runs as wide as a panel. `lanes` has rows of `i32`. An element is 0 where the first of those is, or where for an
   * edge e, `lanes[1 + e] + limits[3 + 3r + e]` is not from 0 to below `limits[e]`.
   */
  | "gatherRows"
  /** (result, seed, first, count): `uniform` at consecutive positions. */
  | "draw"
  /** (order, ranks, keys, count): the positions of the smallest keys, stably. `order` has room for 2 * count. */
  | "sort";

export type Effect =
  /** (pointer, value): converts a scalar to the dtype. */
  | "write"
  /** (pointer, value): combines a scalar with what is there, safely among threads. */
  | `${"sum" | "max" | "min"}Atomic`
  /** (pointer, vector) */
  | "store"
  /** (pointer, vector, mask) */
  | "storeMasked"
  /** (pointer): a hint that it will be used soon. It may point anywhere. */
  | "prefetch"
  /** (table, index, pointer) */
  | "setRow";

export type Code =
  | { readonly kind: "declare" | "assign"; readonly name: Name; readonly value: Expression }
  /** With `start`, the loop declares its counter. `step` is added to it after each turn. */
  | {
      readonly kind: "for";
      readonly counter: Name;
      readonly start?: Expression;
      readonly condition: Expression;
      readonly step?: Expression;
      readonly body: readonly Code[];
    }
  | {
      readonly kind: "if";
      readonly condition: Expression;
      readonly body: readonly Code[];
      readonly otherwise?: readonly Code[];
    }
  | { readonly kind: "effect"; readonly op: Effect; readonly operands: readonly Expression[] }
  /** `dtype` is that of the routine's rows or keys. */
  | { readonly kind: "routine"; readonly op: Routine; readonly dtype: DType; readonly operands: readonly Expression[] }
  /** A function of the provider's. Only the scratchpad family, which shares these scalar loops, makes such calls. */
  | { readonly kind: "call"; readonly callee: string; readonly operands: readonly Expression[] }
  /** Makes the call fail with this message once the kernel has ended. */
  | { readonly kind: "fail"; readonly message: string }
  | { readonly kind: "comment"; readonly text: string };

export function apply(op: Primitive, type: Type, ...operands: Expression[]): Expression {
  return { kind: "apply", type, op, operands };
}

export function integer(value: number | bigint): Expression {
  return { kind: "literal", type: "i64", value: BigInt(value) };
}

export function truth(value: boolean): Expression {
  return { kind: "literal", type: "bool", value };
}

export function isInteger(expression: Expression, value: number): boolean {
  return expression.kind === "literal" && expression.value === BigInt(value);
}

export function plus(a: Expression, b: Expression): Expression {
  if (isInteger(a, 0)) return b;
  return isInteger(b, 0) ? a : apply("add", a.type, a, b);
}

export function minus(a: Expression, b: Expression): Expression {
  return isInteger(b, 0) ? a : apply("sub", a.type, a, b);
}

export function times(a: Expression, b: Expression): Expression {
  if (isInteger(a, 0) || isInteger(b, 1)) return a;
  return isInteger(b, 0) || isInteger(a, 1) ? b : apply("mul", a.type, a, b);
}

export function less(a: Expression, b: Expression): Expression {
  return apply("lt", "bool", a, b);
}

export function least(a: Expression, b: Expression): Expression {
  return apply("min", a.type, a, b);
}

export function roundUp(count: Expression, unit: number): Expression {
  return times(apply("quot", "i64", plus(count, integer(unit - 1)), integer(unit)), integer(unit));
}

/** The conjunction of the conditions that are given, or none if none is. */
export function allOf(conditions: readonly (Expression | undefined)[]): Expression | undefined {
  const given = conditions.filter((condition) => condition !== undefined);
  return given.length === 0 ? undefined : given.reduce((a, b) => apply("and", a.type, a, b));
}

export function offset(pointer: Expression, count: Expression): Expression {
  return isInteger(count, 0) ? pointer : apply("offset", pointer.type, pointer, count);
}

export function splat(type: VectorType, scalar: Expression): Expression {
  return apply("splat", type, scalar);
}

export function convert(type: Type, operand: Expression): Expression {
  return operand.type === type ? operand : apply("convert", type, operand);
}

export function zero(type: ScalarType): Expression {
  return { kind: "literal", type, value: type === "bool" ? false : type === "i64" ? 0n : 0 };
}

export function isVector(type: Type): type is VectorType {
  return type.startsWith("v");
}

export function elementOf(type: VectorType): ScalarType {
  return type === "vi32" ? "i64" : (type.slice(1) as ScalarType);
}

export function pointee(pointer: Expression): DType {
  return pointer.type.replace(/^\*+/, "") as DType;
}

/** What a vector load of the dtype gives, and a store takes. A `vi32` holds a `u32` as its bits. */
export function vectorOfDType(dtype: DType): VectorType {
  const { widened, bytes } = DTYPES[dtype];
  return widened === "i64" && bytes < 8 ? "vi32" : `v${widened}`;
}

/** Every statement of a body, nested ones too. */
export function allCode(body: readonly Code[]): Code[] {
  return body.flatMap((code) => {
    if (code.kind === "for") return [code, ...allCode(code.body)];
    return code.kind === "if" ? [code, ...allCode(code.body), ...allCode(code.otherwise ?? [])] : code;
  });
}
