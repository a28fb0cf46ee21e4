/** Plans the calls that verification makes: sizes, params and layouts where kernels tend to go wrong. */

import { EinkornError, type Operator, type Spec, type Term, type Workload } from "@einkorn/spec";
import type { Case, Footprint } from "../inputs/case.ts";
import { Random } from "../inputs/random.ts";
import {
  fitSizes,
  freeNames,
  growSizes,
  pointOf,
  reduceSizes,
  type Search,
  smallCase,
  withinBudget,
} from "../inputs/sizes.ts";
import { allTerms } from "../inputs/terms.ts";
import { LAYOUTS, type Layout } from "../inputs/views.ts";
import { declaredCase, usualTypes } from "../inputs/workloads.ts";

/** `emulated` is for a provider that runs in an emulator, thousands of times slower than on its hardware. */
export type Effort = "emulated" | "quick" | "full";

/** One layout for all arguments, or another for each. */
export type Arrangement = Layout | "mixed";

export interface Trial {
  /** What the sizes are meant to catch. */
  readonly purpose: string;
  readonly search: Search;
  readonly chosen: Case;
  /** Whether optional inputs, and params that hold their default, are left out. */
  readonly omits: boolean;
  /** Whether each starred size is given as two axes, or none where it is 1. */
  readonly splitsStars: boolean;
  readonly arrangements: readonly Arrangement[];
}

const BUDGETS: Record<Effort, Footprint> = {
  emulated: { elements: 3_000, work: 40_000 },
  quick: { elements: 40_000, work: 2_000_000 },
  full: { elements: 400_000, work: 16_000_000 },
};

const EMULATED_LONGEST = 67;

/** For the small case in an emulator, and for any case of a recurrence, whose steps it takes one by one. */
const EMULATED_LEAST: Footprint = { elements: 500, work: 2_000 };

/** Primes just past the usual tile sizes, so that each leaves a remainder. */
const RAGGED = [11, 19, 37, 67, 131, 263, 521, 1031, 5003, 20011, 70001];
const ALIGNED = Array.from({ length: 14 }, (_, exponent) => 2 ** (exponent + 2));

class Planner {
  readonly trials: Trial[] = [];
  readonly names: string[];
  readonly random: Random;
  private readonly start: Case;

  constructor(
    private readonly spec: Spec,
    private readonly operator: Operator,
    private readonly seed: number,
    startBudget: Footprint,
  ) {
    this.random = new Random(seed, operator.name, ...Object.values(operator.types));
    this.names = freeNames({ spec, operator, params: {} });
    const [first, search] = [this.firstCase(), this.nextSearch()];
    this.start = reduceSizes(search, pointOf(search, first), startBudget) ?? first;
  }

  /** Where the search finds no sizes, those of a workload show the way. */
  private firstCase(): Case {
    try {
      return smallCase({ ...this.nextSearch(), params: {} }, this.random);
    } catch (error) {
      if (!(error instanceof EinkornError) || this.spec.workloads.length === 0) throw error;
      const [workload] = this.spec.workloads;
      return declaredCase(this.spec, workload, this.operator.types);
    }
  }

  /** Bool params count through their combinations from trial to trial, the first of them fastest. */
  private nextSearch(pinned: readonly string[] = []): Search {
    const turn = this.trials.length;
    const flags = this.operator.params.filter(({ dtype }) => dtype === "bool");
    const params = Object.fromEntries(flags.map(({ name }, at) => [name, Math.floor(turn / (at + 1)) % 2 === 0]));
    return {
      spec: this.spec,
      operator: this.operator,
      params,
      drawsDefaults: true,
      seed: this.seed * 1000 + turn,
      pinned,
    };
  }

  private add(purpose: string, search: Search, chosen: Case | undefined, arrangements: readonly Arrangement[]): void {
    if (!chosen) return;
    const turn = this.trials.length;
    this.trials.push({ purpose, search, chosen, omits: turn % 3 === 1, splitsStars: turn % 4 >= 2, arrangements });
  }

  /** The small case, with some sizes changed. */
  around(purpose: string, changes: Record<string, number>, arrangements: readonly Arrangement[]): void {
    const zeros = Object.keys(changes).filter((name) => changes[name] === 0);
    const search = this.nextSearch(zeros);
    const fitted = fitSizes(search, { ...pointOf(search, this.start), ...changes });
    const chosen = fitted && withinBudget(fitted, BUDGETS.full) ? fitted : undefined;
    this.add(purpose, search, this.trials.length === 0 ? (chosen ?? this.start) : chosen, arrangements);
  }

  /** Some sizes climb a ladder, while the others stay as small as they can without all being 1. */
  grown(purpose: string, names: readonly string[], ladder: readonly number[], budget: Footprint): void {
    const search = this.nextSearch();
    const least = this.names.map((name) => [name, ladder[0] % 2 === 0 ? 2 : this.random.pick([1, 2, 2, 3, 4])]);
    const start = fitSizes(search, Object.fromEntries(least)) ?? fitSizes(search, pointOf(search, this.start));
    const chosen = start && growSizes(search, start, { names, ladder, budget, random: this.random });
    this.add(purpose, search, chosen, this.denseAndStrided());
  }

  /** Keeps the short axes and the flags of a workload, which often choose the kernel that is timed. */
  likeWorkload(workload: Workload, budget: Footprint): void {
    const model = declaredCase(this.spec, workload, this.operator.types);
    const flags = this.operator.params.filter(({ dtype }) => dtype === "bool");
    const params = Object.fromEntries(flags.map(({ name }) => [name, model.params[name]]));
    const search = { ...this.nextSearch(), params };
    this.add(
      "a workload, cut down",
      search,
      reduceSizes(search, pointOf(search, model), budget),
      this.denseAndStrided(),
    );
  }

  private denseAndStrided(): Arrangement[] {
    return ["dense", LAYOUTS[1 + (this.trials.length % (LAYOUTS.length - 1))]];
  }
}

/** A size that reaches this in a workload is likely to be cut into tiles. */
const TILED_FROM = 64;

function mentions(terms: readonly Term[], name: string): boolean {
  return terms.flatMap(allTerms).some((term) => "name" in term && term.name === name);
}

/**
 * The sizes that are worth growing together, since the budget does not reach far for all: those that are long in a
 * workload, or else those of the last two axes of a tensor. A size that divides another stays small.
 */
function tiledNames(spec: Spec, operator: Operator, names: readonly string[]): string[] {
  const conditions = operator.requires.flatMap(({ condition }) => allTerms(condition));
  const divisors = conditions.flatMap((term) => (term.kind === "apply" && term.op === "mod" ? term.operands[1] : []));
  const candidates = names.filter((name) => !mentions(divisors, name));
  if (spec.workloads.length === 0) {
    const lastAxes = operator.tensors.flatMap(({ shape }) => shape.slice(-2));
    return candidates.filter((name) => mentions(lastAxes, name));
  }
  const longest = (name: string): number => Math.max(...spec.workloads.map(({ sizes }) => sizes[name] ?? 0));
  const longestFirst = candidates.sort((one, other) => longest(other) - longest(one));
  return longestFirst.filter((name, rank) => rank < 3 || (rank < 4 && longest(name) >= TILED_FROM));
}

function share({ elements, work }: Footprint, parts: number): Footprint {
  return { elements: elements / parts, work: work / parts };
}

/** Every combination of types gets the short list. The one that is `thorough` also tries each size on its own. */
export function planTrials(spec: Spec, operator: Operator, effort: Effort, thorough: boolean, seed: number): Trial[] {
  const planner = new Planner(spec, operator, seed, effort === "emulated" ? EMULATED_LEAST : BUDGETS.full);
  const { names, random } = planner;
  const isEmulated = effort === "emulated";
  const budget = isEmulated && operator.recurrences.length > 0 ? EMULATED_LEAST : BUDGETS[effort];
  const all = (pick: () => number): Record<string, number> => Object.fromEntries(names.map((name) => [name, pick()]));
  planner.around("small sizes", {}, isEmulated ? ["mixed"] : [...LAYOUTS, "mixed"]);
  planner.around("small sizes", {}, ["dense"]);
  planner.around(
    "sizes of 1",
    all(() => 1),
    ["dense", "gapped"],
  );
  const tiled = tiledNames(spec, operator, names);
  const longest = isEmulated ? EMULATED_LONGEST : Infinity;
  const [ragged, aligned] = [RAGGED, ALIGNED].map((ladder) => ladder.filter((size) => size <= longest));
  planner.grown("several tiles and a remainder", tiled, ragged, share(budget, thorough ? 1 : 3));
  planner.grown("whole tiles", tiled, aligned, share(budget, 3));
  const devices = spec.workloads.map(({ device }) => device);
  for (const [at, workload] of spec.workloads.entries()) {
    const isUsual = JSON.stringify(usualTypes(spec, workload.device)) === JSON.stringify(operator.types);
    if (isUsual && !isEmulated && (effort === "full" || devices.indexOf(workload.device) === at))
      planner.likeWorkload(workload, budget);
  }
  if (!thorough) return planner.trials;
  for (const name of names) planner.around("an empty axis", { [name]: 0 }, ["dense"]);
  if (effort !== "full") return planner.trials;
  for (const name of names) planner.grown("one long axis", [name], RAGGED, share(budget, 8));
  for (let round = 0; round < 3; round++) {
    planner.around(
      "sizes of 1 among others",
      all(() => random.pick([1, 1, 2, 3, 9])),
      ["mixed"],
    );
    if (names.length > 2)
      planner.grown("several long axes", random.shuffle([...names]).slice(0, 2 + round), RAGGED, share(budget, 2));
  }
  return planner.trials;
}
