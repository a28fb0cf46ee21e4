/** Differentiates one binding of an operator's types, and lays out the two operators that a training step runs. */

import {
  DTYPES,
  mapSubterms,
  type Operator,
  type Spec,
  subterms,
  type TensorDeclaration,
  type Term,
} from "@einkorn/spec";
import type { Draft } from "./draft.ts";
import { withoutCalls } from "./inline-calls.ts";
import { nameParts } from "./name-parts.ts";
import { keyOf } from "./print.ts";
import { GradientRefusal, namesIn, type Program, reduces } from "./program.ts";
import { holdsFloats, Reversal } from "./reverse.ts";
import { keep, saver } from "./saved.ts";
import { contains, isFloat, truth, whole } from "./terms.ts";

/** Where an input of the backward operator comes from. `name` is a tensor of the forward operator. */
export interface BackwardInput {
  /** `shape` is a tensor with no elements, which has that one's type and shape and then an axis of size 0. */
  readonly kind: "value" | "shape" | "gradient";
  readonly name: string;
}

export interface Differentiated {
  readonly name: string;
  /** Which of the backward operator's outputs holds its gradient. Inputs whose gradients are equal share one. */
  readonly output: number;
}

export interface Drafts {
  /** The operator with what it saves as further outputs. Missing if it saves nothing. */
  readonly forward?: Draft;
  readonly backward: Draft;
  /** Both passes as one operator, with every tensor required. */
  readonly step: Draft;
  readonly inputs: readonly BackwardInput[];
  /** The inputs that have gradients. */
  readonly differentiated: readonly Differentiated[];
  readonly notes: readonly string[];
}

const namesOf = (tensors: readonly { name: string }[]): string[] => tensors.map(({ name }) => name);

function reachedFrom(program: Program, roots: readonly string[], stops?: (name: string) => boolean): string[] {
  return program.ordered(roots, stops).flatMap(({ nodes }) => nodes);
}

/** The reads in a term that no reduction lies over. */
function directReads(term: Term): string[] {
  return term.kind === "read"
    ? [term.name]
    : reduces(term) || !isFloat(term)
      ? []
      : subterms(term).flatMap(directReads);
}

/** An inout may only keep statistics on the side: no output reads it, and inputs reach it through reductions alone. */
function checkInouts(program: Program, outputs: readonly string[], inputs: readonly string[]): void {
  const needed = reachedFrom(program, outputs);
  for (const { name } of program.withRole("inout")) {
    const direct = new Set([name]);
    for (const each of direct) for (const other of program.termsOf(each).flatMap(directReads)) direct.add(other);
    if (outputs.length === 0 || needed.includes(name) || inputs.some((input) => direct.has(input)))
      throw new GradientRefusal(`it updates ${name} in place`);
  }
}

function checkBits(program: Program, outputs: readonly string[], inputs: readonly string[]): void {
  const remakes = (term: Term): boolean =>
    term.kind === "bitcast" &&
    isFloat(term) &&
    reachedFrom(program, namesIn([term])).some((name) => inputs.includes(name));
  const owner = reachedFrom(program, outputs).find((name) =>
    program.termsOf(name).some((term) => contains(term, remakes)),
  );
  if (owner) throw new GradientRefusal(`${owner} is made from the bits of a float`);
}

/** A member of a recurrence that is then written to goes by two names, one for each value. */
function separateWrittenMembers(program: Program, outputs: readonly string[]): void {
  for (const { nodes } of program.ordered(outputs).filter(({ cyclic }) => cyclic)) {
    for (const name of nodes.filter((each) => program.writesTo(each).length > 0)) {
      const steps = program.fresh(`${name}_steps`);
      const tensor = program.tensors.get(name) as TensorDeclaration;
      const rename = (term: Term): Term =>
        mapSubterms(term.kind === "read" && term.name === name ? { ...term, name: steps } : term, rename);
      for (const { name: member, indices, value } of [...program.definitions.values()]) {
        if (!nodes.includes(member) && !member.endsWith("_steps")) continue;
        const own = program.set(member === name ? steps : member, indices, rename(value));
        if (member === name) program.set(name, indices, own);
      }
      program.declare(steps, "local", DTYPES[tensor.dtype].widened, tensor);
    }
  }
}

/** What a required input tells a call: its sizes, its starred axes and its type. */
function factsOf(tensor: TensorDeclaration, type?: string): string[] {
  const own = [...tensor.shape.map(keyOf), ...(tensor.star ? [`*${tensor.star}`] : [])];
  return [...(tensor.fallback === undefined ? own : []), ...(type ? [`type ${type}`] : [])];
}

export function differentiate(spec: Spec, operator: Operator): Drafts | undefined {
  const program = withoutCalls(operator);
  const [inputs, outputs] = (["input", "output"] as const).map((role) => program.withRole(role).filter(holdsFloats));
  if (!program.withRole("inout", "output").some(holdsFloats) || !program.withRole("inout", "input").some(holdsFloats))
    return undefined;
  checkInouts(program, namesOf(outputs), namesOf(inputs));
  checkBits(program, namesOf(outputs), namesOf(inputs));
  separateWrittenMembers(program, namesOf(outputs));
  nameParts(program);

  const outer = program.withRole("input", "inout", "output");
  const reversal = new Reversal(program);
  const gradientsOf = (tensors: readonly TensorDeclaration[], role: "input" | "output"): TensorDeclaration[] =>
    tensors.map((tensor) => {
      const fallback = role === "input" && tensors.length > 1 ? 0 : undefined;
      const gradient = { ...tensor, name: program.fresh(`grad_${tensor.name}`), role, fallback };
      program.tensors.set(gradient.name, { ...gradient, role: "local" });
      return gradient;
    });
  const [seeds, results] = [gradientsOf(outputs, "input"), gradientsOf(inputs, "output")];
  const paired = (keys: readonly TensorDeclaration[], values: readonly TensorDeclaration[]): Map<string, string> =>
    new Map(keys.map(({ name }, at) => [name, values[at].name]));
  reversal.run(paired(outputs, seeds), paired(inputs, results));

  const howSaved = saver(program, namesOf(outer.filter(({ role }) => role === "output")), reversal.rule.inverses);
  const isOuter = (name: string): boolean => namesOf(outer).includes(name);
  const needed = reachedFrom(program, namesOf(results), (name) => isOuter(name) || howSaved(name) !== undefined);
  const saves = needed.flatMap((name) => {
    const [saved, definition] = [isOuter(name) ? undefined : howSaved(name), program.definitions.get(name)];
    return saved && definition ? { name, ...keep(program, definition, saved) } : [];
  });
  const backward = program.copy();
  for (const { reading } of saves) if (reading) backward.definitions.set(reading.name, reading);

  const passed: [TensorDeclaration, BackwardInput][] = [
    ...outer
      .filter(({ name }) => needed.includes(name))
      .map((tensor): [TensorDeclaration, BackwardInput] => [
        { ...tensor, role: "input" },
        { kind: "value", name: tensor.name },
      ]),
    ...saves.map(({ input, output }): [TensorDeclaration, BackwardInput] => [
      input,
      { kind: "value", name: output.name },
    ]),
    ...seeds.map((seed, at): [TensorDeclaration, BackwardInput] => [
      seed,
      { kind: "gradient", name: outputs[at].name },
    ]),
  ];
  const variableOf = (name: string): string | undefined =>
    spec.tensors.find((tensor) => tensor.name === name && Object.hasOwn(spec.typeVariables, tensor.type))?.type;
  for (const tensor of outer.filter(({ role, name }) => role !== "output" && !needed.includes(name))) {
    const known = passed.flatMap(([each, { name }]) =>
      each.fallback === undefined ? factsOf(each, variableOf(name)) : [],
    );
    if (factsOf(tensor, variableOf(tensor.name)).every((fact) => known.includes(fact))) continue;
    const empty = {
      ...tensor,
      name: program.fresh(`${tensor.name}_shape`),
      role: "input" as const,
      shape: [...tensor.shape, whole(0)],
    };
    passed.push([empty, { kind: "shape", name: tensor.name }]);
  }
  const keys = results.map(({ name, shape, star, dtype }, at) => {
    const { indices, value } = (program.writesTo(name).length === 0 && program.definitions.get(name)) || {};
    const type = variableOf(inputs[at].name) ?? dtype;
    return value ? JSON.stringify([indices, keyOf(value), shape.map(keyOf), star, type]) : name;
  });
  const distinct = [...new Set(keys)];
  const wants = distinct.map((key) => ({
    name: program.fresh(`want_${inputs[keys.indexOf(key)].name}`),
    dtype: "bool" as const,
    fallback: truth(true),
  }));

  const { name, params } = operator;
  const forward = {
    name: `${name}__forward`,
    summary: `${name}, with what its gradient needs as further outputs.`,
    program,
    tensors: [...outer, ...saves.map(({ output }) => output)],
    params,
  };
  return {
    forward: saves.length > 0 ? forward : undefined,
    backward: {
      name: `${name}__backward`,
      summary: `The gradient of ${name}.`,
      program: backward,
      tensors: [...passed.map(([tensor]) => tensor), ...distinct.map((key) => results[keys.indexOf(key)])],
      params: [...params, ...wants],
    },
    step: {
      name: `${name}__step`,
      summary: `${name} and its gradient.`,
      program,
      tensors: [...outer, ...seeds, ...results].map((tensor) => ({ ...tensor, fallback: undefined })),
      params,
    },
    inputs: passed.map(([, source]) => source),
    differentiated: inputs.map(({ name }, at) => ({ name, output: distinct.indexOf(keys[at]) })),
    notes: [
      ...[...reversal.stabilisers]
        .filter((each) => needed.includes(each))
        .map((each) => `No result changes with ${each}, so no gradient flows through it.`),
      ...(saves.length > 0 ? [`The forward pass saves ${namesOf(saves).join(", ")}.`] : []),
    ],
  };
}
