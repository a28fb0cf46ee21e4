/** A spec as its callers see it: with the stored tensors of its `layouts`, and sizes that those can bind. */

import { atomOf, printSize, type Size, same } from "@einkorn/layout";
import type { Outline } from "../check/outline.ts";
import type { Sampler, Workload } from "../extras.ts";
import type { Operator, Requirement, SizeBinding, Term } from "../operator.ts";
import type { DeclaredTensor, Spec } from "../spec.ts";
import { mapSubterms } from "../terms.ts";
import { integerNames, type LayoutEntry, readLayouts } from "./entries.ts";
import { foldLayout, mapOperatorTerms } from "./fold.ts";
import { compare, modulo, termOfSize, times, whole } from "./integers.ts";
import { StoredTensor } from "./stored-tensor.ts";

/** A size that only a count of blocks shows: `name` is `block` times the new size `count`. */
interface Blocked {
  readonly name: string;
  readonly block: number;
  readonly count: string;
}

/** Moves each size that a tensor with a layout bound to an axis that a caller passes. */
function rebindSizes(
  operator: Operator,
  laid: readonly LayoutEntry[],
  { document, producers }: Outline,
): [SizeBinding[], Blocked[]] {
  const blocked: Blocked[] = [];
  const axes = operator.tensors
    .filter(({ role, fallback }) => (role === "input" || role === "inout") && fallback === undefined)
    .flatMap(({ name: tensor, shapeText }) => {
      const stored = laid.find(({ name }) => name === tensor)?.storage.axes.map(({ size }) => atomOf(size));
      return (stored ?? shapeText.map((text) => ({ kind: "name" as const, text }))).map((atom, axis) => ({
        atom,
        tensor,
        axis,
      }));
    });
  const bindings = operator.sizes.map((binding): SizeBinding => {
    const { name } = binding;
    if (!laid.some((entry) => entry.name === binding.tensor)) return binding;
    const bare = axes.find(({ atom }) => atom?.text === name);
    if (bare) return { name, tensor: bare.tensor, axis: bare.axis, scale: 1n, offset: 0n };
    for (const { atom, tensor, axis } of axes) {
      if (
        atom?.kind !== "operation" ||
        atom.op !== "//" ||
        atomOf(atom.left)?.text !== name ||
        typeof atom.right !== "number"
      )
        continue;
      let count = `${name}_blocks`;
      while (
        producers.has(count) ||
        [...operator.tensors, ...operator.params, ...operator.sizes].some((each) => each.name === count)
      )
        count += "_";
      blocked.push({ name, block: atom.right, count });
      return { name: count, tensor, axis, scale: 1n, offset: 0n };
    }
    const remedy = `Some argument needs an axis of \`${name}\`, or of \`${name}\` over a number. Or make it a param.`;
    document.source.report(
      document.valueAt("layouts", binding.tensor),
      `Under this layout, no argument gives the size \`${name}\`. ${remedy}`,
    );
    return binding;
  });
  return [bindings, blocked];
}

function requirementsOf(
  { storage, shape, quoted }: LayoutEntry,
  term: (size: Size) => Term,
  blocked: readonly Blocked[],
): Requirement[] {
  const { place } = quoted;
  const text = (size: Size): string =>
    typeof size === "number" || atomOf(size)?.kind === "name" ? printSize(size) : `(${printSize(size, " ")})`;
  const open = storage.quotients.filter(
    (each) => !blocked.some(({ name, block }) => atomOf(each.whole)?.text === name && each.part === block),
  );
  return [
    ...open.map((each) => ({
      condition: compare("eq", modulo(term(each.whole), term(each.part)), whole(0)),
      text: `${text(each.whole)} % ${text(each.part)} == 0`,
      place,
    })),
    ...storage.modes.flatMap((room, mode) =>
      same(room, shape[mode])
        ? []
        : {
            condition: compare("le", term(shape[mode]), term(room)),
            text: `${text(shape[mode])} <= ${text(room)}`,
            place,
          },
    ),
  ];
}

function countedInBlocks(
  workload: Workload,
  at: number,
  blocked: readonly Blocked[],
  { document }: Outline,
): Workload["sizes"] {
  const entries = Object.entries(workload.sizes).map(([name, size]) => {
    const { block, count } = blocked.find((each) => each.name === name) ?? { block: 1, count: name };
    if (size % block !== 0)
      document.source.report(
        document.valueAt("workloads", at, "sizes", name),
        `A layout needs \`${name}\` to be a multiple of ${block}.`,
      );
    return [count, size / block];
  });
  return Object.fromEntries(entries);
}

export function applyLayouts(spec: Spec, outline: Outline): Spec {
  const namesOf = (operator: Operator): Map<string, Term> =>
    integerNames(operator, (name) => outline.scalars.has(name));
  const { laid, lists } = readLayouts(outline.document, spec.bind(), namesOf(spec.bind()));
  const [sizes, blocked] = rebindSizes(spec.bind(), laid, outline);
  const inBlocks = (term: Term): Term => {
    const found = term.kind === "size" && blocked.find(({ name }) => name === term.name);
    return found
      ? times(whole(found.block), { kind: "size", type: "i64", name: found.count })
      : mapSubterms(term, inBlocks);
  };
  const listed = <Tensor extends { name: string }>(tensor: Tensor): Tensor =>
    lists.includes(tensor.name) ? { ...tensor, list: true } : tensor;

  const known = new Map<Operator, Operator>();
  const stored = (logical: Operator): Operator => {
    const names = namesOf(logical);
    const term = (size: Size): Term => termOfSize(size, (name) => names.get(name) as Term);
    let operator = logical;
    for (const entry of laid) {
      const [tensor] = logical.tensors.filter(({ name }) => name === entry.name);
      operator = foldLayout(operator, new StoredTensor(tensor, entry, term), entry.quoted);
    }
    const requires = [...operator.requires, ...laid.flatMap((entry) => requirementsOf(entry, term, blocked))];
    return mapOperatorTerms({ ...operator, sizes, requires, tensors: operator.tensors.map(listed) }, inBlocks);
  };
  const bind: Spec["bind"] = (types) => {
    const logical = spec.bind(types);
    if (!known.has(logical)) known.set(logical, stored(logical));
    return known.get(logical) as Operator;
  };

  const inSamplers = (samplers: Spec["samplers"]): Spec["samplers"] =>
    new Map(
      [...samplers].map(([name, { special, share, ...sampler }]): [string, Sampler] => [
        name,
        {
          ...sampler,
          arguments: sampler.arguments.map(inBlocks),
          special: special && inBlocks(special),
          share: share && inBlocks(share),
        },
      ]),
    );
  const workloads = spec.workloads.map((workload, at) => ({
    ...workload,
    sizes: countedInBlocks(workload, at, blocked, outline),
    samplers: inSamplers(workload.samplers),
  }));
  outline.document.source.stopOnFaults();
  const tensors = spec.tensors.map((tensor): DeclaredTensor => {
    if (!laid.some(({ name }) => name === tensor.name)) return listed(tensor);
    const [{ shapeText }] = bind().tensors.filter(({ name }) => name === tensor.name);
    return {
      ...tensor,
      shapeText,
      text: tensor.text.replace(/\[[^=]*\]/, () => `[${tensor.star ? "*" : ""}${shapeText.join(", ")}]`),
    };
  });
  return { ...spec, tensors, workloads, samplers: inSamplers(spec.samplers), bind };
}
