/** Fits a domain whose ranges depend on each other to a grid. One ragged index becomes a flat list of tiles. */

import { definition } from "../equations/equation.ts";
import { min, sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf } from "../expr/bounds.ts";
import { type Expr, hasHostRange, type Index, indexOver, int, newTensor } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { scan } from "../expr/rewrite.ts";
import type { ScheduleContext } from "./context.ts";
import type { Schedule } from "./schedule.ts";
import { tilesOf } from "./sizing.ts";

const ownersOf = (index: Index): Index[] => index.free.filter((each) => each !== index);

/** Whether the range of another index of the domain depends on this one, which then takes one value at a time. */
export const isOwner = (index: Index, domain: readonly Index[]): boolean =>
  domain.some((other) => ownersOf(other).includes(index));

/** Those of the wanted indices that a grid can hold. */
export function gridAmong(wanted: readonly Index[]): Index[] {
  const grid: Index[] = [];
  for (const index of wanted) {
    const owners = ownersOf(index);
    const listed =
      owners.length === 1 &&
      grid.includes(owners[0]) &&
      hasHostRange(owners[0]) &&
      grid.every((each) => ownersOf(each).length === 0);
    if (hostRangeOf(index) && (owners.length === 0 || listed)) grid.push(index);
  }
  return grid;
}

/** Adds the list of tiles to a schedule whose grid has a ragged index, after the kernel that counts them. */
export function withTileList(schedule: Schedule, context: ScheduleContext): Schedule {
  const run = schedule.grid.find((index) => ownersOf(index).length > 0);
  if (!run) return schedule;
  const [owner] = ownersOf(run);
  const through = newTensor({
    name: `${describe(run)}_tiles`,
    role: "scratch",
    dtype: "i64",
    shape: [extentOf(owner)],
  });
  const tiles = tilesOf(extentOf(run), schedule.blocks.get(run) ?? 1);
  context.schedule(
    [{ ...definition(through, [owner], scan("sum", owner, tiles, false)), indices: [sub(owner, owner.lo)] }],
    { ...context, split: false },
  );
  context.note(`The runs of ${describe(run)} become one flat list of tiles, which the device counts and searches.`);
  const search = indexOver(
    int(0),
    extentOf(owner),
    [...schedule.grid, ...schedule.loops, ...schedule.blocks.keys()],
    "owner",
  );
  const block: Expr = context.host.defineConstant("BLOCK_OWNER", min(context.policy.cover(search.hi, false), int(512)));
  return {
    ...schedule,
    blocks: new Map([[search, block], ...schedule.blocks]),
    ragged: { owner, run, through, search },
  };
}
