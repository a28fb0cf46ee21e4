/** Block sizes for scratchpad machines: tiles that a core's local memory holds many of, and enough for every core. */

import { max } from "../expr/arithmetic.ts";
import { type Expr, int } from "../expr/node.ts";
import type { ScratchpadTarget } from "../target/target.ts";
import type { BlockPolicy } from "./policy.ts";
import { atMost, choose, clamp, over, roundUp, type Size, tilesOf, times } from "./sizing.ts";

const ONE = int(1);
/** Room for so many tiles of floats that are being computed, beside the two buffers of each tensor that is read. */
const RESULTS = 10;
const USUAL_TENSORS = 5;

/** `tensors` is how many a kernel may have to read. */
export function scratchpadBlocks(target: ScratchpadTarget, tensors: number): BlockPolicy {
  const { cores, matrixColumns } = target;
  const tileAmong = (read: number): number =>
    2 ** Math.floor(Math.log2(Math.max(16, target.localBytes / 4 / (RESULTS + 2 * read))));
  const [tile, crowded] = [USUAL_TENSORS, Math.max(tensors, USUAL_TENSORS)].map(tileAmong);
  const [side, unit] = [2 ** Math.floor(Math.log2(tile) / 2), target.alignmentBytes / 4];
  const upTo = (extent: Expr, most: Size): Expr => clamp(extent, 1, most);
  const splits = (programs: Expr, length: Expr, shortest: number): Expr =>
    choose(atMost(cores / 2, programs), 1, clamp(over(length, shortest), 1, over(cores, programs)));
  return {
    cover: (extent) => upTo(extent, 2 ** 40),
    // Only a row that is kept whole takes all its room. Other tiles leave some for long expressions and for folds.
    elements: () => crowded / 2,
    most: { row: crowded, width: 4 * side, state: tile },
    shortestRun: unit,
    programs: () => int(cores),
    warps: () => ONE,
    splitRows: (rows, length) => splits(rows, length, 2 * tile),
    splitProducts: (tiles, depth) => splits(tiles, depth, 16 * side),

    product({ rows, columns, depth, batches, count }) {
      const rowBlock = upTo(rows, Math.max(1, (2 * side) / count));
      // The matrix unit pads its columns, so a block has whole groups of them, and more where the cores stay busy.
      const spread = over(times(columns, batches, tilesOf(rows, rowBlock)), cores);
      const widest = clamp(roundUp(spread, matrixColumns), matrixColumns, Math.max(matrixColumns, (2 * side) / count));
      return { rows: rowBlock, columns: upTo(columns, widest), depth: upTo(depth, side), warps: ONE, stages: ONE };
    },

    nested({ rows, columns, inner, whole }) {
      const [width, innerWidth] = [columns, inner].map((extent) => upTo(extent, (whole ? 4 : 2) * side));
      const length = clamp(over(tile, max(width, innerWidth)), 1, side);
      return { rows: upTo(rows, length), columns: width, depth: length, inner: innerWidth, warps: ONE, stages: ONE };
    },
  };
}
