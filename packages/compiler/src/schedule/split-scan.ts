/**
 * Splits long scans across programs, where the rows are too few to fill the machine.
 *
 *   y[n] = running_sum(x[n] along n)   →   part[p] = sum(x[n] for n in run p)
 *                                          y[n] = sum(part[q] for q < p) + running_sum(x[n] along n in run p)
 */

import { changeDomains, definition, mapEquation } from "../equations/equation.ts";
import { add, min, mul } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { lt } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, indexOver, int, labelled, type Scan } from "../expr/node.ts";
import { combine, rawReduce, reduce, rewriter } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { scratchOver } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, groupOf, rootsOf } from "./group.ts";
import { shrunk } from "./policy.ts";
import { roundUp, tilesOf } from "./sizing.ts";

/** The group's one scan, if that is all that runs along its index. */
export function loneScan(group: Group, context: ScheduleContext): Scan | undefined {
  const [first, ...others] = occurrencesOf(rootsOf(group)).map(({ node }) => node);
  const plain = context.split === undefined && group.domain.every(hasHostRange) && others.length === 0;
  return plain && first?.kind === "scan" && group.equations.every((each) => each.domain.includes(first.index))
    ? first
    : undefined;
}

export function splitScan(group: Group, whole: Scan, count: Expr, context: ScheduleContext): void {
  context.partCounts.add(count);
  const length = context.host.define(
    "part_length",
    roundUp(tilesOf(extentOf(whole.index), count), shrunk(context.policy, 256)),
  );
  let part = whole.index;
  const { equations, replace } = changeDomains(group.domain, group.equations, (index, { lo, hi }, addIndex) => {
    if (index !== whole.index) return undefined;
    part = addIndex(int(0), count, "part");
    const start = add(lo, mul(part, length));
    return addIndex(start, min(add(start, length), hi), index.label?.name);
  });
  const node = replace(whole) as Scan;
  const rows: Index[] = groupOf(equations).domain.filter((index) => index !== node.index && index !== part);
  const { tensor, at } = scratchOver(`${node.label?.name ?? "running"}_parts`, node.type, [...rows, part]);
  const totals = {
    ...definition(tensor, [...rows, part], reduce(node.op, node.index, bool(true), node.body), node.label?.text),
    indices: at,
  };
  context.schedule([totals], { ...context, split: false });

  const other = indexOver(int(0), count, [...rows, part], "other");
  const earlier = node.reverse ? lt(part, other) : lt(other, part);
  const before = labelled(rawReduce(node.op, other, earlier, load(tensor, [...at.slice(0, -1), other])), {
    name: "before",
  });
  const offset = rewriter((expr) => (expr === node ? combine(node.op, before, node) : undefined));
  context.schedule(
    equations.map((equation) => mapEquation(equation, offset)),
    { ...context, split: false },
  );
}
