/**
 * Lays out the scratch of a recurrence that sums over its earlier steps, so that each step writes a contiguous row.
 *
 *   low[i, j] = f(sum(low[i, k] * low[j, k] for k in range(j)))   →   low[j, i] = f(sum(low[k, i] * low[k, j] for k in range(j)))
 *
 * A step is then sums of whole rows, and not a short sum for each of its elements.
 */

import { type Assign, type Equation, loadsOf, mapEquation, type Sequence } from "../equations/equation.ts";
import { load } from "../expr/convert.ts";
import { newTensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import type { Pass } from "./pass.ts";

const swapped = <Item>(items: readonly Item[]): Item[] => [...items.slice(0, -2), ...items.slice(-2).reverse()];

function gains(sequence: Sequence, { tensor, indices, domain }: Assign): boolean {
  const [across, along] = indices.slice(-2);
  const isTime = (subscript?: unknown): boolean => sequence.times.some(({ index }) => index === subscript);
  const reads = loadsOf([sequence]).filter((read) => read.tensor === tensor);
  const summed = reads.some(({ args }) => args.at(-1)?.free.some((index) => !domain.includes(index)));
  const coupled = reads.some(({ args }) => args.at(-2) !== across);
  return tensor.role === "scratch" && isTime(along) && !isTime(across) && summed && coupled;
}

export const stepsOutermost: Pass = (equations, { target }) => {
  const members = equations.flatMap((each) =>
    each.kind === "sequence" && target.kind === "cpu" ? each.members.filter((member) => gains(each, member)) : [],
  );
  const turned = new Map(members.map(({ tensor }) => [tensor, newTensor({ ...tensor, shape: swapped(tensor.shape) })]));
  const rewrite = rewriter((expr) => {
    const tensor = expr.kind === "load" && turned.get(expr.tensor);
    return tensor ? load(tensor, swapped(expr.args)) : undefined;
  });
  const write = (assign: Assign): Assign => {
    const tensor = turned.get(assign.tensor);
    return tensor ? { ...assign, tensor, indices: swapped(assign.indices) } : assign;
  };
  const turn = (equation: Equation): Equation =>
    equation.kind === "sequence"
      ? { ...equation, members: equation.members.map(write) }
      : equation.kind === "assign"
        ? write(equation)
        : equation;
  return turned.size === 0 ? [...equations] : equations.map((equation) => turn(mapEquation(equation, rewrite)));
};
