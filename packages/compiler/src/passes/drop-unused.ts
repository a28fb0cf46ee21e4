/** Removes stores to scratch that nothing reads, and checks that cannot fail. */

import { type Equation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import { isConstant, type Tensor } from "../expr/node.ts";

export function dropUnused(equations: readonly Equation[]): Equation[] {
  const read = new Set<Tensor>();
  const kept = equations.toReversed().filter((equation) => {
    const needed =
      equation.kind === "check"
        ? !isConstant(equation.failed, false)
        : [...tensorsWritten([equation])].some((tensor) => tensor.role !== "scratch" || read.has(tensor));
    if (needed) for (const tensor of tensorsRead([equation])) read.add(tensor);
    return needed;
  });
  return kept.reverse();
}
