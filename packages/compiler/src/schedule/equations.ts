/** Turns equations into the launches of a plan, group by group. */

import {
  assignsOf,
  type Check,
  type Equation,
  exprsOf,
  mapEquation,
  type Sequence,
  type Simple,
  tensorsWritten,
} from "../equations/equation.ts";
import { load } from "../expr/convert.ts";
import { and, lt, not } from "../expr/logic.ts";
import { type Expr, hasHostRange, type Index, isConstant, isHost } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter } from "../expr/rewrite.ts";
import { ridersOf, scheduleWithRiders, withColumnSumsLast } from "./column-totals.ts";
import type { ScheduleContext } from "./context.ts";
import { steadily } from "./deterministic.ts";
import { groupEquations, groupOf } from "./group.ts";
import { findProduct } from "./product-axes.ts";
import { exposeProduct, isTiny } from "./product-fit.ts";
import { scheduleProduct } from "./products.ts";
import { endangered, protectIncoming } from "./protect-incoming.ts";
import { applyCut, type Cut } from "./redundancy.ts";
import { scheduleRows } from "./rows.ts";
import { fusableReaders, scheduleSequence } from "./sequences.ts";
import { joinedDepths } from "./short-depths.ts";
import { scheduleSort } from "./sorts.ts";

/** An equation that is further down the list than this does not join the next kernel. */
const LOOKAHEAD = 64;

/** Checks that have a kernel to themselves run once for all values of an index that none of them depends on. */
function withoutIdleIndices(checks: readonly Check[]): Check[] {
  const idle = (index: Index): boolean =>
    hasHostRange(index) &&
    checks.every(
      (check) => ![check.failed, ...check.domain].some((each) => each !== index && each.free.includes(index)),
    );
  return checks.map((check) => ({
    ...check,
    domain: check.domain.filter((index) => !idle(index)),
    failed: and(check.failed, ...check.domain.filter(idle).map((index) => lt(index.lo, index.hi))),
  }));
}

function withCut(equations: readonly Equation[], cut: Cut, context: ScheduleContext): Equation[] {
  context.note(`${describe(cut.expr)} is stored by a kernel of its own, since it would be computed many times over.`);
  return applyCut(equations, cut, context);
}

/** Gives what has to be stored first, or else launches the group. */
function scheduleGroup(equations: readonly Simple[], context: ScheduleContext): Cut | undefined {
  const [first] = equations;
  if (first.kind === "assign" && first.value.kind === "sort") return scheduleSort(first, first.value, context);
  const lone = equations.every((each) => each.kind === "check");
  const group = groupOf(lone ? withoutIdleIndices(equations) : equations);
  const onHost = (each: Simple): each is Check =>
    each.kind === "check" && each.domain.length === 0 && isHost(each.failed);
  if (context.target.kind === "gpu" && group.equations.every(onHost)) {
    for (const { failed, message } of group.equations) context.host.require(not(failed), message);
    return undefined;
  }
  const product = context.products === false ? undefined : findProduct(group);
  // An assertion is a call, and ptxas does not overlap the matrix instructions of a kernel that has one.
  const checks = group.equations.filter((each) => each.kind === "check");
  if (
    product &&
    context.target.kind === "gpu" &&
    checks.length > 0 &&
    !checks.flatMap(exprsOf).some((expr) => expr.heavy)
  ) {
    for (const part of [checks, group.equations.filter((each) => each.kind !== "check")])
      context.schedule(part, context);
    return undefined;
  }
  const exposed = product || context.products === false ? undefined : exposeProduct(group);
  if (exposed) return exposed;
  const asItIs = (): Cut | undefined =>
    product ? scheduleProduct(group, product, context) : scheduleRows(group, context);
  const unless = (condition: Expr, instead: () => void): Cut | undefined => {
    if (isConstant(condition, false)) return asItIs();
    context.host.branch(condition, instead, () => {
      const cut = asItIs();
      if (cut) context.schedule(withCut(equations, cut, context), context);
    });
    return undefined;
  };
  if (context.target.kind === "gpu" && product && context.split === undefined)
    return unless(isTiny(group, product), () => context.schedule(equations, { ...context, products: false }));
  // Other machines copy an operand's tile whole, which a joined depth would end.
  const joins =
    context.products !== false && (context.target.kind === "cpu" || (context.target.kind === "gpu" && !product));
  const joined = joins ? joinedDepths(group) : undefined;
  return joined ? unless(joined.pays, () => context.schedule(joined.equations, context)) : asItIs();
}

/** Later equations read from memory a reduction that these have stored, unless one of them overwrites it. */
function reusing(done: readonly Equation[], later: readonly Equation[]): Equation[] {
  const overwritten = tensorsWritten(later);
  const stored = new Map<Expr, Expr>();
  for (const { tensor, value, indices, guard, scatters } of assignsOf(done)) {
    const exact = tensor.dtype === value.type || (value.kind === "apply" && value.dtype === tensor.dtype);
    const plain =
      !scatters &&
      isConstant(guard, true) &&
      indices.every((index) => index.free.every((each) => value.free.includes(each)));
    if (value.heavy && exact && plain && !overwritten.has(tensor)) stored.set(value, load(tensor, indices));
  }
  const replace = rewriter(
    () => undefined,
    (expr) =>
      stored.get(expr) ?? (expr.heavy || expr.free.some(({ lo, hi }) => lo.heavy || hi.heavy) ? undefined : expr),
  );
  return stored.size === 0 ? [...later] : later.map((equation) => mapEquation(equation, replace));
}

export function scheduleEquations(equations: readonly Equation[], context: ScheduleContext): void {
  const allocate = (written: readonly Equation[]): void => {
    for (const tensor of tensorsWritten(written)) context.host.buffer(tensor);
  };
  let pending = context.policy.totals ? withColumnSumsLast(equations) : [...equations];
  while (pending.length > 0) {
    const [group, ...rest] = groupEquations(pending.slice(0, LOOKAHEAD), context);
    const later = [...rest.flat(), ...pending.slice(LOOKAHEAD)];
    const incoming = endangered(group, later);
    if (incoming) {
      pending = protectIncoming(incoming, [...group, ...later], context);
      continue;
    }
    if (group[0].kind === "sequence") {
      const sequence: Sequence = group[0];
      const readers = fusableReaders(sequence, later);
      allocate(readers ?? [sequence]);
      steadily([sequence, ...(readers ?? [])], context, (steady) => scheduleSequence(sequence, readers, steady));
      pending = later.filter((equation) => !readers?.includes(equation as Simple));
      continue;
    }
    allocate(group);
    const riders = ridersOf(groupOf(group as Simple[]), later, context);
    if (riders) {
      allocate(riders.equations);
      scheduleWithRiders(groupOf(group as Simple[]), riders, context);
      pending = later.filter((equation) => !riders.equations.includes(equation));
      continue;
    }
    const cut = steadily(group, context, (steady) => scheduleGroup(group as Simple[], steady));
    pending = cut ? withCut([...group, ...later], cut, context) : reusing(group, later);
  }
}
