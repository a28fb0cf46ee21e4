/** A block policy under which inputs of a few dozen elements reach many tiles, splits, streamed rows and merges. */

import { ceilPow2, max } from "../../src/expr/arithmetic.ts";
import { int } from "../../src/expr/node.ts";
import type { BlockPolicy } from "../../src/schedule/policy.ts";
import { atMost, choose } from "../../src/schedule/sizing.ts";

/** Each bit of `variant` picks between two settings. */
export function smallBlocks(variant: number, padded: boolean): (usual: BlockPolicy) => BlockPolicy {
  const pick = <T>(bit: number, a: T, b: T): T => ((variant >> bit) & 1 ? b : a);
  const [parts, side, most] = [padded ? pick(0, 2, 4) : pick(0, 2, 3), padded ? 4 : pick(0, 4, 5), pick(1, 16, 4)];
  const blocks = () => ({
    rows: int(side),
    columns: int(pick(1, 8, 4)),
    depth: int(side),
    inner: int(4),
    warps: int(1),
    stages: int(1),
    band: pick(0, undefined, int(2)),
    mostPrograms: pick(1, undefined, int(3)),
  });
  return (usual) => ({
    ...usual,
    shrink: 256,
    cover: (extent) => (padded ? ceilPow2(extent) : max(extent, int(1))),
    elements: () => (padded ? 32 : pick(0, 16, 8)),
    most: { ...usual.most, row: most, width: most, state: most },
    shortestRun: 2,
    programs: () => int(4),
    splitRows: (_, length) => choose(atMost(pick(2, 2 ** 30, 5), length), parts, 1),
    splitProducts: (_, depth) => choose(atMost(pick(2, 2 ** 30, 5), depth), parts, 1),
    product: blocks,
    nested: blocks,
    team: usual.team && (() => ({ elements: 4, warps: int(1) })),
    totals: usual.totals && (() => ({ programs: int(2), warps: int(1), stages: int(1) })),
    rereading: usual.rereading && (() => ({ programs: int(2), warps: int(1), elements: 32 })),
  });
}
