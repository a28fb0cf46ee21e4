/** Values and statements at one lane of every axis. The plan's values are lowered here too. */

import type { Access, NumberType, Statement, Value, Variable } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import {
  allOf,
  apply,
  convert,
  type Expression,
  integer,
  less,
  offset,
  plus,
  pointee,
  type ScalarType,
  times,
  zero,
} from "./code.ts";
import { found, type Scope } from "./scope.ts";
import { COMBINE, sharedValues } from "./values.ts";

/** The symbol under which a provider says how many threads a call may use. */
export const WORKERS = "(workers)";

export function scalarType(type: NumberType): ScalarType {
  return type === "index" ? "i64" : type;
}

export function hintFor(value: Value): string {
  if (value.kind === "load") return `${value.access.buffer.name}_value`;
  if (value.kind === "variable") return `${value.variable.name}_value`;
  return value.kind === "lane" ? value.axis.name : "t";
}

export class Scalars {
  private readonly known = new Map<Value, Expression>();
  private readonly shared: Set<Value>;

  /** Whatever the `roots` use twice is computed once, so nothing that they read may change meanwhile. */
  constructor(
    readonly scope: Scope,
    roots: readonly Value[],
  ) {
    this.shared = sharedValues(roots);
  }

  of(value: Value): Expression {
    return this.shared.has(value) ? this.held(value) : (this.known.get(value) ?? this.compute(value));
  }

  /** The value, computed here and now. */
  held(value: Value): Expression {
    const expression = this.known.get(value) ?? this.scope.hold(hintFor(value), this.compute(value));
    this.known.set(value, expression);
    return expression;
  }

  /** Where an access points, counting only the indices that `counts` accepts. */
  address(access: Access, counts: (index: Value) => boolean = () => true): Expression {
    const { pointer, strides } = found(this.scope.frame.buffers, access.buffer.name);
    const steps = access.indices.map((index, at) => (counts(index) ? times(this.of(index), strides[at]) : integer(0)));
    return offset(pointer, steps.reduce(plus, integer(0)));
  }

  /** Whether an access touches memory, by the indices and the mask that `counts` accepts. None means always. */
  allowed(access: Access, counts: (value: Value) => boolean = () => true): Expression | undefined {
    const { shape } = found(this.scope.frame.buffers, access.buffer.name);
    const checks = access.indices.map((index, at) =>
      access.checked[at] && counts(index) ? apply("inside", "bool", this.held(index), shape[at]) : undefined,
    );
    return allOf([access.mask && counts(access.mask) ? this.of(access.mask) : undefined, ...checks]);
  }

  private compute(value: Value): Expression {
    const type = scalarType(value.type);
    const { frame } = this.scope;
    switch (value.kind) {
      case "literal":
        return { kind: "literal", type, value: value.value };
      case "symbol":
        return found(frame.symbols, value.name);
      case "workers":
        return found(frame.symbols, WORKERS);
      case "extent":
        return found(frame.buffers, value.buffer.name).shape[value.axis];
      case "stride":
        return found(frame.buffers, value.buffer.name).strides[value.axis];
      case "variable":
        return readScalar(this.scope, value.variable);
      case "lane": {
        const { start, at } = this.scope.placement(value.axis);
        return plus(start, at);
      }
      case "live":
        return { kind: "literal", type, value: true };
      case "load": {
        const allowed = this.allowed(value.access);
        const element = convert(type, read(this.address(value.access)));
        return allowed ? apply("when", type, allowed, element, zero(type)) : element;
      }
      case "apply":
        return apply(value.op === "select" ? "when" : value.op, type, ...value.operands.map((each) => this.of(each)));
      case "cast":
        return convert(type, this.of(value.operand));
      case "rounded":
      case "toBits":
      case "fromBits":
        return { kind: "apply", op: value.kind, type, operands: [this.of(value.operand)], dtype: value.dtype };
    }
  }
}

export function read(pointer: Expression): Expression {
  return apply("read", DTYPES[pointee(pointer)].widened, pointer);
}

export function readScalar(scope: Scope, variable: Variable): Expression {
  const home = found(scope.frame.homes, variable);
  return home.kind === "name" ? home : read(scope.elementOf(home));
}

/** Gives a variable its first value, or with `again` a new one. */
export function writeScalar(scope: Scope, variable: Variable, value: Expression, again: boolean): void {
  const home = scope.frame.homes.get(variable);
  if (home?.kind === "tile") scope.add({ kind: "effect", op: "write", operands: [scope.elementOf(home), value] });
  else if (home && again) scope.add({ kind: "assign", name: home, value });
  else scope.frame.homes.set(variable, scope.declare(variable.name, value));
}

/** Stores one element, or combines it with what is there. */
export function storeScalar(
  scope: Scope,
  store: Statement & { kind: "store" },
  pointer: Expression,
  value: Expression,
): void {
  if (store.op === "set") {
    scope.add({ kind: "effect", op: "write", operands: [pointer, value] });
  } else if (store.atomic) {
    scope.add({ kind: "effect", op: `${store.op}Atomic`, operands: [pointer, value] });
  } else {
    const element = scope.hold("element", pointer);
    scope.add({
      kind: "effect",
      op: "write",
      operands: [element, apply(COMBINE[store.op], value.type, read(element), value)],
    });
  }
}

export function lowerLoop(
  scalars: Scalars,
  loop: Statement & { kind: "loop" },
  write: (inner: Scope) => void,
  scope = scalars.scope,
): void {
  const [start, step] = [scalars.of(loop.start), scalars.held(loop.step)];
  const stop = scope.declare(`${loop.counter.name}_stop`, scalars.of(loop.stop));
  const inner = scope.nested();
  const counter = inner.names.fresh(loop.counter.name, "i64");
  scope.frame.homes.set(loop.counter, counter);
  write(inner);
  scope.add({ kind: "for", counter, start, condition: less(counter, stop), step, body: inner.code });
}
