/** Writing one vector of lanes to a variable or a tensor. */

import type { Statement, Variable } from "@einkorn/compiler";
import {
  apply,
  convert,
  type Expression,
  elementOf,
  integer,
  isInteger,
  offset,
  times,
  type VectorType,
  vectorOfDType,
} from "./code.ts";
import { storeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import { COMBINE } from "./values.ts";
import { load, type Vectors, widened } from "./vectors.ts";

function store(scope: Scope, pointer: Expression, vector: Expression, mask?: Expression): void {
  if (mask) scope.add({ kind: "effect", op: "storeMasked", operands: [pointer, vector, mask] });
  else scope.add({ kind: "effect", op: "store", operands: [pointer, vector] });
}

type Extract = (vector: Expression) => Expression;

/** Runs `write` for each lane in the mask, in order. */
function forEachLane(
  { scope, turn }: Vectors,
  mask: Expression | undefined,
  write: (inner: Scope, extract: Extract, lane: Expression) => void,
): void {
  const chosen = mask && scope.hold("chosen", mask);
  scope.repeat("lane", integer(turn.lowering.machine.lanes), 1, (body, lane) => {
    const extract: Extract = (vector) => apply("extract", elementOf(vector.type as VectorType), vector, lane);
    body.when(chosen && extract(chosen), (inner) => write(inner, extract, lane));
  });
}

/** Gives a variable its first value, or with `again` a new one. */
export function writeVector(vectors: Vectors, variable: Variable, vector: Expression, again: boolean): void {
  const { scope, turn } = vectors;
  const home = scope.frame.homes.get(variable);
  if (home?.kind !== "tile") {
    if (home && again) scope.add({ kind: "assign", name: home, value: vector });
    else scope.frame.homes.set(variable, scope.declare(variable.name, vector));
    return;
  }
  const { pointer, stride } = vectors.inTile(home, variable.name);
  const held = scope.hold(`${variable.name}_value`, vector);
  if (isInteger(stride, 1)) {
    store(scope, pointer, held, turn.partial ? turn.live : undefined);
    return;
  }
  forEachLane(vectors, turn.live, (inner, extract, lane) => {
    inner.add({ kind: "effect", op: "write", operands: [offset(pointer, times(lane, stride)), extract(held)] });
  });
}

export function storeVector(vectors: Vectors, statement: Statement & { kind: "store" }): void {
  const { scope, turn } = vectors;
  const { access, op, value } = statement;
  const stored = vectorOfDType(access.buffer.dtype);
  // Low bits are enough to set or to add, but not to compare.
  const type = stored === "vi32" && (op === "max" || op === "min") ? "vi64" : stored;
  const vector = vectors.of(value, type);
  const guard = vectors.guardOf(access);
  const varying = vectors.maskOf(access);
  if (turn.lowering.layouts.isContiguous(access, turn.axis) && (op === "set" || !statement.atomic)) {
    const pointer = offset(vectors.rowOf(access), turn.at);
    const mask = varying && scope.hold("chosen", varying);
    const old = widened(load(pointer, mask), type, access.buffer.dtype === "u32");
    const result = op === "set" ? vector : convert(stored, apply(COMBINE[op], type, old, vector));
    scope.when(guard, (inner) => store(inner, pointer, result, mask));
    return;
  }
  const [base, spread] = vectors.spread(access);
  const offsets = scope.hold("offsets", spread);
  const values = scope.hold("values", vector);
  forEachLane(vectors, varying, (lane, extract) => {
    lane.when(guard, (inner) => storeScalar(inner, statement, offset(base, extract(offsets)), extract(values)));
  });
}
