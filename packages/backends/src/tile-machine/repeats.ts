/** Finds loads in which each element serves several lanes in a row, as in `packed[n, k // 2]`. */

import { type Access, type Axis, type Value, visitValues } from "@einkorn/compiler";
import { multiples, resolved, type Surroundings, shiftsOf } from "./boxes.ts";
import { type KernelFacts, uncast } from "./facts.ts";

export interface Repeat {
  readonly axis: Axis;
  /** How many lanes share an element: a power of two. */
  readonly count: number;
  /** Lane 0 reads at the sum of `outer` and of the sum of `inner` over `count`. */
  readonly outer: readonly Value[];
  readonly inner: readonly Value[];
  /** Constants of the kernel. The lanes fall into whole runs if `count` divides them all. */
  readonly multiples: readonly Value[];
}

const COUNTS = [2, 4, 8];

export function isConstant(root: Value, facts: KernelFacts): boolean {
  let constant = true;
  visitValues([root], (value) => {
    constant &&= value.kind !== "symbol" || facts.constants.has(value.name);
  });
  return constant;
}

function repeatAlong(index: Value, scope: Surroundings): Omit<Repeat, "multiples"> | undefined {
  const value = resolved(index, scope);
  if (value.kind !== "apply") return undefined;
  if (value.op === "add") {
    const found = value.operands.map((part, at) => {
      const [repeat, other] = [repeatAlong(part, scope), value.operands[1 - at]];
      return repeat && !other.axes.includes(repeat.axis) ? { ...repeat, outer: [...repeat.outer, other] } : undefined;
    });
    return found.find((repeat) => repeat !== undefined);
  }
  if (value.axes.length !== 1) return undefined;
  const divisor = uncast(value.operands[value.operands.length - 1]);
  if (divisor.kind !== "literal" || (value.op !== "quot" && value.op !== "shr")) return undefined;
  const count = value.op === "shr" ? 2 ** Number(divisor.value) : Number(divisor.value);
  const shifts = COUNTS.includes(count) ? shiftsOf(value.operands[0], scope) : undefined;
  // Truncation makes uneven runs below 0, where only a shifted lane can lie.
  if (!shifts || (value.op === "quot" && shifts.length > 0)) return undefined;
  const [axis] = value.axes;
  return { axis, count, outer: [], inner: [scope.placement(axis).start, ...shifts] };
}

export function repeatOf(access: Access, scope: Surroundings, facts: KernelFacts): Repeat | undefined {
  const last = access.indices.at(-1);
  const repeat = last && !access.checked.at(-1) ? repeatAlong(last, scope) : undefined;
  if (!repeat) return undefined;
  const others = [...access.indices.slice(0, -1), ...(access.mask ? [access.mask] : [])];
  if (others.some(({ axes }) => axes.includes(repeat.axis))) return undefined;
  const divided = [repeat.axis.block, ...multiples(repeat.inner, scope)];
  return divided.every((value) => isConstant(value, facts)) ? { ...repeat, multiples: divided } : undefined;
}
