/** Where the DTU's registers lie, in bytes from its base address. */

import type { Choice } from "../dtl/view.ts";
import { LayoutError } from "../scanner.ts";
import { type DtuMachine, layersOf, unitsOf } from "./machine.ts";

export interface RegisterWrite {
  readonly address: number;
  readonly bits: 8 | 32 | 64;
  readonly value: number;
  /** What the register holds, in words. */
  readonly register: string;
}

export const CONTROL = { reset: 0xf00, outs: 0xf01, loops: 0xf02, outsPerArm: 0xf03, test: 0xf04, testedLoops: 0xf05 };

/** The code of each test. 0 is none. Codes 4 and 6 are `>` and `>=`, which a view holds as their mirror images. */
export const TEST_CODES: Readonly<Record<Choice["test"], number>> = {
  isEven: 1,
  switch: 2,
  "<": 3,
  "<=": 5,
  isEdge: 7,
  "||": 8,
  "&&": 9,
  pad: 10,
};

export interface RegisterMap {
  /** The values that enter the first layer are the constants, the arrays and then the loops, innermost first. */
  readonly firstArray: number;
  readonly firstLoop: number;
  /** A route is the number of a unit, plus this for the unit's second input. One less than this is no route. */
  readonly secondInput: number;
  /** The `copy`-th route of the value `source` into a layer. */
  route(out: number, layer: number, source: number, copy: number): number;
  counter(loop: number): number;
  bound(loop: number): number;
  constant(number: number): number;
  /** One past the last element lies the number of the loop that indexes the array. */
  element(array: number, at: number): number;
  /** What divides by a loop's stride: a multiplier of 64 bits, a shift at 8 and a flag at 12. */
  divisor(loop: number): number;
}

export function registerMap(machine: DtuMachine): RegisterMap {
  const { loops, constants, arrays, arrayLength, outStatements, fanOut } = machine;
  const layers = layersOf(machine);
  const width = Math.max(loops + constants + arrays, ...layers.map((layer) => unitsOf(layer).length));
  const route: RegisterMap["route"] = (out, layer, source, copy) =>
    ((out * layers.length + layer) * width + source) * fanOut + copy;
  const counters = route(outStatements, 0, 0, 0);
  const element: RegisterMap["element"] = (array, at) =>
    counters + 4 * (2 * loops + constants) + array * (4 * arrayLength + 8) + 4 * at;
  const divisors = Math.ceil(element(arrays, 0) / 8) * 8;
  if (divisors + 16 * loops > CONTROL.reset) {
    throw new LayoutError(
      `The registers of the DTU ${machine.name} take ${divisors + 16 * loops} bytes, and its control registers start at ${CONTROL.reset}.`,
    );
  }
  return {
    firstArray: constants,
    firstLoop: constants + arrays,
    secondInput: 2 ** Math.ceil(Math.log2(width + 1)),
    route,
    counter: (loop) => counters + 4 * loop,
    bound: (loop) => counters + 4 * (loops + loop),
    constant: (number) => counters + 4 * (2 * loops + number),
    element,
    divisor: (loop) => divisors + 16 * (loops - 1 - loop),
  };
}

const hex = (value: number, digits: number): string => `0x${value.toString(16).padStart(digits, "0")}`;

export function printWrites(writes: readonly RegisterWrite[]): string {
  return writes
    .map(
      ({ address, bits, value, register }) =>
        `WRITE_UINT${bits}(${hex(address, 8)}, ${hex(value, 2)}); // ${register}\n`,
    )
    .join("");
}
