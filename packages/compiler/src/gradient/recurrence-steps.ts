/**
 * Finds the steps of a recurrence that has no declared shape, which its gradient takes in reverse.
 *
 *   h[t] = a[t] * h[t - 1] if t > 0 else 0;  y = h[S - 1]   →   for t in range(0, S)
 *
 * Each end of each axis is bounded by the ends of the operator's ranges, give or take a number. The numbers grow until
 * they hold every read, and one that keeps growing is given up.
 */

import { type Clause, subterms, type Term } from "@einkorn/spec";
import { enter, type Use } from "./flow.ts";
import { minus, plus } from "./integers.ts";
import { distinctBy, keyOf } from "./print.ts";
import { GradientRefusal, type Program } from "./program.ts";
import { apply, filters, freeIn, index, isLoop, loop, not, substitute, whole } from "./terms.ts";

/** A number that has grown this often is taken to grow to 0, and past that for ever. */
const MOST_GROWTHS = 4;

/** Visits each read with the ranges and guards around it. */
export function forEachUse(term: Term, clauses: readonly Clause[], visit: (name: string, use: Use) => void): void {
  if (term.kind === "select") {
    forEachUse(term.condition, clauses, visit);
    forEachUse(term.ifTrue, [...clauses, ...filters(term.condition)], visit);
    forEachUse(term.ifFalse, [...clauses, ...filters(not(term.condition))], visit);
  } else if (term.kind === "reduce" || term.kind === "argsort") {
    const entered = forEachUseInClauses(term.clauses, clauses, visit);
    forEachUse(substitute(term.body, entered.inner), entered.clauses, visit);
    if (term.kind === "argsort") forEachUse(term.rank, clauses, visit);
  } else {
    if (term.kind === "read") visit(term.name, { clauses, at: term.indices });
    for (const part of subterms(term)) forEachUse(part, clauses, visit);
  }
}

export function forEachUseInClauses(
  own: readonly Clause[],
  around: readonly Clause[],
  visit: (name: string, use: Use) => void,
): ReturnType<typeof enter> {
  const entered = enter(around, own);
  for (const [at, clause] of entered.clauses.entries()) {
    const terms = at < around.length ? [] : isLoop(clause) ? [clause.start, clause.stop] : [clause.condition];
    for (const term of terms) forEachUse(term, entered.clauses.slice(0, at), visit);
  }
  return entered;
}

/** `sign * (index - base)` is at most `reach`. */
interface End {
  readonly axis: number;
  readonly base: Term;
  readonly sign: 1 | -1;
  reach: number;
  growths: number;
}

interface Member {
  readonly name: string;
  readonly indices: readonly string[];
  readonly uses: readonly (Use & { name: string })[];
  /** What is known before any end is: a declared shape, and that no unguarded read of a tensor has failed. */
  readonly given: readonly Term[];
  readonly ends: End[];
}

function describeMember(program: Program, name: string): Omit<Member, "ends"> {
  const { indices = [], value = whole(0) } = program.definitions.get(name) ?? {};
  const uses: Member["uses"][0][] = [];
  const own = indices.map((each) => loop(each, whole(0)));
  forEachUse(value, own, (used, use) => uses.push({ name: used, at: use.at, clauses: use.clauses.slice(own.length) }));
  const isFixed = (clause: Clause): boolean => isLoop(clause) && freeIn(minus(clause.stop, clause.start)).size === 0;
  const sure = uses.filter(({ clauses }) => clauses.every(isFixed));
  const given = [{ name, at: indices.map(index) }, ...sure].flatMap((use) =>
    (program.tensors.get(use.name)?.shape ?? []).flatMap((size, axis) => {
      const subscript = use.at[axis];
      const isOwn = [...freeIn(subscript)].every((each) => indices.includes(each)) && !program.readsData(subscript);
      return isOwn && freeIn(subscript).size > 0
        ? [apply("le", whole(0), subscript), apply("lt", subscript, size)]
        : [];
    }),
  );
  return { name, indices, uses, given: distinctBy(given, keyOf) };
}

const limitOf = ({ base, sign, reach }: End): Term => plus(base, sign > 0 ? reach + 1 : -reach);

function assumed({ indices, given, ends }: Member): Clause[] {
  const bounds = ends
    .filter(({ reach }) => Number.isFinite(reach))
    .map((end) =>
      end.sign > 0
        ? apply("lt", index(indices[end.axis]), limitOf(end))
        : apply("le", limitOf(end), index(indices[end.axis])),
    );
  return [...given, ...bounds].flatMap(filters);
}

/** Widens the member's ends to hold a use, and says whether any moved. */
function widen(program: Program, member: Member, { clauses, at }: Use): boolean {
  const named = new Map(member.indices.map((name, axis) => [name, at[axis]]));
  const around = [...clauses, ...member.given.flatMap((condition) => filters(substitute(condition, named)))];
  let moved = false;
  for (const end of member.ends.filter(({ reach }) => reach < Infinity)) {
    const subscript = at[end.axis];
    const reach = program.largest(around, end.sign > 0 ? minus(subscript, end.base) : minus(end.base, subscript));
    if (reach <= end.reach) continue;
    end.reach = ++end.growths <= MOST_GROWTHS ? reach : reach <= 0 ? 0 : Infinity;
    moved = true;
  }
  return moved;
}

function clausesOf(program: Program, member: Member): Clause[] {
  const limit = (axis: number, sign: 1 | -1): Term => {
    const found = member.ends.filter((end) => end.axis === axis && end.sign === sign && Number.isFinite(end.reach));
    const isTighter = (a: Term, b: Term): boolean => program.isNatural(sign > 0 ? minus(b, a) : minus(a, b));
    const limits = found
      .map(limitOf)
      .reduce<Term[]>(
        (kept, each) =>
          kept.some((other) => isTighter(other, each))
            ? kept
            : [...kept.filter((other) => !isTighter(each, other)), each],
        [],
      );
    if (limits.length > 0) return limits.reduce((a, b) => apply(sign > 0 ? "min" : "max", a, b));
    throw new GradientRefusal(
      `the steps of ${member.name} along ${member.indices[axis]} have no known end. Give it a shape under locals`,
    );
  };
  const loops: Clause[] = member.indices.map((name, axis) => loop(name, limit(axis, 1), limit(axis, -1)));
  return [...loops, ...member.given.filter((condition) => !program.proves(loops, condition)).flatMap(filters)];
}

/** For each member that is reached, clauses that hold every element that the uses from outside need. */
export function stepsOf(
  program: Program,
  names: readonly string[],
  outside: (name: string) => readonly Use[],
): Map<string, Clause[]> {
  const described = names.map((name) => describeMember(program, name));
  const uses = [...names.flatMap(outside), ...described.flatMap((member) => member.uses)];
  const ranges = uses.flatMap(({ clauses }) => clauses.filter(isLoop).flatMap(({ start, stop }) => [start, stop]));
  const shapes = [...program.tensors.values()].flatMap(({ shape }) => shape);
  const isHost = (term: Term): boolean =>
    freeIn(term).size === 0 && term.kind !== "literal" && !program.readsData(term);
  const bases = distinctBy(
    [whole(0), ...[...ranges, ...shapes, ...uses.flatMap(({ at }) => at)].filter(isHost)],
    keyOf,
  );
  const members = described.map((member): Member => {
    const ends = member.indices.flatMap((_, axis) =>
      bases.flatMap((base) => ([1, -1] as const).map((sign) => ({ axis, base, sign, reach: -Infinity, growths: 0 }))),
    );
    return { ...member, ends };
  });
  const pending = new Set<Member>();
  for (const member of members) {
    const declared = program.tensors.has(member.name)
      ? [{ clauses: program.loopsOver(member.name), at: member.indices.map(index) }]
      : [];
    for (const use of [...declared, ...outside(member.name)]) if (widen(program, member, use)) pending.add(member);
  }
  for (const reader of pending) {
    pending.delete(reader);
    const around = assumed(reader);
    for (const { name, clauses, at } of reader.uses) {
      const member = members.find((each) => each.name === name);
      if (member && widen(program, member, { clauses: [...around, ...clauses], at })) pending.add(member);
    }
  }
  const reached = members.filter(({ ends }) => ends.some(({ growths }) => growths > 0));
  return new Map(reached.map((member) => [member.name, clausesOf(program, member)]));
}
