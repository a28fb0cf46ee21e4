/** Block sizes for CPUs: tiles that stay in a core's caches, and enough of them for its threads. */

import { declareInterval } from "../expr/interval.ts";
import { and } from "../expr/logic.ts";
import { bool, type Expr, int } from "../expr/node.ts";
import type { Host } from "../plan/host.ts";
import type { CpuTarget } from "../target/target.ts";
import type { BlockPolicy } from "./policy.ts";
import { atMost, choose, clamp, over, roundUp, type Size, tilesOf, times } from "./sizing.ts";

const ONE = int(1);
/** The rows of a block of registers, and how many rows read the right operand in place. */
const BLOCK_ROWS = 6;
const FEW_ROWS = 2 * BLOCK_ROWS;

function workers(host: Host): Expr {
  const count = host.workers();
  declareInterval(count, 1, 4096);
  return count;
}

/** A block no longer than `most` that cuts the extent into nearly equal parts, in multiples of `unit`. */
const even = (extent: Expr, most: Size, unit: number): Expr =>
  clamp(roundUp(tilesOf(extent, tilesOf(extent, most)), unit), 1, 1 << 16);

export function cpuBlocks(target: CpuTarget): BlockPolicy {
  const l1 = target.l1Bytes / 4;
  const l2 = target.l2Bytes / 4;
  const panel = target.vectorBytes / 2;
  return {
    cover: (extent) => clamp(extent, 1, 2 ** 40),
    elements: (kind) => (kind === "map" ? 2 * l1 : kind === "whole" || kind === "state" ? l1 / 4 : l1 / 2),
    most: { row: l2 / 2, width: 1024, state: l2 / 2 },
    shortestRun: 64,
    programs: (host) => times(workers(host), 4),
    warps: () => ONE,
    splitRows: (rows, length, host) =>
      choose(atMost(workers(host), rows), 1, clamp(over(length, 32768), 1, times(workers(host), 2))),
    splitProducts: (tiles, depth, _, host) =>
      choose(atMost(workers(host), tiles), 1, clamp(over(depth, 512), 1, times(workers(host), 2))),

    product({ rows, columns, depth, batches, columnsContiguous }, host) {
      const skinny = atMost(rows, FEW_ROWS);
      // The right operand is packed once for each block of rows, so those are tall. It then fills half of the cache.
      const rowBlock = even(rows, 516, BLOCK_ROWS);
      const wanted = tilesOf(times(workers(host), choose(skinny, 1, 4)), times(batches, tilesOf(rows, rowBlock)));
      const widest = choose(and(skinny, bool(columnsContiguous)), 2048, clamp(l2 / 1024, 128, 256));
      const columnBlock = even(columns, clamp(tilesOf(columns, wanted), 4 * panel, widest), panel);
      const depthBlock = choose(skinny, columnsContiguous ? 512 : 4096, 384);
      return { rows: rowBlock, columns: columnBlock, depth: even(depth, depthBlock, 8), warps: ONE, stages: ONE };
    },

    nested({ rows, columns, inner, triangular }) {
      // Taller blocks pack less often, but compute more of what a triangle leaves out.
      const tallest = triangular ? choose(atMost(rows, 1024), 48, choose(atMost(rows, 2048), 96, 192)) : 258;
      const rowBlock = even(rows, tallest, BLOCK_ROWS);
      const depth = choose(atMost(rows, FEW_ROWS), 512, triangular ? 128 : 256);
      return {
        rows: rowBlock,
        columns: clamp(columns, 1, 1024),
        depth,
        inner: clamp(inner, 1, 256),
        warps: ONE,
        stages: ONE,
      };
    },
  };
}
