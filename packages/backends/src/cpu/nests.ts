/**
 * Fuses neighbouring statements into shared loops, from the outermost axis in.
 *
 *     reduce top[m] = max x[m, n]                 each m:
 *     let e[m, n] = exp(x - top)           →        lanes n:  top = max x
 *     reduce total[m] = sum e                       lanes n:  e = exp(x - top);  total = sum e
 */

import { type Access, type Axis, type Statement, type Variable, valuesOf } from "@einkorn/compiler";
import { meetOnlyInLane } from "./prepare.ts";
import type { Task } from "./tasks.ts";
import { applyValue, axesOf, COMBINE, identityOf, loadsIn, readVariable, targetsOf, variablesIn } from "./values.ts";

export type Nest =
  /** A loop over the lanes of an axis, one at a time. */
  | { readonly kind: "each"; readonly axis: Axis; readonly reverse: boolean; readonly body: readonly Nest[] }
  /** A loop over vectors. Its tasks need no other loop. */
  | { readonly kind: "lanes"; readonly axis: Axis; readonly tasks: readonly Task[] }
  /** A statement with no loop left to share. `body` is that of a loop or a branch. */
  | { readonly kind: "task"; readonly task: Task; readonly body: readonly Nest[] };

/** What some tasks read and write. */
class Effects {
  readonly reads = new Set<Variable>();
  readonly writes = new Set<Variable>();
  readonly loads: Access[] = [];
  readonly stores: Access[] = [];

  add(task: Task): this {
    const { statement } = task;
    for (const variable of variablesIn(valuesOf(statement))) this.reads.add(variable);
    for (const variable of targetsOf(statement)) this.writes.add(variable);
    this.loads.push(...loadsIn(valuesOf(statement)));
    if (statement.kind === "store") this.stores.push(statement.access);
    for (const inner of task.body ?? []) this.add(inner);
    return this;
  }

  /** Whether `later` must wait for these, given which variables and accesses may be interleaved. */
  blocks(
    later: Effects,
    mayShare: (variable: Variable) => boolean,
    isApart: (a: Access, b: Access) => boolean,
  ): boolean {
    const clash = (writes: Set<Variable>, uses: Set<Variable>): boolean =>
      [...uses].some((variable) => writes.has(variable) && !mayShare(variable));
    const meet = (stores: Access[], loads: Access[]): boolean =>
      stores.some((store) => loads.some((load) => load.buffer.name === store.buffer.name && !isApart(store, load)));
    return (
      clash(this.writes, later.reads) ||
      clash(this.writes, later.writes) ||
      clash(this.reads, later.writes) ||
      meet(this.stores, later.loads) ||
      meet(later.stores, this.loads) ||
      meet(this.stores, later.stores)
    );
  }
}

/** The axis of a task's outermost loop. A window has one, and a branch if all of its statements can run inside that loop. */
function headOf(task: Task): Axis | undefined {
  if (!task.body) return task.order[0];
  if (task.statement.kind === "loop") return task.vector ? headOf(task.body[0]) : undefined;
  if (task.statement.kind !== "branch" || task.alternative || task.body.length === 0) return undefined;
  const head = headOf(task.body[0]);
  const stays = ({ statement }: Task): boolean => !("axis" in statement) || statement.axis !== head;
  if (!head || !task.body.every((inner) => headOf(inner) === head && stays(inner))) return undefined;
  const { loads, stores } = new Effects().add(task);
  const touched = [...loads, ...stores];
  return stores.some((a) => touched.some((b) => a !== b && a.buffer.name === b.buffer.name)) ? undefined : head;
}

function isLastLoop(task: Task): boolean {
  return task.body ? task.body.every(isLastLoop) : task.vector && task.order.length === 1;
}

export function reducesLanes({ statement, vector, order }: Task): boolean {
  return vector && statement.kind === "reduce" && statement.axis === order.at(-1);
}

function directionOf({ statement }: Task, axis: Axis): boolean | undefined {
  return statement.kind === "scan" && statement.axis === axis ? statement.reverse : undefined;
}

export class NestBuilder {
  constructor(
    private readonly narrow: boolean,
    /** Whether a pass ends for all rows before any uses its result. Short rows then do not wait for their totals. */
    private readonly passByPass = false,
  ) {}

  build(tasks: readonly Task[], bound: readonly Axis[] = []): Nest[] {
    const nests: Nest[] = [];
    const waiting = [...tasks];
    while (waiting.length > 0) {
      const axis = headOf(waiting[0]);
      if (!axis) {
        const [task] = waiting.splice(0, 1);
        nests.push({ kind: "task", task, body: this.build(task.body ?? [], bound) });
        continue;
      }
      const { ahead, run } = takeRun(waiting, axis, bound, this.passByPass);
      nests.push(...this.build(ahead, bound));
      // Statements at either end that have no deeper loop are quicker in vectors of their own.
      const firstDeep = run.findIndex((task) => !isLastLoop(task));
      const end = firstDeep < 0 ? run.length : firstDeep || run.findLastIndex((task) => !isLastLoop(task)) + 1;
      waiting.unshift(...run.splice(end));
      nests.push(...(firstDeep === 0 ? this.each(axis, run, bound) : [{ kind: "lanes" as const, axis, tasks: run }]));
    }
    return nests;
  }

  private each(axis: Axis, run: readonly Task[], bound: readonly Axis[]): Nest[] {
    const starts: Task[] = [];
    const inside = run.flatMap((task) => this.enter(task, axis, starts));
    const reverse = run.some((task) => directionOf(task, axis));
    return [...this.build(starts, bound), { kind: "each", axis, reverse, body: this.build(inside, [...bound, axis]) }];
  }

  /** What a task does at one lane of the axis. A reduction or a scan along it becomes an update. */
  private enter(task: Task, axis: Axis, starts: Task[]): Task[] {
    if (task.body) return [{ ...task, body: task.body.flatMap((inner) => this.enter(inner, axis, starts)) }];
    const inner = { ...task, order: task.order.slice(1) };
    const doing = (statement: Statement): Task => ({ ...inner, statement, comments: [] });
    const { statement } = task;
    if ((statement.kind !== "reduce" && statement.kind !== "scan") || statement.axis !== axis) return [inner];
    const { target, op, value } = statement;
    if (statement.kind === "reduce") {
      const identity = identityOf(op, target.type, this.narrow);
      if (!statement.accumulate) starts.push(doing({ kind: "let", target, value: identity }));
      return [
        { ...inner, statement: { kind: "set", target, value: applyValue(COMBINE[op], readVariable(target), value) } },
      ];
    }
    const carry = readVariable(statement.carry);
    const update: Statement = { kind: "set", target: statement.carry, value: applyValue(COMBINE[op], carry, value) };
    return [{ ...inner, statement: update }, doing({ kind: "let", target, value: carry })];
  }
}

/** Removes the first tasks that can share a loop over the axis, and those among them that can go ahead of it. */
function takeRun(
  waiting: Task[],
  axis: Axis,
  bound: readonly Axis[],
  passByPass: boolean,
): { ahead: Task[]; run: Task[] } {
  const ahead: Task[] = [];
  const run: Task[] = [];
  const effects = new Effects();
  const isTotal = (variable: Variable): boolean =>
    run.some((task) => task.order.length === 2 && reducesLanes(task) && targetsOf(task.statement).includes(variable));
  const hasAxis = (variable: Variable): boolean => variable.axes.includes(axis) && !(passByPass && isTotal(variable));
  const inLane = (a: Access, b: Access): boolean => meetOnlyInLane(a, b, axis, bound);
  const never = (): boolean => false;
  for (const task of waiting) {
    const own = new Effects().add(task);
    if (headOf(task) === axis) {
      const direction = directionOf(task, axis);
      const opposed = direction !== undefined && run.some((other) => directionOf(other, axis) === !direction);
      if (opposed || effects.blocks(own, hasAxis, inLane)) break;
      run.push(task);
      effects.add(task);
    } else if (mayGoAhead(task, axis, run) && !effects.blocks(own, never, never)) {
      ahead.push(task);
    } else {
      break;
    }
  }
  waiting.splice(0, ahead.length + run.length);
  return { ahead, run };
}

function mayGoAhead({ statement, order }: Task, axis: Axis, run: readonly Task[]): boolean {
  if (statement.kind === "axis")
    return run.every((task) => !task.body && !axesOf(task.statement).includes(statement.axis));
  return ["let", "set", "check"].includes(statement.kind) && order.length <= 1 && !axesOf(statement).includes(axis);
}

/** The axes of each variable that need storage: those whose loop does not enclose all of its uses. */
export function storedAxes(nests: readonly Nest[]): Map<Variable, readonly Axis[]> {
  type Loop = { readonly axis: Axis };
  const enclosing = new Map<Variable, readonly Loop[]>();
  const use = (task: Task, loops: readonly Loop[]): void => {
    for (const variable of [...targetsOf(task.statement), ...variablesIn(valuesOf(task.statement))]) {
      enclosing.set(variable, enclosing.get(variable)?.filter((loop) => loops.includes(loop)) ?? loops);
    }
  };
  const useAll = (task: Task, loops: readonly Loop[]): void => {
    use(task, loops);
    const inside = task.sweeps ? [...loops, { axis: task.sweeps }] : loops;
    for (const inner of task.body ?? []) useAll(inner, inside);
  };
  const walk = (nest: Nest, loops: readonly Loop[]): void => {
    if (nest.kind === "task") use(nest.task, loops);
    const inside = nest.kind === "task" ? loops : [...loops, nest];
    if (nest.kind === "lanes") for (const task of nest.tasks) useAll(task, inside);
    else for (const inner of nest.body) walk(inner, inside);
  };
  for (const nest of nests) walk(nest, []);
  const stored = ([variable, loops]: [Variable, readonly Loop[]]): [Variable, Axis[]] => [
    variable,
    variable.axes.filter((axis) => !loops.some((loop) => loop.axis === axis)),
  ];
  return new Map([...enclosing].map(stored));
}
