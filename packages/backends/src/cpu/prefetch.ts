/**
 * Overlaps memory with arithmetic where a row takes several passes. A pass that does much arithmetic leaves memory
 * idle, so it fetches the row that a later pass will store, and the next row of what an earlier pass loaded.
 */

import { type Access, type Axis, valuesOf, visitValues } from "@einkorn/compiler";
import type { Layouts } from "./layouts.ts";
import type { Nest } from "./nests.ts";
import type { Task } from "./tasks.ts";
import { loadsIn, variablesIn } from "./values.ts";

/** A turn with more operations than this takes longer than an addition's latency, or a load from the last cache. */
const LIGHT_OPERATIONS = 8;
const LIGHT = new Set([
  "add",
  "sub",
  "mul",
  "neg",
  "abs",
  "min",
  "max",
  "select",
  "lt",
  "le",
  "eq",
  "ne",
  "and",
  "or",
  "shl",
  "shr",
]);
const MOST_STREAMS = 3;

export function isLight(tasks: readonly Task[], axis: Axis): boolean {
  let operations = 0;
  visitValues(
    tasks.flatMap(({ statement }) => valuesOf(statement)),
    (value) => {
      if (value.kind !== "apply" || !value.axes.includes(axis)) return;
      operations += value.type !== "f32" && value.type !== "f64" ? 0 : LIGHT.has(value.op) ? 1 : LIGHT_OPERATIONS;
    },
  );
  return operations < LIGHT_OPERATIONS;
}

export interface Upcoming {
  readonly access: Access;
  /** Whether it is what follows the access in memory that will be needed. */
  readonly next: boolean;
}

/** What a loop over vectors should fetch for the others in its body. */
export function upcomingAccesses(pass: Nest & { kind: "lanes" }, body: readonly Nest[], layouts: Layouts): Upcoming[] {
  const { axis } = pass;
  if (isLight(pass.tasks, axis)) return pass.tasks.flatMap((task) => afterTransposition(task, axis, layouts));
  const statementsOf = (nests: readonly Nest[]): Task["statement"][] =>
    nests.flatMap((nest) =>
      nest.kind === "lanes" && nest.axis === axis ? nest.tasks.map((task) => task.statement) : [],
    );
  const loaded = loadsIn(statementsOf(body.slice(0, body.indexOf(pass))).flatMap(valuesOf));
  const stored = statementsOf(body.slice(body.indexOf(pass) + 1)).flatMap((each) =>
    each.kind === "store" ? each.access : [],
  );
  const isPlain = ({ access }: Upcoming): boolean =>
    layouts.isContiguous(access, axis) &&
    loadsIn(access.indices).length === 0 &&
    variablesIn(access.indices).every((each) => !each.mutable);
  const all = [
    ...loaded.map((access) => ({ access, next: true })),
    ...stored.map((access) => ({ access, next: false })),
  ];
  return all.filter(isPlain).slice(0, MOST_STREAMS);
}

/** A transposition stores many short rows, too many for the processor to follow. The next tile continues them. */
function afterTransposition({ statement }: Task, axis: Axis, layouts: Layouts): Upcoming[] {
  if (statement.kind !== "store" || !layouts.isContiguous(statement.access, axis)) return [];
  const turned = variablesIn([statement.value]).some((variable) => layouts.turned.has(variable));
  return turned && loadsIn(statement.access.indices).length === 0 ? [{ access: statement.access, next: true }] : [];
}
