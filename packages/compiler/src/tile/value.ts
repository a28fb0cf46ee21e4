/** The expressions of a tile program and of a plan. They are immutable, and shared by identity. */

import type { DType, FloatFunction, Scalar } from "@einkorn/spec";

/** `index` is an integer that fits 32 bits whenever its kernel's `narrow` holds. Otherwise it needs 64. */
export type NumberType = "bool" | "index" | "i64" | "f32" | "f64";

/** A run of consecutive positions that are computed together. An `axis` statement places it. */
export interface Axis {
  readonly name: string;
  /** The most lanes that it has: a literal or a symbol. On a tile machine, a constant power of two. */
  readonly block: Value;
  /** Axes are listed by rising `order` everywhere. The last is the one that memory is most often contiguous along. */
  readonly order: number;
}

/** A tile, or with no axes a scalar. Its name is unique within its kernel. */
export interface Variable {
  readonly name: string;
  readonly type: NumberType;
  readonly axes: readonly Axis[];
  /** Whether it changes after its first statement, as the state of a loop does. */
  readonly mutable: boolean;
}

/** A tensor as kernels see it: starred axes are merged into one. An argument may have any strides and offset. */
export interface Buffer {
  readonly name: string;
  /** Outputs and scratch are dense and row-major. A `view` is another buffer's memory under other strides. */
  readonly role: "input" | "inout" | "output" | "scratch" | "view";
  readonly dtype: DType;
  /** Host values: literals and symbols. */
  readonly shape: readonly Value[];
}

/** Says that the lanes of an axis run over a box of the buffer, in row-major order. */
export interface Patch {
  readonly axis: Axis;
  readonly sides: readonly { readonly dimension: number; readonly start: Value; readonly block: Value }[];
}

/** One element of a buffer for each lane. Lanes that are past their axis's stop touch no memory. */
export interface Access {
  readonly buffer: Buffer;
  readonly indices: readonly Value[];
  /** For each index, whether it may be out of range. Such a lane touches no memory either. */
  readonly checked: readonly boolean[];
  /** Nor does a lane where this is false. */
  readonly mask?: Value;
  /** A hint to the cache: whether the program reads these elements again soon, or now for the last time. */
  readonly reuse?: "soon" | "never";
  /**
   * For integers that running programs share. A `counted` load adds 1 to its element, and gives what was there before.
   * An `awaited` load waits until its element is not -1, which an `awaited` store of another program sees to.
   */
  readonly shared?: "counted" | "awaited";
  readonly patch?: Patch;
}

/**
 * Operands have one type, except the condition of `select`. No operation can fail, so all may run on any lane.
 * `quot` and `rem` truncate, and their divisor is never 0 (nor -1 under the lowest integer) on a live lane.
 * Each use of the two is also right if both round down, as they do in Python.
 * `and`, `or`, `xor` and `not` are logical on bools and bitwise on integers. Integers wrap. A shift's count is less
 * than the width. `min` and `max` pass NaN on. `fmod` is C's. `uniform` takes an `i64` seed and position.
 */
export type Operation =
  | FloatFunction
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "quot"
  | "rem"
  | "fmod"
  | "pow"
  | "neg"
  | "abs"
  | "min"
  | "max"
  | "and"
  | "or"
  | "xor"
  | "not"
  | "shl"
  | "shr"
  | "lt"
  | "le"
  | "eq"
  | "ne"
  | "select"
  | "uniform"
  /** In a plan only: the least power of two that is no smaller than the operand, and at least 1. */
  | "ceilPow2";

/** A value is the same along every axis that is not among its `axes`. */
export type Value = { readonly type: NumberType; readonly axes: readonly Axis[] } & (
  | { readonly kind: "literal"; readonly value: Scalar }
  /** A host scalar: a param, an optional input's presence, or a `let` of the plan. */
  | { readonly kind: "symbol"; readonly name: string }
  | { readonly kind: "variable"; readonly variable: Variable }
  /** The position of each lane: the axis's start, plus 0, 1, 2 and so on. */
  | { readonly kind: "lane"; readonly axis: Axis }
  /** Whether a lane is before the axis's stop. It appears only on targets that pad their tiles. */
  | { readonly kind: "live"; readonly axis: Axis }
  /** Widened to `type`. A lane that touches no memory reads as 0. */
  | { readonly kind: "load"; readonly access: Access }
  | { readonly kind: "apply"; readonly op: Operation; readonly operands: readonly Value[] }
  /** Between number types. Float to integer truncates and saturates, with NaN as 0. To `bool` is `!= 0`. */
  | { readonly kind: "cast"; readonly operand: Value }
  /** An `f32` rounded to the nearest value of a narrower float type, as a store does, and widened again. */
  | { readonly kind: "rounded"; readonly dtype: DType; readonly operand: Value }
  /** The bits, as an `i64`, of a widened value of the float type `dtype`. They are extended with zeros. */
  | { readonly kind: "toBits"; readonly dtype: DType; readonly operand: Value }
  /** The low bits of an `i64`, read as the float type `dtype`, and widened. */
  | { readonly kind: "fromBits"; readonly dtype: DType; readonly operand: Value }
  /** In a plan only: the length or the stride, in elements, of an argument's axis. A missing input has 0 for both. */
  | { readonly kind: "extent" | "stride"; readonly buffer: Buffer; readonly axis: number }
  /** In a plan only: how many threads a CPU call may use, or how many programs a GPU is sure to run at once. */
  | { readonly kind: "workers" }
);

export function operandsOf(value: Value): readonly Value[] {
  switch (value.kind) {
    case "load":
      return valuesOfAccess(value.access);
    case "apply":
      return value.operands;
    case "cast":
    case "rounded":
    case "toBits":
    case "fromBits":
      return [value.operand];
    case "literal":
    case "symbol":
    case "variable":
    case "lane":
    case "live":
    case "extent":
    case "stride":
    case "workers":
      return [];
  }
}

export function valuesOfAccess(access: Access): readonly Value[] {
  const patch = access.patch?.sides.flatMap(({ start, block }) => [start, block]) ?? [];
  return access.mask || access.patch
    ? [...access.indices, ...(access.mask ? [access.mask] : []), ...patch]
    : access.indices;
}

/** All the axes of the lists, each once, in order. */
export function unionOfAxes(...lists: readonly (readonly Axis[])[]): Axis[] {
  return [...new Set(lists.flat())].sort((a, b) => a.order - b.order);
}

export function axesOfAccess(access: Access): Axis[] {
  return unionOfAxes(...valuesOfAccess(access).map((value) => value.axes));
}

/** Calls `visit` once on each value under the roots, operands first. */
export function visitValues(roots: readonly Value[], visit: (value: Value) => void): void {
  const seen = new Set<Value>();
  const walk = (value: Value): void => {
    if (seen.has(value)) return;
    seen.add(value);
    operandsOf(value).forEach(walk);
    visit(value);
  };
  roots.forEach(walk);
}

/** A copy of the value in which `replace` has been applied to each operand. */
export function mapOperands(value: Value, replace: (operand: Value) => Value): Value {
  switch (value.kind) {
    case "load":
      return { ...value, access: mapAccess(value.access, replace) };
    case "apply":
      return { ...value, operands: value.operands.map(replace) };
    case "cast":
    case "rounded":
    case "toBits":
    case "fromBits":
      return { ...value, operand: replace(value.operand) };
    default:
      return value;
  }
}

export function mapAccess(access: Access, replace: (operand: Value) => Value): Access {
  const { indices, mask, patch } = access;
  const sides = patch?.sides.map((side) => ({ ...side, start: replace(side.start) }));
  return {
    ...access,
    indices: indices.map(replace),
    mask: mask && replace(mask),
    patch: patch && sides && { ...patch, sides },
  };
}
