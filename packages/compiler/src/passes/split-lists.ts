/**
 * Runs an index along a list of tensors of unequal lengths as an item, and a place in that item.
 *
 *   for i in range(N): w[i] = w[i] - g[i]   →   for t in range(Items) for i in range(length[t]): w[t, i] = w[t, i] - g[t, i]
 *
 * A list that is used in any other way is joined in scratch memory first, and an inout is dealt out again at the end.
 */

import {
  assignsOf,
  changeDomain,
  definition,
  domainOf,
  type Equation,
  exprsOf,
  loadsOf,
  mapEquation,
  type Simple,
  tensorsRead,
} from "../equations/equation.ts";
import { add, floordiv, max, min, mul, product, sub } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { type Expr, int, isConstant, newTensor, nodesOf, type Tensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import type { Host } from "../plan/host.ts";
import { groupEquations } from "../schedule/group.ts";
import { endangered } from "../schedule/protect-incoming.ts";
import type { PassContext } from "./pass.ts";

type Access = { readonly tensor: Tensor; readonly args: readonly Expr[] };

/** The elements in the widest load of the narrowest type. */
const VECTOR = 16;

const memoryOf = (tensor: Tensor): Tensor => tensor.incomingOf ?? tensor;

function accessesOf(equation: Equation): Access[] {
  const stores = assignsOf([equation]).map(({ tensor, indices }) => ({ tensor, args: indices }));
  return [...stores, ...loadsOf([equation])].filter(({ tensor }) => tensor.ragged);
}

function mapAccesses(equation: Equation, change: (access: Access) => Access | undefined): Equation {
  const inLoads = rewriter((expr) => {
    const access = expr.kind === "load" ? change(expr) : undefined;
    return access && load(access.tensor, access.args);
  });
  const inStore = <Part extends Simple>(part: Part): Part => {
    const access = part.kind === "assign" ? change({ tensor: part.tensor, args: part.indices }) : undefined;
    return access ? { ...part, tensor: access.tensor, indices: access.args } : part;
  };
  const loaded = mapEquation(equation, inLoads);
  return loaded.kind === "sequence" ? { ...loaded, members: loaded.members.map(inStore) } : inStore(loaded);
}

/** Whether the equation walks the list with its outermost index, and no reduction has a part in that. */
function walks(equation: Equation, { tensor, args: [first] }: Access): boolean {
  if (equation.kind === "sequence" || first !== equation.domain[0] || first.kind !== "index") return false;
  const heavy = occurrencesOf(exprsOf(equation)).flatMap(({ node, around }) => (around.length === 0 ? node : []));
  const isInside = nodesOf(heavy).some((expr) => expr.kind === "load" && expr.tensor === tensor);
  return (
    isConstant(first.lo, 0n) &&
    first.hi === tensor.shape[0] &&
    !isInside &&
    !heavy.some((expr) => expr.free.includes(first))
  );
}

function throughScratch(equations: readonly Equation[], list: Tensor): Equation[] {
  const { name, dtype, shape } = list;
  const domain = domainOf(shape);
  const stores = assignsOf(equations).filter(({ tensor }) => tensor === list);
  const read = [...tensorsRead(equations)].find(
    (tensor) => (list.role === "inout" ? tensor.incomingOf : tensor) === list,
  );
  const incoming = read ?? newTensor({ ...list, incomingOf: list });
  const [before, after] = ["joined", "updated"].map((word) =>
    newTensor({ name: `${name}_${word}`, role: "scratch", dtype, shape }),
  );
  // An inout that nothing writes has its incoming value as its final one.
  const isKept =
    stores.every(({ scatters }) => scatters) &&
    (stores.length > 0 || (list.role === "inout" && tensorsRead(equations).has(list)));
  return [
    ...(read ? [definition(before, domain, load(incoming, domain))] : []),
    ...(isKept ? [{ ...definition(after, domain, load(incoming, domain)), scatters: true }] : []),
    ...equations.map((equation) =>
      mapAccesses(equation, ({ tensor, args }) =>
        memoryOf(tensor) === list ? { tensor: tensor === read ? before : after, args } : undefined,
      ),
    ),
    ...(stores.length > 0 ? [definition(list, domain, load(after, domain))] : []),
  ];
}

/** The lists whose incoming values the scheduler would copy, which it can do only with whole tensors. */
function overwritten(equations: readonly Equation[]): Tensor[] {
  const groups = groupEquations(equations);
  return groups.flatMap((group, at) => endangered(group, groups.slice(at + 1).flat())?.incomingOf ?? []);
}

/** A range of each item, from its length. */
type Part = (length: Expr) => [lo: Expr, hi: Expr];

const WHOLE: Part = (length) => [int(0), length];
const inVectors = (length: Expr): Expr => mul(floordiv(length, int(VECTOR)), int(VECTOR));
/** A GPU moves whole vectors only up to an end that it knows to be a multiple of them, so the rest goes apart. */
const BODY_AND_TAIL: readonly Part[] = [
  (length) => [int(0), inVectors(length)],
  (length) => [inVectors(length), length],
];

export function splitLists(given: readonly Equation[], host: Host, context: PassContext): readonly Equation[] {
  const lists = [...new Set(given.flatMap(accessesOf).map(({ tensor }) => memoryOf(tensor)))];
  if (lists.length === 0) return given;
  const strays = given.flatMap((equation) => accessesOf(equation).filter((access) => !walks(equation, access)));
  const joined = lists.filter((list) => strays.some(({ tensor }) => memoryOf(tensor) === list));
  const parts =
    context.target.kind === "gpu" && lists.every(({ shape }) => shape.length === 1) ? BODY_AND_TAIL : [WHOLE];

  // Parts share no element, so each has tensors of its own, and does not wait for another.
  const items = parts.map(() => new Map<Tensor, Tensor>());
  const itemsOf = (tensor: Tensor, part: number): Tensor => {
    const shape = [tensor.ragged as Expr, ...tensor.shape];
    const incomingOf = tensor.incomingOf && itemsOf(tensor.incomingOf, part);
    if (!items[part].has(tensor))
      items[part].set(tensor, newTensor({ ...tensor, ragged: undefined, shape, incomingOf }));
    return items[part].get(tensor) as Tensor;
  };
  const split = (equation: Equation): Equation[] => {
    const [access] = accessesOf(equation);
    if (!access || equation.kind === "sequence") return [equation];
    // Lists with one starred name have the same lengths, so the first one's table serves all.
    const [{ table, ragged: count, shape }] = lists.filter((list) => list.ragged === access.tensor.ragged);
    const startOf = (item: Expr): Expr => min(max(load(table as Tensor, [item, int(1)]), int(0)), shape[0]);
    return parts.map((rangeOf, part) => {
      const walked = changeDomain(equation, (index, _, addIndex) => {
        if (index !== equation.domain[0]) return undefined;
        const item = addIndex(int(0), count as Expr, "item");
        const length = max(sub(startOf(add(item, int(1))), startOf(item)), int(0));
        return add(startOf(item), addIndex(...rangeOf(length), index.label?.name));
      });
      const within = walked.domain.slice(0, 2);
      return mapAccesses(
        walked,
        ({ tensor, args }) => tensor.ragged && { tensor: itemsOf(tensor, part), args: [...within, ...args.slice(1)] },
      );
    });
  };

  const direct = joined.reduce(throughScratch, [...given]).flatMap(split);
  const isSafe = overwritten(direct).every((tensor) => !items.some((own) => [...own.values()].includes(tensor)));
  for (const { name } of isSafe ? joined : lists)
    context.note(`The list ${name} is joined in scratch memory, since it is not only walked in order.`);
  context.note("Lists of tensors are reached through a table of their addresses.");
  const equations = isSafe ? direct : lists.reduce(throughScratch, [...given]).flatMap(split);
  for (const list of lists) {
    const strides = [host.strideOf(list, 0), ...list.shape.map((_, axis) => product(list.shape.slice(axis + 1)))];
    for (const part of parts.keys()) host.view(itemsOf(list, part), list, strides);
  }
  return equations;
}
