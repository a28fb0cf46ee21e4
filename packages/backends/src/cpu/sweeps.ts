/**
 * Moves the loop of a reduction across rows inside that over vectors, so that its results stay in registers.
 *
 *     each m: lanes n: total[n] = total + x[m, n]   →   lanes n: each m: total = total + x[m, n]
 */

import { type Axis, type Value, type Variable, valuesOf } from "@einkorn/compiler";
import { type Nest, storedAxes } from "./nests.ts";
import { isLight } from "./prefetch.ts";
import { cutIntoRuns } from "./quotients.ts";
import type { Task } from "./tasks.ts";
import { extract, loadsIn, targetsOf, variablesIn } from "./values.ts";

/** The tasks, with what they compute from nothing that the sweep changes in `let`s of its own. */
function hoistFrom(tasks: readonly Task[], rows: Axis, lanes: Axis): { before: Task[]; inside: Task[] } {
  const changed = tasks.flatMap(({ statement }) => targetsOf(statement));
  const isSteady = (value: Value): boolean =>
    value.type === "f32" &&
    value.axes.includes(lanes) &&
    !value.axes.includes(rows) &&
    variablesIn([value]).every((variable) => !changed.includes(variable));
  const before: Task[] = [];
  const inside = tasks.map((task) => {
    const statements = extract(task.statement, "steady", isSteady);
    before.push(...statements.slice(0, -1).map((statement) => ({ ...task, statement, comments: [] })));
    return { ...task, statement: statements[statements.length - 1] };
  });
  return { before, inside };
}

function swept(nest: Nest & { kind: "each" }, stored: ReadonlyMap<Variable, readonly Axis[]>, lanes: number): Nest {
  const pass = nest.body.at(-1);
  if (pass?.kind !== "lanes" || nest.reverse || !isLight(pass.tasks, pass.axis)) return nest;
  // Scalars are computed again for each turn of vectors, so nothing else may read them.
  const scalars = nest.body.slice(0, -1).flatMap((each) => {
    if (each.kind !== "task" || each.task.transposedFrom || each.task.draws) return [];
    const { statement } = each.task;
    return statement.kind === "let" && !statement.target.mutable && stored.get(statement.target)?.length === 0
      ? each.task
      : [];
  });
  const statements = pass.tasks.map(({ statement }) => statement);
  const accumulates = statements.some((each) => each.kind === "set" && !each.target.axes.includes(nest.axis));
  const plain = statements.every(({ kind }) => kind === "let" || kind === "set");
  if (scalars.length < nest.body.length - 1 || !accumulates || !plain) return nest;
  const runs = cutIntoRuns(pass.axis, lanes);
  statements.flatMap(valuesOf).forEach(runs.rewrite);
  const edges = loadsIn(statements.flatMap(valuesOf)).some(({ indices, checked }) =>
    indices.some((index, at) => checked[at] && index.axes.includes(pass.axis)),
  );
  if (edges || runs.cuts.length + runs.periodic.length > 0) return nest;
  const { before, inside } = hoistFrom([...scalars, ...pass.tasks], nest.axis, pass.axis);
  const sweep: Task = {
    statement: { kind: "barrier" },
    order: [],
    vector: true,
    comments: [],
    body: inside,
    sweeps: nest.axis,
  };
  return { ...pass, tasks: [...before, sweep] };
}

export function sinkSweeps(nests: readonly Nest[], lanes: number): Nest[] {
  const stored = storedAxes(nests);
  const sink = (nest: Nest): Nest => {
    if (nest.kind === "lanes") return nest;
    const inner = { ...nest, body: nest.body.map(sink) };
    return inner.kind === "each" ? swept(inner, stored, lanes) : inner;
  };
  return nests.map(sink);
}
