/** Finds the matrix product of a group, and the indices that are its rows and its columns. */

import { changeDomains } from "../equations/equation.ts";
import { unflatten } from "../equations/source.ts";
import { mul, product } from "../expr/arithmetic.ts";
import { type Expr, hasHostRange, type Index, isConstant, type Reduction } from "../expr/node.ts";
import {
  contracts,
  factorsOf,
  isProduct,
  namedIndices,
  names,
  type Occurrence,
  occurrencesOf,
} from "../expr/structure.ts";
import { type Group, groupOf, rootsOf } from "./group.ts";
import { isOwner } from "./ragged.ts";

export interface Product {
  readonly node: Reduction;
  readonly around: Occurrence["around"];
  readonly row: Index;
  /** An index of the domain, or else that of a reduction around the product. */
  readonly column: Index;
}

export const operandsOf = (node: Reduction): Expr[] => [
  ...factorsOf(node.body).map((factor) => factor.expr),
  ...(node.weight ? [node.weight.score] : []),
];

function pairIn({ node, around }: Occurrence, rows: readonly Index[], columns: readonly Index[]): Product | undefined {
  for (const column of columns.toReversed()) {
    const partners = rows.filter((each) => contracts(node, each, column));
    // Others can be merged into an index that is ragged or bounds the sum, but it cannot be merged into them.
    const row = partners.findLast((each) => !hasHostRange(each) || node.index.free.includes(each)) ?? partners.at(-1);
    if (row) return { node: node as Reduction, around, row, column };
  }
  return undefined;
}

/** The outermost product between indices of the domain, or failing that between one and a reduction's index. */
export function findProduct(group: Group): Product | undefined {
  const occurrences = occurrencesOf(rootsOf(group), ({ node }) => node.kind !== "scan");
  const free = group.domain.filter((index) => !isOwner(index, group.domain));
  const outer = ({ around }: Occurrence): Index[] =>
    free.filter((index) => !around.some((binder) => binder.index === index));
  const direct = occurrences.flatMap((each) => pairIn(each, outer(each), outer(each)) ?? []);
  const nests = ({ node }: Product): boolean =>
    occurrences.some((each) => each.around.includes(node) && isProduct(each.node));
  const rank = (each: Product): number =>
    2 * (namedIndices(each.node).length - each.around.length) + Number(nests(each));
  const widest = direct.toSorted((a, b) => rank(b) - rank(a))[0];
  return (
    widest ??
    occurrences.flatMap(
      (each) =>
        pairIn(
          each,
          outer(each),
          each.around.map((binder) => binder.index),
        ) ?? [],
    )[0]
  );
}

/** The indices of the domain that could join `own` as one axis of the product, in the order to merge them. */
export function sideOf(group: Group, { node }: Product, own: Index, other: Index): Index[] {
  const opposite = operandsOf(node).filter((operand) => names(operand, other));
  const joins = (index: Index): boolean =>
    index === own ||
    (hasHostRange(index) &&
      isConstant(index.lo, 0n) &&
      !isOwner(index, group.domain) &&
      names(node, index) &&
      !opposite.some((operand) => names(operand, index)) &&
      !node.index.free.includes(index));
  const side = group.domain
    .filter(joins)
    .filter((index) => group.equations.every((each) => each.domain.includes(index) === each.domain.includes(own)));
  // The index that bounds the sum varies slowest, so that a tile's rows have nearly the same range.
  return node.index.free.includes(own) || !hasHostRange(own) || !isConstant(own.lo, 0n)
    ? [own, ...side.filter((index) => index !== own)]
    : side;
}

/** Whether an operand lies in panels of columns: the rest of its side is further out in memory than the sum's index. */
export function isPanelled({ node, column }: Product, side: readonly Index[]): boolean {
  return operandsOf(node).some(({ kind, args }) => {
    const outermost = args.findIndex((arg) => names(arg, node.index));
    return (
      kind === "load" &&
      args.at(-1) === column &&
      side.every((index) => index === column || args.slice(0, Math.max(0, outermost)).includes(index))
    );
  });
}

/** The group with those indices merged into one, in row-major order. */
export function mergeIndices(group: Group, merged: readonly Index[]): Group {
  const sizes = merged.map((index) => index.hi);
  const inner = product(sizes.slice(1));
  const last = group.domain.findLast((index) => merged.includes(index)) as Index;
  const order = group.domain.flatMap((index) => (index === last ? merged : merged.includes(index) ? [] : [index]));
  let coordinates: Expr[] = [];
  const { equations } = changeDomains(order, group.equations, (index, { lo, hi }, add) => {
    if (index === merged[0])
      coordinates = unflatten(
        add(mul(lo, inner), mul(hi, inner), merged.map((each) => each.label?.name ?? "i").join("_")),
        sizes,
      );
    return coordinates[merged.indexOf(index)];
  });
  return groupOf(equations);
}
