/** What the lowering of one kernel knows and collects, and the scratch memory that it asks for. */

import type { Axis, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { apply, type Expression, integer, type Name, plus, roundUp, type Type, times } from "./code.ts";
import type { Layouts } from "./layouts.ts";
import type { Machine } from "./machine.ts";
import type { Ranges } from "./ranges.ts";
import { Scalars } from "./scalars.ts";
import type { Scope, Tile } from "./scope.ts";
import { readVariable } from "./values.ts";

/** A thread's own memory, aligned to a cache line. */
export interface Scratch {
  readonly pointer: Name;
  readonly elements: Expression;
  readonly zeroed: boolean;
}

/** Rows that lie a multiple of this many elements apart would compete for the same sets of the cache. */
const CRITICAL_STRIDE = 256;

export class Lowering {
  readonly scratch: Scratch[] = [];

  private readonly strides = new Map<Axis, Expression>();

  constructor(
    readonly machine: Machine,
    readonly layouts: Layouts,
    readonly ranges: Ranges,
    /** Whether indices have 32 bits and loops run over vectors. If not, all is scalar and 64 bits wide. */
    readonly narrow: boolean,
    /** What a thread does once, before its first program. */
    readonly setup: Scope,
  ) {}

  /** The most lanes that an axis has. */
  blockOf(axis: Axis): Expression {
    return this.hostValue(axis.block);
  }

  hostValue(value: Value): Expression {
    return new Scalars(this.setup, []).of(value);
  }

  /** The distance between the rows of a tile whose last axis this is. */
  strideOf(axis: Axis): Expression {
    const known = this.strides.get(axis);
    if (known) return known;
    const name = this.setup.names.unique(`${axis.name}_padded`, "i64");
    const critical = apply("eq", "bool", apply("rem", "i64", name, integer(CRITICAL_STRIDE)), integer(0));
    this.setup.add(
      { kind: "declare", name, value: roundUp(this.blockOf(axis), this.machine.lanes) },
      { kind: "if", condition: critical, body: [{ kind: "assign", name, value: plus(name, integer(16)) }] },
    );
    this.strides.set(axis, name);
    return name;
  }

  reserve(hint: string, type: Type, elements: Expression, zeroed = false): Name {
    const pointer = this.setup.names.unique(hint, type);
    this.scratch.push({ pointer, elements, zeroed });
    return pointer;
  }

  /** Room for a variable over these axes, outermost first. */
  tile(variable: Variable, axes: readonly Axis[]): Tile {
    const dtype = this.dtypeOf(readVariable(variable));
    const extents = axes.map((axis, at) => (at === axes.length - 1 ? this.strideOf(axis) : this.blockOf(axis)));
    const from = (at: number): Expression => extents.slice(at).reduce(times, integer(1));
    const pointer = this.reserve(variable.name, `*${dtype}`, from(0));
    return { kind: "tile", pointer, dtype, axes, strides: axes.map((_, at) => from(at + 1)) };
  }

  /** How a value is kept in a tile. */
  dtypeOf(value: Value): DType {
    if (this.narrow && this.ranges.fits(value)) return "i32";
    return value.type === "index" ? "i64" : value.type;
  }
}
