/** Compiles a view to the DTU's register writes, or names the resource that it lacks. */

import { analyseView } from "../dtl/analyse.ts";
import {
  bindParams,
  type Loop,
  loopNamed,
  mapSizes,
  paramValues,
  raggedLoop,
  type View,
  withValues,
} from "../dtl/view.ts";
import { LayoutError, type Span } from "../scanner.ts";
import { type Atom, add, named, type Size } from "../size.ts";
import { type Circuit, circuitsOf, partsIn } from "./circuits.ts";
import { type DtuMachine, layersOf, unitsOf } from "./machine.ts";
import { isZero, type Placed, place, shortage } from "./place.ts";
import { CONTROL, type RegisterWrite, registerMap, TEST_CODES } from "./registers.ts";

const WORD = 2 ** 32;

interface Routed {
  readonly circuit: Circuit;
  readonly layers: readonly (readonly Placed[])[];
}

/** `n / divisor` for any 32-bit `n`, as a multiplication: Granlund and Montgomery's method. */
function reciprocal(divisor: number): { multiplier: number; shift: number; adds: boolean } {
  const bits = (divisor - 1).toString(2).length - Number(divisor === 1);
  if (2 ** bits === divisor) return { multiplier: WORD, shift: bits, adds: false };
  return {
    multiplier: Number((BigInt(2 ** bits - divisor) << 32n) / BigInt(divisor)) + 1,
    shift: bits - 1,
    adds: true,
  };
}

class Configurer {
  readonly writes: RegisterWrite[] = [];
  private readonly map: ReturnType<typeof registerMap>;
  /** The number of each input of the first layer, by its circuit's key. */
  private readonly inputs = new Map<string, number>();

  /** `open` has a number for all but the params that keep a register, and `bound` for those too. */
  constructor(
    private readonly open: View,
    private readonly bound: View,
    private readonly values: ReadonlyMap<string, Size>,
    private readonly machine: DtuMachine,
  ) {
    this.map = registerMap(machine);
  }

  private refuse(needs: string, at: Span = this.bound.loops[this.bound.loops.length - 1].at): never {
    throw new LayoutError(`The view is too big for the DTU ${this.machine.name}: it needs ${needs}.`, at);
  }

  private need(count: number, most: number, what: string, at?: Span): void {
    if (count > most) this.refuse(`${count} ${what}, and it has ${most}`, at);
  }

  private write(offset: number, bits: RegisterWrite["bits"], value: number, register: string): void {
    this.writes.push({
      address: this.machine.baseAddress + offset,
      bits,
      value: bits === 32 ? value >>> 0 : value,
      register,
    });
  }

  private registerOf(loop: string): number {
    return this.bound.loops.length - 1 - this.bound.loops.indexOf(loopNamed(this.bound, loop));
  }

  private inputsOf(routed: readonly Routed[]): (Circuit & { kind: "input" })[] {
    const parts = routed.flatMap(({ circuit }) => partsIn(circuit)).filter((part) => part.kind === "input");
    return [...new Map(parts.filter((part) => !isZero(part)).map((part) => [part.key, part])).values()];
  }

  private constantsOf(routed: readonly Routed[]): (Circuit & { kind: "input" })[] {
    return this.inputsOf(routed).filter(({ value }) => typeof value === "number" || this.values.has(value.text));
  }

  /** For each `out`, of the circuits that fit, the one that adds the fewest constants. */
  private route(): Routed[] {
    const chosen: Routed[] = [];
    for (const out of this.open.arms.flat()) {
      const circuits = circuitsOf(out);
      const cost = (circuit: Circuit): number => this.constantsOf([...chosen, { circuit, layers: [] }]).length;
      const before = chosen.length;
      for (const circuit of circuits.toSorted((a, b) => cost(a) - cost(b))) {
        const layers = chosen.length === before && place(circuit, this.machine);
        if (layers)
          chosen.push({ circuit, layers: [...layers, [{ kind: "pass", value: circuit, inputs: [circuit] }]] });
      }
      if (chosen.length > before) continue;
      this.need(Math.min(...circuits.map(cost)), this.machine.constants, "constants");
      this.refuse(shortage(circuits, this.machine));
    }
    return chosen;
  }

  private loops(outs: number): void {
    let stride = outs;
    for (const [register, loop] of this.bound.loops.toReversed().entries()) {
      const { multiplier, shift, adds } = reciprocal(stride);
      this.inputs.set(loop.name, this.map.firstLoop + register);
      this.write(this.map.counter(register), 32, 0, `counter of ${loop.name}`);
      this.write(this.map.bound(register), 32, extent(loop), `bound of ${loop.name}`);
      this.write(this.map.divisor(register), 64, multiplier, `multiplier for the stride of ${loop.name}`);
      this.write(this.map.divisor(register) + 8, 32, shift, `shift for the stride of ${loop.name}`);
      this.write(this.map.divisor(register) + 12, 8, Number(adds), `add flag for the stride of ${loop.name}`);
      stride *= extent(loop);
    }
  }

  private operands(routed: readonly Routed[]): void {
    const constants = this.constantsOf(routed);
    this.need(constants.length, this.machine.constants, "constants");
    for (const [number, { key, value }] of constants.entries()) {
      this.inputs.set(key, number);
      this.write(
        this.map.constant(number),
        32,
        typeof value === "number" ? value : Number(this.values.get(key)),
        `constant ${key}`,
      );
    }
    const reads = this.inputsOf(routed).flatMap(({ value }): (Atom & { kind: "element" })[] =>
      typeof value !== "number" && value.kind === "element" ? [value] : [],
    );
    this.need(reads.length, this.machine.arrays, "arrays, one for each array and loop that indexes it");
    for (const [number, { text, array, index }] of reads.entries()) {
      const { start, stop } = loopNamed(this.bound, index);
      const elements = this.bound.arrays.get(array)?.slice(Number(start), Number(stop)) ?? [];
      this.need(elements.length, this.machine.arrayLength, "elements in an array");
      this.inputs.set(text, this.map.firstArray + number);
      for (const [at, value] of elements.entries())
        this.write(this.map.element(number, at), 32, value, `${array}[${Number(start) + at}]`);
      this.write(
        this.map.element(number, this.machine.arrayLength),
        8,
        this.registerOf(index),
        `the loop that indexes ${array}`,
      );
    }
  }

  private routes(out: number, { layers }: Routed): void {
    const { fanOut } = this.machine;
    let sources = [...this.inputs].map(([key, number]) => ({ key, number, uses: 0 }));
    for (const [layer, units] of layers.entries()) {
      const kinds = unitsOf(layersOf(this.machine)[layer]);
      sources = units.map(({ kind, value, inputs }, at) => {
        const number = kinds.indexOf(kind) + units.slice(0, at).filter((earlier) => earlier.kind === kind).length;
        for (const [side, { key }] of inputs.entries()) {
          const source = sources.find((each) => each.key === key && each.uses < fanOut);
          const register = `out ${out}, layer ${layer}: value ${source?.number} to input ${side} of ${kind} unit ${number}`;
          if (source)
            this.write(
              this.map.route(out, layer, source.number, source.uses++),
              8,
              number + side * this.map.secondInput,
              register,
            );
        }
        return { key: value.key, number, uses: 0 };
      });
    }
  }

  configure(): void {
    const { loops, arms, choice } = this.bound;
    this.need(loops.length, this.machine.loops, "loops", loops[this.machine.loops]?.at);
    this.need(arms.flat().length, this.machine.outStatements, "`out` statements", choice?.at);
    const { length, range } = analyseView(this.bound);
    if (length === 0) throw new LayoutError("A DTU cannot run a view with no element.", loops[0].at);
    if (length >= WORD || (range && range.most >= WORD)) this.refuse("positions or offsets of more than 32 bits");
    if (range && range.least < 0)
      throw new LayoutError(`The view has the offset ${range.least}, and a DTU gives none below 0.`, loops[0].at);
    const shifted = choice?.loops.find((name) => loopNamed(this.bound, name).start !== 0);
    if (shifted)
      throw new LayoutError(
        `A DTU counts from 0, so it cannot test \`${shifted}\`, which starts elsewhere.`,
        choice?.at,
      );
    const routed = this.route();
    this.write(CONTROL.reset, 8, 1, "reset");
    this.loops(arms[0].length);
    this.operands(routed);
    for (const [out, each] of routed.entries()) this.routes(out, each);
    this.write(CONTROL.outs, 8, routed.length, "out statements");
    this.write(CONTROL.loops, 8, loops.length, "loops");
    this.write(CONTROL.outsPerArm, 8, arms[0].length, "out statements in an arm");
    this.write(CONTROL.test, 8, choice ? TEST_CODES[choice.test] : 0, "test");
    for (const [at, name] of choice?.loops.entries() ?? [])
      this.write(CONTROL.testedLoops + at, 8, this.registerOf(name), `tested loop ${name}`);
  }
}

const extent = ({ start, stop }: Loop): number => Number(stop) - Number(start);

/** A param that is given is folded in. A `nopt` constant that is not keeps a register of its own. */
export function configureDtu(
  view: View,
  given: Readonly<Record<string, number>>,
  machine: DtuMachine,
): RegisterWrite[] {
  const bound = bindParams(view, given);
  const ragged = raggedLoop(bound);
  if (ragged)
    throw new LayoutError(
      `A DTU's loops have fixed bounds, and that of \`${ragged.name}\` depends on another loop.`,
      ragged.at,
    );
  const fromZero = new Map(bound.loops.map(({ name, start }) => [name, add(named(name), start)]));
  const open = mapSizes(bindParams(view, given, false), (size) => withValues(size, fromZero));
  const configurer = new Configurer(open, bound, paramValues(view, given, true), machine);
  configurer.configure();
  return configurer.writes;
}
