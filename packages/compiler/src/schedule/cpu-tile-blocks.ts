/**
 * Block sizes for a compiler that takes whole padded tiles to a CPU's vectors. It is scheduled as a GPU is, with each
 * core as a multiprocessor, and with tiles that stay in the first cache.
 */

import { min } from "../expr/arithmetic.ts";
import { int } from "../expr/node.ts";
import type { CpuTarget, GpuTarget } from "../target/target.ts";
import { gpuBlocks } from "./gpu-blocks.ts";
import type { BlockPolicy, ProductBlocks } from "./policy.ts";

/** A target does not say how many cores it has. Work is cut finely enough for this many. */
const CORES = 8;

const FLOAT_BYTES = 4;

export function asTileMachine({ name, indexBits, vectorBytes, vectorRegisters, l2Bytes }: CpuTarget): GpuTarget {
  const registers = (vectorRegisters * vectorBytes) / FLOAT_BYTES;
  const sizes = { multiprocessors: CORES, sharedMemoryBytes: l2Bytes, registers, l2Bytes: CORES * l2Bytes };
  return { kind: "gpu", name, indexBits, capability: 0, tensorCopy: false, ...sizes };
}

export function cpuTileBlocks(target: CpuTarget): BlockPolicy {
  const usual = gpuBlocks(asTileMachine(target));
  // Half the cache holds two tiles.
  const elements = 2 ** Math.max(8, Math.floor(Math.log2(target.l1Bytes / FLOAT_BYTES / 4)));
  const side = int(2 ** Math.floor(Math.log2(elements) / 2));
  const cut = (blocks: ProductBlocks): ProductBlocks => ({
    ...blocks,
    rows: min(blocks.rows, side),
    depth: min(blocks.depth, side),
    mostPrograms: undefined,
  });
  return {
    ...usual,
    elements: (kind) => Math.min(usual.elements(kind), elements),
    most: { ...usual.most, row: 2 * elements, state: 2 * elements },
    product(shape, host) {
      const blocks = usual.product(shape, host);
      return { ...cut(blocks), columns: min(blocks.columns, side) };
    },
    nested: (shape, host) => cut(usual.nested(shape, host)),
    rereading: undefined,
  };
}
