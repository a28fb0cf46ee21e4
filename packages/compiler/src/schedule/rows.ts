/** Schedules a group with no matrix product: maps, transpositions, reductions along rows or columns, scans, scatters. */

import { DTYPES } from "@einkorn/spec";
import { loadsOf } from "../equations/equation.ts";
import { product } from "../expr/arithmetic.ts";
import { and } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { literalExtent, occurrencesOf } from "../expr/structure.ts";
import { centredOf, scheduleCentred } from "./centred-parts.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { launch } from "./launch.ts";
import { sharedFunction } from "./operands.ts";
import { shrunk } from "./policy.ts";
import { isOwner } from "./ragged.ts";
import { type Cut, findRepeated, isLight, type Nest } from "./redundancy.ts";
import { keptOnChip, nestOf, within } from "./row-nest.ts";
import { atMost, clamp, over, tilesOf, times } from "./sizing.ts";
import { firstWave, splitWave } from "./split-reduction.ts";
import { loneScan, splitScan } from "./split-scan.ts";
import { crowdedScatter, splitScatter } from "./split-scatter.ts";
import { exchangesOf, scheduleTeams } from "./teams.ts";
import { chooseTileAxes, type TileAxes } from "./tile-axes.ts";
import { chooseBlocks, coveringBlock, isShort, leastBeside } from "./tile-blocks.ts";

/** On a CPU, or beside rows as short, a reduction of so few terms is written out, and has no axis in the tile. */
const isFew = (index?: Index): boolean => index !== undefined && (literalExtent(index) ?? Infinity) <= 4;

export function tileAxesOf(group: Group, context: ScheduleContext, never: readonly Index[] = []): TileAxes {
  const forced = occurrencesOf(rootsOf(group)).flatMap(({ node }) => (node.kind === "scan" ? node.index : []));
  return chooseTileAxes(group.equations, group.domain, {
    forced: [...new Set(forced)],
    never: (index) =>
      never.includes(index) ||
      isOwner(index, group.domain) ||
      ((context.target.kind === "cpu" || isFew(group.domain.at(-1))) &&
        !group.domain.includes(index) &&
        isFew(index)) ||
      (context.partCounts.has(index.hi) && group.domain.includes(index)),
    minor: (index) => context.partCounts.has(index.hi),
    short: (index) => isShort(index, context),
    pools: context.target.kind === "gpu",
    raggedRows: context.target.kind === "gpu" && !context.deterministic,
  });
}

function launchRows(
  group: Group,
  nest: Nest,
  axes: TileAxes,
  kept: readonly Index[],
  passes: readonly Index[],
  context: ScheduleContext,
): void {
  const occurrences = occurrencesOf(rootsOf(group));
  const merges = occurrences.flatMap(({ node }) => (context.partCounts.has(node.index.hi) ? node.index : []));
  const whole = new Set([...kept, ...merges.filter((index) => !group.domain.includes(index))]);
  const kind = kept.length > 0 ? "whole" : occurrences.every(({ node }) => isLight(node, context)) ? "map" : "reduce";
  const rowBytes = times(
    product(passes.map(likelyExtent)),
    loadsOf(group.equations)
      .filter((each) => within(nest.grid, each.free) && within(passes, each.free))
      .reduce((sum, each) => sum + DTYPES[each.tensor.dtype].bytes, 0),
  );
  const rereading =
    kept.length === 0 && passes.length > 0 && within(passes, axes.lanes)
      ? context.policy.rereading?.(rowBytes)
      : undefined;
  const { blocks, warps } = chooseBlocks(
    axes,
    { grid: nest.grid, whole, kind, elements: rereading?.elements },
    context,
  );
  const loops = nest.loops.filter((index) => !whole.has(index));
  const cached = rereading && { warps: rereading.warps, mostPrograms: rereading.programs, rereads: true };
  // A grid that data bounds may be nearly empty, so a few programs loop over it. A list of runs is seldom
  // empty, and with more programs its last wave is a smaller part.
  const uncertain = nest.grid.some((index) => !hasHostRange(index))
    ? times(context.policy.programs(context.host), nest.grid.some((index) => isOwner(index, nest.grid)) ? 16 : 4)
    : undefined;
  launch(
    group.equations,
    { grid: nest.grid, loops, blocks, whole, warps, stages: int(1), mostPrograms: uncertain, ...cached },
    context,
  );
}

/** Gives what has to be stored first, or else launches the group. */
export function scheduleRows(group: Group, context: ScheduleContext): Cut | undefined {
  const { host, policy } = context;
  const nest = nestOf(group, context);
  if ("equation" in nest) return nest;
  const cut =
    findRepeated(rootsOf(group), nest, context, { order: group.domain, grows: false }) ??
    sharedFunction(group, nest.grid);
  if (cut) return cut;

  const axes = tileAxesOf(group, context);
  const { kept: passes, reread, wanted } = keptOnChip(group, nest, axes, context);
  const streamed = (): void => launchRows(group, nest, axes, [], reread, context);
  const wave = firstWave(group, context);
  const across = nest.grid.filter((each) => axes.lanes.includes(each));
  // A CPU's threads had better share out the rows than narrow strips of the columns.
  const strip = policy.shortestRun * (context.target.kind === "cpu" ? 16 : 2);
  const partsFor = (length: Expr): Expr => {
    const rows = times(
      likelyPoints(nest.grid.filter((each) => !across.includes(each))),
      ...across.map((each) => tilesOf(likelyExtent(each), strip)),
    );
    return host.defineConstant(
      "PARTS",
      policy.splitRows(rows, times(length, across.length > 0 ? policy.shortestRun : 1), host),
    );
  };
  const longRows = (): void => {
    const [scan, scatter] = [loneScan(group, context), crowdedScatter(group, context)];
    if (scan) {
      const count = partsFor(likelyExtent(scan.index));
      context.note(`With few rows, the scan along ${describe(scan.index)} is split across programs.`);
      host.branch(atMost(2, count), () => splitScan(group, scan, count, context), streamed);
      return;
    }
    if (scatter) {
      const each = over(
        likelyPoints(group.domain),
        clamp(times(shrunk(policy, 16), ...scatter.tensor.shape), shrunk(policy, 16384), 2 ** 40),
      );
      const count = host.define("copies", clamp(each, 1, policy.programs(host)), 1);
      context.note(`Where ${scatter.tensor.name} is small, parts of the scatter add to copies of their own.`);
      host.branch(atMost(2, count), () => splitScatter(group, scatter, count, context), streamed);
      return;
    }
    const centred = context.target.kind === "gpu" && context.split === undefined ? centredOf(group) : undefined;
    if (centred) {
      scheduleCentred(group, centred, axes.lanes, context);
      return;
    }
    if (wave.length === 0) {
      streamed();
      return;
    }
    const { index } = wave[0];
    const inner = occurrencesOf(wave)
      .filter(({ node, around }) => around.length > 0 && node.free.includes(index))
      .slice(0, 1);
    const length = product([index, ...inner.map(({ node }) => node.index)].map(likelyExtent));
    const count = context.split || partsFor(length);
    const split = (): void => {
      context.note(
        `With few rows, the reduction over ${describe(index)} is split across programs, and the parts are merged.`,
      );
      const tiled = [...axes.lanes, ...axes.fillers];
      // A tile that held all the parts of its columns would have room for few columns.
      const mergesOnce = context.target.kind === "gpu" && across.length > 0 && reread.length > 0;
      splitWave(
        group,
        wave,
        { count, unit: int(axes.lanes.includes(index) ? shrunk(policy, 256) : 1), tiled, mergesOnce },
        context,
      );
    };
    host.branch(context.split ? bool(true) : atMost(2, count), split, streamed);
  };
  const isLane = (index: Index): number => Number(axes.lanes.includes(index));
  const ordered = wanted.toSorted((a, b) => isLane(a) - isLane(b));
  const exchanges = across.length === 0 ? exchangesOf(group, nest, ordered, context) : undefined;
  const long = (): void =>
    exchanges ? scheduleTeams(group, nest, { passes: ordered, exchanges }, longRows, context) : longRows();
  if (passes.length === 0 || context.split) long();
  else {
    const coverOf = (index: Index): Expr =>
      axes.lanes.includes(index) ? coveringBlock(index, context) : policy.cover(likelyExtent(index), true);
    const sizes = axes.nests.map((each) =>
      times(
        ...passes.filter((index) => each.includes(index)).map(coverOf),
        passes.some((index) => axes.lanes.includes(index)) ? 1 : leastBeside(context),
      ),
    );
    const columns =
      context.target.kind === "cpu" && axes.lanes.every((each) => !passes.includes(each) && group.domain.includes(each))
        ? 2 * policy.shortestRun
        : 1;
    const short: Expr = and(...sizes.map((each) => atMost(each, policy.most.row / columns)));
    context.note(
      `Up to ${policy.most.row / columns} elements along ${passes.map(describe).join(" and ")} stay on the chip, and are read once.`,
    );
    host.branch(short, () => launchRows(group, nest, axes, passes, passes, context), long);
  }
  return undefined;
}
