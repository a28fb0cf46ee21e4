/** A checked operator with its type variables bound: what the evaluator and the compiler both start from. */

import type { DType, ValueType } from "./dtype.ts";

/** A place in a spec file. Lines and columns count from 1. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export type FloatFunction =
  | "exp"
  | "exp2"
  | "expm1"
  | "log"
  | "log2"
  | "log1p"
  | "sqrt"
  | "rsqrt"
  | "sin"
  | "cos"
  | "tanh"
  | "sigmoid"
  | "erf"
  | "erfc"
  | "lgamma"
  | "floor"
  | "ceil"
  | "round";

/**
 * The operands of one application have one type, since the checker writes every promotion as a `convert`.
 * `div`, `pow` and the float functions take floats; `floordiv` and `mod` take integers or floats.
 * `powi` takes any number and a literal `i64` exponent, 0 or more. The bit operators and `uniform` take `i64`.
 * `not` takes a bool, `eq` and `ne` any type, and the rest any number. `min` and `max` take two operands.
 * `a > b` is written `lt(b, a)`; `and` and `or` are written as `select`.
 */
export type Primitive =
  | FloatFunction
  | "add"
  | "sub"
  | "mul"
  | "div"
  | "floordiv"
  | "mod"
  | "pow"
  | "powi"
  | "neg"
  | "abs"
  | "min"
  | "max"
  | "bitand"
  | "bitor"
  | "bitxor"
  | "bitnot"
  | "shl"
  | "shr"
  | "lt"
  | "le"
  | "eq"
  | "ne"
  | "not"
  | "isnan"
  | "uniform";

export type Reducer = "sum" | "prod" | "max" | "min" | "any" | "all" | "argmax" | "argmin";

export type Clause =
  | { readonly kind: "for"; readonly index: string; readonly start: Term; readonly stop: Term; readonly step: bigint }
  | { readonly kind: "if"; readonly condition: Term };

/** A bool is a boolean, an `i64` a bigint, and a float a number. */
export type Scalar = boolean | bigint | number;

export type Term = { readonly type: ValueType } & (
  | { readonly kind: "literal"; readonly value: Scalar }
  /** The innermost enclosing index of that name. */
  | { readonly kind: "index"; readonly name: string }
  | { readonly kind: "size"; readonly name: string }
  | { readonly kind: "param"; readonly name: string }
  /** An element of a tensor or the value of a definition. `updated` is `new(name)`, on an inout. */
  | { readonly kind: "read"; readonly name: string; readonly indices: readonly Term[]; readonly updated: boolean }
  | { readonly kind: "apply"; readonly op: Primitive; readonly operands: readonly Term[] }
  /** Only the chosen arm is evaluated. */
  | { readonly kind: "select"; readonly condition: Term; readonly ifTrue: Term; readonly ifFalse: Term }
  /** Converts as a store to `to` does, then widens to `type`. */
  | { readonly kind: "convert"; readonly to: DType; readonly operand: Term }
  /** `operand` holds a widened value of `from`. Its bits are read as `to`, then widened to `type`. */
  | { readonly kind: "bitcast"; readonly from: DType; readonly to: DType; readonly operand: Term }
  /** `body` is a bool for `any` and `all`, and a number for the others. */
  | { readonly kind: "reduce"; readonly op: Reducer; readonly clauses: readonly Clause[]; readonly body: Term }
  | {
      readonly kind: "argsort";
      readonly clauses: readonly Clause[];
      readonly body: Term;
      readonly descending: boolean;
      readonly rank: Term;
    }
);

export interface TensorDeclaration {
  readonly name: string;
  readonly role: "input" | "inout" | "output" | "local";
  readonly dtype: DType;
  /** Each size reads only sizes, params and definitions without indices. A starred axis is one entry, a `size`. */
  readonly shape: readonly Term[];
  /** Each size as written, for messages. */
  readonly shapeText: readonly string[];
  /** The size name of the first axis, where that is starred. */
  readonly star?: string;
  /** Whether a caller may pass a list of tensors, which join along the first axis. */
  readonly list?: true;
  /** What an optional input reads as when it is left out, already rounded to `dtype`. */
  readonly fallback?: Scalar;
}

export interface ParamDeclaration {
  readonly name: string;
  readonly dtype: DType;
  /** Already converted to `dtype`. It reads only sizes and earlier params. */
  readonly fallback?: Term;
}

/** Axis `axis` of `tensor` has `scale * name + offset` elements. A starred axis counts as one. */
export interface SizeBinding {
  readonly name: string;
  readonly tensor: string;
  readonly axis: number;
  readonly scale: bigint;
  readonly offset: bigint;
}

/** A statement or condition as written, with its place. */
export interface Quoted {
  readonly text: string;
  readonly place: Place;
}

export interface Requirement extends Quoted {
  readonly condition: Term;
}

/** Where `name` is declared, `value` has the widened type of the tensor, and the consumer rounds it. */
export interface Definition extends Quoted {
  readonly name: string;
  readonly indices: readonly string[];
  readonly value: Term;
}

/** `value` has the widened type of the target, or `i64` where it is added to bools. */
export interface Write extends Quoted {
  readonly target: string;
  readonly mode: "assign" | "add";
  readonly clauses: readonly Clause[];
  readonly indices: readonly Term[];
  readonly value: Term;
}

export interface Call extends Quoted {
  readonly callee: Operator;
  /** The caller's tensor for each input and inout of the callee. An optional input may be missing. */
  readonly tensors: ReadonlyMap<string, { readonly name: string; readonly updated: boolean }>;
  /** The params that the call gives, converted to their types. They read only sizes and params. */
  readonly params: ReadonlyMap<string, Term>;
  /** The caller's name for each output of the callee, in order. Each is among the caller's `tensors`. */
  readonly results: readonly string[];
}

/**
 * Definitions that refer to each other, with an order in which to compute their elements.
 * `directions` has an entry for each loop. A member's `steps` are the loops around it, outermost first, and all members
 * share the first. In a loop, the element `name[indices]` has the time `indices[axis] + offset`. At each time the members
 * run in their order, and those that share an inner loop stand together.
 */
export interface Recurrence {
  readonly directions: readonly ("up" | "down")[];
  readonly members: readonly {
    readonly name: string;
    readonly steps: readonly { readonly loop: number; readonly axis: number; readonly offset: bigint }[];
  }[];
}

/** The type that each type variable takes. */
export type TypeBinding = Readonly<Record<string, DType>>;

export interface Operator {
  readonly name: string;
  readonly summary: string;
  readonly types: TypeBinding;
  /** In the order of the file, which is the order of arguments and of results. Undeclared results of calls are locals. */
  readonly tensors: readonly TensorDeclaration[];
  readonly params: readonly ParamDeclaration[];
  /** One for each size name. */
  readonly sizes: readonly SizeBinding[];
  readonly requires: readonly Requirement[];
  readonly definitions: ReadonlyMap<string, Definition>;
  /** In the order written. */
  readonly writes: readonly Write[];
  readonly calls: readonly Call[];
  readonly recurrences: readonly Recurrence[];
}
