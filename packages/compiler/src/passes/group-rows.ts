/**
 * Groups the rows that pick the same matrix, so that each group is a matrix product.
 *
 *   sum(x[m, k] * w[e[m], n, k] for k)   →   t[order[p], n] = sum(x[order[p], k] * w[g, n, k] for k) for p in the run of g
 */

import { type Assign, definition, exprsOf } from "../equations/equation.ts";
import { unflatten } from "../equations/source.ts";
import { mul, product } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and, le, not, withinAxis } from "../expr/logic.ts";
import {
  bool,
  constant,
  countsFromZero,
  type Expr,
  indexOver,
  indicesIn,
  int,
  type Load,
  nodesOf,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter, substitution } from "../expr/rewrite.ts";
import { factorsOf, isProductNest, names, narrowFloatOf, sumsOf } from "../expr/structure.ts";
import { type Extracted, extract } from "./extract.ts";
import type { Pass, PassContext } from "./pass.ts";
import { runsByKey } from "./runs-by-key.ts";
import { inMemoryOrder, scratchOver } from "./store.ts";

/** With fewer rows to a matrix, reading it once for each costs less than the grouping does. */
const FEWEST_ROWS = 8;

/** A factor that is picked by a key of the rows, and has columns of its own. Outside its tensor it makes the sum 0. */
function pickedMatrix(node: Expr): { key: Expr; size: Expr } | undefined {
  const term = sumsOf(node).at(-1)?.body;
  const loads = (term ? factorsOf(term) : []).flatMap(({ expr, divides }) =>
    expr.kind === "load" && !divides ? expr : [],
  );
  const keysOf = ({ args, tensor }: Load): { key: Expr; size: Expr }[] =>
    args.flatMap((key, axis) => {
      const ofRows =
        key.readsData && !key.heavy && key.free.length > 0 && key.free.every((row) => node.free.includes(row));
      const alone = args.every((other) => other === key || !key.free.some((row) => names(other, row)));
      return ofRows && alone ? { key, size: tensor.shape[axis] } : [];
    });
  return node.free.every(countsFromZero) ? loads.flatMap(keysOf)[0] : undefined;
}

function grouped(node: Expr, context: PassContext): Extracted | undefined {
  const picked = node.type === "f32" && !isProductNest(node) ? pickedMatrix(node) : undefined;
  if (!picked) return undefined;
  const { key, size } = picked;
  const withKey = (value: Expr): Expr =>
    rewriter(
      () => undefined,
      (expr) => (expr === key ? value : key.free.every((row) => expr.free.includes(row)) ? undefined : expr),
    )(node);
  const rows = inMemoryOrder(key.free, [key]);
  const sizes = rows.map(({ hi }) => hi);
  if (!isProductNest(withKey(int(0))) || !context.assume?.(le(mul(int(FEWEST_ROWS), size), product(sizes))))
    return undefined;

  const columns = node.free.filter((index) => !rows.includes(index));
  const taken = indicesIn(node);
  const [source, group] = [indexOver(int(0), product(sizes), [], "row"), indexOver(int(0), size, taken, "group")];
  const rowsAt = (position: Expr): ((expr: Expr) => Expr) =>
    substitution(unflatten(position, sizes).map((at, axis) => [rows[axis], at]));
  const runs = runsByKey(
    { source, key: rowsAt(source)(key), guard: bool(true), size, owner: "A table of matrices" },
    context.cooperative,
  );
  const run = runs.over(group, [...taken, group]);
  const value = rowsAt(run.source)(withKey(group));
  const domain = [...rows, ...columns];
  const { tensor, at } = scratchOver(node.label?.name ?? "part", "f32", domain, narrowFloatOf([node]));
  const unpicked: Assign = {
    ...definition(tensor, domain, constant("f32", 0)),
    guard: not(and(...withinAxis(key, size))),
  };
  const write: Assign = {
    ...definition(tensor, [group, run.place, ...columns], value, node.label?.text),
    indices: at.map(rowsAt(run.source)),
    scatters: true,
  };
  return { equations: [...runs.equations, unpicked, write], value: load(tensor, at) };
}

export const groupRows: Pass = (equations, context) => {
  if (context.deterministic) return [...equations];
  // A nest is grouped whole, from the outermost sum that leaves the key alone.
  const inner = new Set(
    nodesOf(equations.flatMap(exprsOf)).flatMap((expr) =>
      expr.kind === "reduce" && pickedMatrix(expr) ? expr.body : [],
    ),
  );
  return extract(equations, (expr, within, original) => {
    const found =
      expr.kind === "reduce" && within.kind === "assign" && !inner.has(original) ? grouped(expr, context) : undefined;
    if (found)
      context.note(`Where many rows of ${describe(expr)} pick the same matrix, they are grouped into one product.`);
    return found;
  });
};
