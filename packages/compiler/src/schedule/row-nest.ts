import { assignsOf } from "../equations/equation.ts";
import { hasHostRange, type Index, nodesOf } from "../expr/node.ts";
import { type Heavy, occurrencesOf, ridesAlong } from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, rootsOf } from "./group.ts";
import { gridAmong } from "./ragged.ts";
import { type Cut, cutAround, isLight, type Nest } from "./redundancy.ts";
import type { TileAxes } from "./tile-axes.ts";
import { isShort } from "./tile-blocks.ts";

export const within = (inner: readonly Index[], outer: readonly Index[]): boolean =>
  inner.every((index) => outer.includes(index));

/**
 * Orders the domain so that each outer reduction is computed once: its indices are outside those that it lacks.
 * A reduction that no such order suits is the one to store.
 */
export function nestOf(group: Group, context: ScheduleContext): Nest | Cut {
  const { domain } = group;
  const roots = rootsOf(group);
  const chain: (readonly Index[])[] = group.equations.map((equation) => equation.domain);
  const outer = occurrencesOf(roots)
    .filter(({ node, around }) => around.length === 0 && !isLight(node, context) && !ridesAlong(node, roots))
    .map(({ node }) => node);
  const levelOf = (node: Heavy): Index[] => node.free.filter((index) => node.kind !== "scan" || index !== node.index);
  for (const node of outer.toSorted((a, b) => b.free.length - a.free.length)) {
    const level = levelOf(node);
    const scans = outer.filter((other) => other.kind === "scan");
    const crosses = scans.some((other) => other.index !== scans[0].index || other.reverse !== scans[0].reverse);
    const clashes =
      node.kind === "scan" && (!within(domain, node.free) || (crosses && scans.every((other) => other.id >= node.id)));
    const suits = !clashes && chain.every((other) => within(level, other) || within(other, level));
    // With no index of its own, a reduction would leave one program to do all that follows it.
    const alone = node.free.length === 0 && domain.length > 0;
    const cut = suits && !alone ? undefined : cutAround(node, roots, domain);
    if (cut) return cut;
    if (suits) chain.push(level);
  }
  let shared = domain.filter((index) => chain.every((level) => level.includes(index)));
  if (context.target.kind === "cpu") {
    // Threads add to a tensor without atomics when each has elements of its own.
    for (const { op, indices } of assignsOf(group.equations))
      if (op !== "set") shared = shared.filter((index) => indices.includes(index));
  }
  const grid = gridAmong(shared);
  const depth = (index: Index): number => chain.filter((level) => !level.includes(index)).length;
  return {
    grid,
    loops: domain.filter((index) => !grid.includes(index)).sort((a, b) => depth(a) - depth(b)),
    whole: new Set(),
  };
}

/** The tiled indices that gain from one tile covering them: those run over more than once, and short inner ones. */
export function keptOnChip(
  group: Group,
  nest: Nest,
  axes: TileAxes,
  context: ScheduleContext,
): { kept: Index[]; reread: Index[]; wanted: Index[] } {
  const occurrences = occurrencesOf(rootsOf(group)).filter(
    ({ node }) => node.kind === "scan" || (node.kind === "reduce" && node.op !== "any"),
  );
  const over = (index: Index) => occurrences.filter(({ node }) => node.index === index);
  const awaits = (node: Heavy): boolean =>
    nodesOf(node.args, (expr) => expr.heavy).some((inner) => inner.kind === "reduce" && inner.index === node.index);
  const reread = [...new Set(occurrences.map(({ node }) => node.index))].filter((index) =>
    over(index).some(
      ({ node }) => node.kind === "reduce" && !isLight(node, context) && (nest.loops.includes(index) || awaits(node)),
    ),
  );
  const single = axes.lanes.filter((index) =>
    over(index).some(
      ({ node, around }) =>
        node.kind === "scan" || (around.length > 0 && (group.domain.includes(index) || isShort(index, context))),
    ),
  );
  const coverable = (index: Index): boolean =>
    [...axes.lanes, ...axes.fillers].includes(index) && hasHostRange(index) && !nest.grid.includes(index);
  // A row that stays on the chip only in part is read again all the same.
  const wanted = [...new Set([...reread, ...single.filter(coverable)])];
  return reread.every(coverable) ? { kept: wanted, reread, wanted } : { kept: [], reread: [], wanted };
}
