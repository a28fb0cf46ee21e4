/** Where lowered code goes, and what names mean there. */

import type { Axis, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { type Code, type Expression, integer, less, type Name, offset, plus, type Type, times } from "./code.ts";

/** Hands out identifiers that differ from each other and from those that a provider's language keeps. */
export class Names {
  private readonly taken = new Set<string>();

  /** `spell` gives a name, or one like it, that the language allows. */
  constructor(
    private readonly spell: (name: string) => string,
    private readonly outer?: Names,
    /** The names of every block, this one's and its relatives'. */
    private readonly ever = new Set<string>(),
  ) {}

  /** For an inner block, whose names may be used again after it. */
  nested(): Names {
    return new Names(this.spell, this, this.ever);
  }

  fresh(hint: string, type: Type): Name {
    return this.take(hint, type, (name) => this.has(name));
  }

  /** A name that no inner block hides, even one that is already written. */
  unique(hint: string, type: Type): Name {
    return this.take(hint, type, (name) => this.ever.has(name));
  }

  private take(hint: string, type: Type, isTaken: (name: string) => boolean): Name {
    let name = this.spell(hint);
    for (let count = 2; isTaken(name); count++) name = this.spell(`${hint}_${count}`);
    this.taken.add(name);
    this.ever.add(name);
    return { kind: "name", name, type };
  }

  private has(name: string): boolean {
    return this.taken.has(name) || (this.outer?.has(name) ?? false);
  }
}

/** A tensor. Strides count elements. */
export interface Memory {
  readonly pointer: Expression;
  readonly shape: readonly Expression[];
  readonly strides: readonly Expression[];
}

/** A variable in a thread's scratch memory. Its last axis is contiguous, and padded to whole vectors. */
export interface Tile {
  readonly kind: "tile";
  readonly pointer: Expression;
  readonly dtype: DType;
  readonly axes: readonly Axis[];
  readonly strides: readonly Expression[];
}

export interface Placement {
  /** The position of the first lane, and how many there are: maybe fewer than none. */
  readonly start: Expression;
  readonly count: Expression;
  /** Where the first lane lies in tiles. It is 0 unless this is a part of the axis. */
  readonly skipped: Expression;
  /** The current lane, from 0. */
  readonly at: Expression;
}

export interface Frame {
  readonly symbols: Map<string, Expression>;
  readonly buffers: Map<string, Memory>;
  /** A variable with no tile is held in a scalar or a vector of its own. */
  readonly homes: Map<Variable, Tile | Name>;
}

export function found<Key, Found>(map: ReadonlyMap<Key, Found>, key: Key): Found {
  const value = map.get(key);
  if (value !== undefined) return value;
  throw new Error(`"${typeof key === "string" ? key : (key as { name: string }).name}" is used outside its scope.`);
}

/** A block of code that is being written. */
export class Scope {
  readonly code: Code[] = [];

  constructor(
    readonly frame: Frame,
    readonly names: Names,
    readonly axes = new Map<Axis, Placement>(),
  ) {}

  /** Writes an inner block. */
  block(write: (inner: Scope) => void): Code[] {
    const inner = this.nested();
    write(inner);
    return inner.code;
  }

  nested(): Scope {
    return new Scope(this.frame, this.names.nested(), new Map(this.axes));
  }

  /** An inner block that is written by turns with this one, and so takes no name that this one does. */
  beside(): Scope {
    return new Scope(this.frame, this.names, new Map(this.axes));
  }

  add(...code: Code[]): void {
    this.code.push(...code);
  }

  declare(hint: string, value: Expression): Name {
    const name = this.names.fresh(hint, value.type);
    this.add({ kind: "declare", name, value });
    return name;
  }

  /** The value, under a name if it takes any computing. */
  hold(hint: string, value: Expression): Expression {
    return value.kind === "apply" ? this.declare(hint, value) : value;
  }

  when(condition: Expression | undefined, write: (inner: Scope) => void): void {
    if (condition) this.add({ kind: "if", condition, body: this.block(write) });
    else write(this);
  }

  either(condition: Expression, ifTrue: (inner: Scope) => void, ifFalse: (inner: Scope) => void): void {
    this.add({ kind: "if", condition, body: this.block(ifTrue), otherwise: this.block(ifFalse) });
  }

  /** A loop from 0 to `count`. */
  repeat(hint: string, count: Expression, step: number, write: (inner: Scope, counter: Name) => void): void {
    const inner = this.nested();
    const counter = inner.names.fresh(hint, "i64");
    write(inner, counter);
    const condition = less(counter, count);
    this.add({ kind: "for", counter, start: integer(0), condition, step: integer(step), body: inner.code });
  }

  placement(axis: Axis): Placement {
    return found(this.axes, axis);
  }

  moveTo(axis: Axis, at: Expression): void {
    this.axes.set(axis, { ...this.placement(axis), at });
  }

  /** From here on the axis has only `count` of its lanes, from lane `first`. */
  restrict(axis: Axis, first: Expression, count: Expression): void {
    const { start, skipped } = this.placement(axis);
    this.axes.set(axis, { start: plus(start, first), count, skipped: plus(skipped, first), at: integer(0) });
  }

  /** Where a tile's element at the current lanes is. */
  elementOf(tile: Tile): Expression {
    const steps = tile.axes.map((axis, at) => {
      const placement = this.placement(axis);
      return times(plus(placement.skipped, placement.at), tile.strides[at]);
    });
    return offset(tile.pointer, steps.reduce(plus, integer(0)));
  }
}
