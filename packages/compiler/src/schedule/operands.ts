/**
 * Finds arithmetic on an operand that many rows share, to be done once by a kernel of its own.
 *
 *   y[m, n] = sum(x[m, k] * decode(w[n, k]) for k)   →   plain[n, k] = decode(w[n, k]);  y[m, n] = sum(x[m, k] * plain[n, k] for k)
 */

import { changeDomains, definition, domainOf, type Equation } from "../equations/equation.ts";
import { mul } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and, eq } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int, newTensor, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import {
  factorsOf,
  literalExtent,
  namedIndices,
  names,
  narrowFloatOf,
  occurrencesOf,
  productOf,
} from "../expr/structure.ts";
import { isWindow } from "../expr/windows.ts";
import { store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { type Product, sideOf } from "./product-axes.ts";
import { applyCut, type Cut } from "./redundancy.ts";
import { atMost } from "./sizing.ts";

const CHEAP = new Set(["add", "sub", "mul", "neg", "cast", "select", "rounded"]);

/** The factors of a product's term that name `own`. Those that name neither side go with the rows. */
export function sideOfProduct({ node: { body, type }, row, column }: Product, own: Index): Expr {
  return productOf(
    factorsOf(body).filter(({ expr }) => (own === row ? !names(expr, column) : names(expr, column))),
    type,
  );
}

/** Whether a side of the product is more than a load. */
export function isDecoded(found: Product, own: Index): boolean {
  const { node } = found;
  const side = sideOfProduct(found, own);
  return !node.weight && side.kind !== "load" && !side.heavy && names(side, node.index);
}

/** The equations with one side of their product stored first, in the type that the matrix unit takes. */
export function storeSide(group: Group, found: Product, own: Index): Cut | undefined {
  const { node } = found;
  const [side, other] = [own, own === found.row ? found.column : found.row].map((each) => sideOfProduct(found, each));
  const plain = namedIndices(side).every((index) =>
    nodesOf([side]).some((each) => each.kind === "load" && each.args.includes(index)),
  );
  const stored =
    plain && node.type !== "i64" ? store(side, group.domain, narrowFloatOf([side, other]) ?? node.type) : undefined;
  return stored && { ...stored, expr: node.body, load: mul(stored.load, other) };
}

/** An operand that is contiguous along neither the depth nor its own side is copied first, with the depth last. */
export function repackOperand(found: Product): Cut | undefined {
  const { index } = found.node;
  for (const own of [found.row, found.column]) {
    const side = sideOfProduct(found, own);
    const [axis, last] = [side.args.indexOf(index), side.args.at(-1)];
    if (side.kind !== "load" || axis < 0 || !last || last === own || names(last, index)) continue;
    const { tensor } = side;
    if ((last.kind !== "index" && !last.free.some((each) => isWindow(each, last))) || tensor.presence) continue;
    const depthLast = <T>(items: readonly T[]): T[] => [...items.toSpliced(axis, 1), items[axis]];
    const copy = newTensor({
      name: `${tensor.name}_packed`,
      role: "scratch",
      dtype: tensor.dtype,
      precision: tensor.precision,
      shape: depthLast(tensor.shape),
    });
    const domain = domainOf(
      tensor.shape,
      side.args.map((arg) => describe(namedIndices(arg)[0] ?? index)),
    );
    const equation = definition(copy, depthLast(domain), load(tensor, domain));
    return { equation, expr: side, load: load(copy, depthLast(side.args)) };
  }
  return undefined;
}

/** A costly float function inside a reduction, of indices that leave out one of the grid's. */
export function sharedFunction(group: Group, grid: readonly Index[]): Cut | undefined {
  const lacks = (expr: Expr): boolean =>
    grid.some((index) => !expr.free.includes(index) && literalExtent(index) === undefined);
  for (const { node } of occurrencesOf(rootsOf(group))) {
    if (node.kind !== "reduce" || lacks(node)) continue;
    const costly = nodesOf([node.body], (expr) => names(expr, node.index)).findLast(
      (expr) =>
        expr.kind === "apply" &&
        expr.type === "f32" &&
        !CHEAP.has(expr.op) &&
        expr.readsData &&
        !expr.heavy &&
        lacks(expr),
    );
    const stored = costly && store(costly);
    if (stored) return { ...stored, expr: costly };
  }
  return undefined;
}

/** From this many uses of each element on, a decoded operand is worth its trip through memory. */
const MANY_USES = 1024;

/**
 * Schedules a product with a decoded operand for a GPU, and says whether it has one. Many rows get the operand from
 * memory. A single row of `f32` needs no matrix unit.
 */
export function scheduleDecoded(group: Group, found: Product, context: ScheduleContext): boolean {
  const { row, column } = found;
  const sides =
    group.domain.includes(column) && hasHostRange(row) ? [column, row].filter((own) => isDecoded(found, own)) : [];
  if (sides.length === 0) return false;
  const { host } = context;
  const run = (equations: readonly Equation[], products?: boolean) => (): void =>
    context.schedule(equations, { ...context, products });
  const [own] = sides;
  const users = sideOf(group, found, own === row ? column : row, own);
  const cut = found.around.length === 0 ? storeSide(group, found, own) : undefined;
  const fused = (): void => {
    const { equations } = changeDomains(group.domain, group.equations, (index) =>
      users.includes(index) ? index.lo : undefined,
    );
    const isNarrow = narrowFloatOf([row, column].map((each) => sideOfProduct(found, each))) !== undefined;
    const single =
      own === column && !isNarrow ? and(...users.map((index) => eq(likelyExtent(index), int(1)))) : bool(false);
    host.branch(single, run(equations, false), run(group.equations, true));
  };
  if (cut)
    context.note(
      `Where ${MANY_USES} rows or more share it, an operand of ${describe(found.node)} is computed once and stored.`,
    );
  if (cut) host.branch(atMost(MANY_USES, likelyPoints(users)), run(applyCut(group.equations, cut, context)), fused);
  else fused();
  return true;
}
