/** The algebra of layouts. Where a condition depends on a size known only at run time, it is taken to hold. */

import { LayoutError } from "../scanner.ts";
import { mul, operate, product, provesAtMost, type Size, same } from "../size.ts";
import {
  cosize,
  fromLeaves,
  integerStride,
  isBasis,
  isTuple,
  joined,
  type Layout,
  type Leaf,
  leavesOf,
  makeLayout,
  modesOf,
  type Nested,
  printLayout,
  sameStride,
  scaled,
  sizeOf,
} from "./layout.ts";

/** A tuple applies to a layout mode by mode, and `_` leaves a mode as it is. */
export type Tiler = Nested<Layout | "_">;

function byMode(layout: Layout, tiler: Tiler, operation: (mode: Layout, tile: Layout) => Layout): Layout {
  if (!isTuple(tiler)) return tiler === "_" ? layout : operation(layout, tiler);
  const modes = modesOf(layout);
  if (tiler.length > modes.length) {
    throw new LayoutError(`The tiler has ${tiler.length} modes, and ${printLayout(layout)} has only ${modes.length}.`);
  }
  return joined(modes.map((mode, at) => byMode(mode, tiler[at] ?? "_", operation)));
}

function merged(leaves: readonly Leaf[]): Leaf[] {
  const runs: Leaf[] = [];
  for (const leaf of leaves.filter(({ size }) => size !== 1)) {
    const last = runs.at(-1);
    if (last && sameStride(scaled(last.stride, last.size), leaf.stride))
      runs[runs.length - 1] = { ...last, size: mul(last.size, leaf.size) };
    else runs.push(leaf);
  }
  return runs;
}

/** The same function of one integer, in as few modes as it takes. A profile keeps the modes that it has. */
export function coalesce(layout: Layout, profile: Tiler = layout): Layout {
  return byMode(layout, profile, (mode) => fromLeaves(merged(leavesOf(mode))));
}

/** `size` steps of `step` through the leaves. `reached` sums how far the steps go in each leaf but the last. */
function walk(leaves: readonly Leaf[], size: Size, step: Size, reached: number[]): Leaf[] | undefined {
  const taken: Leaf[] = [];
  let [left, stride] = [size, step];
  for (const [at, leaf] of leaves.slice(0, -1).entries()) {
    const room = operate("ceil_div", leaf.size, stride);
    const count = operate("min", room, left);
    if (typeof leaf.size === "number" && typeof stride === "number" && typeof left === "number") {
      const divides = leaf.size % stride === 0 || stride % leaf.size === 0;
      if (count !== left && !(divides && left % Number(count) === 0)) return undefined;
      reached[at] += (Number(count) - 1) * stride;
    }
    if (count !== 1) taken.push({ size: count, stride: scaled(leaf.stride, stride) });
    left = operate("//", left, count);
    stride = operate("ceil_div", stride, leaf.size);
  }
  const last = { size: left, stride: scaled(leaves[leaves.length - 1].stride, stride) };
  return left !== 1 || taken.length === 0 ? [...taken, last] : taken;
}

function compose(outer: Layout, inner: Layout): Layout {
  const refuse = (reason: string): never => {
    throw new LayoutError(`No layout is ${printLayout(outer)} after ${printLayout(inner)}: ${reason}.`);
  };
  const paths = new Map<string, { leaves: Leaf[]; reached: number[] }>();
  const part = (modes: readonly number[]): { leaves: Leaf[]; reached: number[] } => {
    const mode = modes.reduce(
      (within, at) => modesOf(within)[at] ?? refuse(`the first has no mode ${modes.join(".")}`),
      outer,
    );
    const leaves = leavesOf(coalesce(mode));
    const path = paths.get(modes.join()) ?? { leaves, reached: leaves.map(() => 0) };
    paths.set(modes.join(), path);
    return path;
  };
  const through = (mode: Layout): Layout => {
    if (isTuple(mode.shape)) return joined(modesOf(mode).map(through));
    const [{ size, stride }] = leavesOf(mode);
    const step = isBasis(stride) ? stride.coefficient : stride;
    if (step === 0) return makeLayout(size, 0);
    const { leaves, reached } = part(isBasis(stride) ? stride.modes : []);
    if (typeof step === "number" && step < 0 && leaves.length > 1)
      refuse("a negative stride leaves the first one's shape");
    return fromLeaves(
      walk(leaves, size, step, reached) ?? refuse(`${printLayout(mode)} does not divide the first one's shape evenly`),
    );
  };
  const result = through(inner);
  for (const { leaves, reached } of paths.values()) {
    if (leaves.some(({ size }, at) => typeof size === "number" && reached[at] >= size)) {
      refuse("the second one's modes together run over the end of a mode of the first");
    }
  }
  return result;
}

/** The layout that is `outer(inner(c))` at each coordinate `c` of `inner`. */
export const composition = (outer: Layout, inner: Tiler): Layout => byMode(outer, inner, compose);

interface Step {
  readonly size: Size;
  readonly stride: Size;
  /** How far apart its elements are in the layout's own order. */
  readonly weight: Size;
}

/** The leaves that move, with integer strides. */
function stepsOf(leaves: readonly Leaf[], need: string): Step[] {
  const steps = leaves.map(({ size, stride }, at) => ({
    size,
    stride: size === 1 ? 0 : integerStride(stride, need),
    weight: product(leaves.slice(0, at).map((earlier) => earlier.size)),
  }));
  return steps.filter(({ stride }) => stride !== 0);
}

/** The steps from the shortest up, each of which must pass all that those before it reach. */
function risingSteps(leaves: readonly Leaf[], layout: Layout, need: string): Step[] {
  const steps = stepsOf(leaves, need).sort((a, b) => {
    if (same(a.stride, b.stride)) return 0;
    if (provesAtMost(a.stride, b.stride)) return -1;
    if (provesAtMost(b.stride, a.stride)) return 1;
    throw new LayoutError(`The order of the strides of ${printLayout(layout)} is known only at run time.`);
  });
  for (const [at, { stride }] of steps.entries()) {
    if (typeof stride === "number" && stride < 0)
      throw new LayoutError(`${printLayout(layout)} has a negative stride.`);
    const reach = at === 0 ? 1 : mul(steps[at - 1].size, steps[at - 1].stride);
    const isShort = typeof stride === "number" && typeof reach === "number" && stride < reach;
    if (isShort || (at > 0 && same(stride, steps[at - 1].stride))) {
      throw new LayoutError(
        `The modes of ${printLayout(layout)} overlap or interleave, so it has no complement and no left inverse.`,
      );
    }
  }
  return steps;
}

/** The layout of the copies that fill `bound` offsets, in rising order. */
export function complement(layout: Layout, bound: Size = 1): Layout {
  const moving = leavesOf(layout).filter(({ size, stride }) => size !== 1 && stride !== 0);
  const [{ stride: basis } = { stride: 0 }] = moving;
  if (moving.length === 1 && isBasis(basis)) {
    const plain = complement(makeLayout(moving[0].size, basis.coefficient), bound);
    return compose(makeLayout(2, { ...basis, coefficient: 1 }), plain);
  }
  const gaps: Leaf[] = [];
  let reach: Size = 1;
  for (const { size, stride } of risingSteps(moving, layout, "the quotient of two strides")) {
    gaps.push({ size: operate("//", stride, reach), stride: reach });
    reach = mul(size, stride);
  }
  if (typeof bound === "number" && bound < 1)
    throw new LayoutError(`The bound of a complement must be 1 or more, not ${bound}.`);
  return coalesce(fromLeaves([...gaps, { size: operate("ceil_div", bound, reach), stride: reach }]));
}

/** The longest layout `inverse` with `layout(inverse(i)) = i`. */
export function rightInverse(layout: Layout): Layout {
  const steps = stepsOf(leavesOf(coalesce(layout)), "an order of the strides").sort(
    (a, b) => Number(a.size) - Number(b.size) || 0,
  );
  const chain: Leaf[] = [];
  for (let reach: Size = 1; ; ) {
    const at = steps.findIndex(({ stride }) => same(stride, reach));
    if (at < 0) return coalesce(fromLeaves(chain));
    const [{ size, weight }] = steps.splice(at, 1);
    chain.push({ size, stride: weight });
    reach = mul(reach, size);
  }
}

/** A layout `inverse` with `inverse(layout(i)) = i`. Along a stride of 0, it gives the first such `i`. */
export function leftInverse(layout: Layout): Layout {
  const steps = risingSteps(leavesOf(coalesce(layout)), layout, "an order of the strides");
  if (steps.length === 0) return makeLayout(sizeOf(layout.shape), 0);
  const leaves = steps.map(({ size, stride, weight }, at): Leaf => {
    const next = steps[at + 1]?.stride ?? mul(size, stride);
    const rest = operate("%", next, stride);
    if (typeof rest === "number" && rest !== 0)
      throw new LayoutError(`The strides of ${printLayout(layout)} do not divide each other, so no layout inverts it.`);
    return { size: operate("//", next, stride), stride: weight };
  });
  return coalesce(fromLeaves([{ size: steps[0].stride, stride: 0 }, ...leaves]));
}

/** Each tiled mode becomes two: the place within a tile, and the tile. */
export function logicalDivide(layout: Layout, tiler: Tiler): Layout {
  return byMode(layout, tiler, (mode, tile) => compose(mode, joined([tile, complement(tile, sizeOf(mode.shape))])));
}

/** Each mode becomes two: the place within a copy of it, and the copy. */
export function logicalProduct(layout: Layout, tiler: Tiler): Layout {
  return byMode(layout, tiler, (block, copies) => {
    const room = mul(sizeOf(block.shape), sizeOf(cosize(copies)));
    return joined([block, compose(complement(block, room), copies)]);
  });
}

/** Gathers the first halves of the tiled modes into one mode, and everything else into a second. */
function unzipped(layout: Layout, tiler: Tiler): Layout[] {
  if (tiler === "_") return [makeLayout(1, 0), layout];
  const modes = modesOf(layout);
  if (!isTuple(tiler)) return modes;
  const pairs = tiler.map((tile, at) => unzipped(modes[at], tile));
  return [
    joined(pairs.map(([first]) => first)),
    joined([...pairs.map(([, second]) => second), ...modes.slice(tiler.length)]),
  ];
}

type Tiling = (layout: Layout, tiler: Tiler) => Layout;

/** The three regroupings of a logical divide or product. */
export function regrouped(logical: Tiling): Record<"zipped" | "tiled" | "flat", Tiling> {
  const as =
    (group: (tile: Layout, rest: Layout) => Layout[]): Tiling =>
    (layout, tiler) => {
      const [tile, rest] = unzipped(logical(layout, tiler), tiler);
      return joined(group(tile, rest));
    };
  return {
    zipped: as((tile, rest) => [tile, rest]),
    tiled: as((tile, rest) => [tile, ...modesOf(rest)]),
    flat: as((tile, rest) => [...modesOf(tile), ...modesOf(rest)]),
  };
}

/** Pairs each mode of the block with the same mode of its copies. If `raked`, the copy varies faster. */
export function pairedProduct(block: Layout, copies: Layout, raked: boolean): Layout {
  const rank = Math.max(modesOf(block).length, modesOf(copies).length);
  const padded = (layout: Layout): Layout =>
    joined(Array.from({ length: rank }, (_, at) => modesOf(layout)[at] ?? makeLayout(1, 0)));
  const [own, repeats] = modesOf(logicalProduct(padded(block), padded(copies))).map(modesOf);
  return joined(own.map((mode, at) => joined(raked ? [repeats[at], mode] : [mode, repeats[at]])));
}
