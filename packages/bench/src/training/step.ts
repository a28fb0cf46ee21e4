/** A training step of an operator, forward and then backward, in the form of one operator that can be verified and timed. */

import type { Loaded } from "@einkorn/backends";
import { type DerivedGradient, requireGradient } from "@einkorn/compiler";
import { type Compiled, type CompileOptions, compile } from "@einkorn/runtime";
import { type Arguments, allocateTensor, bindCall, installPath, type Spec, type Tensor } from "@einkorn/spec";

type Tensors = Record<string, Tensor>;

/** It takes the operator's arguments and a gradient for each output, and gives the outputs and the inputs' gradients. */
export interface Step extends Spec {
  readonly training: { readonly spec: Spec; readonly gradient: DerivedGradient };
}

export const isStep = (spec: Spec): spec is Step => "training" in spec;

const named = ({ tensors }: Spec, role: string): string[] =>
  tensors.flatMap((tensor) => (tensor.role === role ? tensor.name : []));

/** Throws if the operator has no gradient. */
export function stepOf(spec: Spec): Step {
  const gradient = requireGradient(spec);
  const { name, file, workloads, samplers, tolerance, reference } = spec;
  return { ...gradient.step(), name, file, workloads, samplers, tolerance, reference, training: { spec, gradient } };
}

/** How each input of the backward operator is made from a tensor of the step or of the forward pass. */
function backwardInputs({ backward, inputs }: DerivedGradient): { name: string; from: string; empty: boolean }[] {
  return named(backward, "input").map((name, at) => {
    const { kind, name: source } = inputs[at];
    return { name, from: kind === "gradient" ? name : source, empty: kind === "shape" };
  });
}

export function backwardArguments(
  gradient: DerivedGradient,
  known: Readonly<Tensors>,
  params: Arguments["params"],
): Arguments {
  const tensors = backwardInputs(gradient).flatMap(({ name, from, empty }) => {
    const tensor = Object.hasOwn(known, from) ? known[from] : undefined;
    return tensor ? [[name, empty ? allocateTensor(tensor.dtype, [...tensor.shape, 0]) : tensor]] : [];
  });
  return { tensors: Object.fromEntries(tensors), params };
}

/** For PyTorch: the seed of each output, if it has one, and the inputs to differentiate by. */
export function autogradOf({ training: { spec, gradient } }: Step): object {
  const seeds = backwardInputs(gradient).filter((_, at) => gradient.inputs[at].kind === "gradient");
  const seeded = gradient.inputs.filter(({ kind }) => kind === "gradient").map(({ name }) => name);
  return {
    seeds: named(spec, "output").map((output) => seeds[seeded.indexOf(output)]?.name ?? null),
    inputs: gradient.differentiated.map(({ name }) => name),
  };
}

/** The step's outputs that are gradients, in the order of the inputs that they belong to. */
export function gradientNames(step: Step): string[] {
  return named(step, "output").slice(named(step.training.spec, "output").length);
}

function joined(step: Step, forward: Loaded, backward: Loaded): Loaded {
  const { spec, gradient } = step.training;
  const holders = gradient.differentiated.map(({ output }) => named(gradient.backward, "output")[output]);
  const saving = gradient.forward ?? spec;
  const own = ({ tensors, params }: Arguments): Arguments => {
    const names = [...named(spec, "input"), ...named(spec, "inout")];
    return { params, tensors: Object.fromEntries(names.map((name) => [name, tensors[name]])) };
  };
  const call = async (input: Arguments): Promise<Tensors> => {
    const outputs = await forward.call(own(input));
    const gradients = await backward.call(backwardArguments(gradient, { ...input.tensors, ...outputs }, input.params));
    const results = [...named(spec, "output"), ...named(spec, "inout")].map((name) => [name, outputs[name]]);
    return Object.fromEntries([...results, ...gradientNames(step).map((name, at) => [name, gradients[holders[at]]])]);
  };
  const prepare = (input: Arguments): (() => void) => {
    const { operator, shapes } = bindCall(saving, own(input));
    const declared = operator.tensors.filter(({ role }) => role === "output");
    const outputs = Object.fromEntries(declared.map(({ name, dtype }) => [name, allocateTensor(dtype, shapes[name])]));
    const first = forward.prepare?.(own(input), outputs);
    const second = backward.prepare?.(backwardArguments(gradient, { ...input.tensors, ...outputs }, input.params));
    return () => {
      first?.();
      second?.();
    };
  };
  const [first, second] = [forward, backward].map(({ onDevice }) => ({
    file: onDevice?.file,
    given: onDevice?.arguments,
  }));
  const onDevice = forward.onDevice && {
    worker: forward.onDevice.worker,
    file: installPath("packages/bench/src/training/step_on_device.py"),
    arguments: {
      forward: first,
      backward: second,
      outputs: named(saving, "output"),
      returned: named(spec, "output"),
      passed: backwardInputs(gradient),
      gradients: gradient.differentiated.map(({ output }) => output),
    },
  };
  return { call, prepare: forward.prepare && prepare, onDevice };
}

/** The operators that a step runs. Any other spec is its own. */
export function operatorsOf(spec: Spec): Spec[] {
  if (!isStep(spec)) return [spec];
  const { forward = spec.training.spec, backward } = spec.training.gradient;
  return [forward, backward];
}

export type Kernels = Pick<Compiled, "load" | "inspect"> & Pick<Loaded, "call">;

/** A step runs as its two operators, as it does in a Python package. Any other spec is compiled as it is. */
export function compileStep(spec: Spec, options: CompileOptions): Kernels {
  if (!isStep(spec)) return compile(spec, options);
  const [forward, backward] = operatorsOf(spec).map((each) => compile(each, options));
  return {
    call: joined(spec, forward, backward).call,
    load: async (types) => joined(spec, await forward.load(types), await backward.load(types)),
    inspect: (types) => backward.inspect(types),
  };
}
