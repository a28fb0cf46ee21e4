/** Runs one random spec on a provider, and compares it with the evaluator. */

import { compile } from "@einkorn/runtime";
import {
  type Arguments,
  allocateTensor,
  DTYPES,
  type DType,
  elementCount,
  evaluate,
  parseSpec,
  RunError,
  resolveShapes,
  type Scalar,
  type Spec,
  storeValues,
  type Tensor,
  tensorScalars,
} from "@einkorn/spec";
import { Dice, type Draft, INPUT_BOUND, SPACING } from "./draft.ts";
import { randomSpec } from "./statements.ts";

export type Run = (args: Arguments) => Promise<Record<string, Tensor>>;
export type Sizes = Readonly<Record<string, number>>;

export interface Failure {
  readonly seed: number;
  readonly fault: string;
  readonly sizes: Sizes;
  readonly text: string;
}

/** Dense, or with its axes in another order, gaps between its elements and an offset. */
function randomView(dtype: DType, shape: readonly number[], dice: Dice): Tensor {
  if (dice.chance(0.6)) return allocateTensor(dtype, shape);
  const strides = shape.map(() => 0);
  let reach = dice.pick([1, 1, 2]);
  for (const axis of dice.chance(0.5) ? shape.keys() : [...shape.keys()].reverse()) {
    strides[axis] = reach;
    reach = reach * Math.max(shape[axis], 1) + dice.between(0, 1);
  }
  const offset = dice.between(0, 3);
  return { dtype, shape, strides, offset, data: allocateTensor(dtype, [offset + reach]).data };
}

function randomTensor(dtype: DType, shape: readonly number[], dice: Dice): Tensor {
  const isCoarse = dice.chance(0.5);
  const word = (): bigint => BigInt(dice.between(0, 2 ** 32 - 1));
  const draw = (): Scalar => {
    if (dtype === "bool") return dice.chance(0.5);
    if (DTYPES[dtype].kind !== "float") return isCoarse ? BigInt(dice.between(-4, 12)) : (word() << 32n) | word();
    return INPUT_BOUND * (isCoarse ? dice.between(-8, 8) / 8 : Math.fround(2 * dice.next() - 1));
  };
  const tensor = randomView(dtype, shape, dice);
  storeValues(tensor, Array.from({ length: elementCount(shape) }, draw));
  return tensor;
}

/** The same seed and sizes give the same arguments, in new memory. */
export function randomArguments(spec: Spec, sizes: Sizes, seed: number): Arguments {
  const dice = new Dice(-seed - 2);
  const operator = spec.bind();
  const given = operator.params.filter(({ fallback }) => !fallback || dice.chance(0.5));
  const params = Object.fromEntries(given.map(({ name }) => [name, dice.between(-8, 8) / 8]));
  const axes = dice.pick([[sizes.A], [1, sizes.A], sizes.A % 2 === 0 ? [2, sizes.A / 2] : [sizes.A, 1]]);
  const { shapes } = resolveShapes(operator, { sizes: { ...sizes, A: axes }, params });
  const tensors = operator.tensors
    .filter(
      ({ role, fallback }) => (role === "input" || role === "inout") && (fallback === undefined || dice.chance(0.5)),
    )
    .map(({ name, dtype }) => [name, randomTensor(dtype, shapes[name], dice)]);
  return { tensors: Object.fromEntries(tensors), params };
}

function findDifference(name: string, got: Tensor | undefined, wanted: Tensor, error: number): string | undefined {
  if (got?.dtype !== wanted.dtype || got.shape.join() !== wanted.shape.join()) {
    return `${name} is ${got?.dtype}[${got?.shape}], not ${wanted.dtype}[${wanted.shape}]`;
  }
  const [actual, expected] = [tensorScalars(got), tensorScalars(wanted)];
  const allowed = (value: Scalar): number =>
    error === 0 ? 0 : error + (SPACING[wanted.dtype] ?? 0) * Math.abs(Number(value));
  const agrees = (value: Scalar, position: number): boolean =>
    value === actual[position] ||
    (typeof value === "number" && Math.abs(value - Number(actual[position])) <= allowed(value));
  const position = expected.findIndex((value, at) => !agrees(value, at));
  if (position === -1) return undefined;
  return `wrong value: element ${position} of ${name} is ${actual[position]}, not ${expected[position]} ± ${allowed(expected[position]).toPrecision(2)}`;
}

async function outcomeOf(run: Run, args: Arguments): Promise<Record<string, Tensor> | Error> {
  try {
    return await run(args);
  } catch (error) {
    return error as Error;
  }
}

async function findFault(draft: Draft, spec: Spec, run: Run, sizes: Sizes, seed: number): Promise<string | undefined> {
  const made = (): Arguments => randomArguments(spec, { ...sizes, ...draft.tied }, seed);
  const wanted = await outcomeOf(async (args) => evaluate(spec, args), made());
  if (wanted instanceof Error && !(wanted instanceof RunError)) throw wanted;
  const got = await outcomeOf(run, made());
  if (wanted instanceof RunError)
    return got instanceof RunError
      ? undefined
      : `${got instanceof Error ? got.message : "No error"}, where the evaluator says: ${wanted.message}`;
  if (got instanceof Error) return `${got.name}: ${got.message}`;
  return Object.entries(wanted)
    .map(([name, tensor]) => findDifference(name, got[name], tensor, draft.errors[name]))
    .find((difference) => difference !== undefined);
}

/** Nothing where the provider agrees. A wrong result is reported at the smallest sizes that were found to show it. */
export async function runTrial(
  seed: number,
  prepare: (spec: Spec) => Run,
  largest?: number,
): Promise<Failure | undefined> {
  const draft = randomSpec(seed, largest);
  const spec = parseSpec(String(draft));
  // A spec that does not compile is a failure like any other.
  let prepared: Run | undefined;
  const run: Run = async (args) => {
    prepared ??= prepare(spec);
    return prepared(args);
  };
  let sizes: Sizes = draft.sizes;
  let fault = await findFault(draft, spec, run, sizes, seed);
  if (fault === undefined) return undefined;
  for (const name of fault.startsWith("wrong value") ? Object.keys(sizes) : []) {
    for (const size of [1, 2, 3, 5, 17].filter((smaller) => smaller < draft.sizes[name])) {
      const smaller = await findFault(draft, spec, run, { ...sizes, [name]: size }, seed);
      if (smaller === undefined) continue;
      [sizes, fault] = [{ ...sizes, [name]: size }, smaller];
      break;
    }
  }
  return { seed, fault, sizes, text: String(draft) };
}

export function providerTrial(seed: number, provider: string): Promise<Failure | undefined> {
  return runTrial(seed, (spec) => compile(spec, { provider }).call);
}

export function describeFailure({ seed, fault, sizes, text }: Failure): string {
  return `Seed ${seed}, sizes ${JSON.stringify(sizes)}: ${fault}\n${text}`;
}
