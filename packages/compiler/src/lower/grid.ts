/** Maps program numbers to the tiles of the grid. */

import { unflatten } from "../equations/source.ts";
import { add, floordiv, max, min, mod, mul, product, sub } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { cast, load } from "../expr/convert.ts";
import { le } from "../expr/logic.ts";
import { bool, type Expr, type Index, int, intern, isHost, type Reduction, raw } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import type { Host } from "../plan/host.ts";
import { likelyExtent } from "../schedule/extents.ts";
import type { Ragged, Schedule } from "../schedule/schedule.ts";
import { tilesOf } from "../schedule/sizing.ts";
import type { Variable } from "../tile/value.ts";
import { bindScalar, bindTile, endsOf, tilingOf } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, read } from "./make-value.ts";
import { Scope } from "./scope.ts";

export interface Grid {
  readonly indices: readonly Index[];
  /** The number of tiles along each. One that depends on data is found on the device. */
  readonly counts: readonly Expr[];
  readonly tiles: Expr;
  readonly programs: Expr;
  /** Whether a program loops over tiles. */
  readonly persistent: boolean;
}

export function planGrid(schedule: Schedule, host: Host): Grid {
  const { ragged, blocks, mostPrograms } = schedule;
  const indices = schedule.grid.filter((index) => index !== ragged?.owner);
  const tiles = (index: Index, extent: Expr): Expr =>
    blocks.has(index) ? tilesOf(extent, blocks.get(index) as Expr) : extent;
  const counts = indices.map((index) => {
    if (index === ragged?.run) return max(load(ragged.through, [sub(ragged.search.hi, int(1))]), int(0));
    const count = tiles(index, extentOf(index));
    return isHost(count) && blocks.has(index) ? host.define(`${describe(index)}_tiles`, count, 0) : count;
  });
  const likely = indices.map((index, at) =>
    isHost(counts[at])
      ? counts[at]
      : add(tiles(index, likelyExtent(index)), index === ragged?.run ? ragged.search.hi : int(0)),
  );
  const most = host.define("tiles", product(likely), 0);
  const programs = mostPrograms ? host.define("programs", min(most, mostPrograms), 0) : most;
  const known = counts.every(isHost);
  return {
    indices,
    counts,
    tiles: known ? most : product(counts),
    programs,
    persistent: mostPrograms !== undefined || !known,
  };
}

/** A tile's place along each index. In a band, the indices before the last vary fastest. */
function coordinatesOf(tile: Expr, counts: readonly Expr[], band: Expr | undefined): Expr[] {
  if (!band || counts.length < 2) return unflatten(tile, counts);
  const [outer, last] = [counts.slice(0, -1), counts[counts.length - 1]];
  const first = mul(floordiv(tile, mul(band, last)), band);
  const within = mod(tile, mul(band, last));
  const height = raw("max", "i64", [min(band, sub(product(outer), first)), int(1)]);
  return [...unflatten(add(first, mod(within, height)), outer), floordiv(within, height)];
}

/** Binds the owner of a tile of the flat list, and gives the tile's place among that owner's. */
function locate(lowering: Lowering, { owner, through, search }: Ragged, tile: Expr, scope: Scope): Expr {
  const [filter, body] = [bool(true), cast(le(load(through, [search]), tile), "i64")];
  // Only `search` itself has a block, and `reduce` would rename it.
  const args = [search, filter, body];
  const before = intern<Reduction>("sum", {
    kind: "reduce",
    type: "i64",
    args,
    op: "sum",
    index: search,
    filter,
    body,
  });
  bindScalar(lowering, owner, scope, lowering.value(add(owner.lo, before), scope));
  return sub(tile, load(through, [sub(sub(owner, owner.lo), int(1))]));
}

/** Binds the grid's indices, and calls `build` in the scope that has them. */
export function inGrid(
  lowering: Lowering,
  grid: Grid,
  program: Variable,
  root: Scope,
  build: (scope: Scope) => void,
): void {
  const { ragged, downward, band, mostPrograms } = lowering.schedule;
  const tile = lowering.privateIndex(int(0), grid.tiles);
  // A team's reductions may have no index of the grid, and still need the member's run.
  const scope = grid.persistent ? new Scope(root) : lowering.schedule.team ? root : root.inline();
  const counter = grid.persistent ? lowering.variable("tile", lowering.typeOf(tile, root), []) : program;
  lowering.typeOf(tile, root);
  scope.bindings.set(tile, { value: read(counter) });

  const coordinates = coordinatesOf(tile, grid.counts, band);
  for (const [at, index] of grid.indices.entries()) {
    let place =
      downward && at === grid.indices.length - 1 ? sub(sub(grid.counts[at], int(1)), coordinates[at]) : coordinates[at];
    if (index === ragged?.run) place = locate(lowering, ragged, place, scope);
    const tiling = tilingOf(lowering, index, scope);
    if (tiling) {
      // As an index, the place is known to be small, whatever it was computed from.
      const count = index === ragged?.run ? tilesOf(likelyExtent(index), tiling.block) : grid.counts[at];
      const value = lowering.value(place, scope);
      place = lowering.privateIndex(int(0), count);
      scope.bindings.set(place as Index, { value: castTo(lowering.typeOf(place, scope), value) });
    }
    const start = lowering.value(add(index.lo, mul(place, tiling?.block ?? int(1))), scope);
    if (tiling) bindTile(lowering, index, scope, { ...tiling, start, stop: endsOf(lowering, index, index, scope)[1] });
    else bindScalar(lowering, index, scope, start);
  }
  build(scope);
  if (!grid.persistent) return;
  const [start, stop, step] = [read(program), lowering.value(tile.hi, root), lowering.value(grid.programs, root)].map(
    (value) => castTo(counter.type, value),
  );
  root.body.push({
    kind: "loop",
    counter,
    start,
    stop,
    step,
    overlap: mostPrograms !== undefined && lowering.schedule.products === true,
    body: scope.body,
  });
}
