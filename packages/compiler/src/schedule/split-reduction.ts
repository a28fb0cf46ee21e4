/**
 * Splits long reductions across programs, where the grid is too small to fill the machine.
 *
 *   y[m] = sum(x[m, n] for n in range(N))   →   part[m, p] = sum(x[m, n] for n in run p);  y[m] = sum(part[m, p] for p)
 *
 * The parts of a rescaled sum are merged by a rescaled sum over their maxima.
 */

import { definition, exprsOf, mapEquation, type Simple } from "../equations/equation.ts";
import { add, min, mul } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { and, le, lt } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isHost,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { rawReduce, reduce, rewriter } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { type Stored, scratchOver, store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, rootsOf } from "./group.ts";
import { isLight } from "./redundancy.ts";
import { roundUp, tilesOf } from "./sizing.ts";

/** The reductions of one loop that wait for no other. There are none where a split is not possible. */
export function firstWave(group: Group, context: ScheduleContext, over: readonly Index[] = []): Reduction[] {
  if (context.split === false || !group.domain.every(hasHostRange)) return [];
  const outer = occurrencesOf(rootsOf(group))
    .filter(({ node, around }) => around.length === 0 && !isLight(node, context))
    .map(({ node }) => node);
  const ready = outer.filter(
    (node): node is Reduction =>
      node.kind === "reduce" &&
      !nodesOf(node.args, (expr) => expr.heavy).some((inner) => outer.includes(inner as Reduction)),
  );
  const main = ready.find((node) => over.includes(node.index)) ?? ready.find((node) => node.op !== "any") ?? ready[0];
  return main && hostRangeOf(main.index) ? ready.filter((node) => node.index === main.index) : [];
}

/** Stores the outer reductions that `isResult` picks, under the context `first`, and then schedules what reads them. */
export function scheduleResultsFirst(
  equations: readonly Simple[],
  isResult: (node: Expr) => boolean,
  first: ScheduleContext,
  then: ScheduleContext,
): void {
  const outer = occurrencesOf(equations.flatMap(exprsOf)).filter(({ around }) => around.length === 0);
  const results = new Map<Expr, Stored>();
  for (const { node } of outer) {
    const stored = node.kind === "reduce" && isResult(node) && !results.has(node) ? store(node) : undefined;
    if (stored) results.set(node, stored);
  }
  const replace = rewriter(
    () => undefined,
    (expr) => results.get(expr)?.load,
  );
  // The parts are few and in the cache, so narrow strips of them cost nothing.
  const policy = { ...first.policy, shortestRun: Math.min(first.policy.shortestRun, 4) };
  first.schedule(
    [...results.values()].map(({ equation }) => equation),
    { ...first, policy },
  );
  then.schedule(
    equations.map((equation) => mapEquation(equation, replace)),
    then,
  );
}

/** `unit` is what the length of each run is a multiple of. Runs do not vary along a `tiled` index. With `mergesOnce`, a kernel of its own merges the parts. */
export function splitWave(
  group: Group,
  wave: readonly Reduction[],
  split: { count: Expr; unit: Expr; tiled: readonly Index[]; mergesOnce?: boolean },
  context: ScheduleContext,
): void {
  const { index } = wave[0];
  const { host } = context;
  context.partCounts.add(split.count);
  // The first slot is left to the merges of earlier splits, which the parts may read.
  const part = indexOver(int(0), split.count, [...group.domain, indexOver(int(0), split.count, [])], "part");
  const range = index.free.some((each) => split.tiled.includes(each)) ? (hostRangeOf(index) ?? index) : index;
  const length = roundUp(tilesOf(extentOf(range), split.count), split.unit);
  const start = add(range.lo, mul(part, isHost(length) ? host.define("part_length", length) : length));
  const end = add(start, isHost(length) ? host.define("part_length", length) : length);
  const inRun = and(le(start, index), lt(index, min(end, range.hi)));

  const namedBy = (nodes: readonly Expr[]): Index[] =>
    group.domain.filter((each) => nodes.some((node) => node.free.includes(each)));
  const real = wave.filter((node) => node.op !== "any");
  const rows = namedBy(wave).filter((each) => real.every((node) => node.free.includes(each)));
  const partials: Simple[] = [];
  const loads = new Map<Expr, Expr>();
  const stored = (node: Reduction): Expr => {
    const value = labelled(reduce(node.op, index, and(node.filter, inRun), node.body, node.weight), node.label);
    const own = [...rows, ...namedBy([node]).filter((each) => !rows.includes(each))];
    // The merge reads along the domain's last index if the part has it, and else along the parts.
    const indices = own.includes(group.domain.at(-1) as Index) ? [part, ...own] : [...own, part];
    const { tensor, at } = scratchOver(`${node.label?.name ?? node.op}_parts`, node.type, indices);
    if (!loads.has(value))
      partials.push({ ...definition(tensor, [part, ...own], value, node.label?.text), indices: at });
    loads.set(value, loads.get(value) ?? load(tensor, at));
    return loads.get(value) as Expr;
  };
  const merged = new Map<Expr, Expr>(
    wave.map((node) => {
      const peak = node.weight && rawReduce("max", index, node.filter, node.weight.score);
      const weight = node.weight && peak ? { score: stored(peak), rate: node.weight.rate } : undefined;
      return [node, reduce(node.op, part, bool(true), stored(node), weight)];
    }),
  );
  const replace = rewriter(
    () => undefined,
    (expr) => merged.get(expr),
  );
  context.schedule(partials, { ...context, split: false });
  const rest = group.equations.map((equation) => mapEquation(equation, replace));
  const after = { ...context, split: split.count };
  if (split.mergesOnce) scheduleResultsFirst(rest, (node) => [...merged.values()].includes(node), after, after);
  else context.schedule(rest, after);
}
