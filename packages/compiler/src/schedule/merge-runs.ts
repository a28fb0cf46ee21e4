/**
 * Merges sorted runs of a row, many at a time. An element's place is the number of elements before it in each of the
 * runs, which a binary search finds, so all elements move at once.
 */

import { type Assign, definition } from "../equations/equation.ts";
import { add, floordiv, mod, mul } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and, eq, le, lt, select } from "../expr/logic.ts";
import { bool, type Expr, type Index, indexOver, int, newTensor, type Tensor } from "../expr/node.ts";
import { reduce } from "../expr/rewrite.ts";
import type { ScheduleContext } from "./context.ts";
import { shrunk } from "./policy.ts";
import { atMost, tilesOf } from "./sizing.ts";

const RUNS_AT_ONCE = 8;
/** After this many steps, all the runs that are left are merged in one. */
const MOST_STEPS = 4;

export interface SortedRuns {
  /** The keys, and where each stood in the row. Their last axis is `place`. */
  readonly keys: Tensor;
  readonly positions: Tensor;
  readonly rows: readonly Index[];
  /** The row's subscripts in those tensors. */
  readonly row: readonly Expr[];
  readonly place: Index;
  readonly length: number;
}

/** Where the element at `place` stands once `count` runs are merged, starting with the run `first`. */
function mergedPlace({ keys, rows, row, place, length }: SortedRuns, first: Expr, count: Expr): Expr {
  const other = indexOver(int(0), count, [...rows, place], "other");
  const [run, own] = [add(first, other), floordiv(place, int(length))];
  const key = load(keys, [...row, place]);
  const precedes = (offset: Expr): Expr => {
    const at = add(mul(run, int(length)), offset);
    const rival = load(keys, [...row, at]);
    return and(lt(at, place.hi), select(lt(run, own), le(rival, key), lt(rival, key)));
  };
  let before: Expr = int(0);
  for (let step = length / 2; step >= 0.5; step /= 2) {
    const stride = Math.ceil(step);
    before = add(before, select(precedes(add(before, int(stride - 1))), int(stride), int(0)));
  }
  const inRun = select(eq(run, own), mod(place, int(length)), before);
  return add(mul(first, int(length)), reduce("sum", other, bool(true), inRun));
}

/** `result` stores the position of each rank below `depth`, along its last axis. */
export function mergeRuns(runs: SortedRuns, result: Assign, depth: Expr, context: ScheduleContext, steps = 0): void {
  const atOnce = shrunk(context.policy, RUNS_AT_ONCE);
  const { keys, positions, rows, row, place, length } = runs;
  const count = tilesOf(place.hi, length);
  const move = (from: Tensor, to: Tensor, at: readonly Expr[]): Assign => ({
    ...definition(to, [...rows, place], load(from, [...row, place]), result.text),
    indices: at,
    scatters: true,
  });
  const unsplit = { ...context, split: false as const };
  const finish = (): void => {
    const rank = mergedPlace(runs, int(0), steps === MOST_STEPS ? count : context.host.defineConstant("RUNS", count));
    context.schedule(
      [{ ...move(positions, result.tensor, [...result.indices.slice(0, -1), rank]), guard: lt(rank, depth) }],
      unsplit,
    );
  };
  const advance = (): void => {
    const first = mul(floordiv(place, int(length * atOnce)), int(atOnce));
    const at = [...row, mergedPlace(runs, first, int(atOnce))];
    const next = { ...runs, keys: newTensor(keys), positions: newTensor(positions), length: length * atOnce };
    context.schedule([move(keys, next.keys, at), move(positions, next.positions, at)], unsplit);
    mergeRuns(next, result, depth, context, steps + 1);
  };
  context.host.branch(steps === MOST_STEPS ? bool(true) : atMost(count, atOnce), finish, advance);
}
