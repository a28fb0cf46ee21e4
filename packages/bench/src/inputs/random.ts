/** A seeded stream of random numbers, the same on every machine. */

import { createHash } from "node:crypto";

/** Marsaglia's xorshift128, seeded by a hash of its labels so that each tensor has a stream of its own. */
export class Random {
  private readonly state: Uint32Array;

  constructor(...labels: readonly (string | number)[]) {
    const digest = createHash("sha256").update(JSON.stringify(labels)).digest();
    this.state = Uint32Array.from([0, 4, 8, 12], (offset) => digest.readUInt32LE(offset));
  }

  private word(): number {
    const { state } = this;
    const mixed = state[0] ^ (state[0] << 11);
    state[0] = state[1];
    state[1] = state[2];
    state[2] = state[3];
    state[3] ^= (state[3] >>> 19) ^ mixed ^ (mixed >>> 8);
    return state[3];
  }

  /** In [0, 1), with 53 random bits. */
  unit(): number {
    return ((this.word() >>> 5) * 2 ** 26 + (this.word() >>> 6)) / 2 ** 53;
  }

  /** A whole number in [0, count). */
  below(count: number): number {
    return Math.floor(this.unit() * count);
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.unit())) * Math.cos(2 * Math.PI * this.unit());
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)];
  }

  /** Reorders `items` in place. */
  shuffle<Items extends { length: number; [index: number]: unknown }>(items: Items): Items {
    const slots: { [index: number]: unknown } = items;
    for (let last = items.length - 1; last > 0; last--) {
      const other = this.below(last + 1);
      const held = slots[last];
      slots[last] = slots[other];
      slots[other] = held;
    }
    return items;
  }
}
