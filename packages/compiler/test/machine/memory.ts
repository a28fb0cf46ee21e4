/** A buffer of the plan interpreter. It remembers who touched each element, so that races show. */

import { DTYPES, type DType } from "@einkorn/spec";
import { converter, type Value as Datum } from "../../../spec/src/evaluator/values.ts";
import type { NumberType } from "../../src/index.ts";

/** Who is running. `phase` grows at each barrier and with each program. */
export interface Runner {
  launch: number;
  program: number;
  phase: number;
}

/** Ends a program that has to wait for another. It is run again later. */
export class Waiting extends Error {}

const SEVERAL = -1;

/** What a value that nothing has defined holds. */
export function garbage(type: NumberType): Datum {
  return type === "bool" ? true : type === "f32" || type === "f64" ? Number.NaN : 123456789;
}

export class Memory {
  readonly round: (value: Datum) => Datum;
  private readonly writes = new Map<number, Runner>();
  private readonly readers = new Map<number, number>();
  private launch = -1;

  constructor(
    readonly name: string,
    readonly dtype: DType,
    readonly shape: readonly number[],
    readonly values: { [ordinal: number]: Datum; readonly length: number },
    private readonly isInput = false,
  ) {
    this.round = converter(DTYPES[dtype].widened, dtype);
  }

  static uninitialised(name: string, dtype: DType, shape: readonly number[]): Memory {
    const count = shape.reduce((a, b) => a * b, 1);
    if (shape.some((size) => size < 0) || count > 2 ** 26) throw new Error(`${name} has the shape [${shape}].`);
    return new Memory(name, dtype, shape, new Array(count).fill(garbage(DTYPES[dtype].widened)));
  }

  private enter({ launch }: Runner): void {
    if (launch === this.launch) return;
    this.launch = launch;
    this.writes.clear();
    this.readers.clear();
  }

  /** With `needsBarrier`, a program does not see its own stores until it has passed one. */
  load(at: number, runner: Runner, needsBarrier: boolean): Datum {
    if (this.isInput) return this.values[at];
    this.enter(runner);
    const write = this.writes.get(at);
    if (write && (write.program !== runner.program || (needsBarrier && write.phase === runner.phase)))
      throw new Error(`A load of ${this.name} races a store.`);
    this.readers.set(at, (this.readers.get(at) ?? runner.program) === runner.program ? runner.program : SEVERAL);
    return this.values[at];
  }

  loadShared(at: number, how: "counted" | "awaited"): Datum {
    const seen = this.values[at];
    if (how === "counted") this.values[at] = Number(seen) + 1;
    else if (Number(seen) === -1) throw new Waiting();
    return seen;
  }

  /** With `exclusive`, no other program may store to the element. */
  store(at: number, value: Datum, runner: Runner, exclusive: boolean): void {
    if (this.isInput) throw new Error(`The input ${this.name} is stored to.`);
    this.enter(runner);
    if ((this.readers.get(at) ?? runner.program) !== runner.program)
      throw new Error(`A store to ${this.name} races a load.`);
    if (exclusive && (this.writes.get(at)?.program ?? runner.program) !== runner.program)
      throw new Error(`Two programs add to ${this.name} without atomics.`);
    this.writes.set(at, { ...runner });
    this.values[at] = this.round(value);
  }
}
