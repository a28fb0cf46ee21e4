/** Recursion of any depth on a stack of limited size. */

import { RunError } from "../errors.ts";

const MOST_NESTED = 100;
const MOST_PENDING = 4_000_000;
const POSTPONED = Symbol("postponed");

/**
 * When steps nest too deeply, all of them are abandoned and then started again one by one, innermost first.
 * So a step must remember its result where those that need it will look first.
 */
export class Recursion {
  private readonly pending: (() => unknown)[] = [];
  private depth = 0;

  run<Result>(step: () => Result): Result {
    this.pending.push(step);
    if (this.depth === 0) return this.drain() as Result;
    if (++this.depth > MOST_NESTED) throw POSTPONED;
    const result = step();
    this.depth--;
    this.pending.pop();
    return result;
  }

  private drain(): unknown {
    let result: unknown;
    try {
      for (let step = this.pending.at(-1); step; step = this.pending.at(-1)) {
        if (this.pending.length > MOST_PENDING) {
          throw new RunError(`A recurrence went back ${MOST_PENDING} steps and found no first one. Check its guard.`);
        }
        this.depth = 1;
        try {
          result = step();
          this.pending.pop();
        } catch (signal) {
          if (signal !== POSTPONED) throw signal;
        }
      }
      return result;
    } finally {
      this.depth = 0;
      this.pending.length = 0;
    }
  }
}
