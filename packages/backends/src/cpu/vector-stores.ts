/** Writing one vector of lanes to a variable or a tensor. */

import type { Statement, Variable } from "@einkorn/compiler";
import { apply, convert, type Expression, isInteger, offset, times, vectorOfDType } from "./code.ts";
import { forEachLane, scatter, store } from "./scatters.ts";
import { type Task, withNested } from "./tasks.ts";
import { COMBINE, readVariable } from "./values.ts";
import { load, type Vectors, widened } from "./vectors.ts";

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
  scatter(vectors, statement, vector, { guard, varying });
}
