/** Shares out a tile's elements among its axes, for kernels with no matrix product. */

import { ceilPow2, max, min, mod, product } from "../expr/arithmetic.ts";
import { and, eq, or } from "../expr/logic.ts";
import { bool, type Expr, type Index, int, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints, typicalExtent } from "./extents.ts";
import type { TileKind } from "./policy.ts";
import { atMost, choose, clamp, floorPow2, over, tilesOf, times } from "./sizing.ts";
import type { TileAxes } from "./tile-axes.ts";

/** Whether an index's extent is a number, or is compiled in as one. */
export function isShort(index: Index, { host }: ScheduleContext): boolean {
  return nodesOf([likelyExtent(index)]).every((expr) => expr.kind !== "symbol" || host.constants.has(expr.name));
}

export function coveringBlock(index: Index, context: ScheduleContext): Expr {
  return context.policy.cover(likelyExtent(index), isShort(index, context));
}

export function defineBlock(index: Index, block: Expr, context: ScheduleContext): Expr {
  return context.host.defineConstant(`BLOCK_${describe(index).toUpperCase()}`, block);
}

/** The fewest contiguous elements that a tile has beside rows that run across them. */
export const leastBeside = ({ policy, target }: ScheduleContext): number =>
  target.kind === "gpu" ? policy.shortestRun : 1;

/** The rows that a tile of a reduction down columns keeps room for. */
const ROWS_DOWN_COLUMNS = { gpu: 32, cpu: 8, scratchpad: 1 };
const PAIRED_SIDE = 32;
const LARGE = 2 ** 23;

/** The largest of the block, its half, its quarter and its eighth that pads the extent by little more than any other. */
function fitting(extent: Expr, block: Expr, least: number): Expr {
  const smallest = min(block, max(over(block, 8), int(least)));
  const padded = (part: Expr): Expr => times(tilesOf(extent, part), part);
  const fits = (part: Expr): Expr =>
    and(atMost(smallest, part), atMost(times(padded(part), 15), times(padded(smallest), 16)));
  return [4, 2, 1].reduce((sofar, parts) => {
    const part = max(over(block, parts), int(1));
    return choose(fits(part), part, sofar);
  }, smallest);
}

/** How many times fewer threads a tile gets, where threads that share a row would have to meet, or would each compute the same places. */
function thinning(
  kind: TileKind,
  { lanes, irregular }: Pick<TileAxes, "lanes" | "irregular">,
  whole: ReadonlySet<Index>,
  blocks: ReadonlyMap<Index, Expr>,
): Expr {
  const aligned = and(...lanes.map((index) => eq(mod(likelyExtent(index), int(8)), int(0))));
  if (kind === "transpose") return choose(aligned, 2, 1);
  if (kind !== "whole") return int(kind === "map" && irregular ? 2 : 1);
  const rows = lanes.filter((index) => whole.has(index));
  if (rows.length === 0) return int(4);
  return choose(or(aligned, atMost(1024, product(rows.map((index) => blocks.get(index) as Expr)))), 1, 4);
}

export function chooseBlocks(
  { lanes, fillers, sharing, pairwise, windows, irregular, nests }: TileAxes,
  layout: { grid: readonly Index[]; whole: ReadonlySet<Index>; kind: TileKind; elements?: number },
  context: ScheduleContext,
): { blocks: Map<Index, Expr>; warps: Expr } {
  const { policy, host, target } = context;
  const { grid, whole } = layout;
  const crossed = lanes.filter(
    (index) =>
      !whole.has(index) &&
      nests.some((nest) => nest.includes(index) && lanes.some((other) => other !== index && nest.includes(other))),
  );
  const downColumns =
    target.kind === "gpu" &&
    layout.kind === "reduce" &&
    lanes.length > 0 &&
    lanes.every((index) => grid.includes(index));
  const kind = crossed.length > 1 && layout.kind === "map" ? "transpose" : downColumns ? "columns" : layout.kind;
  // Rows that share a load are walked by the same threads, so they add to the tile and not to its warps.
  const shared =
    kind === "reduce" || (kind === "whole" && lanes.every((index) => isShort(index, context))) ? sharing : [];
  const keptColumns =
    target.kind === "cpu" && kind === "whole" && lanes.every((index) => !whole.has(index) && nests[0].includes(index));
  const budget = layout.elements ?? (keptColumns ? policy.most.row / 2 : policy.elements(kind));
  const chosen = new Map<Index, Expr>();
  const sizeOf = (nest: readonly Index[]): Expr =>
    product([...new Set(nest)].flatMap((index) => chosen.get(index) ?? []));
  const legal = (value: Expr): Expr => (target.kind === "gpu" ? floorPow2(value) : value);
  const meet = (a: Index, b: Index): boolean => nests.some((nest) => nest.includes(a) && nest.includes(b));

  // For a large call, blocks that fit well are worth a compilation of their own.
  const isLarge =
    target.kind === "gpu" && !context.deterministic ? atMost(LARGE, nests.map(likelyPoints).reduce(max)) : bool(false);
  const pairs = target.kind === "gpu" && kind === "reduce" && pairwise.length === 2;
  const tiled = [...new Set([...whole, ...lanes, ...fillers])];
  for (const index of tiled) {
    const snug = policy.cover(likelyExtent(index), true);
    let block = lanes.includes(index) ? choose(isLarge, snug, coveringBlock(index, context)) : snug;
    if (!whole.has(index)) {
      const others = nests
        .filter((nest) => nest.includes(index))
        .map(sizeOf)
        .reduce(max, int(1));
      // Contiguous runs leave room for the other axis of a transposition, and for the rows of a reduction down columns.
      const down =
        lanes.includes(index) && grid.includes(index)
          ? fillers.find((other) => !grid.includes(other) && meet(index, other))
          : undefined;
      const height = down ? clamp(floorPow2(typicalExtent(down)), 1, ROWS_DOWN_COLUMNS[target.kind]) : 1;
      const share = crossed[0] === index ? int(2 ** Math.floor(Math.log2(budget) / 2)) : over(budget, height);
      // Short runs of data fill a tile poorly, so a few of them share a small one.
      const runs = target.kind === "gpu" ? lanes.find((each) => each.lo.readsData && meet(index, each)) : undefined;
      const room = runs ? clamp(times(ceilPow2(typicalExtent(runs)), 16), 512, budget) : int(budget);
      if (index.lo.readsData && target.kind === "gpu")
        block = clamp(times(ceilPow2(typicalExtent(index)), index === runs ? 4 : 1), index === runs ? 32 : 1, budget);
      // A CPU's tiles live in its caches, where a tile that is too large costs less than vectors that are not full.
      const vectors = target.kind === "cpu" && (lanes.includes(index) || pairwise.includes(index));
      const shares = target.kind === "gpu" ? index === shared[0] : shared.includes(index);
      const beside = lanes.includes(index) && kind === "whole" ? leastBeside(context) : 1;
      const fewest = vectors ? policy.shortestRun : shares ? 4 : beside;
      // All that a window covers should stay in the first cache while it slides.
      const taps = vectors ? product(windows.map(likelyExtent)) : int(1);
      const most = min(share, clamp(over(room, max(others, taps)), fewest, budget));
      // Where each load serves a whole row or column of the tile, the tile is wide both ways and shallow.
      if (pairs) block = min(block, int(pairwise.includes(index) ? PAIRED_SIDE : lanes.includes(index) ? 8 : 1));
      else block = min(block, vectors ? max(times(over(most, fewest), fewest), int(fewest)) : most);
      if (grid.includes(index)) {
        const rest = grid.filter((other) => other !== index);
        const programs = times(
          likelyPoints(rest.filter((other) => !chosen.has(other))),
          ...rest.flatMap((other) =>
            chosen.has(other) ? tilesOf(likelyExtent(other), chosen.get(other) as Expr) : [],
          ),
        );
        const alone = rest.length === 0 && nests[0].length > 1;
        const wanted = alone && target.kind === "cpu" ? host.workers() : policy.programs(host);
        const spread = legal(over(times(likelyExtent(index), programs), wanted));
        const least = lanes.includes(index)
          ? kind === "coupled"
            ? 1
            : policy.shortestRun * (kind === "map" && !alone ? 16 : 1)
          : 1;
        block = min(block, max(target.kind === "gpu" ? spread : times(tilesOf(spread, least), least), int(least)));
      }
      if (grid.includes(index) && index !== tiled.at(-1) && kind !== "transpose")
        block = choose(
          isLarge,
          fitting(likelyExtent(index), block, lanes.includes(index) ? policy.shortestRun : 1),
          block,
        );
      block =
        policy.tile?.(block, kind, lanes.includes(index) ? "lanes" : "rows", coveringBlock(index, context)) ?? block;
    }
    chosen.set(index, defineBlock(index, block, context));
  }
  const order = [
    ...new Set([
      ...[...whole].filter((index) => !lanes.includes(index) && !fillers.includes(index)),
      ...fillers.toReversed(),
      ...lanes.toReversed(),
    ]),
  ];
  const warps = policy.warps(
    over(
      nests.map(sizeOf).reduce(max, int(1)),
      pairs
        ? 2
        : shared.length > 0
          ? 8
          : target.kind === "gpu"
            ? thinning(kind, { lanes, irregular }, whole, chosen)
            : 1,
    ),
    kind,
  );
  return { blocks: new Map(order.map((index) => [index, chosen.get(index) as Expr])), warps };
}
