/** From a kernel of the tile program to copies and vector instructions. This file is the family's table of contents. */

import {
  type Access,
  allStatements,
  type Kernel,
  type ScratchpadTarget,
  type Statement,
  type Variable,
  valuesOf,
} from "@einkorn/compiler";
import { allOf, apply, type Code, type Expression, integer, type Name } from "../cpu/code.ts";
import { declareParameters, type LoweredKernel } from "../cpu/lower.ts";
import { Ranges } from "../cpu/ranges.ts";
import { Scalars, storeScalar } from "../cpu/scalars.ts";
import { type Frame, Names, Scope, type Tile } from "../cpu/scope.ts";
import { targetsOf, variablesIn } from "../cpu/values.ts";
import { Block, type Lowering } from "./block.ts";
import type { IsDense } from "./boxes.ts";
import { dot, reduce, scan, sort } from "./collectives.ts";
import { load, store } from "./copies.ts";
import { copiedAccess, lowerLoop } from "./double-buffers.ts";
import type { Instructions } from "./instructions.ts";
import { assign } from "./maps.ts";
import { Memory } from "./memory.ts";
import { type Step, split } from "./split.ts";

export interface TaskOptions {
  readonly target: ScratchpadTarget;
  readonly instructions: Instructions;
  readonly isDense: IsDense;
  /** Gives a name, or one like it, that the provider's language allows. */
  readonly spell: (name: string) => string;
  /** What the provider calls the starts of a task's memories, its number, and the counts of tasks and of programs. */
  readonly given: Readonly<Record<"local" | "weights" | "task" | "tasks" | "programs", string>>;
}

/** What one core does: every so many programs, from its own number on. */
export interface Task {
  readonly parameters: LoweredKernel["parameters"];
  /** Plans the memories. It reads only parameters, so the host runs it too. */
  readonly setup: readonly Code[];
  readonly localBytes: Name;
  /** After `setup`: whether the target has the room that this form needs. */
  readonly fits: Expression;
  readonly body: readonly Code[];
  /** Unless it is `unsafe`, tasks may run side by side. */
  readonly sharing: Lowering["sharing"];
}

/**
 * With `vectors`, tiles lie in local memory, and the kernel's indices must fit 32 bits. Without, all is scalar, and
 * tiles of any size may lie in any memory. The parameters are the same either way.
 */
export function lowerTask(kernel: Kernel, vectors: boolean, options: TaskOptions): Task {
  const { target, instructions, isDense, given } = options;
  const steps = split(kernel.body, { instructions: vectors ? instructions : undefined, isDense });
  const frame: Frame = { symbols: new Map(), buffers: new Map(), homes: new Map() };
  const names = new Names(options.spell);
  // An optional input that is left out has extents of 0, whatever its shape says, and copies are cut to those.
  const parameters = declareParameters(kernel, frame, names, { isDense, passesExtents: true });
  const setup = new Scope(frame, names);
  const memory = (name: string): Memory =>
    new Memory({ kind: "name", type: "*u8", name }, setup, target.alignmentBytes);
  const lowering: Lowering = {
    ...{ target, instructions, vectors, isDense, setup },
    ranges: new Ranges(steps),
    local: memory(given.local),
    weights: memory(given.weights),
    slots: new Map(),
    conditions: [],
    sharing: "none",
  };
  const block = new Block(lowering, setup.nested());
  const [start, step, stop] = [given.task, given.tasks, given.programs].map(
    (name): Name => ({ kind: "name", type: "i64", name }),
  );
  new BodyLowering(steps).loop(block, { counter: kernel.program, start, stop, step, body: steps });
  const [localBytes, weightBytes] = [lowering.local.finish("local_bytes"), lowering.weights.finish("weight_bytes")];
  const room = [
    apply("le", "bool", localBytes, integer(target.localBytes)),
    apply("le", "bool", weightBytes, integer(target.weightBytes)),
  ];
  const fits = allOf([...room, ...lowering.conditions]) as Expression;
  return { parameters, setup: setup.code, localBytes, fits, body: block.scope.code, sharing: lowering.sharing };
}

class BodyLowering {
  private readonly written: Access["buffer"][];

  constructor(steps: readonly Step[]) {
    this.written = allStatements(steps).flatMap((step) => (step.kind === "store" ? step.access.buffer : []));
  }

  /** Whether the kernel leaves what an access reads as it is. A view may be any buffer's memory. */
  private readonly isSteady = ({ buffer }: Access): boolean =>
    this.written.every(({ name, role }) => name !== buffer.name && role !== "view" && buffer.role !== "view");

  loop(block: Block, loop: Parameters<typeof lowerLoop>[1]): void {
    lowerLoop(block, loop, this.isSteady, (inner, fetched) => this.body(inner, loop.body, fetched));
  }

  /** A tile's slot is free after the last step of its own body that uses it. */
  private body(block: Block, steps: readonly Step[], fetched: ReadonlyMap<Variable, () => Tile> = new Map()): void {
    const { slots } = block.lowering;
    const outer = new Set(slots.keys());
    const used = steps.map((step) =>
      allStatements([step]).flatMap((each) => [...targetsOf(each), ...variablesIn(valuesOf(each))]),
    );
    const lastUse = new Map(used.flatMap((variables, at) => variables.map((variable) => [variable, at])));
    steps.forEach((step, at) => {
      const access = copiedAccess(block, step);
      if (access && step.kind === "let") load(block, step.target, access, fetched.get(step.target)?.());
      else this.step(block, step);
      block.freeSpares();
      for (const [variable, slot] of slots) {
        if (outer.has(variable) || lastUse.get(variable) !== at) continue;
        slot.free = true;
        slots.delete(variable);
      }
    });
  }

  private step(block: Block, step: Step): void {
    const { scope } = block;
    switch (step.kind) {
      case "axis":
        block.place(step.axis, step.start, step.stop);
        return;
      case "let":
      case "set":
        assign(block, step);
        return;
      case "reduce":
        reduce(block, step);
        return;
      case "scan":
        scan(block, step);
        return;
      case "dot":
        dot(block, step);
        return;
      case "sort":
        sort(block, step);
        return;
      case "store":
        (step.whole ? store : storeEach)(block, step);
        return;
      case "check":
        scope.when(block.scalar(step.failed), (inner) => inner.add({ kind: "fail", message: step.message }));
        return;
      case "loop": {
        const { counter, body } = step;
        const [start, stop, stride] = (["start", "stop", "step"] as const).map((bound) => {
          const value = block.scalar(step[bound]);
          return value.kind === "literal" ? value : scope.declare(`${counter.name}_${bound}`, value);
        });
        this.loop(block, { counter, start, stop, step: stride, body });
        return;
      }
      case "branch":
        scope.when(block.scalar(step.condition), (inner) => this.body(block.within(inner), step.body));
        return;
      case "comment":
        scope.add(step);
        return;
      case "barrier":
        // Stores end before the next step, and no load of a written buffer starts early.
        return;
    }
  }
}

function storeEach(block: Block, step: Statement & { kind: "store" }): void {
  if (step.atomic && step.op !== "set") block.lowering.sharing = "unsafe";
  block.forEachLane(step.axes, ({ scope }) => {
    const scalars = new Scalars(scope, valuesOf(step));
    const allowed = scalars.allowed(step.access);
    const [pointer, value] = [scalars.address(step.access), scalars.of(step.value)];
    scope.when(allowed, (inner) => storeScalar(inner, { ...step, atomic: false }, pointer, value));
  });
}
