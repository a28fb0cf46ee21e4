/** What every kind of random statement is written with. */

import { type Dice, type Draft, type Index, type Real, SPACING, subscripted } from "./draft.ts";
import { Expressions } from "./expressions.ts";

export const shapeOf = (indices: readonly Index[]): string[] => indices.map(({ size }) => size);
export const loops = (indices: readonly Index[]): string =>
  indices.map(({ name, size }) => `for ${name} in range(${size})`).join(" ");
export const whole = (text: string): Real => ({ text, bound: 0, error: 0 });

export class Writer {
  protected readonly dice: Dice;
  protected readonly make: Expressions;

  constructor(protected readonly draft: Draft) {
    this.dice = draft.dice;
    this.make = new Expressions(draft);
  }

  private section(): string {
    return this.dice.pick(["outputs", "outputs", "locals", "", ""]);
  }

  /** Where `section` is empty, the definition is not declared. */
  protected define(
    indices: readonly Index[],
    value: Real,
    dtype = this.draft.floatType,
    section = this.section(),
  ): string {
    const { draft } = this;
    const shape = shapeOf(indices);
    const name = section ? draft.tensor(section, dtype, shape) : draft.fresh("d");
    draft.statements.push(`${subscripted(name, indices)} = ${value.text}`);
    if (section) draft.stored(name, dtype, shape, value);
    else draft.readables.push({ ...value, text: name, shape, kind: SPACING[dtype] ? "float" : "integer" });
    return name;
  }

  protected operand(indices: readonly Index[]): Real {
    const axes = this.dice.chance(0.5) ? indices.toReversed() : indices;
    const input = this.draft.input("float", shapeOf(axes), this.draft.floatType);
    return { ...input, text: subscripted(input.text, axes) };
  }
}
