/** What a provider tells the shared printer about its tile language. `ek` is its package's module of device functions. */

import type { Access, Combiner, Kernel, NumberType, Operation } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import type { Code } from "../python/expression.ts";
import type { StatementOf } from "./facts.ts";
import type { KernelScope, Tile } from "./scope.ts";
import type { Spacing } from "./spacing.ts";
import type { ValuePrinter } from "./values.ts";

export type Functions = Readonly<Partial<Record<Operation, string>>>;

export interface Spelling {
  /** The module that has `full`, `zeros`, `where`, `broadcast_to`, `permute` and `reshape`. */
  readonly library: string;
  readonly transpose: string;
  /** Whether it has `ek.small_as_float`, `ek.float_as_small` and `ek.nibbles`. */
  readonly decodes?: boolean;
  /** A function that keeps the layout of a loaded matrix from spreading to what is computed from it. */
  readonly detach?: string;
  /** A function that gives a constant a type, where `full` would leave it under the rules of Python. */
  readonly scalar?: string;
  /** The annotation of a parameter that is known when the kernel is compiled. */
  readonly constant: string;
  /** What to call the constant that comes with each box. */
  readonly boxConstant: string;
  /** Names that a kernel's text uses. */
  readonly reserved: readonly string[];
  readonly numberTypes: Readonly<Record<NumberType, string>>;
  readonly elementTypes: Readonly<Record<DType, string>>;
  /** Functions that take the place of a plain conversion to a type of element, and from one. */
  readonly narrowing: Readonly<Partial<Record<DType, string>>>;
  readonly widening?: Readonly<Partial<Record<DType, string>>>;
  /** Within a few units in the last place of the operand's type. */
  readonly floatFunctions: Functions;
  /** Correctly rounded, where the plain form is not. */
  readonly exactF32Functions: Functions;
  /** For `f32` values that end in 16 bits or fewer. */
  readonly fastF32Functions: Functions;
  readonly integerFunctions: Functions;
  readonly integerSigns: Functions;
  /** For each way of combining: the reduction, and the function of two values. */
  readonly combiners: Readonly<Record<Combiner, { reduce: string; pair?: string; sign?: string }>>;
  /** An `f64` that `f32` cannot hold, where a Python float would be rounded. */
  wideLiteral?(text: string): Code;
  convert(value: Code, type: string): Code;
  bitcast(value: Code, type: string): Code;
  /** The element type of a buffer parameter. */
  elementTypeOf(buffer: string): string;
  /** 0, 1, 2 and so on, in 32 bits. */
  offsets(block: Code): Code;
}

/** Where the lanes of an access lie. */
export interface Lanes {
  readonly buffer: string;
  readonly places: string;
  /** The keyword argument `mask`, if one is needed. */
  readonly mask: readonly string[];
  readonly spacing?: Spacing;
}

export interface Dialect {
  readonly spelling: Spelling;
  /** The first lines of every kernel, which may read the constant `CHAINED`. */
  readonly opening: readonly string[];
  /** Rewrites a kernel for the language's own compiler. */
  prepare?(kernel: Kernel): Kernel;
  readonly programNumber: Code;
  readonly barrier: readonly string[];
  /** The function and arguments that fail the call unless a tile is all true. A kernel's messages count from 0. */
  assertion(holds: string, message: string, number: number): string[];
  /** For a language whose launch cannot say all about the strides and scalars: more parameters, and first lines. */
  receive?(numbers: readonly { name: string; type: NumberType }[]): { parameters: string[]; lines: string[] };
  /** Whether the stride of each buffer's last axis is declared as a constant. */
  readonly compilesLastStride?: boolean;
  /** Whether `load` and `store` are told the spacing of their lanes. */
  readonly arrangesThreads?: boolean;
  /** Whether a lane's place is its buffer plus its offset. Otherwise it is the offset alone. */
  readonly hasPointers: boolean;
  /** Each gives a function and its arguments. Lanes may meet, so every combining store must be atomic. */
  load(access: Access, lanes: Lanes): string[];
  store(statement: StatementOf<"store">, lanes: Lanes, element: Tile): string[];
  /** The operands have the type `statement.operands`. `before` is what the product is added to. */
  dot(statement: StatementOf<"dot">, left: Tile, right: Tile, before: Tile | undefined, values: ValuePrinter): Code;
  /** The running results within one tile. */
  scan(op: Combiner, terms: Tile, axis: string, reverse: string): Code;
  /** What a loop iterates over, given its start, stop and step. */
  range(statement: StatementOf<"loop">, bounds: readonly Tile[], scope: KernelScope): Code;
}
