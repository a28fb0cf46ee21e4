import { type Equation, mapEquation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import type { Expr } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";

export interface Extracted {
  /** What computes the expression into memory. */
  readonly equations: readonly Equation[];
  readonly value: Expr;
}

/** Whether what was extracted reads the results of the sequence that it stands in, and so cannot run ahead of it. */
export function isRecurrent({ equations }: Extracted, within: Equation): boolean {
  const own = tensorsWritten(within.kind === "sequence" ? [within] : []);
  return own.size > 0 && [...tensorsRead(equations)].some((tensor) => own.has(tensor));
}

/**
 * Lets `rule` replace expressions by reads of equations that run just before their first reader.
 * Inside a sequence, what reads the sequence's own tensors stays.
 */
export function extract(
  equations: readonly Equation[],
  rule: (expr: Expr, within: Equation, original: Expr) => Extracted | undefined,
): Equation[] {
  const result: Equation[] = [];
  let within = equations[0];
  const rewrite = rewriter((expr, original) => {
    const found = rule(expr, within, original);
    if (!found || isRecurrent(found, within)) return undefined;
    result.push(...found.equations);
    return found.value;
  });
  for (within of equations) {
    const rewritten = mapEquation(within, rewrite);
    result.push(rewritten);
  }
  return result;
}
