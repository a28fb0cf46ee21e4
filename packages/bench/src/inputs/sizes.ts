/** Finds sizes that an operator accepts and its samplers can fill, as near as possible to those wished for. */

import { convertScalar, DTYPES, EinkornError, type Operator, type Scalar, type Spec } from "@einkorn/spec";
import { type Budget, type Case, describeSizes, drawParam, footprint } from "./case.ts";
import { obstacle } from "./draws.ts";
import { argumentDraws } from "./infer.ts";
import type { Random } from "./random.ts";
import { calleeScope, checkedScope, flatShape, type Params, type Scope, type Sizes, scalarOf } from "./scope.ts";
import { allTerms, isFloat } from "./terms.ts";

export interface Search {
  readonly spec: Spec;
  readonly operator: Operator;
  /** Params that are already decided. */
  readonly params: Params;
  /** Whether a param that has both a default and a sampler is drawn. */
  readonly drawsDefaults: boolean;
  readonly seed: number;
  /** Sizes that keep the value wished for. */
  readonly pinned: readonly string[];
}

/** The size names, and the integer params that nothing else decides. */
export function freeNames({ spec, operator, params }: Pick<Search, "spec" | "operator" | "params">): string[] {
  const open = operator.params.filter(
    ({ name, dtype, fallback }) =>
      DTYPES[dtype].widened === "i64" && !fallback && !spec.samplers.has(name) && !Object.hasOwn(params, name),
  );
  return [...operator.sizes, ...open].map(({ name }) => name);
}

/** The values of a case's free names. */
export function pointOf(search: Search, chosen: Case): Sizes {
  const values = { ...chosen.params, ...chosen.sizes };
  return Object.fromEntries(freeNames(search).map((name) => [name, Number(values[name])]));
}

/** Orders points by how large they are. */
export function volume(point: Sizes): number {
  return Object.values(point).reduce((product, size) => product * (size + 1), 1);
}

function paramsAt(search: Search, sizes: Sizes, point: Sizes): Params {
  const { operator } = search;
  const params: Record<string, Scalar> = { ...search.params };
  const scope: Scope = { operator, sizes, params };
  for (const { name, dtype, fallback } of operator.params) {
    if (Object.hasOwn(params, name)) continue;
    const sampler = search.spec.samplers.get(name);
    if (sampler && (search.drawsDefaults || !fallback))
      params[name] = drawParam(scope, name, dtype, sampler, search.seed);
    else if (fallback) params[name] = scalarOf(scope, fallback);
    else params[name] = convertScalar(dtype, isFloat(dtype) ? 0.5 : (point[name] ?? 1));
  }
  return params;
}

/** The case at `point`, or how many of the conditions on it were passed. */
function attempt(search: Search, point: Sizes): Case | number {
  const { spec, operator } = search;
  const sizes = Object.fromEntries(operator.sizes.map(({ name }) => [name, point[name]]));
  let passed = 0;
  try {
    const params = paramsAt(search, sizes, point);
    passed++;
    for (const { condition } of operator.requires) {
      if (!scalarOf({ operator, sizes, params }, condition)) return passed;
      passed++;
    }
    const scope = checkedScope(operator, sizes, params);
    for (const call of operator.calls) calleeScope(scope, call);
    const draws = argumentDraws(scope, spec);
    const drawable = draws.filter(([tensor, draw]) => obstacle(draw, flatShape(scope, tensor)) === undefined);
    // An axis that comes out empty tests nothing, unless an empty one was asked for.
    const hollow =
      !Object.values(point).includes(0) && operator.tensors.some((tensor) => flatShape(scope, tensor).includes(0));
    if (drawable.length < draws.length || hollow) return passed + 1 + drawable.length;
    return { ...scope, name: describeSizes(point), samplers: spec.samplers, callees: spec.callees };
  } catch (error) {
    if (error instanceof EinkornError) return passed;
    throw error;
  }
}

/** The whole numbers that the conditions and shapes of an operator and its callees mention. */
function mentionedNumbers(operator: Operator): number[] {
  const terms = [
    ...operator.requires.map(({ condition }) => condition),
    ...operator.tensors.flatMap(({ shape }) => shape),
    ...operator.params.flatMap(({ fallback }) => fallback ?? []),
  ];
  const own = terms.flatMap(allTerms).flatMap((term) => (term.kind === "literal" ? Math.abs(Number(term.value)) : []));
  return [...own, ...operator.calls.flatMap(({ callee }) => mentionedNumbers(callee))].filter(Number.isSafeInteger);
}

/** Points that differ from `point` in one name, nearest first. A size of 1, or one equal to another, tests less. */
function neighbours(search: Search, point: Sizes): Sizes[] {
  const values = Object.values(point);
  const literals = [...new Set([2, ...mentionedNumbers(search.operator)])];
  const products = values.flatMap((value) => [...values, ...literals].map((factor) => value * factor));
  const landmarks = [...new Set([1, 3, 4, ...values, ...literals, ...products])].filter((value) => value > 0);
  const moves = Object.entries(point).flatMap(([name, value]) => {
    if (search.pinned.includes(name)) return [];
    const multiples = landmarks.flatMap((step) => [Math.floor(value / step) * step, Math.ceil(value / step) * step]);
    const near = [value - 1, value + 1, value + 2, ...literals.map((literal) => literal + 1), ...landmarks];
    const targets = [...new Set([...near, ...multiples])].filter((target) => target > 0 && target !== value);
    const distance = (target: number): number =>
      Math.abs(Math.log((target + 1) / (value + 1))) + (target === 1 || values.includes(target) ? 1 : 0);
    return targets.map((target) => ({ name, target, distance: distance(target) }));
  });
  return moves
    .sort((one, other) => one.distance - other.distance)
    .map(({ name, target }) => ({ ...point, [name]: target }));
}

/** Changes one name at a time, each time by the least that passes a further condition. */
export function fitSizes(search: Search, wish: Sizes): Case | undefined {
  let [point, outcome] = [wish, attempt(search, wish)];
  while (typeof outcome === "number") {
    const passed: number = outcome;
    for (const candidate of neighbours(search, point)) {
      [point, outcome] = [candidate, attempt(search, candidate)];
      if (typeof outcome !== "number" || outcome > passed) break;
    }
    if (typeof outcome === "number" && outcome <= passed) return undefined;
  }
  return outcome;
}

export function withinBudget(chosen: Case, budget: Budget): boolean {
  const { elements, work } = footprint(chosen, budget.costing);
  return elements <= budget.elements && work <= budget.work;
}

export interface Growth {
  readonly names: readonly string[];
  /** The values that a size climbs through. */
  readonly ladder: readonly number[];
  readonly budget: Budget;
  readonly random: Random;
}

/** Moves one size up to about `value`, and the others only if it cannot move without them. */
function raise(search: Search, point: Sizes, name: string, value: number): Case | undefined {
  const wish = { ...point, [name]: value };
  const alone = fitSizes({ ...search, pinned: Object.keys(point).filter((other) => other !== name) }, wish);
  return alone && pointOf(search, alone)[name] > point[name] ? alone : fitSizes({ ...search, pinned: [name] }, wish);
}

/** Halves the largest size that can be halved, until the case is within the budget. */
export function reduceSizes(search: Search, start: Sizes, budget: Budget): Case | undefined {
  let best = fitSizes(search, start);
  while (best && !withinBudget(best, budget)) {
    const point = pointOf(search, best);
    const largestFirst = Object.keys(point).sort((one, other) => point[other] - point[one]);
    best = undefined;
    for (const name of largestFirst) {
      best = fitSizes({ ...search, pinned: [name] }, { ...point, [name]: Math.ceil(point[name] / 2) });
      if (best && volume(pointOf(search, best)) < volume(point)) break;
      best = undefined;
    }
  }
  return best;
}

/** Raises sizes step by step, until any further step would pass the budget. */
export function growSizes(search: Search, start: Case, growth: Growth): Case {
  let best = start;
  let climbing = growth.random.shuffle([...growth.names]);
  const reached = new Map<string, number>();
  while (climbing.length > 0) {
    for (const name of climbing) {
      const point = pointOf(search, best);
      const rung = growth.ladder.find((value) => value > Math.max(point[name], reached.get(name) ?? 0));
      const next = rung && raise(search, point, name, rung);
      reached.set(name, rung ?? Infinity);
      if (next && withinBudget(next, growth.budget)) best = next;
      else climbing = climbing.filter((other) => other !== name);
    }
  }
  return best;
}

const SMALL_SIZES = [2, 3, 5, 7, 4, 6];
const RESTARTS = 24;

/** A small case whose sizes differ from each other, so that swapped axes show. */
export function smallCase(search: Search, random: Random): Case {
  const names = freeNames(search);
  for (let restart = 0; restart < RESTARTS; restart++) {
    const values = restart === 0 ? SMALL_SIZES : names.map(() => 1 + random.below(2 + restart));
    const wish = names.map((name, at) => [name, values[at % values.length]]);
    const found = fitSizes(search, Object.fromEntries(wish));
    if (found) return found;
  }
  throw new EinkornError(
    `Found no sizes for ${search.operator.name} that pass its \`requires\` and suit its inputs. ` +
      "Give its params and integer inputs `samplers`, or add an entry to `workloads`.",
  );
}
