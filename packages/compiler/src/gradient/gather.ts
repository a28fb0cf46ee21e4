/**
 * Turns a flow into a sum for one element, by solving its subscripts for its indices. Their ranges become filters.
 *
 *   x[t + w] gets dy[t] * k[w], for t in range(S) for w in range(4)
 *     →   dx[j] = sum(dy[j - w] * k[w] for w in range(4) if 0 <= j - w and j - w < S)
 */

import { type Clause, clauseTerms, mapSubterms, type Term } from "@einkorn/spec";
import { apartFrom, type Flow, mapFlow } from "./flow.ts";
import { affineIn, exactQuotient, extreme, integerOf, minus, plus, tidy, times } from "./integers.ts";
import { clauseKey, distinctBy, same } from "./print.ts";
import { mapFactors, type Product, termOf } from "./products.ts";
import { type Program, reduces } from "./program.ts";
import {
  anyOf,
  apply,
  filters,
  freeIn,
  freeInAll,
  index,
  indicesOf,
  isFloat,
  isLiteral,
  isLoop,
  type Loop,
  loop,
  mentions,
  reduce,
  substitute,
  unusedName,
  whole,
} from "./terms.ts";

/** Each subscript of the flow must equal the term at its place in `wanted`. */
interface Problem {
  readonly flow: Flow;
  readonly wanted: readonly Term[];
  /** What the solving has shown, that the prover could not. */
  readonly facts: readonly Clause[];
}

const loopsIn = (flow: Flow, term: Term): Loop[] =>
  flow.clauses.filter(isLoop).filter((each) => freeIn(term).has(each.index));
const boundsOf = ({ start, stop }: Loop): Term[] => [start, stop];

/** The loops whose ranges depend on this one, however indirectly. */
function dependants(flow: Flow, own: Loop): string[] {
  const found = [own.index];
  for (const each of flow.clauses.filter(isLoop))
    if (boundsOf(each).some((end) => mentions(end, found))) found.push(each.index);
  return found;
}

function replaceEquation({ flow, wanted, facts }: Problem, axis: number, by?: readonly [Term, Term]): Problem {
  const at = by ? flow.at.with(axis, by[0]) : flow.at.toSpliced(axis, 1);
  return { flow: { ...flow, at }, facts, wanted: by ? wanted.with(axis, by[1]) : wanted.toSpliced(axis, 1) };
}

/** Puts a value in place of a loop's index, and `conditions` in place of the loop. */
function eliminate({ flow, wanted, facts }: Problem, own: Loop, value: Term, conditions: readonly Term[]): Problem {
  const change = (term: Term): Term => substitute(term, new Map([[own.index, value]]));
  const clauses = flow.clauses.flatMap((clause) => (clause === own ? conditions.flatMap(filters) : [clause]));
  return { flow: mapFlow({ ...flow, clauses }, change), wanted: wanted.map(change), facts };
}

/** `c * L + s = j`, with `s` in `range(L)`, gives `s = j % L` and leaves `c = j // L`. */
function solveDigit(problem: Problem, axis: number): Problem | undefined {
  const [subscript, goal] = [problem.flow.at[axis], problem.wanted[axis]];
  const loops = loopsIn(problem.flow, subscript);
  for (const own of loops.length > 1 ? loops : []) {
    const parts = affineIn(subscript, own.index);
    if (!parts || !isLiteral(parts.slope, 1) || !isLiteral(own.start, 0) || freeIn(own.stop).size > 0) continue;
    const offset = loops.reduce<Term | undefined>((rest, each) => rest && affineIn(rest, each.index)?.rest, parts.rest);
    const higher = offset && exactQuotient(minus(parts.rest, offset), own.stop);
    if (!offset || !higher) continue;
    const place = minus(goal, offset);
    const next = replaceEquation(problem, axis, [higher, apply("floordiv", place, own.stop)]);
    const solved = eliminate(next, own, apply("mod", place, own.stop), []);
    const clauses = [...filters(apply("lt", whole(0), own.stop)), ...solved.flow.clauses];
    return { ...solved, flow: { ...solved.flow, clauses } };
  }
  return undefined;
}

/** Solves for the outermost index that can be, which leaves the short loops of a window to be summed over. */
function solveAffine(program: Program, problem: Problem, axis: number): Problem | undefined {
  const { flow, wanted } = problem;
  for (const own of loopsIn(flow, flow.at[axis])) {
    const parts = affineIn(flow.at[axis], own.index);
    if (!parts || mentions(wanted[axis], dependants(flow, own)) || mentions(parts.rest, dependants(flow, own)))
      continue;
    const falls = (integerOf(parts.slope) ?? 0n) < 0n;
    const slope = falls ? minus(whole(0), parts.slope) : parts.slope;
    if (freeIn(slope).size > 0 || !program.isPositive(slope)) continue;
    const distance = falls ? minus(parts.rest, wanted[axis]) : minus(wanted[axis], parts.rest);
    const exact = exactQuotient(distance, slope);
    const value = exact ?? apply("floordiv", distance, slope);
    const divides = exact ? [] : [apply("eq", apply("mod", distance, slope), whole(0))];
    const inRange = [apply("le", own.start, value), apply("lt", value, own.stop)];
    return eliminate(replaceEquation(problem, axis), own, value, [...divides, ...inRange]);
  }
  return undefined;
}

/** `h // R = g` becomes `h = g * R + r`, with a new loop over `r`, which also stands for `h % R`. */
function solveQuotient(
  program: Program,
  problem: Problem,
  axis: number,
  taken: readonly string[],
): Problem | undefined {
  const [subscript, goal] = [problem.flow.at[axis], problem.wanted[axis]];
  if (subscript.kind !== "apply" || subscript.op !== "floordiv") return undefined;
  const [dividend, divisor] = subscript.operands;
  if (freeIn(divisor).size > 0 || program.readsData(divisor) || !program.isNatural(divisor)) return undefined;
  const name = unusedName("r", (each) => [...taken, ...indicesOf(problem.flow.clauses)].includes(each));
  const remainder = apply("mod", dividend, divisor);
  const at = problem.flow.at.map((each) => (same(each, remainder) ? index(name) : each));
  const flow = { ...problem.flow, at, clauses: [loop(name, divisor), ...problem.flow.clauses] };
  const position = plus(times(goal, divisor), index(name));
  // G runs of H // G stay below H.
  const ratio = program.opened(divisor) ?? divisor;
  const [total, runs] = ratio.kind === "apply" && ratio.op === "floordiv" ? ratio.operands : [];
  const facts = runs ? filters(anyOf([apply("le", runs, goal), apply("lt", position, total)])) : [];
  return replaceEquation({ ...problem, flow, facts: [...problem.facts, ...facts] }, axis, [dividend, position]);
}

function solveOne(program: Program, problem: Problem, taken: readonly string[]): Problem | undefined {
  const { at } = problem.flow;
  const axes = [...at.keys()].sort((a, b) => Number(at[b].kind === "index") - Number(at[a].kind === "index"));
  for (const axis of axes.filter((each) => loopsIn(problem.flow, at[each]).length > 0)) {
    const next =
      solveDigit(problem, axis) ?? solveAffine(program, problem, axis) ?? solveQuotient(program, problem, axis, taken);
    if (next) return next;
  }
  return undefined;
}

/** A loop that only a filter ties to the element is a running sum, which the compiler finds if it is innermost. */
function runningLast(clauses: readonly Clause[], value: Product, targets: readonly string[]): readonly Clause[] {
  const running = clauses.filter(isLoop).findLast(({ index: name }) => {
    const users = clauses.filter((clause) => freeInAll(clauseTerms([clause])).has(name));
    const edges = targets.filter((target) => freeInAll(clauseTerms(users)).has(target));
    const terms = value.factors.filter(({ term }) => freeIn(term).has(name));
    return edges.length > 0 && !users.some(isLoop) && !terms.some(({ term }) => mentions(term, edges));
  });
  if (!running) return clauses;
  const others = clauses.filter((clause) => clause !== running);
  return [...others.filter(isLoop), running, ...others.filter((clause) => !isLoop(clause))];
}

/** Keeps the order of the loops and that of the filters, with each filter as early as its indices allow. */
function arranged(clauses: readonly Clause[]): Clause[] {
  const loops = clauses.filter(isLoop);
  const placed = new Set<Clause>();
  const place = (clause: Clause): void => {
    if (placed.has(clause)) return;
    const needed = freeInAll(clauseTerms([clause]));
    const last = loops.findLastIndex((each) => needed.has(each.index));
    for (const each of isLoop(clause) ? loops.filter(({ index: name }) => needed.has(name)) : loops.slice(0, last + 1))
      place(each);
    placed.add(clause);
  };
  const hasFixedRange = (clause: Clause): boolean =>
    isLoop(clause) && boundsOf(clause).every((end) => end.kind === "size" || end.kind === "literal");
  for (const clause of clauses.filter((each) => !hasFixedRange(each))) {
    if (isLoop(clause)) loops.slice(0, loops.indexOf(clause)).forEach(place);
    place(clause);
  }
  loops.forEach(place);
  return [...placed];
}

function tidySubscripts(term: Term): Term {
  const parts = mapSubterms(term, tidySubscripts);
  return parts.kind === "apply" && parts.type === "i64" && !isFloat(parts.operands[0]) ? tidy(parts) : parts;
}

export interface Gathered {
  /** The clauses to sum over, and the sum. */
  readonly clauses: readonly Clause[];
  readonly value: Product;
  readonly term: Term;
  /** Whether each element searches a loop for the points that hit it, which a scatter does not have to. */
  readonly searches: boolean;
}

/** What the flow adds to the element that `targets` name. `known` holds their ranges, if they have any. */
export function gather(program: Program, from: Flow, targets: readonly string[], known: readonly Clause[]): Gathered {
  const apart = apartFrom(from, targets);
  const at = apart.at.map((subscript) => tidy(program.expanded(subscript)));
  const asTarget = (term: Term): Term => {
    const isCompound = term.type === "i64" && term.kind !== "index" && freeIn(term).size > 0;
    const axis = isCompound ? apart.at.findIndex((subscript) => same(tidy(subscript), tidy(term))) : -1;
    return axis >= 0 ? index(targets[axis]) : reduces(term) ? term : mapSubterms(term, asTarget);
  };
  let problem: Problem = {
    flow: { ...apart, at, value: mapFactors(apart.value, asTarget) },
    wanted: targets.map(index),
    facts: [],
  };
  for (let next: Problem | undefined = problem; next; next = solveOne(program, problem, targets)) problem = next;
  const { flow: solved, wanted } = problem;
  const equations = solved.at.flatMap((subscript, axis) => filters(apply("eq", subscript, wanted[axis])));
  const flow = mapFlow({ ...solved, clauses: [...solved.clauses, ...equations] }, tidySubscripts);

  const clauses: Clause[] = [];
  for (const clause of arranged(runningLast(distinctBy(flow.clauses, clauseKey), flow.value, targets)))
    if (isLoop(clause) || !program.proves([...known, ...problem.facts, ...clauses], clause.condition))
      clauses.push(clause);
  const left = indicesOf(solved.clauses);
  const isRun = (own: Loop): boolean =>
    !left.includes(own.index) && boundsOf(own).some((end) => mentions(end, left) && program.readsData(end));
  const isUnsolved = (subscript: Term, axis: number): boolean => mentions(minus(subscript, wanted[axis]), left);
  return {
    clauses,
    value: flow.value,
    term: reduce("sum", clauses, termOf(flow.value)),
    searches: solved.at.some(isUnsolved) || apart.clauses.filter(isLoop).some(isRun),
  };
}

/**
 * A flow through a window or a group, such as `z[i + r]` or `z[c // W]`, with an index of its own for each subscript.
 * What reaches one element can then be added up before it goes on.
 */
export function byElement(program: Program, flow: Flow, names: readonly string[]): Flow {
  const loops = flow.clauses.filter(isLoop);
  const at = flow.at.map((subscript) => tidy(program.expanded(subscript)));
  const repeats = (subscript: Term): boolean =>
    freeIn(subscript).size > 1 || (subscript.kind === "apply" && subscript.op === "floordiv");
  if (!at.some(repeats)) return flow;
  const end = (subscript: Term, upper: boolean): Term | undefined =>
    loops.reduceRight<Term | undefined>(
      (sofar, each) => sofar && extreme(sofar, each, upper, program.isNatural),
      subscript,
    );
  const box = at.map((subscript, axis) => {
    const [first, last] = [end(subscript, false), end(subscript, true)];
    return first && last && !program.readsData(plus(first, last)) ? loop(names[axis], plus(last, 1), first) : undefined;
  });
  if (!box.every((each) => each !== undefined)) return flow;
  const { clauses, value, searches } = gather(program, flow, names, box);
  const divisors = at.flatMap((each) => (each.kind === "apply" && each.op === "floordiv" ? each.operands[1] : []));
  const guards = divisors
    .filter((each) => !program.isPositive(each))
    .flatMap((each) => filters(apply("lt", whole(0), each)));
  return searches ? flow : { clauses: [...guards, ...box, ...clauses], at: names.map(index), value };
}
