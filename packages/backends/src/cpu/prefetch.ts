/**
 * Overlaps memory with arithmetic where a row takes several passes. A pass that does much arithmetic, or reads only
 * what is in the cache, fetches the row that a later pass will store and the next row of what an earlier one loaded.
 */

import {
  type Access,
  type Axis,
  accessPattern,
  mapAccess,
  type Value,
  type Variable,
  valuesOf,
  visitValues,
} from "@einkorn/compiler";
import { type Expression, integer, least, minus, offset, plus } from "./code.ts";
import type { Layouts } from "./layouts.ts";
import type { Nest } from "./nests.ts";
import { Scalars } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import type { Task } from "./tasks.ts";
import { loadsIn, rewriter, targetsOf, variablesIn } from "./values.ts";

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

/** Whether a value takes a float operation that is slower than a product, and if an axis is given varies along it. */
export function isCostly(value: Value, axis?: Axis): boolean {
  let costly = false;
  visitValues([value], (each) => {
    costly ||=
      each.kind === "apply" && each.type === "f32" && !LIGHT.has(each.op) && (!axis || each.axes.includes(axis));
  });
  return costly;
}

export function isLight(tasks: readonly Task[], axis: Axis): boolean {
  let operations = 0;
  visitValues(
    tasks.flatMap(({ statement }) => valuesOf(statement)),
    (value) => {
      if (
        value.kind === "load" &&
        value.access.indices.some((index) => index.axes.includes(axis) && loadsIn([index]).length > 0)
      )
        operations += LIGHT_OPERATIONS;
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
  /** If given, it is what lies so many elements on that will be needed. */
  readonly distance?: number;
  /** If given, it is the access some lanes further along this axis that will be needed. */
  readonly further?: { readonly axis: Axis; readonly lanes: number };
}

const STREAM_AHEAD = 256;

/** How many rows ahead gathered rows are fetched: whole ones, and the few vectors of each that a sweep takes. */
export const ROWS_AHEAD = { whole: 2, swept: 16 };

/** Rows that are picked by data, and those that go with them, in a loop over `rows` that has only this pass. */
export function gatheredRows(
  pass: { axis: Axis; tasks: readonly Task[] },
  rows: Axis,
  layouts: Layouts,
  lanes = ROWS_AHEAD.whole,
): Upcoming[] {
  const statements = pass.tasks.map((task) => task.statement);
  const stores = statements.flatMap((each) => (each.kind === "store" ? each.access : []));
  const accesses = [...stores, ...loadsIn(statements.flatMap(valuesOf))].filter(
    (access) => layouts.isContiguous(access, pass.axis) && accessPattern(access, rows) !== "uniform",
  );
  const written = statements.flatMap(targetsOf);
  const isReady = (access: Access): boolean => variablesIn(access.indices).every((each) => !written.includes(each));
  if (!accesses.some((access) => accessPattern(access, rows) === "gathered") || !accesses.every(isReady)) return [];
  return accesses.slice(0, MOST_STREAMS).map((access) => ({ access, next: false, further: { axis: rows, lanes } }));
}

/** What a loop over vectors should fetch for the others in its body. */
export function upcomingAccesses(pass: Nest & { kind: "lanes" }, body: readonly Nest[], layouts: Layouts): Upcoming[] {
  const { axis } = pass;

  const statementsOf = (nests: readonly Nest[]): Task["statement"][] =>
    nests.flatMap((nest) =>
      nest.kind === "lanes" && nest.axis === axis ? nest.tasks.map((task) => task.statement) : [],
    );
  const loaded = loadsIn(statementsOf(body.slice(0, body.indexOf(pass))).flatMap(valuesOf));
  const stored = statementsOf(body.slice(body.indexOf(pass) + 1)).flatMap((each) =>
    each.kind === "store" ? each.access : [],
  );
  const own = statementsOf([pass]);
  // Scattered reads keep the processor from following the streams beside them.
  const reads = loadsIn(own.flatMap(valuesOf));
  const isStream = (access: Access): boolean =>
    layouts.isContiguous(access, axis) && loadsIn(access.indices).length === 0;
  if (reads.some((access) => loadsIn(access.indices).some(isStream) && !layouts.tableLength(access, axis)))
    return [...new Set(reads.filter(isStream))]
      .slice(0, MOST_STREAMS)
      .map((access) => ({ access, next: true, distance: STREAM_AHEAD }));
  const isFresh = (access: Access): boolean => !loaded.some((earlier) => earlier.buffer === access.buffer);
  const waits = own.some((each) => each.kind === "store") || reads.some(isFresh);
  if (waits && isLight(pass.tasks, axis)) return pass.tasks.flatMap((task) => afterTransposition(task, axis, layouts));
  const isPlain = ({ access }: Upcoming): boolean =>
    layouts.isContiguous(access, axis) &&
    loadsIn(access.indices).length === 0 &&
    variablesIn(access.indices).every((each) => !each.mutable);
  const all = [
    ...loaded.map((access) => ({ access, next: true })),
    ...stored.map((access) => ({ access, next: false })),
  ];
  return all
    .filter((each, at) => isPlain(each) && all.findIndex(({ access }) => access === each.access) === at)
    .slice(0, MOST_STREAMS);
}

/** A transposition stores many short rows, too many for the processor to follow. The next tile continues them. */
function afterTransposition({ statement }: Task, axis: Axis, layouts: Layouts): Upcoming[] {
  if (statement.kind !== "store" || !layouts.isContiguous(statement.access, axis)) return [];
  const turned = variablesIn([statement.value]).some((variable) => layouts.turned.has(variable));
  return turned && loadsIn(statement.access.indices).length === 0 ? [{ access: statement.access, next: true }] : [];
}

/** Where the row that is to be fetched starts, if all that its address needs is known here. Rows have `length`. */
export function upcomingRow(
  scope: Scope,
  { access, next, further, distance }: Upcoming,
  length: Expression,
): Expression | undefined {
  const isKnown = (variable: Variable): boolean =>
    scope.frame.homes.get(variable)?.kind === "name" || (further !== undefined && scope.frame.homes.has(variable));
  if (!variablesIn(access.indices).every(isKnown)) return undefined;
  const ahead = scope.beside();
  if (further) {
    // Tiles end with the axis. Tensors go on, maybe with what the next program needs, and are read with checks.
    const { at, count } = scope.placement(further.axis);
    const wanted = plus(at, integer(further.lanes));
    const inTiles = variablesIn(access.indices).some((variable) => variable.axes.includes(further.axis));
    ahead.moveTo(further.axis, inTiles ? least(wanted, minus(count, integer(1))) : wanted);
  }
  const careful = mapAccess(access, rewriter(withChecks));
  const row = new Scalars(ahead, careful.indices).address(careful);
  scope.add(...ahead.code);
  return scope.declare(`${access.buffer.name}_soon`, next ? offset(row, distance ? integer(distance) : length) : row);
}

function withChecks(value: Value): Value {
  if (value.kind !== "load") return value;
  return { ...value, access: { ...value.access, checked: value.access.indices.map(() => true) } };
}
