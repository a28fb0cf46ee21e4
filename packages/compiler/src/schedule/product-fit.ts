/** Finds the products that the matrix unit takes only after a cut, and those that are too small for it. */

import { assignsOf } from "../equations/equation.ts";
import { bool, type Expr } from "../expr/node.ts";
import { contracts, names, occurrencesOf } from "../expr/structure.ts";
import { store } from "../passes/store.ts";
import { likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { type Product, sideOf } from "./product-axes.ts";
import type { Cut } from "./redundancy.ts";
import { atMost } from "./sizing.ts";

/**
 * A product whose rows and columns are both reduced away gets a domain.
 *
 *   y = sum(max(z[m, n] for n) for m)   →   best[m] = max(z[m, n] for n);  y = sum(best[m] for m)
 */
export function exposeProduct(group: Group): Cut | undefined {
  for (const { node, around } of occurrencesOf(rootsOf(group))) {
    const rows = around.findLast((binder, at) =>
      around.slice(at + 1).some((inner) => contracts(node, binder.index, inner.index)),
    );
    if (rows?.kind !== "reduce" || rows.weight) continue;
    const stored = store(rows.body, [...group.domain, ...around.map(({ index }) => index)]);
    if (stored) return { ...stored, expr: rows.body };
  }
  return undefined;
}

/** A result that is contiguous along a batch index is stored with its columns last, and transposed afterwards. */
export function repackResult(group: Group, found: Product): Cut | undefined {
  const { row, column } = found;
  const [first, ...others] = assignsOf(group.equations);
  if (!first) return undefined;
  const { indices, value, domain } = first;
  const batch = domain.filter((index) => index !== row && index !== column);
  const last = batch.find((index) => index === indices.at(-1));
  const sides = [...sideOf(group, found, row, column), ...sideOf(group, found, column, row)];
  if (!last || others.length > 0 || sides.includes(last) || ![row, column].every((each) => names(value, each)))
    return undefined;
  const stored = domain.includes(column) ? store(value, [...batch, row, column]) : undefined;
  return stored && { ...stored, expr: value };
}

/** A smaller result would leave most of the smallest matrix instruction idle. */
const TINY = 64;

/** Whether the call is a batch of products whose results are tiny. */
export function isTiny(group: Group, found: Product): Expr {
  const { node, row, column } = found;
  const sides = [...sideOf(group, found, row, column), ...sideOf(group, found, column, row)];
  const isPlain = !node.weight && !node.body.heavy && group.domain.includes(column);
  return isPlain && sides.length < group.domain.length ? atMost(likelyPoints(sides), TINY) : bool(false);
}
