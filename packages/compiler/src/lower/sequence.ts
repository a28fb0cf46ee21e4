/** Lowers a recurrence: its state is either carried from step to step, or stored and read back. */

import type { Scalar } from "@einkorn/spec";
import { type Assign, exprsOf, type Sequence, type Simple, tensorsWritten } from "../equations/equation.ts";
import { add, sub } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { type Expr, int, isConstant, type Load } from "../expr/node.ts";
import type { LinearStep } from "../schedule/schedule.ts";
import type { Statement } from "../tile/program.ts";
import { unionOfAxes, type Value, type Variable } from "../tile/value.ts";
import { inLoop, tilingOf } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, read } from "./make-value.ts";
import type { Binding, Scope } from "./scope.ts";
import { lowerEquations, lowerStore } from "./stores.ts";
import { masked, paddingOf, spread } from "./terms.ts";

const STEPS = ["previous", "current", "last"] as const;
type Step = (typeof STEPS)[number];

function stateAt({ times: [{ index, descending }] }: Sequence, member: Assign, step: Step): Load {
  const time: Expr = {
    previous: add(index, int(descending ? 1 : -1)),
    current: index,
    last: descending ? index.lo : sub(index.hi, int(1)),
  }[step];
  return load(
    member.tensor,
    member.indices.map((subscript) => (subscript === index ? time : subscript)),
  );
}

/** Which step of a member a load reads, if it reads one that a loop has at hand. */
export function stepOf(sequence: Sequence, read: Load): Step | undefined {
  return STEPS.find((step) => sequence.members.some((member) => stateAt(sequence, member, step) === read));
}

/** The results of a tile of steps, which start from the state and leave it at the last of them. */
function scanSteps(lowering: Lowering, { times }: Sequence, step: LinearStep, carry: Variable, scope: Scope): Variable {
  const [{ index, descending }] = times;
  const { value: lane } = scope.lookup(index) as Binding;
  // Padding that comes after the last step reaches only the state that is left.
  const padding = descending || step.readsLast ? paddingOf(lowering, index, scope) : [];
  const neutral = (expr: Expr, value: Scalar): Value =>
    masked(padding, lowering.value(expr, scope), literal(expr.type, value));
  const [factor, value] = [neutral(step.factor, 1), spread(neutral(step.term, 0), lane)];
  const restart = isConstant(step.restart, false) ? undefined : neutral(step.restart, false);
  const target = lowering.variable(`${carry.name}_now`, carry.type, unionOfAxes(carry.axes, lane.axes));
  const [axis] = lane.axes;
  scope.body.push({ kind: "scan", target, op: "sum", axis, value, factor, restart, carry, reverse: descending });
  return target;
}

function lowerCarried(lowering: Lowering, sequence: Sequence, readers: readonly Simple[], outer: Scope): void {
  const [{ index, descending }] = sequence.times;
  const { members } = sequence;
  // Before the first step there is nothing to read, and a load of nothing gives 0.
  const states = members.map(({ tensor, value, domain }) =>
    lowering.state(
      tensor.name,
      literal(value.type, value.type === "bool" ? false : value.type === "i64" ? 0n : 0),
      outer.axesOf(domain),
      outer,
    ),
  );
  outer.roots = [];
  const { linear } = lowering.schedule;
  inLoop(lowering, index, outer, { descending, tiling: tilingOf(lowering, index, outer) }, (scope) => {
    for (const [at, member] of members.entries())
      scope.values.set(stateAt(sequence, member, "previous"), read(states[at]));
    const oneStep = (member: Assign, { name, type, axes }: Variable): Variable => {
      const value = castTo(type, lowering.value(member.value, scope));
      // It has all the state's axes, as those that read it expect.
      const target = lowering.variable(`${name}_now`, type, axes);
      scope.body.push({ kind: "let", target, value });
      return target;
    };
    const stores: Statement[] = [];
    const updates = members.flatMap((member, at): Statement[] => {
      scope.roots = exprsOf(member);
      lowering.quote(member.text, scope);
      const current = linear ? scanSteps(lowering, sequence, linear, states[at], scope) : oneStep(member, states[at]);
      if (linear) scope.values.set(member.value, read(current));
      scope.values.set(stateAt(sequence, member, "current"), read(current));
      if (member.tensor.role !== "scratch") stores.push(lowerStore(lowering, member, scope));
      return linear ? [] : [{ kind: "set", target: states[at], value: read(current) }];
    });
    const inStep = readers.filter((reader) => reader.domain.includes(index));
    scope.roots = inStep.flatMap(exprsOf);
    lowerEquations(lowering, inStep, [], scope);
    scope.body.push(...stores, ...updates);
  });
  const after = outer.inline();
  after.pinned = tensorsWritten([sequence]);
  for (const [at, member] of members.entries()) after.values.set(stateAt(sequence, member, "last"), read(states[at]));
  const rest = readers.filter((reader) => !reader.domain.includes(index));
  after.roots = rest.flatMap(exprsOf);
  lowerEquations(lowering, rest, [], after);
}

/** `times` are the loops that are not open yet. */
function lowerStored(
  lowering: Lowering,
  sequence: Sequence,
  members: readonly Assign[],
  times: Sequence["times"],
  outer: Scope,
): void {
  outer.roots = [];
  for (const member of members) {
    const time = times.find(({ index }) => member.domain.includes(index));
    if (time) {
      const inside = members.filter(({ domain }) => domain.includes(time.index));
      const rest = times.filter((other) => other !== time);
      if (member === inside[0])
        inLoop(lowering, time.index, outer, time, (scope) => lowerStored(lowering, sequence, inside, rest, scope));
      continue;
    }
    const scope = outer.inline();
    scope.pinned = tensorsWritten([sequence]);
    scope.roots = exprsOf(member);
    lowerEquations(
      lowering,
      [member],
      member.domain.filter((index) => !scope.lookup(index)),
      scope,
    );
    scope.body.push({ kind: "barrier" });
  }
}

export function lowerSequence(lowering: Lowering, sequence: Sequence, readers: readonly Simple[], scope: Scope): void {
  if (scope.parent) scope.parent.roots = [];
  if (lowering.schedule.carries) lowerCarried(lowering, sequence, readers, scope);
  else lowerStored(lowering, sequence, sequence.members, sequence.times, scope);
}
