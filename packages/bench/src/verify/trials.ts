/** Plans the calls that verification makes: sizes, params and layouts where kernels tend to go wrong. */

import { EinkornError, type Operator, type Spec } from "@einkorn/spec";
import type { Case, Footprint } from "../inputs/case.ts";
import { Random } from "../inputs/random.ts";
import { fitSizes, freeNames, growSizes, pointOf, type Search, smallCase, withinBudget } from "../inputs/sizes.ts";
import { LAYOUTS, type Layout } from "../inputs/views.ts";
import { declaredCase } from "../inputs/workloads.ts";

export type Effort = "quick" | "full";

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
  quick: { elements: 40_000, work: 1_000_000 },
  full: { elements: 400_000, work: 12_000_000 },
};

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
  ) {
    this.random = new Random(seed, operator.name, ...Object.values(operator.types));
    this.names = freeNames({ spec, operator, params: {} });
    this.start = this.firstCase();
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

  grown(
    purpose: string,
    names: readonly string[],
    ladder: readonly number[],
    budget: Footprint,
    together: number,
  ): void {
    const search = this.nextSearch();
    const smallest = ladder === ALIGNED ? Object.fromEntries(this.names.map((name) => [name, 2])) : {};
    const start = fitSizes(search, { ...pointOf(search, this.start), ...smallest });
    const chosen = start && growSizes(search, start, { names, ladder, budget, together, random: this.random });
    const strided = LAYOUTS[1 + (this.trials.length % (LAYOUTS.length - 1))];
    this.add(purpose, search, chosen, ["dense", strided]);
  }
}

function share({ elements, work }: Footprint, parts: number): Footprint {
  return { elements: elements / parts, work: work / parts };
}

/** Every combination of types gets the short list. The one that is `thorough` also tries each size on its own. */
export function planTrials(spec: Spec, operator: Operator, effort: Effort, thorough: boolean, seed: number): Trial[] {
  const planner = new Planner(spec, operator, seed);
  const { names, random } = planner;
  const budget = BUDGETS[effort];
  const all = (pick: () => number): Record<string, number> => Object.fromEntries(names.map((name) => [name, pick()]));
  planner.around("small sizes", {}, [...LAYOUTS, "mixed"]);
  planner.around("small sizes", {}, ["dense"]);
  planner.around(
    "sizes of 1",
    all(() => 1),
    ["dense", "gapped"],
  );
  planner.grown("several tiles and a remainder", names, RAGGED, share(budget, thorough ? 1 : 3), names.length);
  planner.grown("whole tiles", names, ALIGNED, share(budget, 3), names.length);
  if (!thorough) return planner.trials;
  for (const name of names) planner.around("an empty axis", { [name]: 0 }, ["dense"]);
  if (effort === "quick") return planner.trials;
  for (const name of names) planner.grown("one long axis", [name], RAGGED, share(budget, 4), 1);
  for (let round = 0; round < 3; round++) {
    planner.around(
      "sizes of 1 among others",
      all(() => random.pick([1, 1, 2, 3, 9])),
      ["mixed"],
    );
    planner.grown("two long axes", names, RAGGED.slice(0, 7), share(budget, 2), 2);
  }
  return planner.trials;
}
