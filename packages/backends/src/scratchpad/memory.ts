/**
 * Plans one of a core's memories. Tiles that are never alive together share a slot, which is as large as the largest.
 * Sizes are expressions of the blocks, so the host can tell whether a kernel fits before it launches it.
 */

import { DTYPES, type DType } from "@einkorn/spec";
import { apply, convert, type Expression, integer, type Name, offset, plus, roundUp, times } from "../cpu/code.ts";
import type { Scope } from "../cpu/scope.ts";

export interface Slot {
  /** Where it starts, in bytes. */
  readonly start: Name;
  /** Tiles with as many axes are of much the same size, unless only some have elements of 64 bits. */
  readonly kind: string;
  /** The bytes of each shape that it has held. */
  readonly sizes: Map<string, Expression>;
  free: boolean;
}

export class Memory {
  private readonly slots: Slot[] = [];

  /** `unit` is the number of elements that a tile is padded to. */
  constructor(
    private readonly base: Name,
    private readonly setup: Scope,
    private readonly unit: number,
  ) {}

  /** Room for a tile with at most these extents, until it is `free` again. */
  take(dtype: DType, extents: readonly Expression[]): { slot: Slot; pointer: Expression } {
    const { bytes } = DTYPES[dtype];
    const shape = `${bytes} ${extents.map((extent) => JSON.stringify(extent, (_, part) => (typeof part === "bigint" ? `${part}` : part))).sort()}`;
    const kind = `${extents.length} ${bytes === 8}`;
    const free = this.slots.filter((each) => each.free && each.kind === kind);
    const slot = free.find(({ sizes }) => sizes.has(shape)) ?? free.at(0) ?? this.add(kind);
    slot.free = false;
    const elements = apply("max", "i64", extents.reduce(times, integer(1)), integer(1));
    slot.sizes.set(shape, times(roundUp(elements, this.unit), integer(bytes)));
    return { slot, pointer: convert(`*${dtype}`, offset(this.base, slot.start)) };
  }

  private add(kind: string): Slot {
    const slot = { start: this.setup.names.unique("slot", "i64"), kind, sizes: new Map(), free: true };
    this.slots.push(slot);
    return slot;
  }

  /** Places the slots, and gives the bytes of all. */
  finish(hint: string): Name {
    const { setup } = this;
    const named = new Map<string, Name>();
    const declare = (name: Name, value: Expression): Name => {
      setup.add({ kind: "declare", name, value });
      return name;
    };
    let end = integer(0);
    for (const { start, sizes } of this.slots) {
      for (const [shape, size] of sizes) {
        if (!named.has(shape)) named.set(shape, declare(setup.names.unique("tile_bytes", "i64"), size));
      }
      const largest = [...sizes.keys()]
        .map((shape) => named.get(shape) as Expression)
        .reduce((a, b) => apply("max", "i64", a, b));
      end = plus(declare(start, end), largest);
    }
    return declare(setup.names.unique(hint, "i64"), end);
  }
}
