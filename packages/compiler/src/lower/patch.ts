/** Finds whether an access, on a tile of rows that is a patch, is a box of its tensor. */

import { mul, sub } from "../expr/arithmetic.ts";
import type { Expr } from "../expr/node.ts";
import { substitution } from "../expr/rewrite.ts";
import type { Patch } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import type { Scope } from "./scope.ts";

export function patchOf(lowering: Lowering, subscripts: readonly Expr[], scope: Scope): Patch | undefined {
  const { patches } = lowering.schedule;
  const tile = patches && scope.lookup(patches.row)?.tile;
  if (!tile) return undefined;
  const { row, sides } = patches;
  const moving = subscripts.flatMap((subscript, at) => (subscript.free.includes(row) ? at : []));
  // The plan has seen to it that each step is 1.
  const follows = (subscript: Expr, { position, step }: (typeof sides)[number]): boolean =>
    [position, mul(position, step)].some((each) => !sub(subscript, each).free.includes(row));
  if (moving.length !== sides.length || !moving.every((at, side) => follows(subscripts[at], sides[side])))
    return undefined;
  const atCorner = substitution([[row, tile.start]]);
  return {
    axis: tile.axis,
    sides: moving.map((dimension, side) => ({
      dimension,
      start: lowering.value(atCorner(subscripts[dimension]), scope),
      block: lowering.value(sides[side].block, scope),
    })),
  };
}
