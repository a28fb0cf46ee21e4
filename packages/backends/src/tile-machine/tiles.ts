/** Lines tiles up by their named axes, and converts between their types. */

import { type Axis, type NumberType, unionOfAxes } from "@einkorn/compiler";
import { DTYPES, type DType } from "@einkorn/spec";
import { atom, type Code, call, infix, operand } from "../python/expression.ts";
import { pythonTuple } from "../python/names.ts";
import type { Spelling } from "./dialect.ts";
import type { Tile } from "./scope.ts";

export const ZERO: Tile = { ...atom("0"), axes: [], constant: true };

export function tile(code: Code, axes: readonly Axis[]): Tile {
  return { text: code.text, level: code.level, axes };
}

/** Each member may be taken out and called alone. */
export class Tiles {
  constructor(private readonly spelling: Spelling) {}

  /** Calls a function that all tile languages have. */
  readonly common = (name: string, ...args: readonly (Code | string)[]): Code =>
    call(`${this.spelling.library}.${name}`, ...args);

  readonly converted = (value: Tile, type: string, bitcast = false): Tile =>
    tile(this.spelling[bitcast ? "bitcast" : "convert"](value, type), value.axes);

  /** The value with a type of its own, which a constant lacks. */
  readonly typed = (value: Tile, type: NumberType): Tile => {
    if (!value.constant) return value;
    const { scalar, numberTypes } = this.spelling;
    return tile(
      scalar ? call(scalar, value, numberTypes[type]) : this.common("full", "()", value, numberTypes[type]),
      [],
    );
  };

  /** The value with its axes in the order of `axes`, and a length of 1 along those that it lacks. */
  readonly aligned = (value: Tile, axes: readonly Axis[]): Tile => {
    if (value.axes.length === 0) return value;
    const order = axes.filter((axis) => value.axes.includes(axis)).map((axis) => value.axes.indexOf(axis));
    let code: Code = value;
    if (order.some((from, to) => from !== to)) {
      const permuted = this.common("permute", value, pythonTuple(order.map(String)));
      code = order.length === 2 ? call(this.spelling.transpose, value) : permuted;
    }
    if (order.length < axes.length) {
      code = atom(`${operand(code)}[${axes.map((axis) => (value.axes.includes(axis) ? ":" : "None")).join(", ")}]`);
    }
    return { ...tile(code, axes), stored: value.stored };
  };

  /** Applies an elementwise operation, which broadcasts. */
  readonly combined = (operands: readonly Tile[], apply: (...codes: Tile[]) => Code): Tile => {
    const axes = unionOfAxes(...operands.map((value) => value.axes));
    const code = apply(...operands.map((value) => this.aligned(value, axes)));
    return { ...tile(code, axes), constant: operands.every((value) => value.constant) };
  };

  readonly joined = (left: Tile, sign: string, right: Tile): Tile =>
    this.combined([left, right], (a, b) => infix(a, sign, b));

  /** Where all the conditions hold. Missing if there are none. */
  readonly conjunction = (conditions: readonly Tile[]): Tile | undefined => {
    if (conditions.length <= 1) return conditions[0];
    return this.combined(conditions, (...codes) => ({
      text: codes.map((code) => operand(code)).join(" & "),
      level: "loose",
    }));
  };

  /** An element as it reads. */
  readonly widened = (value: Tile, type: NumberType): Tile => {
    if (value.stored === undefined) return value;
    if (type === "bool") return tile(infix(value, "!=", atom("0")), value.axes);
    const widen = this.spelling.widening?.[value.stored];
    if (widen) return tile(call(widen, value), value.axes);
    return value.stored === type ? tile(value, value.axes) : this.converted(value, this.spelling.numberTypes[type]);
  };

  /** A widened value converted as a store converts it. `spelled` is how to write the type. */
  readonly narrowed = (value: Tile, dtype: DType, spelled: string): Tile => {
    const narrow = this.spelling.narrowing[dtype];
    if (narrow) return tile(call(narrow, value), value.axes);
    const { kind, widened: wide } = DTYPES[dtype];
    return kind === "float" && wide === dtype ? value : this.converted(value, spelled);
  };
}
