/** Runs a view whose params are all bound. */

import { LayoutError } from "../scanner.ts";
import { type Size, termsOf } from "../size.ts";
import { type Choice, extentOf, loopNamed, raggedLoop, type View } from "./view.ts";

/** A function of the loops' values, outermost first. */
type Formula = (values: readonly number[]) => number;

export const MOST_OFFSETS = 2 ** 26;

function formulaOf(size: Size, view: View): Formula {
  const slot = (name: string): number => view.loops.findIndex((loop) => loop.name === name);
  const terms = termsOf(size).map(({ coefficient, atoms }) => ({
    coefficient,
    factors: atoms.map((atom) =>
      atom.kind === "element"
        ? { slot: slot(atom.index), array: view.arrays.get(atom.array) }
        : { slot: slot(atom.text) },
    ),
  }));
  return (values) => {
    let total = 0;
    for (const { coefficient, factors } of terms) {
      let term = coefficient;
      for (const { slot, array } of factors) term *= array ? array[values[slot]] : values[slot];
      total += term;
      if (Number.isSafeInteger(term) && Number.isSafeInteger(total)) continue;
      const fault = Number.isNaN(term) ? "An array is read outside its elements" : "A number passes 2^53";
      throw new LayoutError(
        `${fault} where ${view.loops.map(({ name }, at) => `${name} = ${values[at]}`).join(", ")}.`,
        view.loops[0].at,
      );
    }
    return total;
  };
}

/** The number of the arm that a test picks, given the values and the bounds of its loops. */
export function armFor(test: Choice["test"], values: readonly number[], stops: readonly number[]): number {
  const [a, b, c, d] = values;
  const isEdge = (at: number): boolean => values[at] === 0 || values[at] === stops[at] - 1;
  const isOutside = (place: number, stop: number): boolean => place < 0 || place >= stop;
  switch (test) {
    case "switch":
      return a;
    case "<":
      return Number(!(a < b));
    case "<=":
      return Number(!(a <= b));
    case "isEven":
      return Math.abs(a % 2);
    case "isEdge":
      return Number(!isEdge(0));
    case "||":
      return Number(!(isEdge(0) || isEdge(1)));
    case "&&":
      return Number(!(isEdge(0) && isEdge(1)));
    case "pad":
      return Number(!(isOutside(a + b - 1, stops[0]) || isOutside(c + d - 1, stops[2])));
  }
}

/** The `out` statements that run at given values of the loops. */
function armsOf(view: View): (values: readonly number[]) => readonly Formula[] {
  const arms = view.arms.map((arm) => arm.map(({ value }) => formulaOf(value, view)));
  const { choice } = view;
  if (!choice) return () => arms[0];
  const loops = choice.loops.map((name) => loopNamed(view, name));
  const [slots, stops] = [
    loops.map((loop) => view.loops.indexOf(loop)),
    loops.map(({ stop }) => formulaOf(stop, view)),
  ];
  return (values) => {
    const number = armFor(
      choice.test,
      slots.map((slot) => values[slot]),
      stops.map((stop) => stop(values)),
    );
    if (arms[number]) return arms[number];
    throw new LayoutError(`The \`switch\` has no case for ${choice.loops[0]} = ${number}.`, choice.at);
  };
}

/** The extent of each loop, and the number of `out` statements if that is not 1. A ragged view has no shape. */
export function shapeOf(view: View): number[] | undefined {
  const { length } = view.arms[0];
  return raggedLoop(view)
    ? undefined
    : [...view.loops.map((loop) => Math.max(0, Number(extentOf(loop)))), ...(length > 1 ? [length] : [])];
}

export const countOf = (shape: readonly number[]): number => (shape.includes(0) ? 0 : shape.reduce((a, b) => a * b, 1));

export function forEachOffset(
  view: View,
  visit: (offset: number, position: number) => void,
  most = MOST_OFFSETS,
): void {
  const tooMany = (): LayoutError =>
    new LayoutError(`The view has more than ${most} elements, which is too many to go through.`, view.loops[0].at);
  const shape = shapeOf(view);
  if (shape && countOf(shape) > most) throw tooMany();
  if (shape && countOf(shape) === 0) return;
  const armAt = armsOf(view);
  const ranges = view.loops.map(({ start, stop }) => [formulaOf(start, view), formulaOf(stop, view)]);
  const values = view.loops.map(() => 0);
  let [position, turns] = [0, 0];
  const run = (depth: number): void => {
    if (depth === values.length) {
      for (const out of armAt(values)) visit(out(values), position++);
      return;
    }
    const stop = ranges[depth][1](values);
    for (values[depth] = ranges[depth][0](values); values[depth] < stop; values[depth]++) {
      if (!shape && (position > most || ++turns > 4 * most)) throw tooMany();
      run(depth + 1);
    }
  };
  run(0);
}

export function offsetsOf(view: View, most = MOST_OFFSETS): number[] {
  const offsets: number[] = [];
  forEachOffset(view, (offset) => offsets.push(offset), most);
  return offsets;
}

/** The length of a view, and its offset at any position. Only a ragged view is gone through beforehand. */
export function indexOffsets(view: View): { length: number; at(position: number): number } {
  const shape = shapeOf(view);
  if (!shape) {
    const offsets = offsetsOf(view);
    return { length: offsets.length, at: (position) => offsets[position] };
  }
  const armAt = armsOf(view);
  const outs = view.arms[0].length;
  const values = view.loops.map(() => 0);
  const at = (position: number): number => {
    let rest = Math.floor(position / outs);
    for (let depth = values.length - 1; depth >= 0; depth--) {
      values[depth] = Number(view.loops[depth].start) + (rest % shape[depth]);
      rest = Math.floor(rest / shape[depth]);
    }
    return armAt(values)[position % outs](values);
  };
  return { length: countOf(shape), at };
}
