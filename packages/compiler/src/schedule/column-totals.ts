/**
 * Lets a kernel that holds rows on the chip also add up their columns for later equations, so the rows are read once.
 *
 *   y[m, n] = x[m, n] / sum(x[m, j] for j);  z[n] = sum(x[m, n] for m)   →   each program adds its own rows to
 *                                                                            part[program, n];  z[n] = sum(part[p, n] for p)
 */

import {
  assignsOf,
  type Equation,
  exprsOf,
  loadsOf,
  mapEquation,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { min, product } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isConstant,
  newTensor,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, rootsOf } from "./group.ts";
import { launch } from "./launch.ts";
import type { ColumnTotal } from "./schedule.ts";
import { atMost, times } from "./sizing.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

const sameRange = (a: Index, b: Index): boolean => a.lo === b.lo && a.hi === b.hi;

/** The term of a sum over all the group's rows, over the group's own indices. */
function termOf(node: Reduction, rows: readonly Index[], column: Index): Expr | undefined {
  if (node.free.length !== 1 || !sameRange(node.free[0], column) || node.type !== "f32") return undefined;
  const pairs: [Index, Expr][] = [[node.free[0], column]];
  let term: Expr = node;
  for (const row of rows) {
    if (
      term.kind !== "reduce" ||
      term.op !== "sum" ||
      term.weight ||
      !isConstant(term.filter, true) ||
      !sameRange(term.index, row)
    )
      return undefined;
    pairs.push([term.index, row]);
    term = term.body;
  }
  return substitution(pairs)(term);
}

/** Results with one axis that nothing else reads can wait for a kernel to ride on. */
export function withColumnSumsLast(equations: readonly Equation[]): Equation[] {
  const [read, written] = [tensorsRead(equations), assignsOf(equations).map(({ tensor }) => tensor)];
  const canWait = (each: Equation): boolean =>
    each.kind === "assign" &&
    each.tensor.role === "output" &&
    each.domain.length === 1 &&
    each.value.heavy &&
    !read.has(each.tensor) &&
    written.indexOf(each.tensor) === written.lastIndexOf(each.tensor) &&
    [...tensorsRead([each])].every(({ role }) => role === "input");
  return [...equations.filter((each) => !canWait(each)), ...equations.filter(canWait)];
}

export interface Riders {
  /** The later equations that hold such sums, and the term of each sum. */
  readonly equations: readonly Equation[];
  readonly terms: ReadonlyMap<Reduction, Expr>;
}

/** The later sums that read what the group reads, if all that the group reduces is its rows. */
export function ridersOf(group: Group, later: readonly Equation[], context: ScheduleContext): Riders | undefined {
  const [rows, column] = [group.domain.slice(0, -1), group.domain.at(-1)];
  const occurrences = occurrencesOf(rootsOf(group));
  const written = tensorsWritten([...group.equations, ...later]);
  const isRowWise =
    column &&
    rows.length > 0 &&
    group.domain.every((index) => hasHostRange(index) && isConstant(index.lo, 0n)) &&
    occurrences.length > 0 &&
    occurrences.every(
      ({ node }) => node.kind === "reduce" && node.index === column && node.free.length === rows.length,
    ) &&
    group.equations.every(
      (each) =>
        rows.every((row) => each.domain.includes(row)) && (each.kind === "check" || each.tensor.role !== "inout"),
    );
  if (!isRowWise || !context.policy.totals || context.deterministic || context.split !== undefined) return undefined;

  const own = new Set(nodesOf(rootsOf(group)));
  const wide = loadsOf(group.equations).filter(({ args }) => group.domain.every((index, axis) => args[axis] === index));
  const terms = new Map<Reduction, Expr>();
  const riders: Equation[] = [];
  for (const [at, equation] of later.entries()) {
    const waits = [...tensorsRead([equation])].some((tensor) => written.has(tensor.incomingOf ?? tensor));
    const before = later.slice(0, at);
    const overtakes = [...tensorsWritten([equation])].some(
      (tensor) => tensor.role === "inout" || tensorsWritten(before).has(tensor),
    );
    if (equation.kind !== "assign" || waits || overtakes) continue;
    for (const { node, around } of occurrencesOf(exprsOf(equation))) {
      const term = around.length === 0 && node.kind === "reduce" ? termOf(node, rows, column) : undefined;
      const parts = nodesOf(term ? [term] : []);
      if (
        !term ||
        !wide.some((read) => parts.includes(read)) ||
        !occurrencesOf([term]).every((each) => own.has(each.node))
      )
        continue;
      terms.set(node as Reduction, term);
      if (!riders.includes(equation)) riders.push(equation);
    }
  }
  return riders.length > 0 ? { equations: riders, terms } : undefined;
}

/** Schedules the group and its riders, apart where rows are few or too long. */
export function scheduleWithRiders(group: Group, riders: Riders, context: ScheduleContext): void {
  const { host, policy } = context;
  const [rows, column] = [group.domain.slice(0, -1), group.domain[group.domain.length - 1]];
  const block = coveringBlock(column, context);
  const chosen = (policy.totals as NonNullable<typeof policy.totals>)(block);
  const count = product(rows.map((row) => row.hi));
  const together = (): void => {
    const programs = host.define("programs", min(chosen.programs, count), 1);
    const sums = new Map<Expr, Expr>();
    const totals = [...riders.terms].map(([node, term]): ColumnTotal => {
      const tensor = newTensor({
        name: `${describe(node)}_parts`,
        role: "scratch",
        dtype: "f32",
        shape: [programs, column.hi],
      });
      const part = indexOver(int(0), programs, node.free, "part");
      sums.set(node, reduce("sum", part, bool(true), load(tensor, [part, node.free[0]])));
      return { tensor, column, term };
    });
    for (const { tensor } of totals) host.buffer(tensor);
    context.note(
      `Sums over ${rows.map(describe).join(" and ")} are taken while the rows are on the chip, and read nothing again.`,
    );
    const tile = { blocks: new Map([[column, defineBlock(column, block, context)]]), whole: new Set([column]) };
    launch(group.equations, { ...chosen, ...tile, grid: rows, loops: [], mostPrograms: programs, totals }, context);
    const merge = rewriter(
      () => undefined,
      (expr) => sums.get(expr),
    );
    context.schedule(
      riders.equations.map((equation) => mapEquation(equation, merge)),
      { ...context, split: false },
    );
  };
  const apart = (): void => {
    for (const equations of [group.equations, riders.equations]) context.schedule(equations, context);
  };
  host.branch(and(atMost(block, policy.most.row / 2), atMost(times(chosen.programs, 4), count)), together, apart);
}
