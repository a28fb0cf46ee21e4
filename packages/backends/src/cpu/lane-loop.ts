/**
 * The innermost loop: whole vectors, then a partial one under a mask. So do vectors at a tensor's edge.
 *
 * A reduction keeps several vectors of partial results and rotates them, so that no turn waits for the one before.
 */

import { type Axis, mapValues, type Statement, type Value, valuesOf } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import {
  apply,
  type Code,
  type Expression,
  integer,
  isInteger,
  least,
  less,
  minus,
  type Name,
  offset,
  plus,
  splat,
  type VectorType,
} from "./code.ts";
import { interiorOf } from "./interior.ts";
import type { Lowering } from "./lowering.ts";
import { gatheredRows, isCostly, isLight, ROWS_AHEAD, type Upcoming, upcomingRow } from "./prefetch.ts";
import { cutIntoRuns, type Runs } from "./quotients.ts";
import { lowerLoop, readScalar, Scalars, scalarType, writeScalar } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";
import { type Task, withNested } from "./tasks.ts";
import { COMBINE, identityOf, readVariable } from "./values.ts";
import { carrying, storeVector, writeVector } from "./vector-stores.ts";
import { type Turn, Vectors } from "./vectors.ts";

const LINE_BYTES = 64;

type Combining = Statement & { kind: "reduce" | "scan" };

function valuesIn(tasks: readonly Task[]): Value[] {
  return tasks.flatMap((task) => valuesOf(task.statement));
}

function mapTask(task: Task, rewrite: (value: Value) => Value): Task {
  // What a branch guards may not be computed ahead of it.
  return task.body ? task : { ...task, statement: mapValues(task.statement, rewrite) };
}

export function lowerLanes(
  lowering: Lowering,
  scope: Scope,
  axis: Axis,
  tasks: readonly Task[],
  upcoming: readonly Upcoming[] = [],
): void {
  new LaneLoop(lowering, axis, tasks, upcoming).lower(scope);
}

class LaneLoop {
  private readonly tasks: readonly Task[];
  private readonly runs: Runs;
  /** The partial results of each reduction, and the carry of each scan, by target. */
  private readonly states = new Map<object, Name[]>();

  constructor(
    private readonly lowering: Lowering,
    private readonly axis: Axis,
    tasks: readonly Task[],
    private readonly upcoming: readonly Upcoming[],
  ) {
    this.runs = cutIntoRuns(axis, lowering.machine.lanes);
    this.tasks = tasks.map((task) => mapTask(task, this.runs.rewrite));
  }

  lower(scope: Scope): void {
    for (const text of this.tasks.flatMap(withNested).flatMap((task) => task.comments))
      scope.add({ kind: "comment", text });
    const combining = this.tasks.flatMap(({ statement }) =>
      statement.kind === "reduce" || statement.kind === "scan" ? statement : [],
    );
    const chains = isLight(this.tasks, this.axis) ? Math.max(1, Math.floor(4 / combining.length)) : 1;
    for (const statement of combining) {
      const first =
        statement.kind === "scan"
          ? splat(this.typeOf(statement), readScalar(scope, statement.carry))
          : this.identity(statement, scope);
      const length = statement.kind === "scan" ? 1 : chains;
      const states = Array.from({ length }, () => scope.declare(`${statement.target.name}_lanes`, first));
      this.states.set(statement.target, states);
    }
    if (this.runs.cuts.length + this.runs.periodic.length > 0) this.lowerRuns(scope);
    else scope.when(less(integer(0), scope.placement(this.axis).count), (inner) => this.lowerRun(inner, false));
    for (const statement of combining) this.finish(statement, scope);
  }

  private typeOf({ target }: Combining): VectorType {
    return target.type === "index" ? "vi32" : `v${target.type}`;
  }

  private identity(statement: Combining, scope: Scope): Expression {
    return splat(
      this.typeOf(statement),
      new Scalars(scope, []).of(identityOf(statement.op, statement.target.type, true)),
    );
  }

  private finish(statement: Combining, scope: Scope): void {
    const states: Expression[] = found(this.states, statement.target);
    const type = scalarType(statement.target.type);
    if (statement.kind === "scan") {
      writeScalar(scope, statement.carry, apply("extract", type, states[0], integer(0)), true);
      return;
    }
    const { target, op, accumulate } = statement;
    const merge = (parts: Expression[]): Expression => {
      const half = parts.length >> 1;
      return half === 0
        ? parts[0]
        : apply(COMBINE[op], parts[0].type, merge(parts.slice(0, half)), merge(parts.slice(half)));
    };
    const total = apply(`${op}Lanes`, type, merge(states));
    writeScalar(
      scope,
      target,
      accumulate ? apply(COMBINE[op], type, readScalar(scope, target), total) : total,
      accumulate,
    );
  }

  private lowerRuns(scope: Scope): void {
    const { count } = scope.placement(this.axis);
    const inner = scope.nested();
    const done = inner.names.fresh("done", "i64");
    inner.restrict(this.axis, done, minus(count, done));
    const scalars = new Scalars(inner, []);
    let length = minus(count, done);
    for (const { division, quotient, value } of this.runs.cuts) {
      const [dividend, divisor] = [scalars.held(division.dividend), scalars.held(division.divisor)];
      writeScalar(inner, quotient, scalars.of(value), false);
      length = least(length, apply("quotientRun", "i64", dividend, divisor));
    }
    for (const division of this.runs.periodic) {
      const [dividend, divisor] = [scalars.held(division.dividend), scalars.held(division.divisor)];
      const whole = apply("eq", "bool", apply("rem", "i64", dividend, divisor), integer(0));
      const aligned = apply("and", "bool", whole, apply("le", "bool", integer(0), dividend));
      length = least(length, apply("when", "i64", aligned, count, apply("quotientRun", "i64", dividend, divisor)));
    }
    const run = inner.declare("run", length);
    inner.restrict(this.axis, integer(0), run);
    this.lowerRun(inner, true);
    inner.add({ kind: "assign", name: done, value: plus(done, run) });
    scope.add({ kind: "for", counter: done, start: integer(0), condition: less(done, count), body: inner.code });
  }

  private lowerRun(scope: Scope, inRuns: boolean): void {
    const { lowering, axis } = this;
    const { count, skipped } = scope.placement(axis);
    const { machine } = lowering;
    scope.moveTo(axis, integer(0));
    const at = scope.declare(`${axis.name}_at`, integer(0));
    const partial = inRuns || skipped.kind !== "literal";
    const before = new Scalars(scope, valuesIn(this.tasks));
    const shared = { lowering, axis, partial, before, hoisted: new Map() };
    const interior = interiorOf(before, axis, this.tasks);
    const rows = (inRuns ? [] : this.upcoming).flatMap((upcoming) => upcomingRow(scope, upcoming, count) ?? []);
    const startsOf = (vectors: number): Expression[] =>
      Array.from({ length: vectors }, (_, copy) => plus(at, integer(copy * machine.lanes)));
    // All turns add to what comes before the loop, so they share its names.
    const wholeTurns = (vectors: number): Code => {
      const body = scope.beside();
      const starts = startsOf(vectors);
      for (const start of starts.filter((_, copy) => (copy * machine.lanes * 4) % LINE_BYTES === 0)) {
        for (const row of rows) body.add({ kind: "effect", op: "prefetch", operands: [offset(row, start)] });
      }
      this.lowerTurns(
        body,
        starts.map((start) => ({ ...shared, at: start, interior: true, registers: new Map() })),
        interior?.tasks ?? this.tasks,
      );
      const step = integer(vectors * machine.lanes);
      const condition = apply("le", "bool", plus(at, step), interior?.stop ?? count);
      return { kind: "for", counter: at, condition, step, body: body.code };
    };
    const lastTurns = (vectors: number): Code[] => {
      const body = scope.beside();
      const turns = startsOf(vectors).map((start) => {
        const live = body.declare("live", apply("firstLanes", "vbool", minus(count, start)));
        return { ...shared, at: start, live, partial: partial || vectors > 1, registers: new Map() };
      });
      this.lowerTurns(body, turns, this.tasks);
      return body.code;
    };
    const hasMore = (vectors: number): Expression => less(plus(at, integer(vectors * machine.lanes)), count);
    if (this.hasInnerLoop() && !interior) {
      const exact = [1, 2, 3, 4].find((vectors) => isInteger(count, vectors * machine.lanes));
      if (exact) {
        scope.add(wholeTurns(exact));
        return;
      }
      // The rest takes one more run of the inner loop, however many vectors it has.
      const isOne = apply("eq", "bool", plus(at, integer(machine.lanes)), count);
      const few: Code = { kind: "if", condition: isOne, body: [wholeTurns(1)], otherwise: lastTurns(2) };
      const rest: Code = { kind: "if", condition: hasMore(2), body: lastTurns(4), otherwise: [few] };
      scope.add(wholeTurns(4), { kind: "if", condition: hasMore(0), body: [rest] });
      return;
    }
    const wide = this.width();
    const whole = (wide > 1 ? [wide, 1] : [1]).map(wholeTurns);
    const lastTurn: Code = { kind: "if", condition: hasMore(0), body: lastTurns(1) };
    if (!interior) {
      scope.add(...whole, lastTurn);
      return;
    }
    const inside: Code = { kind: "if", condition: apply("le", "bool", interior.first, at), body: whole };
    const step = integer(machine.lanes);
    scope.add({ kind: "for", counter: at, condition: less(at, count), step, body: [inside, lastTurn] });
  }

  private hasInnerLoop(): boolean {
    return this.tasks.some(({ sweeps, statement }) => sweeps || statement.kind === "loop");
  }

  /** How many vectors go side by side, where one alone would wait for its own results. */
  private width(): number {
    if (this.hasInnerLoop()) return 4;
    return valuesIn(this.tasks).some((value) => isCostly(value, this.axis))
      ? this.lowering.machine.blockVectors > 2
        ? 4
        : 2
      : 1;
  }

  /** Each statement is computed for all the turns before any of them writes. */
  private lowerTurns(scope: Scope, turns: readonly Turn[], tasks: readonly Task[]): void {
    const all = turns.map((turn) => new Vectors(scope, turn, valuesIn(tasks)));
    const [{ before }] = turns;
    for (const task of tasks) {
      const { statement, body = [], sweeps } = task;
      const within = (inner: Scope): void => {
        const guarded = { before: new Scalars(inner, valuesIn(body)), hoisted: new Map(), guarded: true };
        this.lowerTurns(
          inner,
          turns.map((turn) => ({ ...turn, ...guarded, registers: new Map(turn.registers) })),
          body,
        );
      };
      if (sweeps) {
        const repeat = (): void =>
          scope.repeat(`${sweeps.name}_at`, scope.placement(sweeps).count, 1, (inner, at) => {
            inner.moveTo(sweeps, at);
            this.fetchAhead(inner, turns, sweeps, body);
            within(inner);
          });
        carrying(all, task, repeat);
      } else if (statement.kind === "loop") {
        carrying(all, task, () => lowerLoop(before, statement, within, scope));
      } else if (statement.kind === "branch") {
        scope.when(before.held(statement.condition), within);
      } else if (statement.kind === "let" && !statement.target.axes.includes(this.axis)) {
        writeScalar(scope, statement.target, before.of(statement.value), false);
      } else {
        if (all.length > 1 && "value" in statement) {
          for (const vectors of statement.value.type === "f32" ? all : []) vectors.of(statement.value, "vf32", true);
        }
        for (const vectors of all) this.lowerStatement(vectors, statement);
      }
      if (task.body || statement.kind === "set" || statement.kind === "store")
        for (const vectors of all) vectors.forget();
    }
  }

  /** Rows that data picks lie where the processor cannot foresee. */
  private fetchAhead(scope: Scope, turns: readonly Turn[], rows: Axis, tasks: readonly Task[]): void {
    const { layouts, machine } = this.lowering;
    for (const upcoming of gatheredRows({ axis: this.axis, tasks }, rows, layouts, ROWS_AHEAD.swept)) {
      const row = upcomingRow(scope, upcoming, integer(0));
      const perLine = LINE_BYTES / DTYPES[upcoming.access.buffer.dtype].bytes;
      for (const { at } of turns.filter((_, copy) => (copy * machine.lanes) % perLine === 0)) {
        if (row) scope.add({ kind: "effect", op: "prefetch", operands: [offset(row, at)] });
      }
    }
  }

  private lowerStatement(vectors: Vectors, statement: Statement): void {
    const { scope, turn } = vectors;
    switch (statement.kind) {
      case "let":
      case "set": {
        const type = vectors.typeOf(readVariable(statement.target));
        writeVector(vectors, statement.target, vectors.of(statement.value, type), statement.kind === "set");
        return;
      }
      case "reduce":
      case "scan":
        this.combine(vectors, statement);
        return;
      case "store":
        storeVector(vectors, statement);
        return;
      case "check": {
        const failed = vectors.of(statement.failed);
        const condition = apply("anyLanes", "bool", turn.live ? apply("and", "vbool", failed, turn.live) : failed);
        scope.add({ kind: "if", condition, body: [{ kind: "fail", message: statement.message }] });
        return;
      }
      default:
        throw new Error(`A ${statement.kind} statement cannot run in a loop over vectors.`);
    }
  }

  private combine(vectors: Vectors, statement: Combining): void {
    const { scope, turn } = vectors;
    const type = this.typeOf(statement);
    const op = COMBINE[statement.op];
    const identity = this.identity(statement, scope);
    const states = found(this.states, statement.target);
    const all = vectors.of(statement.value, type);
    let value = turn.live ? apply("select", type, turn.live, all, identity) : all;
    if (statement.kind === "scan") {
      for (let by = 1; by < turn.lowering.machine.lanes; by *= 2) {
        const held = scope.hold("running", value);
        value = apply(op, type, apply("shiftLanes", type, held, identity, integer(by)), held);
      }
      value = scope.hold("running", value);
      writeVector(vectors, statement.target, apply(op, type, states[0], value), false);
      value = apply("lastLane", type, value);
    }
    const combined = apply(op, type, states[0], value);
    if (states.length === 1 || turn.live) {
      scope.add({ kind: "assign", name: states[0], value: combined });
      return;
    }
    const next = [...states.slice(1), scope.declare("newest", combined)];
    scope.add(...states.map((name, at) => ({ kind: "assign" as const, name, value: next[at] })));
  }
}
