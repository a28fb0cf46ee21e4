/** Puts the values of an index in the order of a key from data, so that those with one key form a run. */

import { definition, domainOf, type Equation } from "../equations/equation.ts";
import { largestKey } from "../equations/order.ts";
import { add, max, min } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { convert, load } from "../expr/convert.ts";
import { and, le, select, withinAxis } from "../expr/logic.ts";
import { bool, type Expr, type Index, indexOver, int, labelled, newTensor } from "../expr/node.ts";
import { reduce, sort } from "../expr/rewrite.ts";

export interface Keyed {
  readonly source: Index;
  readonly key: Expr;
  /** A value takes part where this holds, and its key is from 0 to below `size`. */
  readonly guard: Expr;
  readonly size: Expr;
  /** Whose keys they are, for a message. */
  readonly owner: string;
  readonly text?: string;
}

export interface Runs {
  readonly equations: Equation[];
  /** An index over the run of a key, which none of `taken` is, and the value of the source at it. */
  over(key: Index, taken: readonly Index[]): { place: Index; source: Expr };
}

/** `byCounting` lets each value take the next place of its key, where programs can share counters. Otherwise they are sorted. */
export function runsByKey({ source, key, guard, size, owner, text }: Keyed, byCounting = false): Runs {
  const counted = and(guard, ...withinAxis(key, size));
  const counts = newTensor({ name: "counts", role: "scratch", dtype: "i64", shape: [size] });
  const starts = newTensor({ name: "starts", role: "scratch", dtype: "i64", shape: [size] });
  const [edge] = domainOf(starts.shape, ["key"]);
  const earlier = indexOver(int(0), edge, [edge], "earlier");
  const next = newTensor({ ...starts, name: "next", counts: true });
  const placed = newTensor({ name: "order", role: "scratch", dtype: "i64", shape: [extentOf(source)], values: source });
  const running = labelled(reduce("sum", earlier, bool(true), load(counts, [earlier])), { name: "starts" });
  const placing: Equation[] = [
    definition(next, [edge], running),
    {
      ...definition(placed, [source], source, text),
      indices: [load(next, [select(counted, key, int(-1))])],
      guard: counted,
      scatters: true,
    },
  ];
  return {
    equations: [
      {
        kind: "check",
        domain: [source],
        failed: le(int(largestKey(true)), size),
        message: `${owner} has 2^31 - 1 rows or more, which are too many to sort by.`,
      },
      definition(counts, [edge], int(0)),
      { ...definition(counts, [source], int(1), text), indices: [key], guard: counted, op: "sum", scatters: true },
      definition(starts, [edge], running),
      ...(byCounting ? placing : []),
    ],
    over(row, taken) {
      const start = load(starts, [row]);
      const place = indexOver(
        max(start, int(0)),
        min(add(start, load(counts, [row])), extentOf(source)),
        taken,
        "place",
      );
      const sorted = sort(source, convert(select(counted, key, int(largestKey(true))), "i32"), place, true);
      return { place, source: byCounting ? load(placed, [place]) : labelled(sorted, { name: "order" }) };
    },
  };
}
