/** Writing one vector of lanes to a variable or a tensor. */

import type { Statement, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import {
  allOf,
  apply,
  convert,
  type Expression,
  elementOf,
  integer,
  isInteger,
  less,
  minus,
  offset,
  plus,
  splat,
  times,
  type VectorType,
  vectorOfDType,
  zero,
} from "./code.ts";
import { isAffine } from "./layouts.ts";
import { read, storeScalar } from "./scalars.ts";
import type { Scope } from "./scope.ts";
import { type Task, withNested } from "./tasks.ts";
import { COMBINE, loadsIn, readVariable } from "./values.ts";
import { load, type Vectors, widened } from "./vectors.ts";

function store(scope: Scope, pointer: Expression, vector: Expression, mask?: Expression): void {
  if (mask) scope.add({ kind: "effect", op: "storeMasked", operands: [pointer, vector, mask] });
  else scope.add({ kind: "effect", op: "store", operands: [pointer, vector] });
}

/** Runs `write` for each lane in the mask, in order, on the lane's number and its elements of the vectors. */
function forEachLane(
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
  const register = turn.registers.get(variable);
  const home = scope.frame.homes.get(variable);
  if (again && register?.kind === "name") {
    scope.add({ kind: "assign", name: register, value: vector });
    return;
  }
  const held = scope.declare(home ? `${variable.name}_value` : variable.name, vector);
  if (home?.kind !== "tile" || !(again || variable.mutable)) turn.registers.set(variable, held);
  if (home?.kind !== "tile") return;
  const { pointer, stride } = vectors.inTile(home, variable.name);
  if (isInteger(stride, 1)) {
    store(scope, pointer, held, turn.partial ? turn.live : undefined);
    return;
  }
  forEachLane(vectors, turn.live, [held], (inner, lane, [element]) => {
    inner.add({ kind: "effect", op: "write", operands: [offset(pointer, times(lane, stride)), element] });
  });
}

/** Holds in registers, while `write` adds the task's loop, the tiles that each of its turns updates in place. */
export function carrying(all: readonly Vectors[], loop: Task, write: () => void): void {
  const statements = withNested(loop).map(({ statement }) => statement);
  const declared = statements.flatMap((each) => (each.kind === "let" ? each.target : []));
  const updated = new Set(statements.flatMap((each) => (each.kind === "set" ? each.target : [])));
  const isCarried = (variable: Variable): boolean =>
    !declared.includes(variable) &&
    !all[0].turn.registers.has(variable) &&
    !variable.axes.some((axis) => axis === loop.sweeps);
  const carried = [...updated].filter(isCarried).flatMap((variable) =>
    all.map((vectors) => {
      const register = vectors.scope.declare(`${variable.name}_carried`, vectors.of(readVariable(variable)));
      vectors.turn.registers.set(variable, register);
      return { vectors, variable, register };
    }),
  );
  write();
  for (const { vectors, variable, register } of carried) {
    vectors.turn.registers.delete(variable);
    writeVector(vectors, variable, register, true);
  }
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
  const [steps, elements] = [scope.hold("offsets", spread), scope.hold("elements", vector)];
  const mask = varying && scope.hold("chosen", varying);
  const scatter = (outer: Scope): void =>
    forEachLane({ scope: outer, turn }, mask, [steps, elements], (lane, _, [step, element]) => {
      lane.when(guard, (inner) => storeScalar(inner, statement, offset(base, step), element));
    });
  if (op === "sum" && !statement.atomic && mask && type !== "vbool") {
    // Lanes outside the mask add nothing to the first one inside, which spares a branch that data decides.
    const nothing = splat(
      type,
      type === "vf32" || type === "vf64" ? apply("neg", elementOf(type), zero(elementOf(type))) : integer(0),
    );
    scope.when(allOf([guard, apply("anyLanes", "bool", mask)]), (outer) => {
      const first = apply("extract", "i64", steps, apply("lowestBit", "i64", apply("laneBits", "i64", mask)));
      const lanes = [
        apply("select", steps.type, mask, steps, splat(steps.type as VectorType, first)),
        apply("select", type, mask, elements, nothing),
      ];
      forEachLane({ scope: outer, turn }, undefined, lanes, (inner, _, [step, element]) =>
        storeScalar(inner, statement, offset(base, step), element),
      );
    });
    return;
  }
  if (
    op !== "set" ||
    loadsIn(access.indices).length > 0 ||
    access.indices.every((index) => isAffine(index, turn.axis))
  ) {
    scatter(scope);
    return;
  }
  // Computed offsets often turn out to be neighbours.
  const first = scope.declare("first", apply("extract", "i64", steps, integer(0)));
  const run = plus(splat(steps.type as VectorType, first), convert(steps.type, apply("iota", "vi32")));
  const apart = allOf([mask, apply("ne", "vbool", steps, run)]) as Expression;
  scope.either(apply("anyLanes", "bool", apart), scatter, (outer) =>
    outer.when(guard, (inner) => store(inner, offset(base, first), elements, mask)),
  );
}
