/** A software model of the DTU. It knows only the registers, and works out each position as the hardware does. */

import { armFor } from "../dtl/offsets.ts";
import type { Choice } from "../dtl/view.ts";
import { type DtuMachine, layersOf, type UnitKind, unitsOf } from "./machine.ts";
import { CONTROL, type RegisterWrite, registerMap, TEST_CODES } from "./registers.ts";

const UNITS: Readonly<Record<UnitKind, (a: number, b: number) => number>> = {
  add: (a, b) => (a + b) >>> 0,
  multiply: (a, b) => Math.imul(a, b) >>> 0,
  subtract: (a, b) => (a - b) >>> 0,
  pass: (a) => a,
};

export class DtuModel {
  private readonly memory = Buffer.alloc(0x1000);
  private readonly map: ReturnType<typeof registerMap>;

  constructor(
    private readonly machine: DtuMachine,
    writes: readonly RegisterWrite[],
  ) {
    this.map = registerMap(machine);
    for (const { address, bits, value } of writes) {
      const offset = address - machine.baseAddress;
      if (offset === CONTROL.reset) this.memory.fill(0).fill(this.map.secondInput - 1, 0, this.map.counter(0));
      else if (bits === 64) this.memory.writeBigUInt64LE(BigInt(value), offset);
      else this.memory.writeUIntLE(value, offset, bits / 8);
    }
  }

  /** The bound of each loop, innermost first. */
  private get bounds(): number[] {
    return Array.from({ length: this.memory[CONTROL.loops] }, (_, loop) =>
      this.memory.readUInt32LE(this.map.bound(loop)),
    );
  }

  get length(): number {
    return this.bounds.reduce((a, b) => a * b, this.memory[CONTROL.outsPerArm]);
  }

  /** The loops' counters at a position, and the `out` statement that gives it. */
  private locate(position: number): { counters: number[]; out: number } {
    const { memory, bounds } = this;
    const counters = bounds.map(() => 0);
    let [rest, stride] = [position, this.length];
    for (let loop = bounds.length - 1; loop >= 0; loop--) {
      const at = this.map.divisor(loop);
      const high = Number((BigInt(rest) * memory.readBigUInt64LE(at)) >> 32n);
      counters[loop] = (memory[at + 12] ? high + ((rest - high) >>> 1) : high) >>> memory.readUInt32LE(at + 8);
      stride /= bounds[loop];
      rest -= counters[loop] * stride;
    }
    const test = (Object.keys(TEST_CODES) as Choice["test"][]).find(
      (name) => TEST_CODES[name] === memory[CONTROL.test],
    );
    const tested = [...memory.subarray(CONTROL.testedLoops, CONTROL.testedLoops + 4)];
    const arm = test
      ? armFor(
          test,
          tested.map((loop) => counters[loop]),
          tested.map((loop) => bounds[loop]),
        )
      : 0;
    return { counters, out: arm * memory[CONTROL.outsPerArm] + rest };
  }

  offsetAt(position: number): number {
    const { memory, map, machine } = this;
    const { counters, out } = this.locate(position);
    const element = (array: number): number => {
      const counter = counters[memory[map.element(array, machine.arrayLength)]];
      return counter < machine.arrayLength ? memory.readUInt32LE(map.element(array, counter)) : 0;
    };
    let values = [
      ...Array.from({ length: machine.constants }, (_, number) => memory.readUInt32LE(map.constant(number))),
      ...Array.from({ length: machine.arrays }, (_, array) => element(array)),
      ...counters,
    ];
    for (const [layer, units] of layersOf(machine).map(unitsOf).entries()) {
      const inputs = new Map<number, number>();
      for (const [source, value] of values.entries()) {
        for (let copy = 0; copy < machine.fanOut; copy++)
          inputs.set(memory[map.route(out, layer, source, copy)], value);
      }
      values = units.map((kind, unit) => UNITS[kind](inputs.get(unit) ?? 0, inputs.get(unit + map.secondInput) ?? 0));
    }
    return values[0];
  }
}
