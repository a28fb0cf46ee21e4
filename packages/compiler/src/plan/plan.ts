/**
 * The plan: what the host does in one call. Its values have no axes, and its integers are all `i64`.
 *
 * Before it runs, a provider's launcher checks what needs no sizes: each argument's dtype, rank and device, that
 * arguments with one starred name match axis for axis, and that no inout overlaps itself or another argument.
 */

import type { DType, Operator } from "@einkorn/spec";
import type { Kernel } from "../tile/program.ts";
import type { Buffer, NumberType, Value } from "../tile/value.ts";

export interface PlanTensor {
  /** The spec's name, for callers and messages. The buffer's name may differ. */
  readonly name: string;
  readonly buffer: Buffer;
  /** The name of the starred size, if the buffer's first axis stands for any number of the tensor's. */
  readonly star?: string;
  /** For an optional input, the bool symbol that says whether it was given. If not, no kernel touches it. */
  readonly presence?: string;
  /**
   * For a list, `i64[items + 1, 2]`: each item's offset in first strides of `buffer`, and its start along the first axis.
   * The launcher makes it, and sees that the items are dense. A plain tensor is a list too.
   */
  readonly table?: Buffer;
}

export interface PlanParam {
  readonly name: string;
  /** The symbol that holds it, converted to `dtype` and widened to `type`. */
  readonly symbol: string;
  readonly dtype: DType;
  readonly type: NumberType;
  /** Whether a `default` step gives it a value when the caller does not. */
  readonly optional: boolean;
}

/** A name is in scope to the end of the enclosing list of steps. */
export type Step =
  | { readonly kind: "let"; readonly name: string; readonly value: Value }
  | { readonly kind: "default"; readonly param: PlanParam; readonly value: Value }
  /** Refuses the call unless the condition holds. The message is the parts joined, integers in decimal. */
  | { readonly kind: "require"; readonly condition: Value; readonly message: readonly (string | Value)[] }
  /** Scratch memory, uninitialised, which lives to the end of the call. */
  | { readonly kind: "allocate"; readonly buffer: Buffer }
  /** `buffer` starts where `source` does, and has these strides. */
  | { readonly kind: "view"; readonly buffer: Buffer; readonly source: Buffer; readonly strides: readonly Value[] }
  /** A kernel sees the stores of all those launched before it. */
  | { readonly kind: "launch"; readonly kernel: Kernel }
  /** `name` counts from 0 to below `count`. Scratch of the body is dead after each turn. */
  | { readonly kind: "loop"; readonly name: string; readonly count: Value; readonly body: readonly Step[] }
  | {
      readonly kind: "branch";
      readonly condition: Value;
      readonly ifTrue: readonly Step[];
      readonly ifFalse: readonly Step[];
    };

/**
 * All names of symbols, buffers, kernels, variables and axes match `[A-Za-z][A-Za-z0-9_]*`, and differ from each
 * other. They follow the spec's names, so a provider renames those that its language reserves.
 */
export interface Plan {
  readonly operator: Operator;
  /** Inputs and inouts, in the order of the call. */
  readonly arguments: readonly PlanTensor[];
  readonly params: readonly PlanParam[];
  /** Allocated, uninitialised, between `binding` and `steps`. */
  readonly outputs: readonly PlanTensor[];
  /** Binds the sizes and defaults, and makes every check. It has only `let`, `default` and `require` steps. */
  readonly binding: readonly Step[];
  /** Picks variants and launches them. It sees the names of `binding`, and has no `default` step. Any `require` comes before all launches. */
  readonly steps: readonly Step[];
}

/** Every step of a list, those in branches and loops too, in the order written. */
export function allSteps(steps: readonly Step[]): Step[] {
  return steps.flatMap((step) => {
    if (step.kind === "loop") return [step, ...allSteps(step.body)];
    return step.kind === "branch" ? [step, ...allSteps(step.ifTrue), ...allSteps(step.ifFalse)] : step;
  });
}

export function kernelsOf(plan: Plan): Kernel[] {
  return allSteps(plan.steps).flatMap((step) => (step.kind === "launch" ? step.kernel : []));
}
