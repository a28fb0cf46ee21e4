/**
 * The innermost loop: whole vectors, then a partial one under a mask. So do vectors at a tensor's edge.
 *
 * A reduction keeps several vectors of partial results and rotates them, so that no turn waits for the one before.
 */

import { type Axis, mapValues, type Statement, type Value, valuesOf } from "@einkorn/compiler";
import {
  apply,
  type Code,
  type Expression,
  integer,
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
import { isLight, type Upcoming, upcomingRow } from "./prefetch.ts";
import { cutIntoRuns, type Runs } from "./quotients.ts";
import { readScalar, Scalars, scalarType, writeScalar } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";
import type { Task } from "./tasks.ts";
import { COMBINE, identityOf, readVariable } from "./values.ts";
import { storeVector, writeVector } from "./vector-stores.ts";
import { type Turn, Vectors } from "./vectors.ts";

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
    for (const text of this.tasks.flatMap((task) => task.comments)) scope.add({ kind: "comment", text });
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
    const lanes = integer(lowering.machine.lanes);
    scope.moveTo(axis, integer(0));
    const at = scope.declare(`${axis.name}_at`, integer(0));
    const partial = inRuns || skipped.kind !== "literal";
    const turn: Turn = {
      lowering,
      axis,
      at,
      partial,
      before: new Scalars(scope, valuesIn(this.tasks)),
      hoisted: new Map(),
    };
    // Both turns add to what comes before the loop, so they share its names.
    const [whole, last] = [scope.beside(), scope.beside()];
    for (const upcoming of inRuns ? [] : this.upcoming) {
      const row = upcomingRow(scope, upcoming, count);
      if (row) whole.add({ kind: "effect", op: "prefetch", operands: [offset(row, at)] });
    }
    const interior = interiorOf(turn.before, axis, this.tasks);
    this.lowerTurn(whole, { ...turn, interior: true }, this.tasks);
    const live = last.declare("live", apply("firstLanes", "vbool", minus(count, at)));
    this.lowerTurn(last, { ...turn, live }, this.tasks);
    const condition = apply("le", "bool", plus(at, lanes), interior?.stop ?? count);
    const wholeTurns: Code = { kind: "for", counter: at, condition, step: lanes, body: whole.code };
    const lastTurn: Code = { kind: "if", condition: less(at, count), body: last.code };
    if (!interior) {
      scope.add(wholeTurns, lastTurn);
      return;
    }
    const inside: Code = { kind: "if", condition: apply("le", "bool", interior.first, at), body: [wholeTurns] };
    scope.add({ kind: "for", counter: at, condition: less(at, count), step: lanes, body: [inside, lastTurn] });
  }

  private lowerTurn(scope: Scope, turn: Turn, tasks: readonly Task[]): void {
    const vectors = new Vectors(scope, turn, valuesIn(tasks));
    for (const { statement, body = [] } of tasks) {
      switch (statement.kind) {
        case "let":
        case "set": {
          const type = vectors.typeOf(readVariable(statement.target));
          writeVector(vectors, statement.target, vectors.of(statement.value, type), statement.kind === "set");
          break;
        }
        case "reduce":
        case "scan":
          this.combine(vectors, statement);
          break;
        case "store":
          storeVector(vectors, statement);
          break;
        case "check": {
          const failed = vectors.of(statement.failed);
          const condition = apply("anyLanes", "bool", turn.live ? apply("and", "vbool", failed, turn.live) : failed);
          scope.add({ kind: "if", condition, body: [{ kind: "fail", message: statement.message }] });
          break;
        }
        case "branch":
          scope.when(turn.before.held(statement.condition), (inner) => {
            const guarded = { before: new Scalars(inner, valuesIn(body)), hoisted: new Map(), guarded: true };
            this.lowerTurn(inner, { ...turn, ...guarded }, body);
          });
          break;
        default:
          throw new Error(`A ${statement.kind} statement cannot run in a loop over vectors.`);
      }
      if (statement.kind === "set" || statement.kind === "store" || statement.kind === "branch") vectors.forget();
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
