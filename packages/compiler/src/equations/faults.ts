/**
 * Run-time faults, kept apart from values.
 *
 *   x[ids[m]] if ids[m] >= 0 else 0   has the fault   ids[m] >= 0 and ids[m] >= N
 *
 * Values are defined everywhere, so passes may move them freely. What a guard skips is said here alone.
 */

import { type Range, solve } from "../expr/bounds.ts";
import { and, conjuncts, disjuncts, not, or, withinAxis } from "../expr/logic.ts";
import { bool, dependsOn, type Expr, type Index, isConstant, isHost, isOp, raw } from "../expr/node.ts";
import { reduce } from "../expr/rewrite.ts";

/** For each message, the condition on which the call fails with it. */
export type Faults = ReadonlyMap<string, Expr>;

export interface Result {
  readonly value: Expr;
  readonly faults: Faults;
}

export const NO_FAULTS: Faults = new Map();

export function faultIf(failed: Expr, message: string): Faults {
  return isConstant(failed, false) ? NO_FAULTS : new Map([[message, failed]]);
}

export function joinFaults(...all: Faults[]): Faults {
  const some = all.filter((faults) => faults.size > 0);
  if (some.length <= 1) return some[0] ?? NO_FAULTS;
  const joined = new Map<string, Expr>();
  for (const [message, failed] of some.flatMap((faults) => [...faults])) {
    // No term is dropped for what another implies, since `safeRange` looks for each.
    const terms = new Set([joined.get(message) ?? bool(false), failed].flatMap(disjuncts));
    joined.set(
      message,
      [...terms].find((term) => isConstant(term, true)) ?? [...terms].reduce((a, b) => raw("or", "bool", [a, b])),
    );
  }
  return joined;
}

export function mapFaults(faults: Faults, change: (failed: Expr, message: string) => Expr): Faults {
  return joinFaults(...[...faults].map(([message, failed]) => faultIf(change(failed, message), message)));
}

export function faultsWhere(condition: Expr, faults: Faults): Faults {
  return mapFaults(faults, (failed) => and(condition, failed));
}

export function outsideShape(shape: readonly Expr[], subscripts: readonly Expr[]): Expr {
  return or(...subscripts.flatMap((subscript, axis) => withinAxis(subscript, shape[axis]).map(not)));
}

export function subscriptFaults(
  name: string,
  shape: readonly Expr[],
  subscripts: readonly Expr[],
  outside = outsideShape(shape, subscripts),
): Faults {
  return faultIf(outside, `A subscript of ${name} is out of range.`);
}

/** Conditions that each make `failed` hold, as long as no size is 0. */
function causesOf(failed: Expr): Expr[] {
  return disjuncts(failed).flatMap((term) => {
    const parts = conjuncts(term).filter((part) => !(isHost(part) && isOp(part, "lt") && isConstant(part.args[0], 0n)));
    if (parts.length !== 1) return [];
    return parts[0] === term ? [term] : causesOf(parts[0]);
  });
}

/** The part of an index's range that no fault rules out for certain, and the conditions that rule out the rest. */
export function safeRange(index: Index, faults: Faults): { range: Range; excluded: Faults } {
  let range: Range = index;
  const excluded = mapFaults(faults, (failed) => {
    const certain = causesOf(failed).filter((cause) => {
      if (cause.readsData || !dependsOn(cause, index) || cause.free.length > index.free.length) return false;
      const solved = solve(not(cause), index, range);
      if (isConstant(solved.rest, true)) range = solved;
      return range === solved;
    });
    return or(...certain);
  });
  return { range: { lo: range.lo, hi: range.hi }, excluded };
}

export function rangeReadsData(index: Index): boolean {
  return index.free.some((each) => each.lo.readsData || each.hi.readsData);
}

/** A loop whose bounds come from data stops where its subscripts would leave their tensors, and fails once if it had to. */
export function clampRange(index: Index, faults: Faults): { inside: Expr; beyond: Faults } {
  const excluded = rangeReadsData(index) ? safeRange(index, faults).excluded : NO_FAULTS;
  return {
    inside: and(...[...excluded.values()].flatMap(disjuncts).map(not)),
    beyond: mapFaults(excluded, (failed) => reduce("any", index, bool(true), failed)),
  };
}
