/** What the host can know of an index's range. */

import { product } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf } from "../expr/bounds.ts";
import { type Expr, hasHostRange, type Index, int, isHost } from "../expr/node.ts";
import { tilesOf } from "./sizing.ts";

const UNKNOWN_EXTENT = 4096;

/** A bound on the index's extent, or where there is none a guess that serves to size its tiles. */
export function likelyExtent(index: Index): Expr {
  const own = extentOf(index);
  if (hasHostRange(index) || isHost(own)) return own;
  const hull = hostRangeOf(index);
  return hull ? extentOf(hull) : int(UNKNOWN_EXTENT);
}

/** The mean length of runs that data cuts from one axis, and for any other index its likely extent. */
export function typicalExtent(index: Index): Expr {
  const owners = index.lo.readsData ? index.lo.free : [];
  return owners.length === 0 ? likelyExtent(index) : tilesOf(likelyExtent(index), product(owners.map(likelyExtent)));
}

/** About how many points the indices have together. Ragged runs are taken to share out their axis. */
export function likelyPoints(indices: readonly Index[]): Expr {
  const owns = (owner: Index): boolean =>
    indices.some((index) => index !== owner && index.free.includes(owner) && index.lo.readsData);
  return product(indices.filter((index) => !owns(index)).map(likelyExtent));
}
