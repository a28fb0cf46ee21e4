/** Stores of lanes that are not known to be neighbours. */

import type { Statement } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import {
  allOf,
  apply,
  convert,
  type Expression,
  elementOf,
  integer,
  least,
  less,
  minus,
  offset,
  plus,
  splat,
  type VectorType,
  zero,
} from "./code.ts";
import { isAffine } from "./layouts.ts";
import { read, storeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import { loadsIn } from "./values.ts";
import type { Vectors } from "./vectors.ts";

export function store(scope: Scope, pointer: Expression, vector: Expression, mask?: Expression): void {
  if (mask) scope.add({ kind: "effect", op: "storeMasked", operands: [pointer, vector, mask] });
  else scope.add({ kind: "effect", op: "store", operands: [pointer, vector] });
}

/** Runs `write` for each live lane in the mask, in order, on the lane's number and its elements of the vectors. */
export function forEachLane(
  { scope, turn }: Pick<Vectors, "scope" | "turn">,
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
  if (!mask || mask === turn.live) {
    scope.repeat("lane", turn.live ? least(minus(scope.placement(turn.axis).count, turn.at), lanes) : lanes, 1, visit);
    return;
  }
  const inner = scope.nested();
  const rest = inner.names.fresh("rest", "i64");
  visit(inner, inner.declare("lane", apply("lowestBit", "i64", rest)));
  inner.add({ kind: "assign", name: rest, value: apply("and", "i64", rest, minus(rest, integer(1))) });
  const [start, condition] = [apply("laneBits", "i64", mask), less(integer(0), rest)];
  scope.add({ kind: "for", counter: rest, start, condition, body: inner.code });
}

/** `guard` is the access's condition for all lanes, and `varying` that for each. */
export function scatter(
  vectors: Vectors,
  statement: Statement & { kind: "store" },
  vector: Expression,
  { guard, varying }: { guard?: Expression; varying?: Expression },
): void {
  const { scope: outer, turn } = vectors;
  const { access, op, atomic } = statement;
  const [base, spread] = vectors.spread(access);
  const [steps, elements] = [outer.hold("offsets", spread), outer.hold("elements", vector)];
  const [offsetType, type] = [steps.type, elements.type] as VectorType[];
  const mask = varying && outer.hold("chosen", varying);
  const oneByOne = (scope: Scope, chosen = mask, lanes = [steps, elements]): void =>
    forEachLane({ scope, turn }, chosen, lanes, (inner, _, [step, element]) =>
      storeScalar(inner, statement, offset(base, step), element),
    );

  /** Lanes outside the mask add nothing to the first one inside, which spares a branch that data decides. */
  const addAll = (scope: Scope, chosen: Expression): void => {
    const nothing = elementOf(type) === "i64" ? integer(0) : apply("neg", elementOf(type), zero(elementOf(type)));
    const first = apply("extract", "i64", steps, apply("lowestBit", "i64", apply("laneBits", "i64", chosen)));
    const lanes = [
      apply("select", offsetType, chosen, steps, splat(offsetType, first)),
      apply("select", type, chosen, elements, splat(type, nothing)),
    ];
    forEachLane({ scope, turn }, undefined, lanes, (inner, _, [step, element]) =>
      storeScalar(inner, statement, offset(base, step), element),
    );
  };

  /** Computed offsets often turn out to be neighbours: as they stand, or once the lanes outside the mask are gone. */
  const setRun = (scope: Scope): void => {
    const compacts =
      turn.lowering.machine.compresses && access.mask && offsetType === "vi32" && (type === "vi32" || type === "vf32");
    const packed = (lanes: Expression): Expression =>
      compacts && mask ? scope.declare("kept", apply("compress", lanes.type, lanes, mask)) : lanes;
    const places = packed(steps);
    const kept = compacts && mask ? scope.declare("kept", apply("compress", "vbool", mask, mask)) : mask;
    const first = scope.declare("first", apply("extract", "i64", places, integer(0)));
    const run = plus(splat(offsetType, first), convert(offsetType, apply("iota", "vi32")));
    const apart = allOf([kept, apply("ne", "vbool", places, run)]) as Expression;
    const values = packed(elements);
    scope.either(
      apply("anyLanes", "bool", apart),
      (inner) => oneByOne(inner),
      (inner) => store(inner, offset(base, first), values, kept),
    );
  };

  const isComputed =
    loadsIn(access.indices).length === 0 && !access.indices.every((index) => isAffine(index, turn.axis));
  outer.when(guard, (scope) => {
    if (op === "set" && isComputed) setRun(scope);
    else if (op !== "sum" || atomic || !mask || mask === turn.live || type === "vbool") oneByOne(scope);
    else scope.when(apply("anyLanes", "bool", mask), (inner) => addAll(inner, mask));
  });
}
