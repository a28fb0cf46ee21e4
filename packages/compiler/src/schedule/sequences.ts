/** Schedules a recurrence: a loop over its steps in each program, with its state on the chip where that fits. */

import {
  type Assign,
  type Equation,
  exprsOf,
  loadsOf,
  type Sequence,
  type Simple,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { product } from "../expr/arithmetic.ts";
import { bool, hasHostRange, type Index, int, isConstant, type Load, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { stepOf } from "../lower/sequence.ts";
import type { ScheduleContext } from "./context.ts";
import { launch } from "./launch.ts";
import { linearSteps } from "./linear-steps.ts";
import { withPartsStored } from "./sequence-parts.ts";
import { atMost } from "./sizing.ts";
import { stepByStep } from "./step-by-step.ts";
import { chooseTileAxes } from "./tile-axes.ts";
import { chooseBlocks, coveringBlock, isShort } from "./tile-blocks.ts";

const memberOf = (sequence: Sequence, read: Load): Assign | undefined =>
  sequence.members.find((member) => member.tensor === read.tensor);

/** The indices along which the recurrence is many independent ones. */
function batchOf(sequence: Sequence, readers: readonly Equation[]): Index[] {
  const all = [sequence, ...readers];
  const binders = nodesOf(all.flatMap(exprsOf), (expr) => expr.heavy).flatMap((expr) =>
    expr.kind === "reduce" ? expr : [],
  );
  const reads = loadsOf(all).filter((read) => memberOf(sequence, read));
  return sequence.members[0].domain.filter(
    (index) =>
      !sequence.times.some((time) => time.index === index) &&
      [...sequence.members, ...(readers as Simple[])].every((part) => part.domain.includes(index)) &&
      !binders.some(
        (binder) => binder.index === index && nodesOf([binder]).some((expr) => reads.includes(expr as Load)),
      ) &&
      reads.every((read) => {
        const { indices } = memberOf(sequence, read) as Assign;
        const axis = indices.findIndex((subscript) => subscript.free.includes(index));
        return read.args[axis] === indices[axis];
      }),
  );
}

/** Whether an equation reads the state only where a loop over the steps has it at hand. */
function readsInStep(sequence: Sequence, equation: Equation): boolean {
  const [{ index }] = sequence.times;
  const inLoop = equation.kind === "sequence" || equation.domain.includes(index);
  const reads = loadsOf([equation]).filter((read) => memberOf(sequence, read));
  const rebinds = occurrencesOf(exprsOf(equation)).some(({ node }) => node.kind !== "reduce" || node.index === index);
  const plain =
    equation.kind === "sequence" ||
    (equation.domain.every(hasHostRange) && !(equation.kind === "assign" && equation.scatters));
  return (
    plain &&
    !rebinds &&
    reads.every((read) => (inLoop ? ["previous", "current"] : ["last"]).includes(stepOf(sequence, read) ?? ""))
  );
}

/** The later equations that can run inside the recurrence's kernel, if all that read its scratch can. */
export function fusableReaders(sequence: Sequence, later: readonly Equation[]): Simple[] | undefined {
  const own = tensorsWritten([sequence]);
  const whole = sequence.members.every(
    (member) => isConstant(member.guard, true) && member.indices.every((index, axis) => index === member.domain[axis]),
  );
  if (sequence.times.length > 1 || !whole || !readsInStep(sequence, sequence)) return undefined;
  const readers: Simple[] = [];
  for (const [at, equation] of later.entries()) {
    const reads = [...tensorsRead([equation])];
    const state = reads.filter((tensor) => own.has(tensor));
    if (state.length === 0) continue;
    const before = later.slice(0, at);
    const overtakes = [...tensorsWritten([equation])].some(
      (tensor) => tensor.role === "inout" || tensorsWritten(before).has(tensor),
    );
    const ready = !overtakes && !reads.some((tensor) => tensorsWritten(before).has(tensor) || tensor.incomingOf);
    if (equation.kind !== "sequence" && ready && readsInStep(sequence, equation)) readers.push(equation);
    else if (state.some((tensor) => tensor.role === "scratch")) return undefined;
  }
  return readers;
}

function launchSequence(
  sequence: Sequence,
  readers: readonly Simple[],
  carried: readonly Index[] | undefined,
  context: ScheduleContext,
): void {
  const all = [sequence, ...readers];
  const grid = batchOf(sequence, readers);
  const times = sequence.times.map((time) => time.index);
  const domain = [...new Set([...sequence.members, ...readers].flatMap((part) => part.domain))].filter(
    (index) => !times.includes(index),
  );
  const axes = chooseTileAxes(all, domain, {
    forced: carried ?? [],
    never: (index) => times.includes(index),
    minor: () => false,
    short: (index) => isShort(index, context),
    raggedRows: false,
  });
  const whole = new Set(carried);
  const coupled = context.target.kind === "gpu" && carried && sequence.members.some((member) => member.value.heavy);
  const { blocks, warps } = chooseBlocks(axes, { grid, whole, kind: coupled ? "coupled" : "state" }, context);
  const stages = int(carried ? 3 : 1);
  launch(all, { grid, loops: times, blocks, whole, warps, stages, carries: carried !== undefined }, context);
}

export function scheduleSequence(
  sequence: Sequence,
  readers: readonly Simple[] | undefined,
  context: ScheduleContext,
): void {
  const { host, policy } = context;
  const names = sequence.members.map((member) => member.tensor.name).join(" and ");
  const stored = (): void => {
    const parted = withPartsStored(sequence, context);
    for (const { tensor } of parted.members) host.buffer(tensor);
    launchSequence(parted, [], undefined, context);
    context.schedule(readers ?? [], context);
  };
  const grid = readers ? batchOf(sequence, readers) : [];
  const parts = [...sequence.members, ...(readers ?? [])];
  const carried = [...new Set(parts.flatMap((part) => part.domain))].filter(
    (index) => !grid.includes(index) && index !== sequence.times[0].index,
  );
  if (!readers || carried.length > 2) {
    context.note(`The recurrence ${names} reads more than its last step, so it is kept in memory.`);
    const apart = readers ? undefined : stepByStep(sequence, batchOf(sequence, []), context);
    host.branch(apart?.pays ?? bool(false), () => apart?.schedule(), stored);
    return;
  }
  context.note(
    `The recurrence ${names} is a loop over ${describe(sequence.times[0].index)} that keeps its state on the chip.`,
  );
  if (context.target.kind === "gpu")
    for (const part of nodesOf(carried.map((index) => index.hi))) host.markConstant(part);
  const state = product(carried.map((index) => coveringBlock(index, context)));
  const fits = atMost(state, policy.most.state);
  const stepwise = (): void => launchSequence(sequence, readers, carried, context);
  const scan = linearSteps({ sequence, readers, grid, carried }, context);
  // A scan holds the state of each of a tile's steps.
  const onChip = scan ? (): void => host.branch(atMost(state, policy.most.width), scan, stepwise) : stepwise;
  host.branch(fits, onChip, stored);
}
