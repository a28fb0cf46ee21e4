/** Writing one vector of lanes to a variable or a tensor. */

import type { Statement, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import {
  apply,
  convert,
  type Expression,
  integer,
  isInteger,
  less,
  minus,
  offset,
  times,
  vectorOfDType,
} from "./code.ts";
import { read, storeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import { COMBINE } from "./values.ts";
import { load, type Vectors, widened } from "./vectors.ts";

function store(scope: Scope, pointer: Expression, vector: Expression, mask?: Expression): void {
  if (mask) scope.add({ kind: "effect", op: "storeMasked", operands: [pointer, vector, mask] });
  else scope.add({ kind: "effect", op: "store", operands: [pointer, vector] });
}

/** Runs `write` for each lane in the mask, in order, on the lane's number and its elements of the vectors. */
function forEachLane(
  { scope, turn }: Vectors,
  mask: Expression | undefined,
  vectors: readonly Expression[],
  write: (inner: Scope, lane: Expression, elements: Expression[]) => void,
): void {
  const lanes = integer(turn.lowering.machine.lanes);
  const spilled = vectors.map((vector) => {
    const pointer = turn.lowering.reserve("lanes", `*${vector.type.slice(1) as DType}`, lanes);
    store(scope, pointer, vector);
    return pointer;
  });
  const visit = (inner: Scope, lane: Expression): void =>
    write(
      inner,
      lane,
      spilled.map((pointer) => read(offset(pointer, lane))),
    );
  if (!mask) {
    scope.repeat("lane", lanes, 1, visit);
    return;
  }
  const inner = scope.nested();
  const rest = inner.names.fresh("rest", "i64");
  visit(inner, inner.declare("lane", apply("lowestBit", "i64", rest)));
  inner.add({ kind: "assign", name: rest, value: apply("and", "i64", rest, minus(rest, integer(1))) });
  const [start, condition] = [apply("laneBits", "i64", mask), less(integer(0), rest)];
  scope.add({ kind: "for", counter: rest, start, condition, body: inner.code });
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
  forEachLane(vectors, turn.live, [held], (inner, lane, [element]) => {
    inner.add({ kind: "effect", op: "write", operands: [offset(pointer, times(lane, stride)), element] });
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
  forEachLane(vectors, varying, [spread, vector], (lane, _, [step, element]) => {
    lane.when(guard, (inner) => storeScalar(inner, statement, offset(base, step), element));
  });
}
