/** Shares out a tile's elements among its axes, for kernels with no matrix product. */

import { max, min, product } from "../expr/arithmetic.ts";
import { type Expr, hasHostRange, type Index, int, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import type { TileKind } from "./policy.ts";
import { clamp, floorPow2, over, tilesOf, times } from "./sizing.ts";
import type { TileAxes } from "./tile-axes.ts";

/** The block that covers an index. An extent that is compiled in anyway gets a snug one. */
export function coveringBlock(index: Index, { policy, host }: ScheduleContext): Expr {
  const extent = likelyExtent(index);
  return policy.cover(
    extent,
    nodesOf([extent]).every((expr) => expr.kind !== "symbol" || host.constants.has(expr.name)),
  );
}

export function defineBlock(index: Index, block: Expr, context: ScheduleContext): Expr {
  return context.host.defineConstant(`BLOCK_${describe(index).toUpperCase()}`, block);
}

export function chooseBlocks(
  { lanes, fillers, nests }: TileAxes,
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
  const kind = crossed.length > 1 && layout.kind === "map" ? "transpose" : layout.kind;
  const budget = layout.elements ?? policy.elements(kind);
  const chosen = new Map<Index, Expr>();
  const sizeOf = (nest: readonly Index[]): Expr =>
    product([...new Set(nest)].flatMap((index) => chosen.get(index) ?? []));
  const down = (value: Expr): Expr => (target.kind === "gpu" ? floorPow2(value) : value);

  for (const index of new Set([...whole, ...lanes, ...fillers])) {
    let block =
      lanes.includes(index) || whole.has(index)
        ? coveringBlock(index, context)
        : policy.cover(likelyExtent(index), true);
    if (!whole.has(index)) {
      const others = nests
        .filter((nest) => nest.includes(index))
        .map(sizeOf)
        .reduce(max, int(1));
      // Contiguous runs leave room for the other axis of a transposition, and for the rows of a reduction down columns.
      const reducesAcross =
        lanes.includes(index) &&
        grid.includes(index) &&
        fillers.some(
          (other) => !grid.includes(other) && nests.some((nest) => nest.includes(other) && nest.includes(index)),
        );
      const share =
        crossed[0] === index
          ? 2 ** Math.floor(Math.log2(budget) / 2)
          : reducesAcross && target.kind === "gpu"
            ? budget / 32
            : budget;
      const shortRuns = !hasHostRange(index) && index.lo.readsData && target.kind === "gpu" ? 256 : share;
      block = min(block, clamp(over(budget, others), 1, Math.min(share, shortRuns)));
      if (grid.includes(index)) {
        const rest = grid.filter((other) => other !== index);
        const programs = times(
          likelyPoints(rest.filter((other) => !chosen.has(other))),
          ...rest.flatMap((other) =>
            chosen.has(other) ? tilesOf(likelyExtent(other), chosen.get(other) as Expr) : [],
          ),
        );
        const spread = down(over(times(likelyExtent(index), programs), policy.programs(host)));
        const alone = rest.length === 0 && nests[0].length > 1;
        const least = lanes.includes(index) ? policy.shortestRun * (kind === "map" && !alone ? 16 : 1) : 1;
        block = min(block, max(target.kind === "gpu" ? spread : times(tilesOf(spread, least), least), int(least)));
      }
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
  const warps = policy.warps(nests.map(sizeOf).reduce(max, int(1)), kind);
  return { blocks: new Map(order.map((index) => [index, chosen.get(index) as Expr])), warps };
}
