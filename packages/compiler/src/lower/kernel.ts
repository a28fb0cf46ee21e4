/** Builds the kernel that runs equations under a schedule. */

import { type Equation, exprsOf, partsOf, type Simple } from "../equations/equation.ts";
import { add, min, mul } from "../expr/arithmetic.ts";
import { cast } from "../expr/convert.ts";
import { constant, type Expr, type Index, int, symbol } from "../expr/node.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { likelyExtent } from "../schedule/extents.ts";
import type { Schedule } from "../schedule/schedule.ts";
import { allStatements, type Kernel, type Statement, valuesOf } from "../tile/program.ts";
import { type Buffer, type Value, visitValues } from "../tile/value.ts";
import { bindRun, keepTotals, publish, takeNumber } from "./cooperation.ts";
import { inGrid, planGrid } from "./grid.ts";
import { lowerHeavy } from "./heavy.ts";
import { inlineVariables } from "./inline-variables.ts";
import { bindWhole } from "./loops.ts";
import { Lowering, type Machine } from "./lowering.ts";
import { mergeLoops } from "./merge-loops.ts";
import { Scope } from "./scope.ts";
import { lowerSequence } from "./sequence.ts";
import { loadEarly, lowerEquations } from "./stores.ts";

function workOf(equations: readonly Equation[]): Expr {
  const occurrences = occurrencesOf(equations.flatMap(exprsOf));
  // However many ranks are read, a sort passes over its row only a few times.
  const extent = (index: Index, nest: readonly Index[]): Expr =>
    occurrences.some(({ node }) => node.kind === "sort" && node.rank === index && nest.includes(node.index))
      ? min(likelyExtent(index), int(64))
      : likelyExtent(index);
  const points = (indices: readonly Index[]): Expr =>
    indices.map((index) => cast(extent(index, indices), "f64")).reduce(mul, constant("f64", 1));
  const nests = [
    ...equations.flatMap(partsOf).map((part) => part.domain),
    ...occurrences.map(({ node }) => [...new Set([...node.free, node.index])]),
  ];
  // Runs that data cuts from one axis together are as long as that axis.
  const counted = nests.map((nest) =>
    nest.filter((owner) => !nest.some((index) => index !== owner && index.lo.readsData && index.free.includes(owner))),
  );
  return [...new Set(counted.map(points))].reduce(add);
}

/** The buffers and the symbols that the statements use. */
function usedBy(body: readonly Statement[]): { buffers: Buffer[]; symbols: Set<string> } {
  const statements = allStatements(body);
  const buffers = new Set(
    statements.flatMap((statement) => (statement.kind === "store" ? statement.access.buffer : [])),
  );
  const values: Value[] = statements.flatMap((statement) => [
    ...valuesOf(statement),
    ...(statement.kind === "axis" ? [statement.axis.block] : []),
  ]);
  const loaded = new Set<Buffer>();
  visitValues(values, (value) => void (value.kind === "load" && loaded.add(value.access.buffer)));
  const all = [...new Set([...loaded, ...buffers])];
  const symbols = new Set<string>();
  visitValues(
    [...values, ...all.flatMap((buffer) => buffer.shape)],
    (value) => void (value.kind === "symbol" && symbols.add(value.name)),
  );
  return { buffers: all, symbols };
}

export function lowerKernel(
  name: string,
  equations: readonly Equation[],
  schedule: Schedule,
  machine: Machine,
): Kernel {
  const { host, padded } = machine;
  const grid = planGrid(schedule, host);
  const band = schedule.band && host.define("band", schedule.band, 1);
  const lowering = new Lowering(machine, { ...schedule, band }, lowerHeavy);
  const program = lowering.variable("program", "index", []);
  const root = new Scope();
  root.roots = equations.flatMap(exprsOf);
  const { team, whole } = schedule;
  for (const index of schedule.blocks.keys())
    if (whole.has(index) && !team?.indices.includes(index)) bindWhole(lowering, index, root);
  const totals = keepTotals(lowering, schedule.totals ?? [], program, root);
  inGrid(lowering, grid, team ? takeNumber(lowering, team, root) : program, root, (scope) => {
    const [first, ...rest] = equations;
    if (team) {
      bindRun(lowering, team, scope);
      loadEarly(lowering, [...equations.flatMap(exprsOf), ...team.published.map(({ value }) => value)], scope);
      publish(lowering, team, scope);
    }
    if (first.kind === "sequence") lowerSequence(lowering, first, rest as Simple[], scope);
    else lowerEquations(lowering, equations as Simple[], schedule.loops, scope);
    totals.addRow(scope);
  });
  totals.store();

  // A tile machine's source keeps the spec's names. A CPU's loops fuse whatever stands in one statement.
  const body = inlineVariables(padded ? mergeLoops(lowering, root.body) : root.body, {
    longest: padded ? 8 : 32,
    keeps: (variable, value, reader) =>
      padded && reader.kind !== "dot" && (value.kind === "load" || lowering.named.has(variable)),
  });
  lowering.number(allStatements(body).flatMap((statement) => ("target" in statement ? statement.target : [])));
  const { buffers, symbols } = usedBy(body);
  for (const size of buffers.flatMap((buffer) => buffer.shape))
    if (size.kind === "symbol") lowering.symbol(symbol(size.name, "i64"));
  return {
    name,
    buffers,
    scalars: [...lowering.scalars.values()].filter((scalar) => symbols.has(scalar.name)),
    program,
    body,
    programs: host.value(grid.programs),
    narrow: host.value(lowering.narrowing.condition()),
    work: host.value(workOf(equations)),
    warps: host.value(schedule.warps),
    stages: host.value(schedule.stages),
  };
}
