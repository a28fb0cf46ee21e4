/** Hands a provider real lists, where a spec allows them. */

import { cloneTensor, copyElements, isRowMajor, type Tensor, type TensorDeclaration } from "@einkorn/spec";
import type { Runner } from "./judge.ts";

/** A view for each item: each place of the first axis, or under a star four unequal runs, of which one is empty. */
function itemsOf({ star }: TensorDeclaration, tensor: Tensor): Tensor[] {
  const [[length, ...shape], [stride, ...strides]] = [tensor.shape, tensor.strides];
  if (!star)
    return Array.from({ length }, (_, at) => ({ ...tensor, shape, strides, offset: tensor.offset + at * stride }));
  const cuts = [0, 0.2, 0.2, 0.9, 1].map((share) => Math.round(share * length));
  return cuts
    .slice(1)
    .map((end, at) => ({ ...tensor, shape: [end - cuts[at], ...shape], offset: tensor.offset + cuts[at] * stride }));
}

/** Dense arguments go as items that are allocated apart. Others go as plain tensors, which a list may be too. */
export function throughLists(run: Runner): Runner {
  return async (operator, input) => {
    const listed = operator.tensors
      .filter(({ list }) => list)
      .map((declared) => ({ declared, tensor: input.tensors[declared.name] }));
    const suits = listed.every(
      ({ declared, tensor }) =>
        isRowMajor(tensor) && tensor.shape.length === declared.shape.length && tensor.shape[0] > 0,
    );
    if (listed.length === 0 || !suits) return run(operator, input);
    const views = listed.map(({ declared, tensor }): [string, Tensor[]] => [declared.name, itemsOf(declared, tensor)]);
    const lists = Object.fromEntries(views.map(([name, items]) => [name, items.map((item) => cloneTensor(item))]));
    const tensors = Object.fromEntries(Object.entries(input.tensors).filter(([name]) => !Object.hasOwn(lists, name)));
    const results = await run(operator, { ...input, tensors, lists });
    for (const [name, items] of views) for (const [at, item] of items.entries()) copyElements(lists[name][at], item);
    return results;
  };
}
