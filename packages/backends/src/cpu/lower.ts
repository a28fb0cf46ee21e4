/** From a kernel of the tile program to vector loops. This file is the family's table of contents. */

import { type Axis, allStatements, type Buffer, type Kernel, type Statement, valuesOf } from "@einkorn/compiler";
import { type Code, type Expression, integer, least, less, minus, type Name, type Type } from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import { Layouts } from "./layouts.ts";
import { Lowering, type Scratch } from "./lowering.ts";
import type { Machine } from "./machine.ts";
import { type Nest, NestBuilder, reducesLanes, storedAxes } from "./nests.ts";
import { gatheredRows, upcomingAccesses } from "./prefetch.ts";
import { prepare } from "./prepare.ts";
import { lowerDot } from "./products.ts";
import { Ranges } from "./ranges.ts";
import { lowerDraws, lowerSort, lowerTranspose, lowerTransposedStore } from "./routines.ts";
import { lowerLoop, readScalar, Scalars, scalarType, storeScalar, writeScalar } from "./scalars.ts";
import { type Frame, type Memory, Names, Scope } from "./scope.ts";
import { sinkSweeps } from "./sweeps.ts";
import { type Task, tasksOf, withNested } from "./tasks.ts";
import { variablesIn } from "./values.ts";

/** Up to this many elements, a row takes less time than the wait for its total. */
const SHORT_ROW = 256;

export interface LowerOptions {
  readonly machine: Machine;
  /** Whether the launcher makes sure that a buffer's last stride is 1. */
  readonly isDense: (buffer: Buffer) => boolean;
  /** Gives a name, or one like it, that the provider's language allows. */
  readonly spell: (name: string) => string;
}

/** What the launcher passes for a parameter. */
export type Argument =
  | { readonly kind: "symbol"; readonly name: string }
  | { readonly kind: "pointer"; readonly buffer: Buffer }
  | { readonly kind: "extent" | "stride"; readonly buffer: Buffer; readonly axis: number };

export interface LoweredKernel {
  readonly parameters: readonly { readonly name: Name; readonly argument: Argument }[];
  /** Each thread runs `setup`, takes its `scratch`, and runs `body` for some values of `program`. */
  readonly setup: readonly Code[];
  readonly scratch: readonly Scratch[];
  readonly program: Name;
  readonly body: readonly Code[];
}

/**
 * With `narrow` the code runs on vectors, and needs the kernel's indices to fit 32 bits. Without, it is scalar.
 * Offsets into tensors have 64 bits, and the parameters are the same, either way.
 */
export function lowerKernel(kernel: Kernel, narrow: boolean, options: LowerOptions): LoweredKernel {
  const machine = kernel.steady ? { ...options.machine, fewRows: 0 } : options.machine;
  const layouts = new Layouts(machine.lanes, options.isDense, kernel.steady !== undefined);
  const body = prepare(kernel.body, layouts, narrow, machine);
  const tasks = tasksOf(body, narrow ? layouts : undefined);

  const frame: Frame = { symbols: new Map(), buffers: new Map(), homes: new Map() };
  const names = new Names(options.spell);
  const parameters = declareParameters(kernel, frame, names, options);
  const program = names.fresh(kernel.program.name, "i64");
  frame.homes.set(kernel.program, program);
  const lowering = new Lowering(machine, layouts, new Ranges(body), narrow, new Scope(frame, names));
  const lowerTasks = (passByPass: boolean) => (outer: Scope) => {
    const scope = new Scope({ ...frame, homes: new Map(frame.homes) }, outer.names, outer.axes);
    const nests = sinkSweeps(new NestBuilder(narrow, passByPass).build(tasks), machine.lanes);
    for (const [variable, axes] of storedAxes(nests)) {
      const inMemory = layouts.of(variable).filter((axis) => axes.includes(axis));
      if (axes.length > 0) scope.frame.homes.set(variable, lowering.tile(variable, inMemory));
    }
    lowerNests(lowering, scope, nests);
    outer.add(...scope.code);
  };
  const multiplies = allStatements(body).some(({ kind }) => kind === "dot");
  const row = kernel.steady || multiplies ? undefined : totalledRow(tasks);
  const code = lowering.setup.block((scope) => {
    if (!row) return lowerTasks(false)(scope);
    if (row.block.kind === "literal") return lowerTasks(Number(row.block.value) <= SHORT_ROW)(scope);
    scope.either(less(lowering.blockOf(row), integer(SHORT_ROW + 1)), lowerTasks(true), lowerTasks(false));
  });
  const { setup, scratch } = lowering;
  return { parameters, setup: setup.code, scratch, program, body: code };
}

/** The axis of the first rows whose totals another pass over them waits for. */
function totalledRow(tasks: readonly Task[]): Axis | undefined {
  const all = tasks.flatMap(withNested);
  const awaited = (total: Task, at: number): boolean =>
    reducesLanes(total) &&
    total.order.length > 1 &&
    all
      .slice(at + 1)
      .some(
        ({ order, statement }) =>
          statement.kind !== "check" &&
          order.includes(total.order[total.order.length - 1]) &&
          variablesIn(valuesOf(statement)).some(
            (variable) => !variable.axes.includes(total.order[total.order.length - 1]) && variable.axes.length > 0,
          ),
      );
  return all.find(awaited)?.order.at(-1);
}

/** With `passesExtents`, a buffer's shape is never taken from the kernel's sizes. */
export function declareParameters(
  kernel: Kernel,
  frame: Frame,
  names: Names,
  options: Pick<LowerOptions, "isDense"> & { readonly passesExtents?: boolean },
): LoweredKernel["parameters"] {
  const parameters: { name: Name; argument: Argument }[] = [];
  const declare = (hint: string, type: Type, argument: Argument): Name => {
    const name = names.fresh(hint, type);
    parameters.push({ name, argument });
    return name;
  };
  for (const { name, type } of kernel.scalars) {
    frame.symbols.set(name, declare(name, scalarType(type), { kind: "symbol", name }));
  }
  for (const buffer of kernel.buffers) {
    const pointer = declare(buffer.name, `*${buffer.dtype}`, { kind: "pointer", buffer });
    const shape = buffer.shape.map((size, axis): Expression => {
      const known = size.kind === "symbol" && !options.passesExtents ? frame.symbols.get(size.name) : undefined;
      if (size.kind === "literal" && !options.passesExtents) return integer(BigInt(size.value));
      return known ?? declare(`${buffer.name}_extent${axis}`, "i64", { kind: "extent", buffer, axis });
    });
    const strides = buffer.shape.map((_, axis) =>
      axis === buffer.shape.length - 1 && options.isDense(buffer)
        ? integer(1)
        : declare(`${buffer.name}_stride${axis}`, "i64", { kind: "stride", buffer, axis }),
    );
    frame.buffers.set(buffer.name, { pointer, shape, strides } satisfies Memory);
  }
  return parameters;
}

function lowerNests(lowering: Lowering, scope: Scope, nests: readonly Nest[]): void {
  for (const nest of nests) {
    if (nest.kind === "task") {
      lowerTask(lowering, scope, nest);
    } else if (nest.kind === "lanes") {
      lowerLanes(lowering, scope, nest.axis, nest.tasks, upcomingAccesses(nest, nests, lowering.layouts));
    } else {
      const { count } = scope.placement(nest.axis);
      const restore = holdRunningScalars(scope, nest);
      scope.repeat(`${nest.axis.name}_at`, count, 1, (inner, at) => {
        inner.moveTo(nest.axis, nest.reverse ? inner.declare("backwards", minus(minus(count, integer(1)), at)) : at);
        const [only, ...others] = nest.body;
        if (only.kind !== "lanes" || others.length > 0) return lowerNests(lowering, inner, nest.body);
        const gathered = gatheredRows(only, nest.axis, lowering.layouts);
        lowerLanes(
          lowering,
          inner,
          only.axis,
          only.tasks,
          gathered.length > 0 ? gathered : upcomingAccesses(only, nest.body, lowering.layouts),
        );
      });
      restore();
    }
  }
}

/** Takes out of their tiles the elements that a loop of scalars updates. The result puts them back. */
function holdRunningScalars(scope: Scope, { axis, body }: Nest & { kind: "each" }): () => void {
  const tasks = body.flatMap((nest) =>
    nest.kind === "task" && !nest.task.body && !nest.task.transposedFrom ? nest.task : [],
  );
  const statements = tasks.map(({ statement }) => statement);
  const isScalar =
    tasks.length === body.length && statements.every(({ kind }) => ["let", "set", "store"].includes(kind));
  const updated = statements.flatMap((each) =>
    isScalar && each.kind === "set" && !each.target.axes.includes(axis) ? each.target : [],
  );
  const held = [...new Set(updated)].flatMap((variable) => {
    const home = scope.frame.homes.get(variable);
    if (home?.kind !== "tile") return [];
    const running = scope.declare(`${variable.name}_running`, readScalar(scope, variable));
    scope.frame.homes.set(variable, running);
    return { variable, home, running };
  });
  return () => {
    for (const { variable, home, running } of held) {
      scope.frame.homes.set(variable, home);
      writeScalar(scope, variable, running, true);
    }
  };
}

function literalCount({ axis: { block }, start, stop }: Statement & { kind: "axis" }): Expression | undefined {
  if (block.kind !== "literal" || start.kind !== "literal" || stop.kind !== "literal") return undefined;
  return integer(Math.min(Number(block.value), Number(stop.value) - Number(start.value)));
}

function lowerTask(lowering: Lowering, scope: Scope, { task, body }: Nest & { kind: "task" }): void {
  const { statement } = task;
  const scalars = new Scalars(scope, valuesOf(statement));
  for (const text of task.comments) scope.add({ kind: "comment", text });
  switch (statement.kind) {
    case "axis": {
      const { axis } = statement;
      const start = scope.declare(`${axis.name}_start`, scalars.of(statement.start));
      const count = least(minus(scalars.of(statement.stop), start), lowering.blockOf(axis));
      const placement = {
        start,
        count: literalCount(statement) ?? scope.declare(`${axis.name}_count`, count),
        skipped: integer(0),
        at: integer(0),
      };
      scope.axes.set(axis, placement);
      return;
    }
    case "let":
    case "set":
      if (task.transposedFrom) lowerTranspose(lowering, scope, statement.target, statement.value, task.transposedFrom);
      else if (task.draws) lowerDraws(scope, statement.target, statement.value);
      else writeScalar(scope, statement.target, scalars.of(statement.value), statement.kind === "set");
      return;
    case "dot":
      lowerDot(lowering, scope, statement);
      return;
    case "sort":
      lowerSort(lowering, scope, statement);
      return;
    case "store":
      if (task.transposedFrom) {
        lowerTransposedStore(lowering, scope, statement, task.transposedFrom);
        return;
      }
      {
        const allowed = scalars.allowed(statement.access);
        const [pointer, value] = [scalars.address(statement.access), scalars.of(statement.value)];
        scope.when(allowed, (inner) => storeScalar(inner, statement, pointer, value));
        return;
      }
    case "check":
      scope.when(scalars.of(statement.failed), (inner) => inner.add({ kind: "fail", message: statement.message }));
      return;
    case "loop":
      lowerLoop(scalars, statement, (inner) => lowerNests(lowering, inner, body));
      return;
    case "branch":
      scope.when(scalars.of(statement.condition), (inner) => lowerNests(lowering, inner, body));
      return;
    case "reduce":
    case "scan":
    case "barrier":
    case "comment":
      throw new Error(`A ${statement.kind} statement was left outside its loop.`);
  }
}
