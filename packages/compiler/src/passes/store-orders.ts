/**
 * Sorts each row once, as deep as the ranks that are read, into memory.
 *
 *   x[m, argsort(x[m, e] for e in range(E))[r]]   →   order[m, r] = argsort(…)[r];  x[m, order[m, r]]
 */

import { definition, exprsOf } from "../equations/equation.ts";
import { max, min } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { and, eq, lt, or } from "../expr/logic.ts";
import { type Expr, hasHostRange, indexOver, int, nodesOf, type Sort } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, sort, substitution } from "../expr/rewrite.ts";
import { namedIndices } from "../expr/structure.ts";
import { type Extracted, extract } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { inMemoryOrder, overIndices, scratchFor } from "./store.ts";

/** The sort with its rank taken out, so that all reads of one order are one node. */
const orderOf = (node: Sort): Sort => sort(node.index, node.key, int(0), node.narrow);

/** The slow way, which needs no memory: the position that has `rank` others before it. */
export function rankByCounting({ index, key, rank, free }: Sort): Expr {
  const other = indexOver(index.lo, index.hi, [...free, index], "other");
  const otherKey = substitution([[index, other]])(key);
  const before = reduce("sum", other, or(lt(otherKey, key), and(eq(otherKey, key), lt(other, index))), int(1));
  return reduce("sum", index, eq(before, rank), index);
}

function stored(order: Sort, ranks: readonly Expr[]): ((rank: Expr) => Extracted) | undefined {
  const hull = hostRangeOf(order.index);
  if (!hull) return undefined;
  const length = extentOf(hull);
  const depth = min(length, ranks.map((rank) => hostRangeOf(rank)?.hi ?? length).reduce(max, int(0)));
  const rows = inMemoryOrder(namedIndices(order), [order.key]);
  const rank = indexOver(int(0), depth, [...order.free, order.index], "rank");
  const scratch = scratchFor("order", "i64", [...rows, rank]);
  if (!scratch) return undefined;
  const tensor = { ...scratch.tensor, values: hasHostRange(order.index) ? hull : undefined };
  const value = sort(order.index, order.key, rank, order.narrow);
  let equations = [
    overIndices({ ...definition(tensor, [...rows, rank], value, order.label?.text), indices: scratch.at }, [
      ...rows,
      rank,
    ]),
  ];
  return (at) => {
    const first = { equations, value: load(tensor, [...scratch.at.slice(0, -1), at]) };
    equations = [];
    return first;
  };
}

export const storeOrders: Pass = (equations, context) => {
  const sorts = nodesOf(equations.flatMap(exprsOf)).filter((expr) => expr.kind === "sort");
  const orders = new Map<Sort, ReturnType<typeof stored>>();
  return extract(equations, (expr, within) => {
    if (expr.kind !== "sort") return undefined;
    const order = orderOf(expr);
    const recurrent =
      within.kind === "sequence" &&
      nodesOf([order]).some(
        (each) => each.kind === "load" && within.members.some((member) => member.tensor === each.tensor),
      );
    if (!recurrent && !orders.has(order)) {
      const ranks = [expr, ...sorts.filter((other) => other.index.hi === order.index.hi)].map((each) => each.rank);
      orders.set(order, stored(order, ranks));
    }
    const found = orders.get(order)?.(expr.rank);
    if (found?.equations.length)
      context.note(`The order in ${describe(expr)} is found once a row, as deep as the ranks that are read.`);
    if (!found)
      context.note(`Slow way: the order in ${describe(expr)} cannot be stored, so each rank is found by counting.`);
    return found ?? { equations: [], value: rankByCounting(expr) };
  });
};
