/**
 * Turns a write that adds at computed places into a sum for each element, which needs no atomics and may be a product.
 *
 *   y[t] = 0;  y[l + r] += x[l, c] * w[r, c]   →   y[t] = sum(x[t - r, c] * w[r, c] for r for c if 0 <= t - r < L)
 */

import { type Assign, type Equation, tensorsRead } from "../equations/equation.ts";
import { add } from "../expr/arithmetic.ts";
import { convert } from "../expr/convert.ts";
import { inverseOf } from "../expr/inverse.ts";
import { and } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, indexOver, isConstant } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { identityOf, reduce, substitution } from "../expr/rewrite.ts";
import { hasProduct, literalExtent } from "../expr/structure.ts";
import type { Pass } from "./pass.ts";

/** What the write adds to the element at `place`, if each subscript has an index to be solved for and some are left. */
function totalOf(write: Assign, place: readonly Index[]): Expr | undefined {
  const solved = write.indices.map((subscript, axis) => {
    const inverses = subscript.free.flatMap((index) => {
      const shared = write.indices.some((other, at) => at !== axis && other.free.includes(index));
      const inverse = shared ? undefined : inverseOf(subscript, index);
      return inverse ? { ...inverse, index } : [];
    });
    return (
      inverses.find(({ step }) => !isConstant(step, 1n)) ??
      inverses.find(({ index }) => literalExtent(index) === undefined) ??
      inverses.at(0)
    );
  });
  const summed = write.domain.filter((index) => !solved.some((each) => each?.index === index));
  if (summed.length === 0 || !solved.every((each) => each !== undefined)) return undefined;
  // The sums get indices that neither domain has.
  const taken = [...place, ...write.domain];
  const fresh = summed.map((index) => {
    taken.push(indexOver(index.lo, index.hi, taken, describe(index)));
    return taken[taken.length - 1];
  });
  const renamed = summed.map((index, at): [Index, Expr] => [index, fresh[at]]);
  const found = solved.map(({ index }, axis) => {
    const own = renamed.filter(([each]) => write.indices[axis].free.includes(each));
    return inverseOf(substitution(own)(write.indices[axis]), index)?.at(place[axis]);
  });
  if (!found.every((each) => each !== undefined)) return undefined;
  const at = substitution([...renamed, ...solved.map(({ index }, axis): [Index, Expr] => [index, found[axis].value])]);
  const filter = and(at(write.guard), ...found.map(({ exists }) => exists));
  const total = fresh.reduceRight(
    (body, index, depth) => reduce("sum", index, depth === fresh.length - 1 ? filter : bool(true), body),
    at(write.value),
  );
  // A step leaves out most terms, and only a product is spared the tests for that.
  return solved.every(({ step }) => isConstant(step, 1n)) || hasProduct([total]) ? total : undefined;
}

export const invertScatters: Pass = (equations, context) => {
  const result: Equation[] = [];
  for (const write of equations) {
    const at = result.findLastIndex((each) => each.kind !== "check");
    const start = result[at];
    const follows =
      write.kind === "assign" &&
      start?.kind === "assign" &&
      start.tensor === write.tensor &&
      write.op === "sum" &&
      write.domain.every(hasHostRange) &&
      !start.scatters &&
      isConstant(start.guard, true) &&
      start.indices.every((index, axis) => index === start.domain[axis]) &&
      !tensorsRead([write, ...result.slice(at + 1)]).has(write.tensor);
    const total = follows && totalOf(write, start.domain);
    if (!total) {
      result.push(write);
      continue;
    }
    context.note(`What is added to ${write.tensor.name} becomes a sum for each of its elements.`);
    const value = start.value === identityOf("sum", total.type) ? total : add(start.value, total);
    result.splice(at, 1);
    result.push({ ...start, text: write.text, value: convert(value, write.tensor.dtype) });
  }
  return result;
};
