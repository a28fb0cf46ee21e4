/**
 * Makes each tile of a product's rows a box of the indices that windows slide along, so that a copy engine can load it.
 *
 *   y[b, i, j, f] = sum(x[b, i + r, j + s, c] * w[f, r, s, c])   →   rows come in patches of, say, 8 b by 4 i by 4 j
 *
 * What a patch holds outside its tensor is loaded as 0 and is not stored.
 */

import { assignsOf, changeDomains } from "../equations/equation.ts";
import { unflatten } from "../equations/source.ts";
import { add, floordiv, mod, mul, product } from "../expr/arithmetic.ts";
import { and, eq } from "../expr/logic.ts";
import { type Expr, hasHostRange, type Index, int, isHost, nodesOf } from "../expr/node.ts";
import { byAtom, fromPolynomial, polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { isWindow } from "../expr/windows.ts";
import type { ScheduleContext } from "./context.ts";
import type { Group } from "./group.ts";
import { sideOfProduct } from "./operands.ts";
import { shrunk } from "./policy.ts";
import type { Product } from "./product-axes.ts";
import type { Patches } from "./schedule.ts";
import { atMost, choose, over, tilesOf, times } from "./sizing.ts";

const PATCH = 128;

/** The largest power of two, up to `most`, that divides the extent. */
function evenPart(extent: Expr, most: Expr): Expr {
  const parts = Array.from({ length: Math.log2(PATCH) }, (_, bit) => 2 << bit);
  return parts.reduce<Expr>(
    (sofar, part) => choose(and(atMost(part, most), eq(mod(extent, int(part)), int(0))), part, sofar),
    int(1),
  );
}

/** If the side is a load whose windows slide along `side`: when patches suit the call, and what schedules them. */
export function patchesOf(
  group: Group,
  found: Product,
  { own, side }: { own: Index; side: readonly Index[] },
  context: ScheduleContext,
): { suits: Expr; schedule(): void } | undefined {
  const { host, target, policy } = context;
  const source = sideOfProduct(found, own);
  if (
    target.kind !== "gpu" ||
    !target.tensorCopy ||
    !context.cooperative ||
    source.kind !== "load" ||
    found.node.weight
  )
    return undefined;
  const subscripts = side.map((index) => source.args.find((arg) => arg.free.includes(index)) as Expr);
  const steps = side.map((index, at) => fromPolynomial(byAtom(polynomialOf(subscripts[at]), index).quotient));
  const slides = subscripts.some((subscript) => found.around.some(({ index }) => isWindow(index, subscript)));
  const clipped = assignsOf(group.equations).every(({ tensor, indices }) =>
    side.every((index) => tensor.shape[indices.indexOf(index)] === index.hi && index !== indices.at(-1)),
  );
  const summed = [...found.around, found.node].map(({ index }) => index);
  const plain =
    source.args.at(-1) === found.node.index && [...side, ...summed].every(hasHostRange) && steps.every(isHost);
  if (
    !slides ||
    !plain ||
    !clipped ||
    group.equations.some((each) => each.kind === "check" || each.domain.length < group.domain.length)
  )
    return undefined;

  // Constant extents spare each turn of the loop its divisions.
  for (const part of nodesOf(summed.map(({ hi }) => hi))) host.markConstant(part);
  const size = int(shrunk(policy, PATCH));
  const blocks: Expr[] = [];
  for (const index of side.toReversed()) {
    const room = over(size, product(blocks));
    blocks.unshift(
      host.defineConstant(
        `PATCH_${describe(index).toUpperCase()}`,
        index === side[0] ? room : evenPart(index.hi, room),
      ),
    );
  }
  const counts = side.map((index, at) => host.define(`${describe(index)}_patches`, tilesOf(index.hi, blocks[at]), 0));
  const wastesLittle = atMost(times(counts[0], blocks[0], 7), times(side[0].hi, 8));
  const suits = and(
    wastesLittle,
    eq(mod(found.node.index.hi, int(8)), int(0)),
    ...steps.map((step) => eq(step, int(1))),
  );

  const schedule = (): void => {
    const last = group.domain.findLast((index) => side.includes(index));
    const order = group.domain.flatMap((index) => (index === last ? side : side.includes(index) ? [] : [index]));
    let patches: Patches | undefined;
    const { equations } = changeDomains(order, group.equations, (index, _, addIndex) => {
      if (index === side[0]) {
        const row = addIndex(int(0), host.define("rows", times(size, ...counts), 0), side.map(describe).join("_"));
        const [corner, lanes] = [unflatten(floordiv(row, size), counts), unflatten(mod(row, size), blocks)];
        const sides = blocks.map((block, at) => ({
          block,
          step: steps[at],
          position: add(mul(corner[at], block), lanes[at]),
        }));
        patches = { row, size, sides };
      }
      return patches?.sides[side.indexOf(index)]?.position;
    });
    context.note(
      `${side.map(describe).join(" and ")} come in patches, which the copy engine loads with their padding.`,
    );
    context.schedule(equations, { ...context, patches, split: false });
  };
  return { suits, schedule };
}
