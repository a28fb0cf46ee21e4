/** Block sizes for GPUs: powers of two that fit registers and shared memory, and fill the multiprocessors. */

import { DTYPES } from "@einkorn/spec";
import { add, ceilPow2, max, min, mod } from "../expr/arithmetic.ts";
import { and, eq } from "../expr/logic.ts";
import { bool, type Expr, int } from "../expr/node.ts";
import type { GpuTarget } from "../target/target.ts";
import type {
  BlockPolicy,
  NestedShape,
  ProductBlocks,
  ProductShape,
  StepsBlocks,
  StepsShape,
  TileKind,
} from "./policy.ts";
import { atMost, choose, clamp, floorPow2, over, type Size, tilesOf, times } from "./sizing.ts";

/** The matrix unit takes no shorter side. */
const SHORTEST_SIDE = 16;

/** Threads that have to meet take more elements each, so that they meet less. */
const TILES: Record<TileKind, { elements: number; perThread: number }> = {
  map: { elements: 2048, perThread: 8 },
  transpose: { elements: 4096, perThread: 8 },
  whole: { elements: 2048, perThread: 16 },
  reduce: { elements: 4096, perThread: 16 },
  columns: { elements: 4096, perThread: 32 },
  state: { elements: 1024, perThread: 8 },
  coupled: { elements: 512, perThread: 32 },
  sort: { elements: 512, perThread: 4 },
};

const side = (extent: Expr, most: Size): Expr => clamp(ceilPow2(extent), SHORTEST_SIDE, most);

/** Aligned and unaligned lengths are compiled apart, so the unaligned ones get fewer distinct blocks. */
function cover(extent: Expr, exact: boolean): Expr {
  const snug = ceilPow2(extent);
  if (exact) return snug;
  const coarse = [512, 128, 32].reduce(
    (sofar, block) => choose(atMost(extent, block), block, sofar),
    max(snug, int(2048)),
  );
  return choose(eq(mod(extent, int(8)), int(0)), max(snug, int(32)), coarse);
}

function product(
  target: GpuTarget,
  { rows, columns, depth, batches, operands, count, computed, decoded, patched }: ProductShape,
): ProductBlocks {
  const { multiprocessors, sharedMemoryBytes } = target;
  const { bytes } = DTYPES[operands];
  const fills = (height: number, width: number): Expr =>
    atMost(0.7 * multiprocessors, times(batches, tilesOf(rows, height), tilesOf(columns, width)));
  const tallest = bytes === 8 ? 64 : 128;
  const widest = bytes > 2 || count > 1 || computed || sharedMemoryBytes < 200_000 ? tallest : 256;
  // The rows of a decoded product are the matrix unit's columns, and each shares the decoding.
  const longest = decoded && bytes === 2 && count === 1 ? choose(fills(256, 128), 256, tallest) : tallest;
  const rowBlock = side(rows, patched ? tallest : choose(fills(tallest, 64), longest, 64));
  const tall = atMost(64, rowBlock);
  // Two warps use the matrix instruction that takes whole words of codes from registers.
  const decodesFew = and(bool(decoded && bytes === 2), atMost(rowBlock, 32));
  const columnBlock = side(
    columns,
    patched
      ? tallest
      : choose(
          and(atMost(128, rowBlock), fills(128, widest)),
          widest,
          choose(and(tall, fills(tallest, tallest)), tallest, choose(decodesFew, 32, 64)),
        ),
  );
  // A skinny product is bound by memory, and deep steps keep more of it in flight.
  const depthBlock = clamp(
    ceilPow2(depth),
    bytes === 1 ? 32 : SHORTEST_SIDE,
    choose(tall, bytes > 2 ? 32 : 128 / bytes, bytes > 2 ? 64 : 512 / bytes / (count > 1 ? 2 : 1)),
  );
  const area = times(rowBlock, columnBlock);
  const stageBytes = times(add(rowBlock, times(columnBlock, count)), depthBlock, bytes);
  // A program of four warps leaves room for a second one beside it.
  const paired = and(eq(area, int(128 * 128)), bool(count === 1));
  // A program that has its multiprocessor to itself keeps more loads in flight.
  const lonely = and(
    tall,
    atMost(times(batches, tilesOf(rows, rowBlock), tilesOf(columns, columnBlock)), multiprocessors),
  );
  const deepest = patched ? 6 : choose(lonely, 8, choose(paired, 3, 4));
  const stages = clamp(
    over(add(int(sharedMemoryBytes - 2048), times(area, -Math.max(1, bytes / 2))), stageBytes),
    1,
    deepest,
  );
  const large = atMost(128 * 128 + 1, times(area, count * Math.max(computed ? 2 : 1, bytes / 2)));
  return {
    rows: rowBlock,
    columns: columnBlock,
    depth: depthBlock,
    warps: patched ? int(4) : choose(large, 8, choose(decodesFew, 2, 4)),
    stages,
    band: int(8),
    // In a flattened loop, ptxas waits after each matrix instruction, unless it is the only one and reads shared memory.
    mostPrograms: (computed && !patched) || count > 1 ? undefined : choose(large, multiprocessors, 2 ** 30),
  };
}

function nested(
  target: GpuTarget,
  { rows, columns, depth, inner, operands, whole, triangular, computed, plain }: NestedShape,
): ProductBlocks {
  const { bytes } = DTYPES[operands];
  const [width, innerWidth] = [side(columns, bytes > 2 ? 128 : 256), side(inner, 64)];
  const stepBytes = times(whole ? add(side(columns, 256), side(inner, 256)) : add(width, innerWidth), bytes);
  // One warp group to a program and several programs to a multiprocessor: one's exponentials run under another's products.
  const rowBlock = side(rows, choose(atMost(stepBytes, 1024), bytes > 2 ? 32 : 64, bytes > 2 ? 16 : 64));
  const budget = Math.min(target.sharedMemoryBytes / 7, 32768);
  const depthBlock = clamp(
    floorPow2(over(whole ? budget : 3 * budget, stepBytes)),
    bytes > 2 ? SHORTEST_SIDE : 32,
    whole && plain?.loadsVectors === false ? 64 : 128,
  );
  const roomFor = (programs: number): Expr =>
    over(
      add(int(Math.floor((target.sharedMemoryBytes - 8192) / programs)), times(rowBlock, stepBytes, -1)),
      times(depthBlock, stepBytes),
    );
  // A second program on the multiprocessor gains more than a third stage.
  const room = whole && plain ? min(roomFor(1), max(roomFor(2), int(2))) : roomFor(1);
  const stages = clamp(
    whole ? room : over(target.sharedMemoryBytes - 2048, times(add(rowBlock, depthBlock), innerWidth, bytes)),
    1,
    computed ? choose(atMost(rowBlock, 16), 5, 3) : whole ? choose(atMost(128, depthBlock), 2, 3) : 6,
  );
  const band = triangular ? clamp(over(target.l2Bytes / 3, times(depth, stepBytes)), 1, 64) : undefined;
  return {
    rows: rowBlock,
    columns: width,
    depth: depthBlock,
    inner: innerWidth,
    warps: choose(atMost(times(rowBlock, width), 64 * 128), 4, 8),
    stages,
    band,
  };
}

/** A deep product whose columns are reduced away takes the tiles of a plain one. */
function reduced(target: GpuTarget, shape: NestedShape): ProductBlocks {
  const { rows, columns, depth, warps, stages } = product(target, {
    ...shape,
    columns: shape.depth,
    depth: shape.inner,
  });
  return { rows, columns: int(1), depth: columns, inner: depth, warps, stages, band: int(8) };
}

function steps({ multiprocessors }: GpuTarget, { steps, chains, batches, state, contiguous }: StepsShape): StepsBlocks {
  // Threads fill the chains and the state, which leaves all of a tile's steps in each thread.
  const coupled = atMost(4, state);
  const lanes = clamp(over(choose(coupled, 1024, 32), state), 2, min(ceilPow2(chains), int(64)));
  const inThreads = {
    steps: choose(coupled, 8, 32),
    chains: lanes,
    warps: clamp(max(over(times(lanes, state), 512), over(lanes, 32)), 1, 16),
    stages: int(4),
  };
  if (!contiguous) {
    // Triton spreads the steps of a plain matrix over threads, which suits long tiles.
    const long = { steps: 256, chains: min(ceilPow2(chains), int(16)), warps: 4, stages: 3 };
    const pick = (key: keyof StepsBlocks): Expr => choose(coupled, inThreads[key], long[key]);
    return { steps: pick("steps"), chains: pick("chains"), warps: pick("warps"), stages: pick("stages") };
  }
  // With few chains, threads share the steps of one.
  const few = atMost(times(chains, batches, state), 16 * multiprocessors);
  const length = min(cover(steps, false), clamp(over(2048, state), 32, 2048));
  return {
    ...inThreads,
    steps: choose(few, length, inThreads.steps),
    chains: choose(few, 1, lanes),
    warps: choose(few, clamp(over(times(length, state), 512), 1, 16), inThreads.warps),
  };
}

export function gpuBlocks(target: GpuTarget): BlockPolicy {
  const { multiprocessors } = target;
  const splits = (programs: Expr, enough: number, wanted: Size, most: Expr): Expr =>
    choose(atMost(enough, programs), 1, floorPow2(min(over(wanted, programs), min(most, int(256)))));
  return {
    cover,
    elements: (kind) => TILES[kind].elements,
    most: { row: 16384, width: 256, state: 16384 },
    shortestRun: 32,
    programs: () => int(2 * multiprocessors),
    warps: (elements, kind) => clamp(over(elements, 32 * TILES[kind].perThread), 1, 16),
    splitRows: (rows, length) =>
      splits(rows, 2 * multiprocessors, 8 * multiprocessors, choose(atMost(length, 16384), 1, over(length, 4096))),
    splitProducts: (tiles, depth, waits) =>
      waits
        ? splits(
            tiles,
            2 * multiprocessors,
            choose(atMost(multiprocessors / 2, tiles), 8 * multiprocessors, 2 * multiprocessors),
            over(depth, 512),
          )
        : splits(tiles, multiprocessors / 2, multiprocessors, over(depth, 1024)),
    product: (shape) => product(target, shape),
    nested: (shape) => (shape.wide || shape.whole ? nested : reduced)(target, shape),
    steps: (shape) => steps(target, shape),
    team: (tensors, scans) => ({ elements: 8192, warps: int(tensors > 1 || scans ? 8 : 4) }),
    totals(block) {
      const warps = clamp(over(block, 512), 1, 16);
      return { programs: times(multiprocessors, clamp(over(16, warps), 1, 8)), warps, stages: int(3) };
    },
    rereading: (rowBytes) => ({
      programs: times(multiprocessors, clamp(over(target.l2Bytes / 2, times(rowBytes, multiprocessors)), 1, 16)),
      warps: int(32),
      elements: 16384,
    }),
  };
}
