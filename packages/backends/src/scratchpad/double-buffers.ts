/**
 * Copies a turn's tiles while the turn before computes.
 *
 *     for k:                          for k, from one turn early:
 *       let a = x[m, k]         →       wait; swap a and a_next
 *       ...                             start copying x[m, k + step] to a_next
 *                                       if k has begun: ...
 */

import {
  type Access,
  mapAccess,
  type Statement,
  type Value,
  type Variable,
  valuesOfAccess,
  visitValues,
} from "@einkorn/compiler";
import { apply, type Code, type Expression, less, minus, plus } from "../cpu/code.ts";
import type { Tile } from "../cpu/scope.ts";
import { rewriter } from "../cpu/values.ts";
import type { Block } from "./block.ts";
import { boxOf } from "./boxes.ts";
import { fetch } from "./copies.ts";

type Placement = Statement & { kind: "axis" };

/** A load in terms of the counter and of what lies outside the loop, with the axes of the loop that it needs. */
interface Early {
  readonly target: Variable;
  readonly access: Access;
  readonly placements: readonly Placement[];
}

/** Whether a step declares a tile that copies fill. */
export function copiedAccess(block: Block, step: Statement): Access | undefined {
  const { vectors, isDense } = block.lowering;
  if (!vectors || step.kind !== "let" || step.value.kind !== "load") return undefined;
  const { axes } = step.target;
  const whole = step.value.axes.length === axes.length;
  return whole && boxOf(step.value.access, axes, isDense).outer.length < axes.length ? step.value.access : undefined;
}

/** The loads of a loop's body whose addresses and elements no turn can change. */
function earlyLoads(block: Block, body: readonly Statement[], isSteady: (access: Access) => boolean): Early[] {
  const definitions = new Map<Variable, Value>();
  const unknown = new Set<object>();
  const placements: Placement[] = [];
  const inline = rewriter((value) => (value.kind === "variable" && definitions.get(value.variable)) || value);
  const isKnown = (values: readonly Value[]): boolean => {
    let known = true;
    visitValues(values, (value) => {
      if (value.kind === "variable") known &&= !value.variable.mutable && !unknown.has(value.variable);
      if (value.kind === "load") known &&= isSteady(value.access);
      known &&= !value.axes.some((axis) => unknown.has(axis));
    });
    return known;
  };
  return body.flatMap((step) => {
    if (step.kind === "axis") {
      const placement = { ...step, start: inline(step.start), stop: inline(step.stop) };
      if (isKnown([placement.start, placement.stop])) placements.push(placement);
      else unknown.add(step.axis);
    }
    if (step.kind !== "let" || step.target.mutable) {
      if ("target" in step) unknown.add(step.target);
      return [];
    }
    definitions.set(step.target, inline(step.value));
    const copied = copiedAccess(block, step);
    const access = copied && mapAccess(copied, inline);
    if (!access || !isSteady(access) || !isKnown(valuesOfAccess(access))) return [];
    if (step.target.axes.some((axis) => unknown.has(axis))) return [];
    return { target: step.target, access, placements: [...placements] };
  });
}

export interface Loop {
  readonly counter: Variable;
  readonly start: Expression;
  readonly stop: Expression;
  readonly step: Expression;
  readonly body: readonly Statement[];
}

/** `lowerBody` is told, for each variable whose copies are done, how to see them once its axes are placed. */
export function lowerLoop(
  block: Block,
  { counter: variable, start, stop, step, body }: Loop,
  isSteady: (access: Access) => boolean,
  lowerBody: (inner: Block, fetched: ReadonlyMap<Variable, () => Tile>) => void,
): void {
  const { scope, lowering } = block;
  const buffers = earlyLoads(block, body, isSteady).map((early) => {
    const { target, access } = early;
    const halves = [0, 1].map(() =>
      lowering.local.take(
        access.buffer.dtype,
        target.axes.map((axis) => block.blockOf(axis)),
      ),
    );
    const [now, next] = ["now", "next"].map((when, at) =>
      scope.declare(`${access.buffer.name}_${when}`, halves[at].pointer),
    );
    return { ...early, now, next, slots: halves.map(({ slot }) => slot) };
  });
  const turn = scope.nested();
  const counter = turn.names.fresh(variable.name, "i64");
  const computing = block.within(turn.beside());
  const steps: Code[] = [];
  if (buffers.length > 0) {
    block.within(turn).routine("wait");
    for (const { now, next } of buffers) {
      const arrived = turn.declare("arrived", next);
      turn.add({ kind: "assign", name: next, value: now }, { kind: "assign", name: now, value: arrived });
    }
    const upcoming = turn.declare(`${variable.name}_next`, plus(counter, step));
    scope.frame.homes.set(variable, upcoming);
    turn.when(less(upcoming, stop), (inner) => {
      const copying = block.within(inner);
      for (const { axis, start, stop } of new Set(buffers.flatMap(({ placements }) => placements)))
        copying.place(axis, start, stop);
      for (const { target, access, next } of buffers) {
        fetch(copying, access, copying.view(next, access.buffer.dtype, target.axes), true);
      }
    });
  }
  scope.frame.homes.set(variable, counter);
  const views = buffers.map(
    ({ target, access, now }) => [target, () => computing.view(now, access.buffer.dtype, target.axes)] as const,
  );
  lowerBody(computing, new Map(views));
  if (buffers.length > 0)
    steps.push({ kind: "if", condition: apply("le", "bool", start, counter), body: computing.scope.code });
  else steps.push(...computing.scope.code);
  const first = buffers.length > 0 ? minus(start, step) : start;
  scope.add({
    kind: "for",
    counter,
    start: first,
    condition: less(counter, stop),
    step,
    body: [...turn.code, ...steps],
  });
  for (const slot of buffers.flatMap(({ slots }) => slots)) slot.free = true;
}
