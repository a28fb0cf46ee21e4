/** Turns the values of a tile program into closures, each of which gives the element at the current lanes. */

import { bitcastScalar, DTYPES, type DType } from "@einkorn/spec";
import * as floats from "../../../spec/src/evaluator/floats.ts";
import * as integers from "../../../spec/src/evaluator/integers.ts";
import { uniform } from "../../../spec/src/evaluator/philox.ts";
import { converter, type Value as Datum, fromScalar, toScalar } from "../../../spec/src/evaluator/values.ts";
import type { Access, Axis, Buffer, NumberType, Operation, Value, Variable } from "../../src/index.ts";
import { garbage, type Memory, type Runner } from "./memory.ts";

export type { Datum };
export type Thunk = () => Datum;
type Operate = (a: never, b: never) => Datum;

/** Where an axis stands. Lanes from `live` on are padding. */
export interface Lanes {
  readonly block: number;
  start: number;
  live: number;
  at: number;
}

export interface Cells {
  readonly data: Datum[];
  offset(): number;
}

export interface State {
  readonly symbols: Map<string, Datum>;
  readonly memories: Map<Buffer, Memory>;
  readonly runner: Runner;
  readonly padded: boolean;
  readonly workers: number;
}

const COMPARISONS: Partial<Record<Operation, Operate>> = {
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
};
const ON_BOOLS = {
  and: (a: boolean, b: boolean) => a && b,
  or: (a: boolean, b: boolean) => a || b,
  xor: (a: boolean, b: boolean) => a !== b,
  not: (a: boolean) => !a,
};
const ON_FLOATS = {
  ...floats,
  add: (a: number, b: number) => a + b,
  sub: (a: number, b: number) => a - b,
  mul: (a: number, b: number) => a * b,
  div: (a: number, b: number) => a / b,
  fmod: (a: number, b: number) => a % b,
  neg: (a: number) => -a,
};
const ON_INTEGERS = {
  ...integers,
  and: integers.bitand,
  or: integers.bitor,
  xor: integers.bitxor,
  not: integers.bitnot,
  quot: (a: integers.Int, b: integers.Int) => integers.toInt(BigInt(a) / BigInt(b)),
  rem: (a: integers.Int, b: integers.Int) => integers.toInt(BigInt(a) % BigInt(b)),
  ceilPow2: (a: number) => 2 ** Math.ceil(Math.log2(Math.max(1, a))),
  uniform,
};
const BITS: Record<number, DType> = { 1: "u8", 2: "u16", 4: "u32", 8: "u64" };

export function operation(op: Operation, type: NumberType): (a: Datum, b?: Datum) => Datum {
  const table: object = type === "bool" ? ON_BOOLS : type === "f32" || type === "f64" ? ON_FLOATS : ON_INTEGERS;
  const run = (COMPARISONS[op] ?? (table as Record<string, Operate>)[op]) as (a: Datum, b?: Datum) => Datum;
  if (!run) throw new Error(`There is no ${op} on ${type}.`);
  return type === "f32" && !COMPARISONS[op] ? (a, b) => Math.fround(run(a, b) as number) : run;
}

export class Values {
  private readonly axes = new Map<Axis, Lanes>();
  private readonly variables = new Map<Variable, Cells>();

  /** With `narrow`, an `index` must fit 32 bits on every live lane. */
  constructor(
    readonly state: State,
    private readonly narrow = false,
  ) {}

  lanes(axis: Axis): Lanes {
    let lanes = this.axes.get(axis);
    if (!lanes) {
      const block = Number(this.thunk(axis.block)());
      if (block < 1 || (this.state.padded && (block & (block - 1)) !== 0))
        throw new Error(`The block of ${axis.name} is ${block}.`);
      lanes = { block, start: 0, live: block, at: 0 };
      this.axes.set(axis, lanes);
    }
    return lanes;
  }

  cells(variable: Variable): Cells {
    let cells = this.variables.get(variable);
    if (!cells) {
      const axes = variable.axes.map((axis) => this.lanes(axis));
      const count = axes.reduce((product, { block }) => product * block, 1);
      if (count > 2 ** 22) throw new Error(`The tile ${variable.name} has ${count} elements.`);
      const offset = (): number => {
        let position = 0;
        for (const { block, at } of axes) position = position * block + at;
        return position;
      };
      cells = { data: new Array(count).fill(garbage(variable.type)), offset };
      this.variables.set(variable, cells);
    }
    return cells;
  }

  isLive(axes: readonly Axis[]): () => boolean {
    const all = this.state.padded ? axes.map((axis) => this.lanes(axis)) : [];
    return () => all.every(({ at, live }) => at < live);
  }

  /** The element that the current lanes touch, or -1 for none. */
  address({ buffer, indices, checked, mask }: Access, axes: readonly Axis[]): () => number {
    const [live, allowed] = [this.isLive(axes), mask ? this.thunk(mask) : () => true];
    const subscripts = indices.map((index) => this.thunk(index));
    const shape = buffer.shape.map((size) => Number(this.thunk(size)()));
    return () => {
      if (!live() || !allowed()) return -1;
      let [position, strays] = [0, false];
      for (let axis = 0; axis < shape.length; axis++) {
        const at = Number(subscripts[axis]());
        if (at < 0 || at >= shape[axis]) {
          if (checked[axis]) return -1;
          strays = true;
        }
        position = position * shape[axis] + at;
      }
      if (strays) throw new Error(`An unchecked subscript of ${buffer.name} is out of range.`);
      return position;
    };
  }

  thunk(value: Value): Thunk {
    const exact = this.exact(value);
    if (value.type !== "index" || !this.narrow || value.kind === "variable") return exact;
    const live = this.isLive(value.axes);
    return () => {
      const result = exact() as integers.Int;
      if (typeof result === "number" && (result | 0) === result) return result;
      if (live()) throw new Error(`An index of ${result} does not fit 32 bits.`);
      return Number(BigInt.asIntN(32, BigInt(result)));
    };
  }

  private applied({ op, operands, axes, type }: Value & { kind: "apply" }): Thunk {
    const [a, b, c] = operands.map((operand) => this.thunk(operand));
    if (op === "select") return () => (a() ? b() : c());
    const run = operation(op, operands[0].type);
    if (op !== "quot" && op !== "rem") return b ? () => run(a(), b()) : () => run(a());
    const live = this.isLive(axes);
    return () => {
      const divisor = b();
      if (divisor === 0 && live()) throw new Error("A live lane divides by zero.");
      return divisor === 0 ? garbage(type) : run(a(), divisor);
    };
  }

  private exact(value: Value): Thunk {
    const { state } = this;
    const mapped = (operand: Value, change: (datum: Datum) => Datum): Thunk => {
      const inner = this.thunk(operand);
      return () => change(inner());
    };
    const wide = (type: NumberType) => (type === "index" ? "i64" : type);
    switch (value.kind) {
      case "literal":
      case "symbol": {
        const datum = value.kind === "literal" ? fromScalar(value.value) : state.symbols.get(value.name);
        if (datum === undefined) throw new Error("A symbol has no value.");
        return () => datum;
      }
      case "variable": {
        const { data, offset } = this.cells(value.variable);
        return () => data[offset()];
      }
      case "lane":
      case "live": {
        const lanes = this.lanes(value.axis);
        return value.kind === "lane" ? () => lanes.start + lanes.at : () => lanes.at < lanes.live;
      }
      case "load": {
        const [address, memory] = [this.address(value.access, value.axes), state.memories.get(value.access.buffer)];
        return () => {
          const at = address();
          if (at < 0) return value.type === "bool" ? false : 0;
          if (!memory) throw new Error(`The missing input ${value.access.buffer.name} is read.`);
          return value.access.shared
            ? memory.loadShared(at, value.access.shared)
            : memory.load(at, state.runner, state.padded);
        };
      }
      case "apply":
        return this.applied(value);
      case "cast":
        return mapped(value.operand, converter(wide(value.operand.type), wide(value.type)));
      case "rounded":
        return mapped(value.operand, converter("f32", value.dtype));
      case "toBits":
      case "fromBits": {
        const bits = BITS[DTYPES[value.dtype].bytes];
        const [from, to] = value.kind === "toBits" ? [value.dtype, bits] : [bits, value.dtype];
        return mapped(value.operand, (x) => fromScalar(bitcastScalar(from, to, toScalar(wide(value.operand.type), x))));
      }
      case "extent":
      case "stride": {
        const shape = state.memories.get(value.buffer)?.shape;
        const sizes = value.kind === "extent" ? [shape?.[value.axis] ?? 0] : (shape?.slice(value.axis + 1) ?? [0]);
        return () => sizes.reduce((a, b) => a * b, 1);
      }
      case "workers":
        return () => state.workers;
    }
  }
}
