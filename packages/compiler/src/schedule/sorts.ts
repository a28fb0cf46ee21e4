/** Schedules the first ranks of an order: one program to a row, or on a GPU to each run of a long row. */

import { type Assign, definition } from "../equations/equation.ts";
import { largestKey } from "../equations/order.ts";
import { add, ceilPow2, floordiv, max, min, mod, mul } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and, lt, select } from "../expr/logic.ts";
import { bool, type Expr, type Index, indexOver, int, newTensor, nodesOf, type Sort } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, sort, substitution } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { scratchOver } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { launch } from "./launch.ts";
import { mergeRuns } from "./merge-runs.ts";
import { shrunk } from "./policy.ts";
import { gridAmong } from "./ragged.ts";
import { type Cut, cutAround } from "./redundancy.ts";
import { atMost, choose, clamp, floorPow2, over, tilesOf, times } from "./sizing.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

/** The most keys that one program of a GPU sorts. */
const RUN = 4096;
/** Runs that are merged afterwards are shorter, so that more programs share the sorting. */
const SHORT_RUN = 1024;

function launchSort(equation: Assign, node: Sort, longest: number, context: ScheduleContext): void {
  const { policy, target } = context;
  const rank = node.rank as Index;
  const rows = equation.domain.filter((index) => index !== rank);
  const grid = gridAmong(rows);
  const length = defineBlock(node.index, min(coveringBlock(node.index, context), int(longest)), context);
  const blocks = new Map<Index, Expr>();
  const row = grid.at(-1);
  let height: Expr = int(1);
  if (row && target.kind === "gpu" && rows.length === grid.length && node.index.free.length === 1) {
    height = defineBlock(
      row,
      clamp(
        over(policy.elements("sort"), length),
        1,
        floorPow2(over(likelyPoints(grid), policy.programs(context.host))),
      ),
      context,
    );
    blocks.set(row, height);
  }
  blocks.set(rank, defineBlock(rank, min(policy.cover(rank.hi, true), length), context)).set(node.index, length);
  const warps = choose(atMost(length, 256), policy.warps(times(height, length), "whole"), policy.warps(length, "sort"));
  launch(
    [equation],
    {
      grid,
      loops: rows.filter((index) => !grid.includes(index)),
      blocks,
      whole: new Set([rank]),
      warps,
      stages: int(1),
    },
    context,
  );
}

/** The positions of each run of the row, in order. A run that is too short is padded with the row's end. */
function sortRuns(
  equation: Assign,
  node: Sort,
  length: number,
  context: ScheduleContext,
): { runs: Index; at: (run: Expr, rank: Expr) => Expr } {
  const rows = equation.domain.filter((index) => index !== node.rank);
  const runs = indexOver(
    int(0),
    context.host.define("runs", tilesOf(likelyExtent(node.index), length)),
    [...rows, node.index],
    "run",
  );
  const rank = indexOver(int(0), int(length), [...rows, runs, node.index], "rank");
  const offset = indexOver(int(0), int(length), [...rows, runs, rank], describe(node.index));
  const start = add(node.index.lo, mul(runs, int(length)));
  const key = keyAt(node, add(start, offset));
  const { tensor, at } = scratchOver("sorted_runs", "i32", [...rows, runs, rank]);
  const sorted = sort(offset, key, rank, node.narrow);
  context.host.buffer(tensor);
  launchSort(
    { ...definition(tensor, [...rows, runs, rank], sorted, equation.text), indices: at },
    sorted,
    length,
    context,
  );
  return {
    runs,
    at: (run, place) => add(substitution([[runs, run]])(start), load(tensor, [...at.slice(0, -2), run, place])),
  };
}

/** The key at a position that may be past the row's end, where it is the largest. */
function keyAt(node: Sort, position: Expr): Expr {
  return select(
    lt(position, node.index.hi),
    substitution([[node.index, position]])(node.key),
    int(largestKey(node.narrow)),
  );
}

/** The most elements that a group can have, if one program is to sort those of the best groups. */
const widestGroup = (rank: Index, { policy }: ScheduleContext): Expr => floorPow2(over(shrunk(policy, RUN), rank.hi));

/** Sorts `count` keys of each row into new scratch, and gives the position that has a rank. `long` rows take groups. */
function sortKeys(
  name: string,
  equation: Assign,
  node: Sort,
  keys: { count: Expr; at(position: Expr): Expr; long?: boolean },
  context: ScheduleContext,
): (rank: Expr) => Expr {
  const index = indexOver(int(0), keys.count, equation.domain, name);
  const sorted = sort(index, keys.at(index), node.rank, node.narrow);
  const tensor = newTensor({ ...equation.tensor, name: `best_${name}s`, values: undefined, dtype: "i32" });
  context.host.buffer(tensor);
  const [stored, run] = [{ ...equation, tensor, value: sorted }, shrunk(context.policy, RUN)];
  context.host.branch(
    keys.long ? atMost(keys.count, run) : bool(true),
    () => launchSort(stored, sorted, run, context),
    () => sortBestGroups(stored, sorted, false, context),
  );
  return (rank) => load(tensor, [...equation.indices.slice(0, -1), rank]);
}

/** The first k ranks of a row are in the k groups whose least keys come first. With `again`, so are those groups found. */
function sortBestGroups(equation: Assign, node: Sort, again: boolean, context: ScheduleContext): void {
  const rank = node.rank as Index;
  const run = shrunk(context.policy, RUN);
  const wished = max(
    ceilPow2(tilesOf(likelyExtent(node.index), run)),
    min(floorPow2(over(run / 2, rank.hi)), int(256)),
  );
  const size = context.host.defineConstant("GROUP", min(wished, widestGroup(rank, context)));
  const rows = equation.domain.filter((index) => index !== rank);
  const count = context.host.define("groups", tilesOf(likelyExtent(node.index), size), 0);
  const group = indexOver(int(0), count, [...rows, node.index], "group");
  const member = indexOver(int(0), size, [...rows, node.index, group], describe(node.index));
  const positionOf = (which: Expr, offset: Expr): Expr => add(add(node.index.lo, mul(which, size)), offset);
  const least = scratchOver("least_keys", node.narrow ? "i32" : "i64", [...rows, group]);
  const minimum = reduce("min", member, bool(true), keyAt(node, positionOf(group, member)));
  context.schedule([{ ...definition(least.tensor, [...rows, group], minimum, equation.text), indices: least.at }], {
    ...context,
    split: false,
  });

  const best = sortKeys(
    "group",
    equation,
    node,
    { count, at: (which) => load(least.tensor, [...least.at.slice(0, -1), which]), long: again },
    context,
  );
  // The groups go back into the order of the row, which decides between equal keys.
  const inRowOrder = sortKeys("place", equation, node, { count: rank.hi, at: best }, context);
  const position = (candidate: Expr): Expr =>
    positionOf(best(inRowOrder(floordiv(candidate, size))), mod(candidate, size));
  const winner = sortKeys(
    "candidate",
    equation,
    node,
    { count: mul(rank.hi, size), at: (each) => keyAt(node, position(each)) },
    context,
  );
  context.schedule([{ ...equation, value: position(winner(rank)) }], context);
}

function sortAndMerge(equation: Assign, node: Sort, context: ScheduleContext): void {
  const rank = node.rank as Index;
  const length = shrunk(context.policy, SHORT_RUN);
  const { runs, at } = sortRuns(equation, node, length, context);
  const rows = equation.domain.filter((index) => index !== rank);
  const place = indexOver(int(0), mul(runs.hi, int(length)), rows, "place");
  const position = at(floordiv(place, int(length)), mod(place, int(length)));
  const [keys, positions] = [
    scratchOver("sorted_keys", node.narrow ? "i32" : "i64", [...rows, place]),
    scratchOver("positions", "i64", [...rows, place]),
  ];
  const store = ({ tensor, at: indices }: typeof keys, value: Expr): Assign => ({
    ...definition(tensor, [...rows, place], value),
    indices,
  });
  context.schedule([store(keys, keyAt(node, position)), store(positions, position)], context);
  const sorted = {
    keys: keys.tensor,
    positions: positions.tensor,
    rows,
    row: keys.at.slice(0, -1),
    place,
    length,
  };
  mergeRuns(sorted, equation, rank.hi, context);
}

/** Gives what has to be stored first, or else launches the sort. */
export function scheduleSort(equation: Assign, node: Sort, context: ScheduleContext): Cut | undefined {
  const { host, target } = context;
  const rank = node.rank as Index;
  const rows = equation.domain.filter((index) => index !== rank);
  // A sort holds its row on the chip, so any reduction in its keys has a kernel of its own.
  const inner = occurrencesOf([node.key])[0];
  const cut = inner && cutAround(inner.node, [node.key], [...rows, node.index]);
  if (cut) return cut;
  const length = likelyExtent(node.index);
  // How many ranks are read is as short and as steady as a divisor.
  const lengths = nodesOf([length]);
  for (const part of nodesOf([rank.hi])) if (!lengths.includes(part)) host.markConstant(part);
  if (target.kind === "cpu") launchSort(equation, node, 2 ** 40, context);
  else {
    const run = shrunk(context.policy, RUN);
    const long = (): void => {
      const widest = widestGroup(rank, context);
      host.branch(
        and(atMost(rank.hi, run), atMost(length, times(widest, widest, run))),
        () => sortBestGroups(equation, node, true, context),
        () => sortAndMerge(equation, node, context),
      );
    };
    host.branch(atMost(length, run), () => launchSort(equation, node, run, context), long);
  }
  return undefined;
}
