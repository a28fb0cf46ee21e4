/** Removes stores to scratch that nothing reads, and checks that cannot fail or that another one makes. */

import { type Check, type Equation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import { isConstant, type Tensor } from "../expr/node.ts";

export function dropUnused(equations: readonly Equation[]): Equation[] {
  const read = new Set<Tensor>();
  const checks = equations.filter((equation) => equation.kind === "check");
  const covers = (a: Check, b: Check): boolean =>
    a.failed === b.failed &&
    a.message === b.message &&
    a.domain.every((index) => b.domain.includes(index)) &&
    (a.domain.length < b.domain.length || checks.indexOf(a) < checks.indexOf(b));
  const kept = equations.toReversed().filter((equation) => {
    const needed =
      equation.kind === "check"
        ? !isConstant(equation.failed, false) && !checks.some((other) => covers(other, equation))
        : [...tensorsWritten([equation])].some((tensor) => tensor.role !== "scratch" || read.has(tensor));
    if (needed) for (const tensor of tensorsRead([equation])) read.add(tensor);
    return needed;
  });
  return kept.reverse();
}
