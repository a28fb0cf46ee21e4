/** Holds a provider, and on request the spec's PyTorch reference, against the reference evaluator. */

import { ArgumentError, EinkornError, type Operator, RunError, type Spec, type TypeBinding } from "@einkorn/spec";
import { describeSizes } from "../inputs/case.ts";
import type { Sizes } from "../inputs/scope.ts";
import { fitSizes, pointOf, volume } from "../inputs/sizes.ts";
import { usualTypes } from "../inputs/workloads.ts";
import { typicalScale } from "./compare.ts";
import { type Fault, type Leniency, Problem, type Runner, type Verdict } from "./judge.ts";
import { throughLists } from "./lists.ts";
import { TORCH_SLACK } from "./tolerance.ts";
import { type Arrangement, type Effort, planTrials, type Trial } from "./trials.ts";

export interface VerifyOptions {
  /** Runs the spec's `reference`. It is never called with an empty axis. */
  readonly torch?: Runner;
  readonly seed?: number;
  readonly effort?: Effort;
  /** The combinations of types to try. The default is all. */
  readonly bindings?: readonly TypeBinding[];
  readonly onProgress?: (done: number, total: number) => void;
}

/** The smallest call that was found to fail, for one combination of types. */
export interface Failure extends Fault {
  readonly subject: "provider" | "torch";
  readonly types: TypeBinding;
  readonly sizes: Sizes;
  readonly params: string;
  readonly layout: Arrangement;
  readonly omitted: readonly string[];
  /** Where it first failed, before the sizes were made smaller. */
  readonly foundAt: string;
}

export interface Verification {
  readonly operator: string;
  readonly passed: boolean;
  readonly seed: number;
  /** The calls of the provider that were compared, and those of PyTorch. */
  readonly cases: number;
  readonly torchCases: number;
  /** Cases left out because the drawn inputs made the equations themselves fault. */
  readonly skipped: number;
  /** The provider's largest error, as a share of an element's magnitude plus its row's. */
  readonly worst: number;
  readonly failures: readonly Failure[];
}

interface Subject {
  readonly name: Failure["subject"];
  readonly run: Runner;
  readonly leniency: Leniency;
}

const SHRINK_CALLS = 60;

/** A refusal or a crash is a failure too. Other user errors, such as a missing toolchain, end the run. */
async function judged(problem: Problem, subject: Subject, layout: Arrangement): Promise<Verdict & { threw?: boolean }> {
  try {
    return await problem.judge(subject.run, layout, subject.leniency);
  } catch (error) {
    const isAboutCall = error instanceof ArgumentError || error instanceof RunError || subject.name === "torch";
    if (error instanceof EinkornError && !isAboutCall) throw error;
    const message = `the call failed: ${error instanceof Error ? error.message : error}`;
    return { error: 0, fault: { message }, threw: !isAboutCall };
  }
}

function* smallerTrials(trial: Trial): Generator<Trial> {
  const search = { ...trial.search, pinned: [] };
  const point = pointOf(search, trial.chosen);
  for (const smaller of [() => 1, (size: number) => size >> 1, (size: number) => size - 1]) {
    for (const [name, size] of Object.entries(point)) {
      const chosen = size > 1 ? fitSizes(search, { ...point, [name]: smaller(size) }) : undefined;
      if (chosen && volume(pointOf(search, chosen)) < volume(point)) yield { ...trial, chosen };
    }
  }
}

/** Lowers one size at a time for as long as the call still fails. */
async function shrink(
  spec: Spec,
  subject: Subject,
  layout: Arrangement,
  start: [Problem, Fault],
): Promise<[Problem, Fault]> {
  let smallest = start;
  let calls = 0;
  for (let previous: typeof start | undefined; previous !== smallest; ) {
    previous = smallest;
    for (const trial of smallerTrials(smallest[0].trial)) {
      if (++calls > SHRINK_CALLS) return smallest;
      const problem = Problem.of(spec, trial);
      if (problem instanceof RunError) continue;
      const { fault } = await judged(problem, subject, layout);
      if (!fault) continue;
      smallest = [problem, fault];
      break;
    }
  }
  return smallest;
}

function failureOf(subject: Subject, layout: Arrangement, first: Trial, [problem, fault]: [Problem, Fault]): Failure {
  const { operator, sizes } = problem.trial.chosen;
  const optional = operator.tensors.filter(({ fallback }) => fallback !== undefined).map(({ name }) => name);
  return {
    subject: subject.name,
    types: operator.types,
    sizes,
    params: describeSizes(problem.input.params),
    layout,
    omitted: problem.trial.omits ? optional : [],
    foundAt: `${first.chosen.name} (${first.purpose})`,
    ...fault,
  };
}

class Tally {
  readonly calls = { provider: 0, torch: 0 };
  readonly failures: Failure[] = [];
  skipped = 0;
  worst = 0;

  constructor(private readonly spec: Spec) {}

  /** A subject that has failed for these types is not tried on them again. */
  async check(problem: Problem, subject: Subject, layouts: readonly Arrangement[]): Promise<void> {
    const { types } = problem.trial.chosen.operator;
    if (this.failures.some((failure) => failure.subject === subject.name && failure.types === types)) return;
    for (const layout of layouts) {
      const { error, fault, threw } = await judged(problem, subject, layout);
      this.calls[subject.name]++;
      if (subject.name === "provider") this.worst = Math.max(this.worst, error);
      if (!fault) continue;
      const found: [Problem, Fault] = [problem, fault];
      const smallest = threw ? found : await shrink(this.spec, subject, layout, found);
      this.failures.push(failureOf(subject, layout, problem.trial, smallest));
      return;
    }
  }
}

export async function verify(spec: Spec, runner: Runner, options: VerifyOptions = {}): Promise<Verification> {
  const run = throughLists(runner);
  const { seed = 0, effort = "full" } = options;
  const operators: Operator[] = (options.bindings ?? spec.bindings()).map((types) => spec.bind(types));
  const widest = spec.bind(usualTypes(spec, "cpu"));
  const thorough = operators.includes(widest) ? widest : operators[0];
  const plans = operators.map((operator) => planTrials(spec, operator, effort, operator === thorough, seed));
  const torch = spec.reference === undefined ? undefined : options.torch;
  const tally = new Tally(spec);
  let done = 0;
  for (const trials of plans) {
    const scales = new Map<string, number>();
    let refusal: RunError | undefined;
    for (const trial of trials) {
      const problem = Problem.of(spec, trial);
      options.onProgress?.(++done, plans.flat().length);
      if (problem instanceof RunError) {
        refusal = problem;
        tally.skipped++;
        continue;
      }
      const tensors = Object.entries(problem.expected);
      const isEmpty = tensors.some(([, { shape }]) => shape.includes(0));
      if (!isEmpty && scales.size === 0) for (const [name, tensor] of tensors) scales.set(name, typicalScale(tensor));
      await tally.check(problem, { name: "provider", run, leniency: { slack: 1, scales } }, trial.arrangements);
      if (!torch || isEmpty) continue;
      await tally.check(problem, { name: "torch", run: torch, leniency: { slack: TORCH_SLACK, scales } }, ["dense"]);
    }
    if (refusal && scales.size === 0) {
      throw new EinkornError(
        `The inputs drawn for ${spec.name} make its equations fault: ${refusal.message}\n` +
          "Say under `samplers` which values its integer inputs may hold.",
      );
    }
  }
  const { calls, failures, skipped, worst } = tally;
  const passed = failures.length === 0;
  return {
    operator: spec.name,
    passed,
    seed,
    cases: calls.provider,
    torchCases: calls.torch,
    skipped,
    worst,
    failures,
  };
}
