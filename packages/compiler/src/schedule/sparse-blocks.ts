/**
 * Prepares a product whose filter reads data, such as a mask or the numbers of documents.
 *
 *   sum(w[m, n] * v[n, d] for n if doc[m] == doc[n])   →   for each tile of m, a list of the blocks of n that it needs
 *
 * The list says of each block whether the filter leaves anything out, so that most blocks need no mask. On a GPU it
 * also has a bit for each row that has a term, and for each position that a row uses. The other positions may hold
 * anything, and are loaded as 0.
 */

import { type Assign, definition } from "../equations/equation.ts";
import { add, bitwise, floordiv, min, mod, mul, sub } from "../expr/arithmetic.ts";
import { hostRangeOf } from "../expr/bounds.ts";
import { cast, load } from "../expr/convert.ts";
import { and, conjuncts, eq, le, lt, not, select } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isConstant,
  isHost,
  isOp,
  nodesOf,
  type Reduction,
  raw,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rawReduce, scan, substitution } from "../expr/rewrite.ts";
import { namedIndices, names } from "../expr/structure.ts";
import { scratchOver } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { launch } from "./launch.ts";
import type { SparseBlocks } from "./schedule.ts";
import { clamp, over, tilesOf, times } from "./sizing.ts";
import { defineBlock } from "./tile-blocks.ts";

/** The widest block whose positions have a bit each. */
export const MARKED_BLOCK = 64;

/** The terms of the filter that read data, if the blocks can be listed. */
export function sparseTerms({ index, filter }: Reduction, row: Index): Expr[] {
  const terms = conjuncts(filter).filter((term) => term.readsData && names(term, index));
  const named = [row, ...[...terms, index.hi].flatMap(namedIndices)];
  const plain = named.every((each) => each === index || hasHostRange(each)) && hostRangeOf(index);
  return plain && [row, index].every((each) => isConstant(each.lo, 0n)) && !terms.some((term) => term.heavy)
    ? terms
    : [];
}

/** How many positions of a block the condition cannot tell apart: all of them, or one. */
function stepIn(condition: Expr, index: Index, block: Expr): Expr {
  const users = nodesOf([condition]).filter((expr) => expr.args.includes(index));
  const coarse = users.map((user) =>
    isOp(user, "floordiv") && isHost(user.args[1])
      ? and(lt(int(0), user.args[1]), eq(mod(user.args[1], block), int(0)))
      : bool(false),
  );
  return select(and(...coarse), block, int(1));
}

export function listBlocks(
  node: Reduction,
  row: Index,
  blocks: ReadonlyMap<Index, Expr>,
  context: ScheduleContext,
): SparseBlocks {
  const { host, policy, target } = context;
  const { index } = node;
  const terms = sparseTerms(node, row);
  const kept = and(...terms);
  const batch = [...new Set([kept, index.hi].flatMap(namedIndices))].filter((each) => each !== index && each !== row);
  const byRow = names(kept, row) || names(index.hi, row);
  const length = (hostRangeOf(index) ?? index).hi;
  const taken = [...batch, row, index];
  const indexTo = (name: string, hi: Expr): Index => {
    taken.push(indexOver(int(0), hi, taken, name));
    return taken[taken.length - 1];
  };
  const sideOf = (own: Index, tiles: Expr) => {
    const size = blocks.get(own) as Expr;
    const step = host.defineConstant(
      `STEP_${describe(own).toUpperCase()}`,
      own === row && names(index.hi, row) ? int(1) : stepIn(kept, own, size),
    );
    const tile = indexTo(`${describe(own)}_tile`, host.define(`${describe(own)}_tiles`, tiles, 0));
    const lane = indexTo(describe(own), defineBlock(own, over(size, step), context));
    return { size, step, tile, lane, start: add(mul(tile, size), mul(lane, step)) };
  };
  const rows = sideOf(row, byRow ? tilesOf(row.hi, blocks.get(row) as Expr) : int(1));
  const depth = sideOf(index, tilesOf(length, blocks.get(index) as Expr));

  const atLanes = substitution([
    [row, rows.start],
    [index, depth.start],
  ]);
  const isRow = lt(rows.start, row.hi);
  const counted = and(isRow, atLanes(kept), lt(depth.start, substitution([[row, rows.start]])(index.hi)));
  const marks = target.kind === "gpu";
  /** A bit for each position along one side that meets a term along the other. */
  const bitsOf = (own: typeof rows, other: typeof rows): Expr => {
    const bit = marks ? select(le(own.step, int(1)), raw("shl", "i64", [int(1), own.lane]), int(-1)) : int(1);
    return rawReduce("sum", own.lane, rawReduce("any", other.lane, counted, bool(true)), bit);
  };
  const fails = rawReduce("any", rows.lane, and(isRow, not(atLanes(kept))), bool(true));
  const owners = [...batch, rows.tile];
  const domain = [...owners, depth.tile];
  const stored = (name: string, value: Expr): Assign => {
    const { tensor, at } = scratchOver(name, value.type, domain);
    host.buffer(tensor);
    return { ...definition(tensor, domain, value), indices: at };
  };
  const survey = [
    stored("masked", rawReduce("any", depth.lane, fails, bool(true))),
    stored("used", bitsOf(depth, rows)),
    ...(marks ? [stored("served", bitsOf(rows, depth))] : []),
  ];
  const area = times(rows.lane.hi, depth.lane.hi);
  const together = defineBlock(
    depth.tile,
    clamp(over(policy.elements("sort"), area), 1, policy.cover(depth.tile.hi, false)),
    context,
  );
  const lanes = [rows.lane, depth.lane];
  const tiled = new Map([[depth.tile, together], ...lanes.map((lane): [Index, Expr] => [lane, lane.hi])]);
  const warps = policy.warps(times(area, together), "columns");
  launch(survey, { grid: domain, loops: [], blocks: tiled, whole: new Set(lanes), warps, stages: int(1) }, context);

  const [masked, ...bits] = survey.map(({ tensor, indices }) => load(tensor, indices));
  const needed = not(eq(bits[0], int(0)));
  const through = scan("sum", depth.tile, cast(needed, "i64"), false);
  const listed = (
    name: string,
    dtype: "i32" | "i64",
    value: Expr,
    places: Index[],
    last: Expr[],
    guard: Expr,
  ): Assign => {
    const { tensor, at } = scratchOver(name, dtype, places);
    return {
      ...definition(tensor, domain, value),
      indices: [...at.slice(0, owners.length), ...last],
      guard,
      scatters: true,
    };
  };
  const place = [sub(through, int(1))];
  const entries = listed(
    "listed_blocks",
    "i32",
    add(mul(depth.tile, int(2)), cast(masked, "i64")),
    domain,
    place,
    needed,
  );
  const counts = listed("block_counts", "i32", through, owners, [], eq(depth.tile, sub(depth.tile.hi, int(1))));
  const words = marks
    ? bits.map((word) => listed(`listed_${word.tensor.name}`, "i64", word, domain, place, needed))
    : [];
  context.schedule([entries, counts, ...words], { ...context, split: false });
  context.note(
    `Blocks of ${describe(index)} in which the filter keeps nothing for a tile of ${describe(row)} are skipped.`,
  );

  const read = ({ tensor, indices }: Assign, start: Expr, ...turn: Expr[]): Expr =>
    load(tensor, [...indices.slice(0, batch.length), byRow ? floordiv(start, rows.size) : int(0), ...turn]);
  return {
    row,
    index,
    terms,
    count: (start) => min(read(counts, start), depth.tile.hi),
    block(start, turn) {
      const entry = read(entries, start, turn);
      const first = mul(bitwise("shr", entry, int(1)), depth.size);
      const [isUsed, isServed] = words.map((word, at) => (position: Expr): Expr => {
        const shifted = raw("shr", "i64", [read(word, start, turn), mod(position, [depth, rows][at].size)]);
        return not(eq(bitwise("and", shifted, int(1)), int(0)));
      });
      return { first, masked: eq(bitwise("and", entry, int(1)), int(1)), isUsed, isServed };
    },
  };
}
