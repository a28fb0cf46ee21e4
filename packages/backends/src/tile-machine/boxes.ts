/** Finds the accesses that are rectangles of a tensor, which a copy engine can move whole. */

import { type Access, type Axis, operandsOf, type Value, type Variable } from "@einkorn/compiler";
import { type StatementOf, sameValue, uncast } from "./facts.ts";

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

function isHostValue(given: Value): boolean {
  const value = uncast(given);
  return (
    value.kind === "literal" || value.kind === "symbol" || (value.kind === "apply" && value.operands.every(isHostValue))
  );
}

function isSteady(value: Value): boolean {
  if (value.kind === "variable") return !value.variable.mutable;
  return value.kind !== "load" && operandsOf(value).every(isSteady);
}

/** The value without casts, and with a variable replaced by what it was set to if that passes `holds`. */
export function resolved(given: Value, scope: Surroundings, holds: (value: Value) => boolean = isSteady): Value {
  const value = uncast(given);
  const definition =
    value.kind === "variable" && !value.variable.mutable ? scope.definition(value.variable) : undefined;
  if (definition?.kind !== "let" || !holds(definition.value)) return value;
  return resolved(definition.value, scope, holds);
}

/** Host values whose common divisors divide each of these integers. */
export function multiples(integers: readonly Value[], scope: Surroundings): Value[] {
  const known = new Map<Value, Value[]>();
  const ofAll = (values: readonly Value[]): Value[] => {
    const found = values.flatMap((given) => {
      const value = resolved(given, scope, () => true);
      known.set(value, known.get(value) ?? of(value));
      return known.get(value) ?? [];
    });
    return found.includes(ONE) ? [ONE] : [...new Set(found)];
  };
  const of = (value: Value): Value[] => {
    if (isHostValue(value)) return [value];
    const loop = value.kind === "variable" ? scope.definition(value.variable) : undefined;
    if (loop?.kind === "loop") return ofAll([loop.start, loop.step]);
    if (value.kind !== "apply") return [ONE];
    if (["add", "sub", "neg", "min", "max"].includes(value.op)) return ofAll(value.operands);
    if (value.op === "select") return ofAll(value.operands.slice(1));
    if (value.op !== "mul") return [ONE];
    const [left, right] = value.operands.map((factor) => ofAll([factor]));
    if (left.includes(ONE) || right.includes(ONE)) return left.includes(ONE) ? right : left;
    return left.flatMap((a) => right.map((b): Value => ({ ...value, operands: [a, b] })));
  };
  return ofAll(integers);
}

/** The scalars that an index adds to the lanes of its one axis, if it does nothing else. */
export function shiftsOf(index: Value, scope: Surroundings): Value[] | undefined {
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
    const isStart = (term: Value): boolean => sameValue(resolved(term, scope), resolved(start, scope));
    return bound.operands.some((term, at) => isStart(term) && sameValue(bound.operands[1 - at], axis.block));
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
  const endMultiples = early.length === 0 ? [] : hasLanes ? multiples([placed.start, ...early], scope) : undefined;
  return { axis, dimension, shifts, startMultiples: multiples([placed.start, ...shifts], scope), endMultiples };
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
