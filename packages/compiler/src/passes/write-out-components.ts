/**
 * On a CPU, gives each of a few components its own equation, where they are computed in different ways or share a loop.
 *
 *   y[n, i] = a[n, (i + 1) % 3] * b[n, (i + 2) % 3]   →   y[n, 0] = a[n, 1] * b[n, 2];  y[n, 1] = …;  y[n, 2] = …
 *
 * Vectors then run along the rows, and each component of an input is loaded once.
 */

import { changeDomain, type Equation, exprsOf } from "../equations/equation.ts";
import { add } from "../expr/arithmetic.ts";
import { hasHostRange, type Index, int, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { literalExtent } from "../expr/structure.ts";
import type { Pass } from "./pass.ts";

const MOST_COMPONENTS = 4;

/** The index of a short last axis, if anything is computed from it, or a reduction stands beside it. */
function componentOf(equation: Equation): Index | undefined {
  if (equation.kind !== "assign" || equation.scatters || equation.domain.length < 2) return undefined;
  const index = equation.value.kind === "sort" ? undefined : equation.indices.at(-1);
  if (index?.kind !== "index" || !hasHostRange(index) || (literalExtent(index) ?? Infinity) > MOST_COMPONENTS)
    return undefined;
  const computed = nodesOf(exprsOf(equation)).some((expr) => expr.kind === "apply" && expr.args.includes(index));
  return computed || equation.value.heavy ? index : undefined;
}

export const writeOutComponents: Pass = (equations, context) => {
  // What reads a recurrence keeps its domain, so that it can join that kernel.
  if (context.target.kind !== "cpu" || equations.some(({ kind }) => kind === "sequence")) return [...equations];
  return equations.flatMap((equation): Equation[] => {
    const index = componentOf(equation);
    const count = index && literalExtent(index);
    if (!count || equation.kind === "sequence") return [equation];
    context.note(`Each value of ${describe(index)} has an equation of its own.`);
    return Array.from({ length: count }, (_, component) =>
      changeDomain(equation, (each, { lo }) => (each === index ? add(lo, int(component)) : undefined)),
    );
  });
};
