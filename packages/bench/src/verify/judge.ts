/** Runs one trial on a provider, and judges its results against the reference evaluator. */

import {
  type Arguments,
  cloneTensor,
  DTYPES,
  elementCount,
  evaluate,
  forEachElement,
  type Operator,
  RunError,
  type Spec,
  type Tensor,
  tensorFrom,
} from "@einkorn/spec";
import { sampleArguments } from "../inputs/case.ts";
import { Random } from "../inputs/random.ts";
import { scalarOf } from "../inputs/scope.ts";
import { argumentTensors, declarationOf, isFloat, resultTensors } from "../inputs/terms.ts";
import { bytesOf, inLayout, LAYOUTS, splitFirstAxis } from "../inputs/views.ts";
import { gradientScale } from "../training/scale.ts";
import { type Comparison, compareTensors, denseValues, type Element } from "./compare.ts";
import { isExact, toleranceFor } from "./tolerance.ts";
import type { Arrangement, Trial } from "./trials.ts";

type Tensors = Readonly<Record<string, Tensor>>;

/** Gives the outputs by name. It updates inouts in place, or gives their final values too. */
export type Runner = (operator: Operator, input: Arguments) => Promise<Tensors>;

export interface Fault {
  /** The tensor that is wrong, unless the call itself failed. */
  readonly tensor?: string;
  readonly message: string;
  readonly worst?: Element;
}

export interface Verdict {
  readonly fault?: Fault;
  readonly error: number;
}

/** A result with fewer elements says too little about the magnitude of the terms behind it. */
const FEW_ELEMENTS = 32;
const NUDGES = 6;
/** Only this share of a result, or a handful of elements, may be excused as unstable. */
const UNSTABLE = { share: 0.02, count: 4 };

function mapTensors(tensors: Tensors, change: (tensor: Tensor, name: string, at: number) => Tensor): Tensors {
  return Object.fromEntries(Object.entries(tensors).map(([name, tensor], at) => [name, change(tensor, name, at)]));
}

function starAxes(size: number): number[] {
  if (size === 1) return [];
  const factor = [2, 3, 5, 7].find((each) => size % each === 0) ?? 1;
  return [factor, size / factor];
}

function trialArguments({ chosen, search, omits, splitsStars }: Trial): Arguments {
  const { operator } = chosen;
  const drawn = sampleArguments(chosen, search.seed);
  const tensors = argumentTensors(operator)
    .filter(({ fallback }) => !omits || fallback === undefined)
    .map(({ name, star }) => {
      const tensor = drawn.tensors[name];
      return [name, star && splitsStars ? splitFirstAxis(tensor, starAxes(tensor.shape[0])) : tensor];
    });
  const params = operator.params
    .filter(({ name, fallback }) => !omits || !fallback || scalarOf(chosen, fallback) !== drawn.params[name])
    .map(({ name }) => [name, drawn.params[name]]);
  return { tensors: Object.fromEntries(tensors), params: Object.fromEntries(params) };
}

function evaluateOnCopies(spec: Spec, { tensors, params }: Arguments): Tensors {
  const copies = mapTensors(tensors, cloneTensor);
  return { ...copies, ...evaluate(spec, { tensors: copies, params }) };
}

/** Moves each float by a few units in the last place of its type, or by at most one for a narrow type. */
function nudged(tensor: Tensor, random: Random): Tensor {
  if (!isFloat(tensor.dtype) || DTYPES[tensor.dtype].bytes === 1) return tensor;
  const reach = { bf16: 2 ** -7, f16: 2 ** -10, f32: 2 ** -20 }[tensor.dtype as string] ?? 2 ** -49;
  const values = Array.from(denseValues(tensor), (value) => value * (1 + reach * (2 * random.unit() - 1)));
  return tensorFrom(tensor.dtype, tensor.shape, values);
}

/** The arguments of a trial, with their right results. */
export class Problem {
  private nudgedResults?: Tensors[];

  private constructor(
    private readonly spec: Spec,
    readonly trial: Trial,
    readonly input: Arguments,
    readonly expected: Tensors,
  ) {}

  /** Where the drawn inputs make the equations fault, gives that error: such inputs have no right result. */
  static of(spec: Spec, trial: Trial): Problem | RunError {
    const input = trialArguments(trial);
    try {
      return new Problem(spec, trial, input, evaluateOnCopies(spec, input));
    } catch (error) {
      if (error instanceof RunError) return error;
      throw error;
    }
  }

  /** How far each element of the reference moves when the arguments change in their last digits. */
  private instability(name: string): Float64Array {
    this.nudgedResults ??= Array.from({ length: NUDGES }, (_, round) => {
      const random = new Random("nudge", round);
      const tensors = mapTensors(this.input.tensors, (tensor) => nudged(tensor, random));
      try {
        return evaluateOnCopies(this.spec, { ...this.input, tensors });
      } catch (error) {
        if (error instanceof RunError) return this.expected;
        throw error;
      }
    });
    const others = this.nudgedResults.map((results) => denseValues(results[name]));
    return Float64Array.from(denseValues(this.expected[name]), (value, at) =>
      Math.max(0, ...others.map((other) => Math.abs(other[at] - value)).filter(Number.isFinite)),
    );
  }

  private compare(name: string, got: Tensor, { slack, scales }: Leniency): Comparison {
    const { operator } = this.trial.chosen;
    const want = this.expected[name];
    const count = elementCount(want.shape);
    const ofGradient = gradientScale(this.spec, this.expected, name);
    // A gradient carries the error of the forward results that it reads, and then its own.
    const tolerance = toleranceFor(this.spec, operator, name, ofGradient === undefined ? slack : 2 * slack);
    const usual = count < FEW_ELEMENTS ? scales.get(name) : 0;
    const leastScale = Math.max(usual ?? 0, ofGradient ?? 0);
    const strict = compareTensors(got, want, tolerance, { leastScale });
    const excusable = strict.worst && strict.wrong <= Math.max(UNSTABLE.count, UNSTABLE.share * count);
    if (!excusable || isExact(operator, name)) return strict;
    return compareTensors(got, want, tolerance, { leastScale, extra: this.instability(name) });
  }

  async judge(run: Runner, arrangement: Arrangement, leniency: Leniency): Promise<Verdict> {
    const { operator } = this.trial.chosen;
    const tensors = mapTensors(this.input.tensors, (tensor, _, at) =>
      inLayout(tensor, arrangement === "mixed" ? LAYOUTS[(at + this.trial.search.seed) % LAYOUTS.length] : arrangement),
    );
    const before = mapTensors(tensors, (tensor) => ({ ...tensor, data: tensor.data.slice() }));
    const results = { ...tensors, ...(await run(operator, { tensors, params: this.input.params })) };
    let error = 0;
    for (const { name } of resultTensors(operator)) {
      if (!results[name]) return { error, fault: { tensor: name, message: `\`${name}\` was not returned` } };
      const comparison = this.compare(name, results[name], leniency);
      error = Math.max(error, comparison.error);
      if (comparison.passed) continue;
      return { error, fault: { tensor: name, message: `\`${name}\` ${comparison.problem}`, worst: comparison.worst } };
    }
    return { error, fault: strayWrite(operator, before, tensors) };
  }
}

export interface Leniency {
  /** A factor on every tolerance. */
  readonly slack: number;
  /** The usual magnitude of each result. */
  readonly scales: ReadonlyMap<string, number>;
}

/** Finds a change to an input, or to the memory around the elements of an inout. */
function strayWrite(operator: Operator, before: Tensors, after: Tensors): Fault | undefined {
  for (const [name, tensor] of Object.entries(after)) {
    const isInout = declarationOf(operator, name)?.role === "inout";
    const [allowed, found] = [bytesOf(before[name]), bytesOf(tensor)];
    const width = DTYPES[tensor.dtype].bytes;
    if (isInout) forEachElement(tensor, (at) => allowed.set(found.subarray(at * width, (at + 1) * width), at * width));
    if (Buffer.compare(allowed, found) === 0) continue;
    return { tensor: name, message: `the call wrote to ${isInout ? "memory around" : "the input"} \`${name}\`` };
  }
  return undefined;
}
