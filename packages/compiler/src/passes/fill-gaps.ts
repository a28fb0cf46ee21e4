/**
 * Gives a starting value only to the elements that the next write does not overwrite.
 *
 *   y[m] = 0                                                         y[m] = 0 for m outside starts[0] .. starts[E]
 *   y[m] = (… for e in range(E) for m in range(starts[e], starts[e + 1]))   →   y[m] = (…)
 */

import { type Assign, changeDomain, type Equation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import { flatten } from "../equations/source.ts";
import { add, max, min, product, sub } from "../expr/arithmetic.ts";
import type { Range } from "../expr/bounds.ts";
import { le, lt, select } from "../expr/logic.ts";
import { bool, type Expr, type Index, int, isConstant, isHost, isOp } from "../expr/node.ts";
import { polynomialOf } from "../expr/polynomial.ts";
import { substitution } from "../expr/rewrite.ts";
import type { Pass } from "./pass.ts";

/** Whether a subscript takes every value below `size`, as `i` does, and `R * g + r`. It adds its indices to `used`. */
function spans(subscript: Expr, size: Expr, used: Index[]): boolean {
  const indices = subscript.free;
  const plain = indices.every((index) => isConstant(index.lo, 0n) && isHost(index.hi) && !used.includes(index));
  used.push(...indices);
  if (!plain || polynomialOf(subscript).length !== indices.length) return false;
  return [indices, indices.toReversed()].some((order) => {
    const sizes = order.map((index) => index.hi);
    return flatten(order, sizes) === subscript && product(sizes) === size;
  });
}

/** The end of a range, without the clamp that keeps it inside its axis. */
const unclamped = (end: Expr, op: "min" | "max", limit: Expr): Expr =>
  isOp(end, op) && end.args.includes(limit) ? (end.args.find((arg) => arg !== limit) as Expr) : end;

/** The range that an index's runs cover together, where each starts at the end of the last. */
function coveredBy(run: Expr, size: Expr, used: Index[]): Range | undefined {
  if (run.kind !== "index" || run.free.length !== 2) return undefined;
  const [owner] = run.free;
  if (used.includes(owner) || used.includes(run)) return undefined;
  used.push(owner, run);
  const start = (at: Expr): Expr => substitution([[owner, at]])(unclamped(run.lo, "max", int(0)));
  if (start(add(owner, int(1))) !== unclamped(run.hi, "min", size)) return undefined;
  const lo = min(max(start(owner.lo), int(0)), size);
  return { lo, hi: select(lt(owner.lo, owner.hi), max(min(start(owner.hi), size), lo), lo) };
}

function gapsOnly(start: Assign, write: Assign): Assign[] {
  if (
    write.op !== "set" ||
    !isConstant(write.guard, true) ||
    !start.indices.every((index, axis) => index === start.domain[axis])
  )
    return [start];
  const { shape } = start.tensor;
  const used: Index[] = [];
  const ragged = write.indices.findIndex((subscript) => subscript.kind === "index" && subscript.free.length > 1);
  if (!write.indices.every((subscript, axis) => axis === ragged || spans(subscript, shape[axis], used))) return [start];
  const covered = ragged < 0 ? undefined : coveredBy(write.indices[ragged], shape[ragged], used);
  if (used.length !== write.domain.length || (ragged >= 0 && !covered)) return [start];
  if (!covered) return [];
  const skipped = sub(covered.hi, covered.lo);
  const gaps = changeDomain(start, (index, _, addIndex) => {
    if (index !== start.domain[ragged]) return undefined;
    const gap = addIndex(int(0), min(sub(index.hi, skipped), index.hi), "gap");
    return add(gap, select(le(covered.lo, gap), skipped, int(0)));
  });
  return [gaps];
}

export const fillGaps: Pass = (equations, context) =>
  equations.flatMap((equation, at): Equation[] => {
    if (equation.kind !== "assign" || equation.scatters || equation.value.kind !== "constant") return [equation];
    const { tensor } = equation;
    const next = equations
      .slice(at + 1)
      .find((other) => tensorsWritten([other]).has(tensor) || tensorsRead([other]).has(tensor));
    if (next?.kind !== "assign" || next.tensor !== tensor || !next.scatters) return [equation];
    // The bounds of the runs are read earlier now, so they must not be computed in between.
    const ranges: Equation = { kind: "check", domain: next.domain, failed: bool(false), message: "" };
    if ([...tensorsRead([ranges])].some((read) => tensorsWritten(equations.slice(at)).has(read))) return [equation];
    const result = gapsOnly(equation, next);
    if (result[0] !== equation) context.note(`Only the elements of ${tensor.name} that no write reaches are filled.`);
    return result;
  });
