/** Block sizes for CPUs: tiles that stay in a core's caches, and enough of them for its threads. */

import { add, max, min } from "../expr/arithmetic.ts";
import { declareInterval } from "../expr/interval.ts";
import { type Expr, int } from "../expr/node.ts";
import type { Host } from "../plan/host.ts";
import type { CpuTarget } from "../target/target.ts";
import type { BlockPolicy } from "./policy.ts";
import { atMost, choose, clamp, over, roundUp, type Size, tilesOf, times } from "./sizing.ts";

const ONE = int(1);
/** The rows of a block of registers, and how many rows read the right operand in place. */
const BLOCK_ROWS = 6;
export const FEW_ROWS = 2 * BLOCK_ROWS;
/** The most rows that share a packed right operand, and the fewest that pay for packing it. */
const TALLEST = 516;
const LOWEST = 48;
/** The most words of 32 bits along the summed axis of a packed operand. */
const DEEPEST = 384;

function workers(host: Host): Expr {
  const count = host.workers();
  declareInterval(count, 1, 4096);
  return count;
}

/** A block no longer than `most` that cuts the extent into nearly equal parts, in multiples of `unit`. */
const even = (extent: Expr, most: Size, unit: number): Expr =>
  clamp(roundUp(tilesOf(extent, tilesOf(extent, most)), unit), 1, 1 << 16);

/** A block of at most `tallest` rows. With few programs, it is lower if that gives every thread as many. */
function balanced(rows: Expr, tallest: Size, others: Expr, host: Host): Expr {
  const threads = workers(host);
  const fewest = tilesOf(rows, tallest);
  const programs = times(fewest, others);
  const evened = min(over(roundUp(programs, threads), others), over(rows, LOWEST));
  const count = choose(atMost(times(threads, 8), programs), fewest, max(fewest, evened));
  return clamp(roundUp(tilesOf(rows, count), BLOCK_ROWS), 1, 1 << 16);
}

export function cpuBlocks(target: CpuTarget): BlockPolicy {
  const l1 = target.l1Bytes / 4;
  const l2 = target.l2Bytes / 4;
  const panel = target.vectorBytes / 2;
  return {
    cover: (extent) => clamp(extent, 1, 2 ** 40),
    elements: (kind) =>
      kind === "transpose" ? 4 * l1 : kind === "map" ? 2 * l1 : kind === "whole" || kind === "state" ? l1 / 4 : l1 / 2,
    most: { row: l2 / 2, width: 1024, state: l2 / 2 },
    shortestRun: 64,
    programs: (host) => times(workers(host), 4),
    warps: () => ONE,
    splitRows: (rows, length, host) =>
      choose(atMost(workers(host), rows), 1, clamp(over(length, 32768), 1, times(workers(host), 2))),
    splitProducts: (tiles, depth, _, host) =>
      choose(atMost(workers(host), tiles), 1, clamp(over(depth, 512), 1, times(workers(host), 2))),

    product({ rows, columns, depth, batches, operands, columnsContiguous }, host) {
      const skinny = atMost(rows, FEW_ROWS);
      // The right operand is packed once for each block of rows, so those are tall. It then fills half of the cache.
      // Lower ones wait for memory, which is quickest in long runs: a wide and shallow block of it, if it lies so.
      const streams = columnsContiguous ? atMost(rows, LOWEST) : skinny;
      const programs = times(workers(host), choose(streams, 1, 4));
      const wanted = tilesOf(programs, times(batches, tilesOf(rows, TALLEST)));
      const has = (feature: string): boolean => target.features.includes(feature);
      const perWord =
        operands === "i8"
          ? has("avx512_vnni") || has("asimddp")
            ? 4
            : 2
          : operands === "bf16" && has("avx512_bf16")
            ? 2
            : 1;
      // A column takes room in the tile of results and in the packed operand.
      const column = add(min(rows, int(TALLEST)), times(2, min(over(depth, perWord), int(DEEPEST))));
      const widest = choose(streams, columnsContiguous ? 2048 : 256, clamp(over(1.26 * l2, column), 128, 1024));
      const columnBlock = even(columns, clamp(tilesOf(columns, wanted), 4 * panel, widest), 2 * panel);
      const others = times(batches, tilesOf(columns, columnBlock));
      const rowBlock = balanced(rows, TALLEST, others, host);
      const depthBlock = choose(
        skinny,
        columnsContiguous ? 512 : 4096,
        choose(streams, 32 * perWord, DEEPEST * perWord),
      );
      return { rows: rowBlock, columns: columnBlock, depth: even(depth, depthBlock, 16), warps: ONE, stages: ONE };
    },

    nested({ rows, columns, inner, batches, triangular }, host) {
      // Taller blocks pack less often, but compute more of what a triangle leaves out.
      const tallest = triangular ? choose(atMost(rows, 1024), 48, choose(atMost(rows, 2048), 96, 192)) : 258;
      const rowBlock = balanced(rows, tallest, batches, host);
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
