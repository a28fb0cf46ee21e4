/** A body that is being lowered: its code, and the tiles that are alive in it. */

import type { Axis, ScratchpadTarget, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { apply, type Expression, integer, least, minus, roundUp, times } from "../cpu/code.ts";
import type { Ranges } from "../cpu/ranges.ts";
import { Scalars } from "../cpu/scalars.ts";
import { found, type Scope, type Tile } from "../cpu/scope.ts";
import { readVariable } from "../cpu/values.ts";
import type { IsDense } from "./boxes.ts";
import { type Instructions, laneOf, type Routine, type VectorForm } from "./instructions.ts";
import type { Memory, Slot } from "./memory.ts";

/** What the lowering of one kernel knows and collects. */
export interface Lowering {
  readonly target: ScratchpadTarget;
  readonly instructions: Instructions;
  /** Whether tiles lie in local memory and indices have 32 bits. If not, all is scalar. */
  readonly vectors: boolean;
  readonly isDense: IsDense;
  readonly ranges: Ranges;
  readonly setup: Scope;
  readonly local: Memory;
  readonly weights: Memory;
  readonly slots: Map<Variable, Slot>;
  /** What the blocks must meet for this form to run. */
  readonly conditions: Expression[];
  /** How its tasks update what others do too: not at all, by the machine's atomic sum, or in a way that it lacks. */
  sharing: "none" | "atomic" | "unsafe";
}

export class Block {
  /** What is taken for the current step alone. */
  private spares: Slot[] = [];

  constructor(
    readonly lowering: Lowering,
    readonly scope: Scope,
    private readonly padded = new Map<string, Expression>(),
  ) {}

  within(scope: Scope): Block {
    return new Block(this.lowering, scope, new Map(this.padded));
  }

  scalar(value: Value): Expression {
    return new Scalars(this.scope, [value]).of(value);
  }

  /** The most lanes that an axis has. */
  blockOf(axis: Axis): Expression {
    return new Scalars(this.lowering.setup, []).of(axis.block);
  }

  place(axis: Axis, first: Value, stop: Value): void {
    const { scope } = this;
    const start = scope.declare(`${axis.name}_start`, this.scalar(first));
    const lanes = least(minus(this.scalar(stop), start), this.blockOf(axis));
    const count = scope.declare(`${axis.name}_count`, apply("max", "i64", lanes, integer(0)));
    scope.axes.set(axis, { start, count, skipped: integer(0), at: integer(0) });
    this.padded.clear();
  }

  countOf(axes: readonly Axis[]): Expression {
    return axes.map((axis) => this.scope.placement(axis).count).reduce(times, integer(1));
  }

  /** The count that vector instructions take for a tile. It is never 0. */
  paddedCountOf(axes: readonly Axis[]): Expression {
    const names = axes.map(({ name }) => name);
    const key = names.toSorted().join();
    const elements = roundUp(apply("max", "i64", this.countOf(axes), integer(1)), this.lowering.target.alignmentBytes);
    this.padded.set(key, this.padded.get(key) ?? this.scope.declare([...names, "padded"].join("_"), elements));
    return found(this.padded, key);
  }

  /** How a variable is kept in a tile. */
  dtypeOf(variable: Variable): DType {
    const { vectors, ranges } = this.lowering;
    const lane = vectors || variable.type === "bool" ? laneOf(readVariable(variable), ranges) : undefined;
    if (lane) return lane === "f32" ? lane : "i32";
    return variable.type === "index" ? "i64" : variable.type;
  }

  /** The tile with these axes that lies at a pointer. */
  view(pointer: Expression, dtype: DType, axes: readonly Axis[]): Tile {
    return { kind: "tile", pointer, dtype, axes, strides: axes.map((_, at) => this.countOf(axes.slice(at + 1))) };
  }

  /** Gives a variable its tile. */
  allocate(variable: Variable): Tile {
    const dtype = this.dtypeOf(variable);
    const { slot, pointer } = this.lowering.local.take(
      dtype,
      variable.axes.map((axis) => this.blockOf(axis)),
    );
    const tile = this.view(this.scope.declare(variable.name, pointer), dtype, variable.axes);
    this.lowering.slots.set(variable, slot);
    this.scope.frame.homes.set(variable, tile);
    return tile;
  }

  spare(dtype: DType, extents: readonly Expression[], memory = this.lowering.local): Expression {
    const { slot, pointer } = memory.take(dtype, extents);
    this.spares.push(slot);
    return pointer;
  }

  spareTile(dtype: DType, axes: readonly Axis[]): Tile {
    return this.view(
      this.spare(
        dtype,
        axes.map((axis) => this.blockOf(axis)),
      ),
      dtype,
      axes,
    );
  }

  freeSpares(): void {
    for (const slot of this.spares) slot.free = true;
    this.spares = [];
  }

  /** The tile that a value reads as it is, if it is one. */
  tileOf(value: Value): Tile | undefined {
    const home = value.kind === "variable" ? found(this.scope.frame.homes, value.variable) : undefined;
    return home?.kind === "tile" ? home : undefined;
  }

  routine(name: Routine, ...operands: Expression[]): void {
    this.scope.add({ kind: "call", callee: this.lowering.instructions.routine(name), operands });
  }

  vector({ callee, countFirst, spares = 0 }: VectorForm, result: Tile, operands: readonly Expression[]): void {
    const count = this.paddedCountOf(result.axes);
    const passed = [
      result.pointer,
      ...operands,
      ...Array.from({ length: spares }, () => this.spareTile("i32", result.axes).pointer),
    ];
    this.scope.add({ kind: "call", callee, operands: countFirst ? [count, ...passed] : [...passed, count] });
  }

  /** Runs `write` at every lane of the axes, in scalar loops. */
  forEachLane(axes: readonly Axis[], write: (inner: Block) => void): void {
    const [axis, ...rest] = axes;
    if (!axis) {
      write(this);
      return;
    }
    this.scope.repeat(`${axis.name}_at`, this.scope.placement(axis).count, 1, (inner, at) => {
      inner.moveTo(axis, at);
      this.within(inner).forEachLane(rest, write);
    });
  }
}
