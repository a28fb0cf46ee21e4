/** Turns the typed terms of a spec into expressions, each with the faults that it can meet. */

import type { Clause, Primitive, Term } from "@einkorn/spec";
import { add, bitwise, ceildiv, div, mul, power, sub } from "../expr/arithmetic.ts";
import { cast, convert, fromBits, toBits } from "../expr/convert.ts";
import { and, eq, isNaNOf, lt, not, or, select } from "../expr/logic.ts";
import { bool, constant, type Expr, freeOf, type Index, indexOver, int, raw } from "../expr/node.ts";
import { isPositive } from "../expr/prove.ts";
import { identityOf, reapply, reduce } from "../expr/rewrite.ts";
import {
  clampRange,
  type Faults,
  faultIf,
  faultsWhere,
  joinFaults,
  mapFaults,
  NO_FAULTS,
  type Result,
} from "./faults.ts";
import { nested } from "./nesting.ts";
import { rankInOrder } from "./order.ts";

/** What the names in a term stand for. */
export interface Names {
  scalar(name: string): Expr;
  read(name: string, subscripts: readonly Expr[], updated: boolean): Result;
}

export interface Environment {
  readonly names: Names;
  readonly indices: ReadonlyMap<string, Expr>;
  /** The statement's own name, for messages. */
  readonly statement: string;
  /** Indices around the term that no name may reach any more. */
  readonly hidden?: readonly Index[];
}

/** One `for` clause, with the `if` clauses that follow it. */
export interface Level {
  readonly index: Index;
  /** The value of the clause's own index, which differs from `index` where the range has a step. */
  readonly position: Expr;
  readonly rangeFaults: Faults;
  readonly filter: Result;
}

const pure = (value: Expr): Result => ({ value, faults: NO_FAULTS });

/** Python's `%` and `//` on floats: the remainder takes the divisor's sign. */
function divideFloats(op: "floordiv" | "mod", a: Expr, b: Expr): Expr {
  const zero = constant(a.type, 0);
  const truncated = raw("fmod", a.type, [a, b]);
  const crosses = and(not(eq(truncated, zero)), not(eq(lt(truncated, zero), lt(b, zero))));
  if (op === "mod") return select(crosses, add(truncated, b), truncated);
  const whole = sub(raw("round", a.type, [div(sub(a, truncated), b)]), cast(crosses, a.type));
  return select(isNaNOf(truncated), div(a, b), whole);
}

function applyPrimitive(op: Primitive, type: Term["type"], operands: readonly Expr[]): Expr {
  const [a, b] = operands;
  switch (op) {
    case "powi":
      return power(a, BigInt((b as Expr & { value: bigint }).value));
    case "isnan":
      return isNaNOf(a);
    case "bitnot":
      return sub(int(-1), a);
    case "bitand":
      return bitwise("and", a, b);
    case "bitor":
      return bitwise("or", a, b);
    case "bitxor":
      return bitwise("xor", a, b);
    case "floordiv":
    case "mod":
      return type === "i64" ? reapply({ op, type }, operands) : divideFloats(op, a, b);
    case "sqrt":
      return a.kind === "constant" ? constant(type, Math.sqrt(Number(a.value))) : raw(op, type, operands);
    default:
      return reapply({ op, type }, operands);
  }
}

/** Opens a generator's clauses, and gives the environment inside them. */
export function openClauses(clauses: readonly Clause[], outer: Environment): { levels: Level[]; inner: Environment } {
  const levels: Level[] = [];
  let inner = outer;
  for (const clause of clauses) {
    if (clause.kind === "if") {
      const level = levels.pop() as Level;
      const { value, faults } = translate(clause.condition, inner);
      const before = level.filter;
      const filter = {
        value: and(before.value, value),
        faults: joinFaults(before.faults, faultsWhere(before.value, faults)),
      };
      levels.push({ ...level, filter });
      continue;
    }
    const [start, stop] = [translate(clause.start, inner), translate(clause.stop, inner)];
    const hidden = freeOf([...inner.indices.values(), ...(inner.hidden ?? [])]);
    const step = int(clause.step);
    const index =
      clause.step === 1n
        ? indexOver(start.value, stop.value, hidden, clause.index)
        : indexOver(int(0), ceildiv(sub(stop.value, start.value), step), hidden, clause.index);
    const position = clause.step === 1n ? index : add(start.value, mul(step, index));
    levels.push({ index, position, rangeFaults: joinFaults(start.faults, stop.faults), filter: pure(bool(true)) });
    inner = { ...inner, hidden: [...hidden, index], indices: new Map(inner.indices).set(clause.index, position) };
  }
  return { levels, inner };
}

/** Closes a level over the faults inside it. Gives the filter that the level's values take, and the faults outside. */
function closeLevel(level: Level, inner: Faults): { filter: Expr; faults: Faults } {
  const faults = joinFaults(level.filter.faults, faultsWhere(level.filter.value, inner));
  const { inside, beyond } = clampRange(level.index, faults);
  const within = mapFaults(faults, (failed) => reduce("any", level.index, inside, failed));
  return { filter: and(inside, level.filter.value), faults: joinFaults(level.rangeFaults, beyond, within) };
}

function translateReduction(term: Term & { kind: "reduce" }, environment: Environment): Result {
  const { levels, inner } = openClauses(term.clauses, environment);
  const { op } = term;
  return levels.reduceRight(
    ({ value, faults }, level): Result => {
      const closed = closeLevel(level, faults);
      if (op !== "argmax" && op !== "argmin")
        return { ...closed, value: reduce(op, level.index, closed.filter, value) };
      const best = reduce(op === "argmax" ? "max" : "min", level.index, closed.filter, value);
      const wins = or(eq(value, best), isNaNOf(value));
      const first = reduce("min", level.index, and(closed.filter, wins), level.position);
      return { ...closed, value: select(eq(first, identityOf("min", "i64")), int(-1), first) };
    },
    translate(term.body, inner),
  );
}

function translateArgsort(term: Term & { kind: "argsort" }, environment: Environment): Result {
  const { levels, inner } = openClauses(term.clauses, environment);
  const [body, rank] = [translate(term.body, inner), translate(term.rank, environment)];
  const { filter, faults } = closeLevel(levels[0], body.faults);
  const found = rankInOrder({ ...levels[0], filter, value: body.value, descending: term.descending }, rank.value);
  const beyond = faultIf(found.beyond, `A rank of argsort in ${environment.statement} is out of range.`);
  return { value: found.value, faults: joinFaults(faults, rank.faults, beyond) };
}

export const translate = (term: Term, environment: Environment): Result =>
  nested(() => translateTerm(term, environment));

function translateTerm(term: Term, environment: Environment): Result {
  const { names, indices } = environment;
  const of = (parts: readonly Term[], make: (values: Expr[]) => Result): Result => {
    const results = parts.map((part) => translate(part, environment));
    const { value, faults } = make(results.map((result) => result.value));
    return { value, faults: joinFaults(...results.map((result) => result.faults), faults) };
  };
  switch (term.kind) {
    case "literal":
      return pure(constant(term.type, term.value));
    case "index":
      return pure(indices.get(term.name) as Expr);
    case "size":
    case "param":
      return pure(names.scalar(term.name));
    case "read":
      return of(term.indices, (subscripts) => names.read(term.name, subscripts, term.updated));
    case "apply":
      return of(term.operands, (operands) => {
        const divides = term.type === "i64" && (term.op === "floordiv" || term.op === "mod");
        const byZero = divides && !isPositive(operands[1], operands[0].free) ? eq(operands[1], int(0)) : bool(false);
        const faults = faultIf(byZero, `An integer is divided by zero in ${environment.statement}.`);
        return { value: applyPrimitive(term.op, term.type, operands), faults };
      });
    case "select":
      return of([term.condition], ([condition]) => {
        if (condition.kind === "constant") return translate(condition.value ? term.ifTrue : term.ifFalse, environment);
        const [yes, no] = [translate(term.ifTrue, environment), translate(term.ifFalse, environment)];
        const shared = mapFaults(yes.faults, (failed, message) =>
          no.faults.get(message) === failed ? failed : bool(false),
        );
        const only = (faults: Faults): Faults => new Map([...faults].filter(([message]) => !shared.has(message)));
        return {
          value: select(condition, yes.value, no.value),
          faults: joinFaults(
            shared,
            faultsWhere(condition, only(yes.faults)),
            faultsWhere(not(condition), only(no.faults)),
          ),
        };
      });
    case "convert":
      return of([term.operand], ([operand]) => pure(convert(operand, term.to)));
    case "bitcast":
      return of([term.operand], ([operand]) => pure(fromBits(toBits(operand, term.from), term.to)));
    case "reduce":
      return translateReduction(term, environment);
    case "argsort":
      return translateArgsort(term, environment);
  }
}
