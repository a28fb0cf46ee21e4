/**
 * The tile program: a grid of independent programs, each a list of statements over tiles with named axes.
 *
 * A CPU computes only an axis's live lanes. A tile machine pads each axis to its block, and there the compiler has
 * already made the padding neutral for every `reduce`, `dot`, `scan` and `sort`. A provider masks only loads,
 * stores and checks.
 */

import type { DType } from "@einkorn/spec";
import {
  type Access,
  type Axis,
  type Buffer,
  mapAccess,
  type NumberType,
  type Value,
  type Variable,
  valuesOfAccess,
} from "./value.ts";

/** `any` and `all` take bools. `min` and `max` pass NaN on. */
export type Combiner = "sum" | "prod" | "max" | "min" | "any" | "all";

/** A variable or an axis is in scope from its first statement to the end of the enclosing body. */
export type Statement =
  /** The lanes are `start`, `start + 1` and so on, up to the block or to `stop`. There may be none. */
  | { readonly kind: "axis"; readonly axis: Axis; readonly start: Value; readonly stop: Value }
  /** `let` declares its target, and `set` overwrites a mutable one. The value is spread over the target's axes. */
  | { readonly kind: "let" | "set"; readonly target: Variable; readonly value: Value }
  /**
   * Combines `value` along `axis`, which is among the value's axes. With `accumulate`, the result is combined
   * with what the target holds. Without, the statement declares its target.
   */
  | {
      readonly kind: "reduce";
      readonly target: Variable;
      readonly op: Combiner;
      readonly axis: Axis;
      readonly value: Value;
      readonly accumulate: boolean;
    }
  /**
   * A matrix product: the sum of `left * right` along `axis`. Each operand has `axis` and one more of its own;
   * the left one's is the target's first. Both may be rounded to `operands`. `accumulate` is as in `reduce`.
   */
  | {
      readonly kind: "dot";
      readonly target: Variable;
      readonly axis: Axis;
      readonly left: Value;
      readonly right: Value;
      readonly operands: DType;
      readonly accumulate: boolean;
    }
  /**
   * Declares the running result along `axis`, each lane included, from the last lane down if `reverse`.
   * It starts from `carry`, which lacks `axis` and is left holding the final result.
   * With `factor`, `op` is `sum` and a lane's result is `factor * previous + value`, or `value` where
   * `restart` holds. Only targets that pad their tiles get these two.
   */
  | {
      readonly kind: "scan";
      readonly target: Variable;
      readonly op: Combiner;
      readonly axis: Axis;
      readonly value: Value;
      readonly factor?: Value;
      readonly restart?: Value;
      readonly carry: Variable;
      readonly reverse: boolean;
    }
  /**
   * Declares, at lane r of `ranks`, the position along `axis` of the r-th smallest `i64` key; of equal keys the
   * first comes first. `ranks` starts at 0, and its block is no larger than that of `axis`. A rank with no key
   * gets any value. With `narrowKeys`, every key fits 32 bits.
   */
  | {
      readonly kind: "sort";
      readonly target: Variable;
      readonly axis: Axis;
      readonly ranks: Axis;
      readonly keys: Value;
      readonly narrowKeys: boolean;
    }
  /**
   * The value has the buffer's widened type (or `index`), and is converted to its dtype. `axes` holds those of the
   * access and the value, and may hold more. Unless `op` is `set`, the value is combined with what is there:
   * lanes may then hit one element, and with `atomic` so may other programs.
   */
  | {
      readonly kind: "store";
      readonly access: Access;
      readonly axes: readonly Axis[];
      readonly value: Value;
      readonly op: "set" | "sum" | "max" | "min";
      readonly atomic: boolean;
    }
  /** The call fails with the message if `failed` holds on a live lane. The kernel may run on: it stays in bounds. */
  | { readonly kind: "check"; readonly failed: Value; readonly message: string }
  /** `step` is positive. With `overlap`, a provider may start a turn's loads before the last turn's stores. */
  | {
      readonly kind: "loop";
      readonly counter: Variable;
      readonly start: Value;
      readonly stop: Value;
      readonly step: Value;
      readonly overlap: boolean;
      readonly body: readonly Statement[];
    }
  | { readonly kind: "branch"; readonly condition: Value; readonly body: readonly Statement[] }
  /** Later loads of this program see its earlier stores. No load of a buffer may move across a store to it. */
  | { readonly kind: "barrier" }
  /** The equation that the next statements compute. It is the user's text, and may hold anything. */
  | { readonly kind: "comment"; readonly text: string };

/** A symbol of the plan that a kernel reads, in its body or in the shape of a buffer or the block of an axis. */
export interface KernelScalar {
  readonly name: string;
  readonly type: NumberType;
  /** Whether a provider that compiles at first call should make it a constant. It takes few distinct values. */
  readonly constant: boolean;
}

export interface Kernel {
  /** Unique within its plan. */
  readonly name: string;
  readonly buffers: readonly Buffer[];
  readonly scalars: readonly KernelScalar[];
  /** This program's number, from 0. */
  readonly program: Variable;
  readonly body: readonly Statement[];
  /** The rest are host values. There may be no programs. */
  readonly programs: Value;
  /** Whether every `index` fits 32 bits. Offsets into buffers are not counted: they are the provider's to check. */
  readonly narrow: Value;
  /** About how many element operations the whole grid does, as an `f64`. It says whether threads pay. */
  readonly work: Value;
  /** On a GPU: warps to a program, and how many turns of a loop's loads are in flight. */
  readonly warps: Value;
  readonly stages: Value;
  /**
   * Present where a row's bits may not depend on its batch. A provider must then combine floats in one order, however
   * many rows a tile has. `batchLast` names the buffers whose alignment changes with the batch.
   */
  readonly steady?: { readonly batchLast: readonly string[] };
}

/** The values that a statement itself reads, not those of its body. */
export function valuesOf(statement: Statement): readonly Value[] {
  switch (statement.kind) {
    case "axis":
      return [statement.start, statement.stop];
    case "let":
    case "set":
    case "reduce":
      return [statement.value];
    case "dot":
      return [statement.left, statement.right];
    case "scan":
      return [statement.value, statement.factor, statement.restart].filter((value) => value !== undefined);
    case "sort":
      return [statement.keys];
    case "store":
      return [...valuesOfAccess(statement.access), statement.value];
    case "check":
      return [statement.failed];
    case "loop":
      return [statement.start, statement.stop, statement.step];
    case "branch":
      return [statement.condition];
    case "barrier":
    case "comment":
      return [];
  }
}

/** A copy of the statement in which `replace` has been applied to each value that it itself reads. */
export function mapValues(statement: Statement, replace: (value: Value) => Value): Statement {
  switch (statement.kind) {
    case "axis":
    case "loop":
      return { ...statement, start: replace(statement.start), stop: replace(statement.stop) };
    case "let":
    case "set":
    case "reduce":
      return { ...statement, value: replace(statement.value) };
    case "dot":
      return { ...statement, left: replace(statement.left), right: replace(statement.right) };
    case "scan": {
      const [factor, restart] = [statement.factor, statement.restart].map((value) => value && replace(value));
      return { ...statement, value: replace(statement.value), factor, restart };
    }
    case "sort":
      return { ...statement, keys: replace(statement.keys) };
    case "store":
      return { ...statement, access: mapAccess(statement.access, replace), value: replace(statement.value) };
    case "check":
      return { ...statement, failed: replace(statement.failed) };
    case "branch":
      return { ...statement, condition: replace(statement.condition) };
    case "barrier":
    case "comment":
      return statement;
  }
}

/** Every statement of a body, nested ones too, in the order written. */
export function allStatements(body: readonly Statement[]): Statement[] {
  return body.flatMap((statement) => ("body" in statement ? [statement, ...allStatements(statement.body)] : statement));
}
