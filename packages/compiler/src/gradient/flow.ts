/**
 * A flow is one share of a gradient: at each point of some clauses, a value is added to one element's gradient.
 * It keeps the ranges and guards of the use that it came from, so nothing is evaluated that the operator skipped.
 */

import { type Clause, clauseTerms, type Term } from "@einkorn/spec";
import { affineIn, extreme, integerOf, minus, plus, quotient, tidy, times } from "./integers.ts";
import { clauseKey, distinctBy, keyOf, same } from "./print.ts";
import { mapFactors, type Product } from "./products.ts";
import type { Program } from "./program.ts";
import {
  apply,
  filters,
  freeInAll,
  index,
  indicesOf,
  isFloat,
  isLoop,
  type Loop,
  loop,
  mapClause,
  mentions,
  pairing,
  reduce,
  type Substitution,
  substitute,
  substituteClauses,
  truth,
  whole,
} from "./terms.ts";

/** The elements of something that are used. No two of its loops have one name, and each has a step of 1. */
export interface Use {
  readonly clauses: readonly Clause[];
  readonly at: readonly Term[];
}

export interface Flow extends Use {
  readonly value: Product;
}

/** The clauses `around` followed by those of a generator, and what to substitute in that generator's terms. */
export function enter(
  around: readonly Clause[],
  clauses: readonly Clause[],
): { clauses: Clause[]; inner: Substitution } {
  const renamed = substituteClauses(clauses, new Map(), indicesOf(around));
  const steps = new Map<string, Term>();
  const opened = renamed.clauses.flatMap((original): Clause[] => {
    const clause = mapClause(original, (term) => substitute(term, steps));
    if (!isLoop(clause)) return filters(clause.condition);
    if (clause.step === 1n) return [clause];
    const step = whole(clause.step);
    steps.set(clause.index, plus(times(step, index(clause.index)), clause.start));
    return [loop(clause.index, quotient(plus(minus(clause.stop, clause.start), whole(clause.step - 1n)), step))];
  });
  const inner = new Map([...renamed.inner].map(([name, term]) => [name, substitute(term, steps)]));
  return { clauses: [...around, ...opened], inner };
}

export function mapFlow(flow: Flow, change: (term: Term) => Term): Flow {
  const clauses = flow.clauses.map((clause) => mapClause(clause, change));
  return { clauses, at: flow.at.map(change), value: mapFactors(flow.value, change) };
}

/** The flow with none of its indices named as one of `taken`. */
export function apartFrom(flow: Flow, taken: readonly string[]): Flow {
  const { clauses, inner } = substituteClauses(flow.clauses, new Map(), taken);
  return { ...mapFlow({ ...flow, clauses: [] }, (term) => substitute(term, inner)), clauses };
}

export function renameClauses(clauses: readonly Clause[], names: Substitution): Clause[] {
  return clauses.map((original) => {
    const clause = mapClause(original, (term) => substitute(term, names));
    const name = isLoop(clause) ? names.get(clause.index) : undefined;
    return name?.kind === "index" ? { ...clause, index: name.name } : clause;
  });
}

/** A use's indices, in an order that does not depend on their names. */
export const indexOrder = ({ clauses, at }: Use): string[] => [...new Set([...freeInAll(at), ...indicesOf(clauses)])];

/** The same for uses that differ only in the names and order of their clauses. */
export function useKey(use: Use): string {
  const order = indexOrder(use);
  const names = pairing(
    order,
    order.map((_, at) => index(`#${at}`)),
  );
  const clauses = [...new Set(renameClauses(use.clauses, names).map(clauseKey))].sort();
  return JSON.stringify([use.at.map((subscript) => keyOf(tidy(substitute(subscript, names)))), clauses]);
}

/** Widens a loop's range until it does not depend on another loop. A filter takes the place of each bound that moved. */
function freedFrom(program: Program, own: Loop, other: Loop): Clause[] | undefined {
  const [start, stop] = [own.start, own.stop].map((end, upper) =>
    extreme(program.expanded(end), other, upper === 1, program.isNatural),
  );
  if (!start || !stop) return undefined;
  const moved = (end: Term): boolean => mentions(end, [other.index]);
  return [
    loop(own.index, moved(own.stop) ? stop : own.stop, moved(own.start) ? start : own.start),
    ...(moved(own.start) ? filters(apply("le", program.expanded(own.start), index(own.index))) : []),
    ...(moved(own.stop) ? filters(apply("lt", index(own.index), program.expanded(own.stop))) : []),
  ];
}

/** Conditions that hold if the clauses have any point. One loop with one bound on it is tried at its end alone. */
function someOf(clauses: readonly Clause[]): Term[] {
  const [first, second, ...more] = clauses;
  const general = [reduce("any", clauses, truth(true), truth(false))];
  if (!isLoop(first) || more.length > 0) return general;
  const runs = apply("lt", first.start, first.stop);
  if (!second) return [runs];
  const test = isLoop(second) ? undefined : second.condition;
  if (test?.kind !== "apply" || (test.op !== "lt" && test.op !== "le") || isFloat(test.operands[0])) return general;
  const line = affineIn(minus(test.operands[1], test.operands[0]), first.index);
  const slope = line && integerOf(line.slope);
  if (slope === undefined) return general;
  return [runs, substitute(test, pairing([first.index], [slope > 0n ? plus(first.stop, -1) : first.start]))];
}

export interface Projection extends Use {
  /** The clauses that the subscripts do not depend on, to be summed over at each point of the others. */
  readonly summed: readonly Clause[];
  /** Whether that sum can be empty at one point and not at another. A filter then leaves such points out. */
  readonly uneven: boolean;
}

/** Parts a use's clauses into those that say which element is used, and the rest. */
export function project(program: Program, use: Use): Projection {
  const clauses = distinctBy(use.clauses, clauseKey);
  const kept = freeInAll(use.at);
  for (const name of indicesOf(clauses).reverse()) {
    for (const other of kept.has(name) ? clauses.filter(isLoop).reverse() : []) {
      const place = clauses.findIndex((clause) => isLoop(clause) && clause.index === name);
      const own = clauses[place] as Loop;
      if (kept.has(other.index) || !freeInAll([own.start, own.stop]).has(other.index)) continue;
      const freed = freedFrom(program, own, other);
      if (freed) clauses.splice(place, 1, ...freed);
      else kept.add(other.index);
    }
  }
  const summed: Clause[] = [];
  const outer: Clause[] = [];
  for (const clause of clauses) {
    const terms = clauseTerms([clause]);
    // A filter that reads data stays behind those that guard the read.
    const isGuarded = (): boolean => !summed.every(isLoop) && program.readsData(terms[0]);
    const stays = isLoop(clause)
      ? kept.has(clause.index)
      : [...freeInAll(terms)].every((name) => kept.has(name)) && !isGuarded();
    (stays ? outer : summed).push(clause);
  }
  const uneven = summed.some((clause) => !isLoop(clause) || freeInAll(clauseTerms([clause])).size > 0);
  const bearing = summed.filter(
    (clause) =>
      !isLoop(clause) || freeInAll(clauseTerms([clause])).size > 0 || freeInAll(clauseTerms(summed)).has(clause.index),
  );
  const used = (uneven ? someOf(bearing) : []).flatMap(filters);
  const needed = used.filter((clause) => isLoop(clause) || !program.proves(outer, clause.condition));
  return { clauses: distinctBy([...outer, ...needed], clauseKey), at: use.at, summed, uneven };
}

/** The loops of a use whose subscripts are distinct indices, each over the whole of a range that sizes give. */
export function boxOf(program: Program, { clauses, at }: Use): Loop[] | undefined {
  const loops = clauses.filter(isLoop);
  const box = at.map((subscript) => loops.find((each) => same(subscript, index(each.index))));
  const isPlain = ({ start, stop }: Loop): boolean =>
    same(start, whole(0)) && freeInAll([stop]).size === 0 && !program.readsData(stop) && !program.isHeavy(stop);
  const fits = new Set(box).size === at.length && loops.length === at.length;
  return fits && box.every((each) => each !== undefined) && box.every(isPlain) ? box : undefined;
}
