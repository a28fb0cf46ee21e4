/** Runs a derived gradient, and checks it against finite differences of the evaluator with every float an f64. */

import type { DerivedGradient } from "@einkorn/compiler";
import {
  type Arguments,
  DTYPES,
  type DType,
  elementCount,
  evaluate,
  mapSubterms,
  type Operator,
  type Spec,
  type Tensor,
  type Term,
  tensorFrom,
  tensorValues,
} from "@einkorn/spec";
import { backwardArguments } from "../../src/training/step.ts";
import { Dice } from "../random/draft.ts";

type Tensors = Record<string, Tensor>;

const isFloat = (dtype: DType) => DTYPES[dtype].kind === "float";
const wide = (dtype: DType) => (isFloat(dtype) ? "f64" : dtype);

/** The operator with no rounding anywhere. */
function unrounded(operator: Operator): Operator {
  const term = (each: Term): Term =>
    mapSubterms(each.kind === "convert" && isFloat(each.operand.type) ? { ...each, to: wide(each.to) } : each, term);
  return {
    ...operator,
    tensors: operator.tensors.map((tensor) => ({ ...tensor, dtype: wide(tensor.dtype) })),
    definitions: new Map([...operator.definitions].map(([name, each]) => [name, { ...each, value: term(each.value) }])),
    writes: operator.writes.map((write) => ({ ...write, value: term(write.value) })),
    calls: operator.calls.map((call) => ({ ...call, callee: unrounded(call.callee) })),
  };
}

const mapTensors = (tensors: Tensors, change: (tensor: Tensor, name: string) => Tensor): Tensors =>
  Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, change(tensor, name)]));

const dot = (a: readonly number[], b: readonly number[]) =>
  a.reduce((sum, value, at) => (Number.isFinite(value) ? sum + value * b[at] : sum), 0);

/** Says what is wrong, if anything. Inputs are first moved a little, off the ties and kinks that round numbers sit on. */
export function differenceFault(spec: Spec, gradient: DerivedGradient, args: Arguments, seed = 0) {
  const dice = new Dice(seed);
  const run = (each: Spec, { tensors, params }: Arguments) =>
    evaluate(unrounded(each.bind(typesOf(each))), { tensors, params });
  const typesOf = (each: Spec) =>
    Object.fromEntries(Object.entries(gradient.backward.bindings()[0]).filter(([name]) => name in each.typeVariables));
  const moved = (tensor: Tensor, by: readonly number[], step: number) =>
    tensorFrom(
      "f64",
      tensor.shape,
      tensorValues(tensor).map((value, at) => value + step * by[at]),
    );
  const direction = ({ shape }: Tensor) => Array.from({ length: elementCount(shape) }, () => 2 * dice.next() - 1);
  const tensors = mapTensors(args.tensors, (tensor) =>
    isFloat(tensor.dtype) ? moved(tensor, direction(tensor), 1e-3) : tensor,
  );
  const fresh = (changed: Tensors = {}): Arguments => ({
    ...args,
    tensors: mapTensors({ ...tensors, ...changed }, (tensor) => ({ ...tensor, data: tensor.data.slice() })),
  });

  const plain = run(spec, fresh());
  const seeded = gradient.inputs.filter(({ kind }) => kind === "gradient").map(({ name }) => name);
  const seeds = Object.fromEntries(
    seeded.map((name) => {
      const weights = tensorValues(plain[name]).map((value) => (Number.isFinite(value) ? 2 * dice.next() - 1 : 0));
      return [name, tensorFrom("f64", plain[name].shape, weights)];
    }),
  );
  const outputs = run(gradient.forward ?? spec, fresh());
  const given = gradient.inputs.flatMap(({ kind, name }, at) =>
    kind === "gradient" ? [[gradient.backward.tensors[at].name, seeds[name]]] : [],
  );
  const known = { ...tensors, ...outputs, ...Object.fromEntries(given) };
  const gradients = Object.values(run(gradient.backward, backwardArguments(gradient, known, args.params)));
  for (const [name, tensor] of Object.entries(plain)) {
    const [wanted, got] = [tensor, outputs[name]].map(tensorValues);
    const agrees = (value: number, at: number) =>
      Object.is(value, got[at]) || Math.abs(value - got[at]) <= 1e-6 * (1 + Math.abs(value));
    if (!wanted.every(agrees)) return `the forward pass that saves gives another ${name}`;
  }
  for (const { name, output: holder } of gradient.differentiated.filter((each) => tensors[each.name])) {
    const [along, values] = [direction(tensors[name]), tensorValues(gradients[holder])];
    const derived = along.reduce((sum, value, at) => sum + value * values[at], 0);
    const measured = (step: number) => {
      const [up, down] = [step, -step].map((by) => run(spec, fresh({ [name]: moved(tensors[name], along, by) })));
      const change = (output: string) => {
        const below = tensorValues(down[output]);
        return tensorValues(up[output]).map((value, at) => value - below[at]);
      };
      return seeded.reduce((sum, output) => sum + dot(change(output), tensorValues(seeds[output])), 0) / (2 * step);
    };
    const allowed = 1e-5 * (1 + Math.hypot(...values.slice(0, 50_000)));
    if (![1e-6, 1e-8].some((step) => Math.abs(measured(step) - derived) <= allowed))
      return `the gradient of ${name} gives ${derived} along a direction where differences give ${measured(1e-6)}`;
  }
  return undefined;
}
