import { type Equation, mapEquation } from "../equations/equation.ts";
import type { Expr } from "../expr/node.ts";
import type { Target } from "../target/target.ts";

export interface PassContext {
  readonly target: Target;
  /** Whether results must have the same bits on every run, and for a row whatever its batch. */
  readonly deterministic?: boolean;
  /** Whether programs may take numbers from counters in memory, and wait for each other. */
  readonly cooperative?: boolean;
  /** Whether a pass may go by a condition on sizes. The plan then has a variant for where that holds. */
  assume?(condition: Expr): boolean;
  /** Says in words what was derived, for `explain`. */
  note(text: string): void;
}

export type Pass = (equations: readonly Equation[], context: PassContext) => Equation[];

export function mapEquations(equations: readonly Equation[], change: (expr: Expr) => Expr): Equation[] {
  return equations.map((equation) => mapEquation(equation, change));
}
