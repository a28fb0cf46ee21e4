import { type Equation, mapEquation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import type { Expr, Tensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";

export interface Extracted {
  /** What computes the expression into memory. */
  readonly equations: readonly Equation[];
  readonly value: Expr;
}

/**
 * Lets `rule` replace expressions by reads of equations that run just before their first reader.
 * Inside a sequence, what reads the sequence's own tensors stays.
 */
export function extract(
  equations: readonly Equation[],
  rule: (expr: Expr, within: Equation) => Extracted | undefined,
): Equation[] {
  const result: Equation[] = [];
  let within = equations[0];
  let own = new Set<Tensor>();
  const rewrite = rewriter((expr) => {
    const found = rule(expr, within);
    if (!found || [...tensorsRead(found.equations)].some((tensor) => own.has(tensor))) return undefined;
    result.push(...found.equations);
    return found.value;
  });
  for (within of equations) {
    own = tensorsWritten(within.kind === "sequence" ? [within] : []);
    const rewritten = mapEquation(within, rewrite);
    result.push(rewritten);
  }
  return result;
}
