/** Finds the accesses that are rectangles of a tensor, which a copy engine can move whole. */

import { type Access, type Axis, operandsOf, type Value, type Variable } from "@einkorn/compiler";
import { type StatementOf, sameValue } from "./facts.ts";

/** The statements in scope that fix a variable or an axis. */
export interface Surroundings {
  definition(variable: Variable): StatementOf<"let" | "loop"> | undefined;
  placement(axis: Axis): StatementOf<"axis">;
}

export interface BoxSide {
  readonly axis: Axis;
  /** The buffer's axis that it runs along. */
  readonly dimension: number;
  /** Scalars that are added to each lane's position. */
  readonly shifts: readonly Value[];
  /** Host values whose common divisors divide the first position. */
  readonly startMultiples: readonly Value[];
  /**
   * If the block divides all these host values, no lane is both past the axis's stop and inside the buffer.
   * Missing if there may always be such lanes.
   */
  readonly endMultiples?: readonly Value[];
}

export interface Box {
  readonly rows: BoxSide;
  readonly columns: BoxSide;
}

const ONE: Value = { kind: "literal", type: "index", axes: [], value: 1n };

function isHostValue(value: Value): boolean {
  return (
    value.kind === "literal" || value.kind === "symbol" || (value.kind === "apply" && value.operands.every(isHostValue))
  );
}

function isSteady(value: Value): boolean {
  if (value.kind === "variable") return !value.variable.mutable;
  return value.kind !== "load" && operandsOf(value).every(isSteady);
}

/** The value, with a variable replaced by what it was set to where that still holds. */
function resolved(value: Value, scope: Surroundings): Value {
  const definition = value.kind === "variable" && !value.variable.mutable && scope.definition(value.variable);
  return definition && definition.kind === "let" && isSteady(definition.value)
    ? resolved(definition.value, scope)
    : value;
}

/** Host values whose common divisors divide this integer. */
function multiples(given: Value, scope: Surroundings): Value[] {
  const value = resolved(given, scope);
  if (isHostValue(value)) return [value];
  const ofAll = (values: readonly Value[]): Value[] => [...new Set(values.flatMap((part) => multiples(part, scope)))];
  if (value.kind === "variable") {
    const loop = scope.definition(value.variable);
    return loop?.kind === "loop" ? ofAll([loop.start, loop.step]) : [ONE];
  }
  if (value.kind !== "apply") return [ONE];
  if (["add", "sub", "min", "max"].includes(value.op)) return ofAll(value.operands);
  if (value.op !== "mul") return [ONE];
  const [left, right] = value.operands.map((factor) => multiples(factor, scope));
  return right.includes(ONE) ? left : right;
}

/** The scalars that an index adds to the lanes of its one axis, if it does nothing else. */
function shiftsOf(index: Value, scope: Surroundings): Value[] | undefined {
  const value = resolved(index, scope);
  if (value.kind === "lane") return [];
  if (value.kind !== "apply" || (value.op !== "add" && value.op !== "sub")) return undefined;
  const [left, right] = value.operands;
  if (right.axes.length > 0 && (left.axes.length > 0 || value.op === "sub")) return undefined;
  const [lanes, scalar] = right.axes.length > 0 ? [right, left] : [left, right];
  const inner = shiftsOf(lanes, scope);
  return inner && [...inner, value.op === "add" ? scalar : { ...value, axes: [], op: "neg", operands: [scalar] }];
}

/** The bounds whose least is the axis's stop, without any that lies exactly one block past its start. */
export function bindingStops({ axis, start, stop }: StatementOf<"axis">, scope: Surroundings): Value[] {
  const isBlockEnd = (bound: Value): boolean => {
    if (start.kind === "literal" && start.value === 0n) return sameValue(bound, axis.block);
    if (bound.kind !== "apply" || bound.op !== "add") return false;
    const [left, right] = bound.operands;
    return [start, resolved(start, scope)].some((first) => sameValue(left, first)) && sameValue(right, axis.block);
  };
  const split = (given: Value): Value[] => {
    const bound = resolved(given, scope);
    if (bound.kind === "apply" && bound.op === "min") return bound.operands.flatMap(split);
    return isBlockEnd(bound) ? [] : [given];
  };
  return split(stop);
}

/** The loop that steps the axis from block to block up to its stop. In it, the axis always has a lane. */
export function steppingLoop(placed: StatementOf<"axis">, scope: Surroundings): StatementOf<"loop"> | undefined {
  const start = resolved(placed.start, scope);
  const loop = start.kind === "variable" ? scope.definition(start.variable) : undefined;
  const steps = loop?.kind === "loop" && sameValue(loop.stop, placed.stop) && sameValue(loop.step, placed.axis.block);
  return steps ? loop : undefined;
}

function sideOf(access: Access, dimension: number, scope: Surroundings): BoxSide | undefined {
  const index = access.indices[dimension];
  const shifts = shiftsOf(index, scope);
  if (!shifts || access.checked[dimension]) return undefined;
  const [axis] = index.axes;
  const placed = scope.placement(axis);
  const isExtent = (stop: Value): boolean =>
    shifts.length === 0 && sameValue(resolved(stop, scope), access.buffer.shape[dimension]);
  const early = bindingStops(placed, scope).filter((stop) => !isExtent(stop));
  const hasLanes = steppingLoop(placed, scope) !== undefined;
  const ofAll = (values: Value[]): Value[] => values.flatMap((value) => multiples(value, scope));
  const endMultiples = early.length === 0 ? [] : hasLanes ? ofAll([placed.start, ...early]) : undefined;
  return { axis, dimension, shifts, startMultiples: ofAll([placed.start, ...shifts]), endMultiples };
}

/** A box has two axes. Its other indices, and its mask if it has one, are scalars. */
export function boxOf(access: Access, scope: Surroundings): Box | undefined {
  const dimensions = access.indices.flatMap((index, at) => (index.axes.length > 0 ? at : []));
  if (dimensions.length !== 2 || access.mask?.axes.length) return undefined;
  const [rows, columns] = dimensions.map((dimension) => sideOf(access, dimension, scope));
  if (!rows || !columns || rows.axis === columns.axis) return undefined;
  // A guarded box is given no rows when its guard fails.
  const guarded = access.mask !== undefined || access.checked.includes(true);
  return { rows: guarded ? { ...rows, endMultiples: undefined } : rows, columns };
}
