/** What the host can know of an index's range. */

import { product } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf } from "../expr/bounds.ts";
import { type Expr, hasHostRange, type Index, int, isHost } from "../expr/node.ts";

const UNKNOWN_EXTENT = 4096;

/** A bound on the index's extent, or where there is none a guess that serves to size its tiles. */
export function likelyExtent(index: Index): Expr {
  const own = extentOf(index);
  if (hasHostRange(index) || isHost(own)) return own;
  const hull = hostRangeOf(index);
  return hull ? extentOf(hull) : int(UNKNOWN_EXTENT);
}

/** About how many points the indices have together. Ragged runs are taken to share out their axis. */
export function likelyPoints(indices: readonly Index[]): Expr {
  const owns = (owner: Index): boolean =>
    indices.some((index) => index !== owner && index.free.includes(owner) && index.lo.readsData);
  return product(indices.filter((index) => !owns(index)).map(likelyExtent));
}
