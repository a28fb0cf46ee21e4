/** Finds where an undeclared recurrence has to be computed: from what it reads, what it tests and where it is read. */

import { add, max, min } from "../expr/arithmetic.ts";
import { type Range, solve } from "../expr/bounds.ts";
import { le, not } from "../expr/logic.ts";
import { type Expr, type Index, int, isOp, nodesOf } from "../expr/node.ts";
import { type probe, validRanges, withoutFar } from "./definitions.ts";

/** The places where a definition's tests of an index, and of the subscripts that it makes from it, change their answer. */
function edgesOf(index: Index, roots: readonly Expr[]): Expr[] {
  const tests = nodesOf(roots).flatMap((expr) => {
    if (expr.kind !== "apply" || expr.free.length !== 1 || expr.free[0] !== index || expr.readsData) return [];
    if (isOp(expr, "eq") || isOp(expr, "ne"))
      return [le(expr.args[0], expr.args[1]), not(le(expr.args[1], expr.args[0]))];
    return isOp(expr, "lt") || isOp(expr, "le") ? [expr] : [];
  });
  return tests.flatMap((test) => {
    const { lo, hi } = solve(test, index);
    return [
      lo === index.lo ? [] : (withoutFar(lo, index.lo) ?? lo),
      hi === index.hi ? [] : (withoutFar(hi, index.hi) ?? hi),
    ].flat();
  });
}

export interface AxisBounds extends Partial<Range> {
  /** Whether the definition is sure to fault below `lo`, and from `hi` on. */
  readonly firm: { readonly lo: boolean; readonly hi: boolean };
}

/** `used` is where a reader needs the member. `ends` says, for an axis that steps, which way it ends. */
export function boundsOfMember(
  probed: ReturnType<typeof probe>,
  used: readonly (Range | undefined)[],
  ends: (axis: number) => "lo" | "hi" | undefined,
): AxisBounds[] {
  const roots = [probed.result.value, ...probed.result.faults.values()];
  return validRanges(probed).map((valid, axis) => {
    const edges = edgesOf(probed.indices[axis], roots);
    const use = used[axis];
    const lows = use && ends(axis) === "lo" ? [use.lo] : [int(0), ...(use ? [use.lo] : [])];
    const highs = use && ends(axis) === "hi" ? [use.hi] : [...edges, ...(use ? [use.hi] : [])];
    return {
      lo: valid.lo ?? lows.reduce(min),
      hi: valid.hi ?? (highs.length > 0 ? highs.reduce(max) : undefined),
      firm: { lo: valid.lo !== undefined, hi: valid.hi !== undefined },
    };
  });
}

/** The range with more room for base cases on the side where the steps start. */
export function grown(range: Range, bounds: AxisBounds, start: "lo" | "hi", by: number): Range {
  return bounds.firm[start] ? range : { ...range, [start]: add(range[start], int(start === "lo" ? -by : by)) };
}
