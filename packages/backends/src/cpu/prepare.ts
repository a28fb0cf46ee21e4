/**
 * Rewrites of a tile program that suit a CPU, before its loops are chosen.
 *
 *     let x = load a[m, n]; reduce top = max x    →   reduce top = max (load a[m, n])
 *     store a[n] = load a[N - 1 - n]              →   let held = load a[N - 1 - n]; store a[n] = held
 */

import {
  type Access,
  type Axis,
  allStatements,
  axesOfAccess,
  type Statement,
  slope,
  type Value,
  valuesOf,
} from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { fewerTiles } from "./fewer-tiles.ts";
import { drawRuns, inlineTerms, narrowSearch } from "./lane-rewrites.ts";
import type { Layouts } from "./layouts.ts";
import type { Machine } from "./machine.ts";
import { sumLanesLast } from "./short-sums.ts";
import {
  applyValue,
  castValue,
  extract,
  inlineLets,
  loadsIn,
  mapStatements,
  readVariable,
  sameValue,
  targetsOf,
  variablesIn,
} from "./values.ts";
import { flattenWindows } from "./windows.ts";

export function prepare(body: readonly Statement[], layouts: Layouts, narrow: boolean, machine: Machine): Statement[] {
  const forLanes = narrow
    ? [narrowSearch, drawRuns].reduce(
        mapStatements,
        flattenWindows(fewerTiles(inlineTerms(sumLanesLast(body, layouts)))),
      )
    : body;
  const reread = rereadLoads(forLanes, layouts, machine);
  return skipZeroing(mapStatements(reread, (statement) => holdHazards(expandDot(statement))));
}

/** A product that overwrites its target, and does not add to it, where `overwrites` holds. */
export type Dot = Statement & { kind: "dot"; overwrites?: Value };

/** Where a loop's first use of a tile of zeros is to add a product, the first turn overwrites the tile instead. */
function skipZeroing(original: readonly Statement[]): Statement[] {
  const body: Statement[] = original.map((each) => ("body" in each ? { ...each, body: skipZeroing(each.body) } : each));
  for (const [at, zeroing] of body.entries()) {
    if (zeroing.kind !== "let" || zeroing.value.kind !== "literal" || Number(zeroing.value.value) !== 0) continue;
    const { target } = zeroing;
    if (target.axes.length !== 2) continue;
    const uses = (statement: Statement): boolean =>
      allStatements([statement]).some((each) => [...targetsOf(each), ...variablesIn(valuesOf(each))].includes(target));
    const later = body.findIndex((each, place) => place > at && uses(each));
    const loop = body[later];
    if (loop?.kind !== "loop" || variablesIn([loop.start]).some((variable) => variable.mutable)) continue;
    const dot = loop.body.find(uses);
    if (dot?.kind !== "dot" || dot.target !== target || loadsIn([loop.start]).length > 0) continue;
    const test = (op: "eq" | "le", a: Value, b: Value): Value => ({ ...applyValue(op, a, b), type: "bool" });
    const first: Dot = { ...dot, overwrites: test("eq", readVariable(loop.counter), loop.start) };
    const unless: Statement = {
      kind: "branch",
      condition: test("le", loop.stop, loop.start),
      body: [{ ...zeroing, kind: "set" }],
    };
    body.splice(later, 1, unless, { ...loop, body: loop.body.map((each) => (each === dot ? first : each)) });
    body[at] = { kind: "barrier" };
  }
  return body;
}

/** Reading a tensor again is as quick as reading a copy of it, as long as nothing changes it. */
function rereadLoads(body: readonly Statement[], layouts: Layouts, { words }: Machine): Statement[] {
  const statements = allStatements(body);
  const stored = new Set(statements.flatMap((each) => (each.kind === "store" ? each.access.buffer.name : [])));
  const widening = statements.filter((each) => each.kind === "dot" && words?.[each.operands] !== each.operands);
  const multiplied = new Set(variablesIn(widening.flatMap(valuesOf)));
  return inlineLets(body, (value, target) => {
    if (value.kind !== "load") return false;
    const { access } = value;
    const plain = !access.mask && value.axes.some((axis) => layouts.isContiguous(access, axis));
    const steady = loadsIn([value]).every(({ buffer }) => !stored.has(buffer.name));
    const constant = variablesIn([value]).every((variable) => !variable.mutable);
    // A product would widen a narrow operand again each time that it ran.
    const widensOnce = multiplied.has(target) && DTYPES[access.buffer.dtype].bytes < 4;
    return plain && steady && constant && !widensOnce;
  });
}

/** The matrix routines work in `f32`, which also holds sums of `i8` products exactly. Other products are plain sums. */
function expandDot(statement: Statement): Statement {
  if (statement.kind !== "dot" || statement.target.type === "f32" || statement.operands === "i8") return statement;
  const { target, axis, left, right, accumulate } = statement;
  const value = applyValue("mul", castValue(target.type, left), castValue(target.type, right));
  return { kind: "reduce", op: "sum", target, axis, value, accumulate };
}

/** Whether two accesses to one buffer can meet only where they are at the same lane of the axis. */
export function meetOnlyInLane(a: Access, b: Access, axis: Axis, bound: readonly Axis[]): boolean {
  return a.indices.some((index, at) => {
    const alone = index.axes.every((other) => other === axis || bound.includes(other));
    const steady = variablesIn([index]).every((variable) => !variable.mutable);
    return alone && steady && Boolean(slope(index, axis)) && sameValue(index, b.indices[at]);
  });
}

/** A statement reads all that it needs before it writes. Its loops do not, so what it might spoil is read first. */
function holdHazards(statement: Statement): Statement[] {
  const hold = (isSpoilt: (value: Value) => boolean): Statement[] => extract(statement, "held", isSpoilt);
  if (statement.kind === "store") {
    const { access } = statement;
    const axes = [...statement.axes, ...axesOfAccess(access)];
    const isApart = (load: Access): boolean => axes.every((axis) => meetOnlyInLane(access, load, axis, []));
    return hold(
      (value) => value.kind === "load" && value.access.buffer.name === access.buffer.name && !isApart(value.access),
    );
  }
  if (statement.kind !== "reduce" && statement.kind !== "dot" && statement.kind !== "scan") return [statement];
  const changed = statement.kind === "scan" ? statement.carry : statement.target;
  return hold((value) => value.kind === "variable" && value.variable === changed);
}
