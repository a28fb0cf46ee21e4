/**
 * Copies an inout first, if its incoming value is read where it may have been overwritten.
 *
 *   x[i] = x[N - 1 - i]   →   before[i] = x[i];  x[i] = before[N - 1 - i]
 *
 * An element that is read only by the one that replaces it needs no copy.
 */

import { assignsOf, definition, domainOf, type Equation, exprsOf, loadsOf, partsOf } from "../equations/equation.ts";
import { load } from "../expr/convert.ts";
import { type Load, newTensor, nodesOf, type Tensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import { isProduct, occurrencesOf } from "../expr/structure.ts";
import { groupEquations } from "../schedule/group.ts";
import { mapEquations, type Pass } from "./pass.ts";

/** Whether a load in the group that writes its tensor is sure to come before the store to its element. */
function precedesStore(read: Load, group: readonly Equation[]): boolean {
  const store = assignsOf(group).find(
    (each) =>
      each.tensor === read.tensor.incomingOf &&
      !each.scatters &&
      each.indices.every((index, axis) => index === read.args[axis]),
  );
  if (!store) return false;
  const parts = group.flatMap(partsOf);
  const readers = parts.filter((part) => loadsOf([part]).includes(read));
  if (readers.some((part) => part.domain.length !== store.domain.length)) return false;
  // A reduction over the row is done before the row is stored, unless several programs each compute it.
  const occurrences = occurrencesOf(group.flatMap(exprsOf));
  const across = occurrences.filter(
    ({ node }) => node.kind !== "scan" && read.free.includes(node.index) && nodesOf([node]).includes(read),
  );
  const shared = occurrences.some(({ node }) => isProduct(node));
  return (
    across.length === 0 ||
    (group[0].kind !== "sequence" && !shared && across.every(({ around }) => around.length === 0))
  );
}

function endangered(equations: readonly Equation[]): Tensor | undefined {
  const written = new Set<Tensor>();
  for (const group of groupEquations(equations)) {
    const writes = new Set(assignsOf(group).map((each) => each.tensor));
    const unsafe = loadsOf(group).find((read) => {
      const memory = read.tensor.incomingOf;
      return memory && (written.has(memory) || (writes.has(memory) && !precedesStore(read, group)));
    });
    if (unsafe) return unsafe.tensor;
    for (const tensor of writes) written.add(tensor);
  }
  return undefined;
}

export const protectIncoming: Pass = (equations, context) => {
  const copies: Equation[] = [];
  let current = [...equations];
  for (let incoming = endangered(current); incoming; incoming = endangered(current)) {
    const { name, dtype, shape } = incoming;
    const copy = newTensor({ name: `${name}_before`, role: "scratch", dtype, shape });
    const domain = domainOf(shape);
    copies.push(definition(copy, domain, load(incoming, domain)));
    const original = incoming;
    current = mapEquations(
      current,
      rewriter((expr) => (expr.kind === "load" && expr.tensor === original ? load(copy, expr.args) : undefined)),
    );
    context.note(`${name} is copied first, because its incoming value is read where it may have been overwritten.`);
  }
  return [...copies, ...current];
};
