/** The outside of an operator: its arguments, params and outputs, and the steps that bind and check them. */

import { DTYPES, type Operator } from "@einkorn/spec";
import { add, mul, sub } from "../expr/arithmetic.ts";
import { declareInterval, intervalOfType } from "../expr/interval.ts";
import { type Expr, int, newTensor, type Tensor } from "../expr/node.ts";
import { hostValue } from "../lower/host-value.ts";
import type { Host } from "../plan/host.ts";
import type { PlanParam, PlanTensor } from "../plan/plan.ts";
import type { Buffer, Value } from "../tile/value.ts";
import { Binder, type Given, type Instance } from "./instance.ts";

export interface Signature {
  readonly instance: Instance;
  /** The memory of each input, inout and output, by name. */
  readonly tensors: ReadonlyMap<string, Tensor>;
  /** The symbols for what the caller passed: each argument's shape, and whether it is there. */
  readonly given: ReadonlyMap<string, Given>;
  readonly arguments: readonly PlanTensor[];
  readonly params: readonly PlanParam[];
  readonly outputs: readonly PlanTensor[];
}

export function bindSignature(operator: Operator, host: Host): Signature {
  const binder = new Binder(host);
  const instance: Instance = { operator, scalars: new Map(), shapes: new Map(), callees: new Map() };
  const outer = operator.tensors
    .filter((declaration) => declaration.role !== "local")
    .map((declaration) => {
      const { name, dtype, star, fallback } = declaration;
      const shape: Value[] = [];
      const buffer: Buffer = { name: host.names.fresh(name), role: declaration.role as Buffer["role"], dtype, shape };
      const presence = fallback === undefined ? undefined : host.input(`has_${name}`, "bool");
      if (presence) host.markConstant(presence);
      const table: Buffer | undefined = declaration.list && {
        name: host.names.fresh(`${name}_table`),
        role: "input",
        dtype: "i64",
        shape: [],
      };
      return { declaration, shape, presence, planned: { name, buffer, star, presence: presence?.name, table } };
    });
  const passed = outer.filter(({ declaration }) => declaration.role !== "output");

  const given = new Map<string, Given>();
  for (const { declaration, presence, planned } of passed) {
    const shape = declaration.shape.map((_, axis) => {
      const size = operator.sizes.find((each) => each.tensor === declaration.name && each.axis === axis);
      const name = size?.scale === 1n && size.offset === 0n ? size.name : `${declaration.name}_size${axis}`;
      const extent = host.input(name, "i64", { kind: "extent", type: "i64", axes: [], buffer: planned.buffer, axis });
      declareInterval(extent, 0);
      return extent;
    });
    given.set(declaration.name, { shape, presence });
  }
  for (const { name, tensor, axis, scale, offset } of operator.sizes) {
    const extent = (given.get(tensor) as Given).shape[axis];
    const size = host.define(name, binder.solveSize(operator, name, extent, ""), 0);
    if (size !== extent) host.alias(add(mul(int(scale), size), int(offset)), extent);
    instance.scalars.set(name, size);
  }

  const params = operator.params.map(({ name, dtype, fallback }): PlanParam => {
    const type = DTYPES[dtype].widened;
    const made = host.input(name, type);
    const param = { name, symbol: made.name, dtype, type, optional: fallback !== undefined };
    if (type === "i64") declareInterval(made, ...intervalOfType(dtype));
    if (type === "bool") host.markConstant(made);
    if (fallback)
      host.add({
        kind: "default",
        param,
        value: hostValue(binder.scalar(instance, fallback, `The default of ${name}`)),
      });
    instance.scalars.set(name, made);
    return param;
  });
  binder.complete(instance, given, "");
  binder.settle(instance);

  /** Lists with one starred name have as many items, which the launcher has checked. */
  const counts = new Map<string, Expr>();
  const bindTable = (buffer: Buffer, length: Expr, star?: string): Pick<Tensor, "table" | "ragged"> => {
    if (star && !counts.has(star)) {
      const rows = host.input(`${star}_rows`, "i64", { kind: "extent", type: "i64", axes: [], buffer, axis: 0 });
      counts.set(star, host.define(`${star}_items`, sub(rows, int(1)), 0));
    }
    const ragged = counts.get(star ?? "");
    const table = newTensor({
      name: buffer.name,
      role: "input",
      dtype: "i64",
      shape: [ragged ? add(ragged, int(1)) : length, int(2)],
    });
    (buffer.shape as Value[]).push(...host.shapeOf(buffer.name, table.shape));
    host.place(table, buffer);
    return { table, ragged };
  };
  const tensors = new Map<string, Tensor>();
  for (const { declaration, shape, presence, planned } of outer) {
    const { name, dtype } = declaration;
    const sizes = instance.shapes.get(name) as Expr[];
    const tensor = newTensor({
      name,
      role: planned.buffer.role,
      dtype,
      shape: sizes,
      presence,
      ...(planned.table && bindTable(planned.table, sizes[0], declaration.star)),
    });
    shape.push(...host.shapeOf(planned.buffer.name, sizes));
    host.place(tensor, planned.buffer);
    tensors.set(name, tensor);
  }
  const outputs = outer.filter(({ declaration }) => declaration.role === "output").map(({ planned }) => planned);
  return { instance, tensors, given, arguments: passed.map(({ planned }) => planned), params, outputs };
}
