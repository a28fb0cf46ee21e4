/** Constructors of the tile program's values. */

import type { DType, Scalar } from "@einkorn/spec";
import { fitsIn } from "../expr/interval.ts";
import type { Application } from "../expr/node.ts";
import { type Axis, type NumberType, type Operation, unionOfAxes, type Value, type Variable } from "../tile/value.ts";

export const literal = (type: NumberType, value: Scalar): Value => ({ kind: "literal", type, axes: [], value });
export const read = (variable: Variable): Value => ({
  kind: "variable",
  type: variable.type,
  axes: variable.axes,
  variable,
});
export const live = (axis: Axis): Value => ({ kind: "live", type: "bool", axes: [axis], axis });

export function castTo(type: NumberType, operand: Value): Value {
  if (operand.type === type) return operand;
  const integers = [type, operand.type].every((each) => each === "index" || each === "i64");
  if (integers && operand.kind === "literal") return { ...operand, type };
  if (integers && operand.kind === "cast" && operand.operand.type === type && type === "index") return operand.operand;
  return { kind: "cast", type, axes: operand.axes, operand };
}

const COMPARISONS: readonly Operation[] = ["lt", "le", "eq", "ne"];

/** An operation. Integer operands are brought to one width: that of `integers`, or else the widest among them. */
export function operate(op: Operation, operands: readonly Value[], integers?: "index" | "i64"): Value {
  const width = integers ?? (operands.some((operand) => operand.type === "i64") ? "i64" : "index");
  const same = operands.map((operand) =>
    operand.type === "index" || operand.type === "i64" ? castTo(width, operand) : operand,
  );
  const [a, b] = same;
  const is = (operand: Value | undefined, value: bigint): boolean =>
    operand?.kind === "literal" && operand.value === value;
  if (op === "sub" && a.kind === "literal" && typeof a.value === "bigint" && is(b, a.value)) return literal(a.type, 0n);
  if (op === "add" && is(a, 0n)) return b;
  if (((op === "add" || op === "sub") && is(b, 0n)) || ((op === "mul" || op === "quot") && is(b, 1n))) return a;
  const type = COMPARISONS.includes(op) ? "bool" : op === "uniform" ? "f32" : same[same.length - 1].type;
  return { kind: "apply", type, axes: unionOfAxes(...operands.map((operand) => operand.axes)), op, operands: same };
}

/** A legal application over operands that are values already. An integer result gets the given width. */
export function applicationValue(expr: Application, operands: readonly Value[], width: "index" | "i64"): Value {
  const [operand] = operands;
  const common = { type: expr.type, axes: operand.axes, dtype: expr.dtype as DType };
  switch (expr.op) {
    case "cast":
      return castTo(expr.type === "i64" && operand.type === "bool" ? width : expr.type, operand);
    case "rounded":
    case "toBits":
      return { ...common, kind: expr.op, operand };
    case "fromBits":
      return { ...common, kind: expr.op, operand: castTo("i64", operand) };
    case "floordiv":
    case "mod":
    case "wrap":
      throw new Error(`${expr.op} was not legalised.`);
    case "uniform":
      return operate(expr.op, operands, "i64");
    default: {
      if (expr.type !== "i64") return operate(expr.op, operands);
      // A shift of 32 bits is defined only up to 31 places, which move out all that any more would.
      const overshoots = (expr.op === "shl" || expr.op === "shr") && !fitsIn(expr.args[1], [0, 31]);
      const isNarrow = width === "index" && operands.every(({ type }) => type === "index");
      const held = overshoots && isNarrow ? [operand, operate("min", [operands[1], literal("index", 31n)])] : operands;
      return castTo(width, operate(expr.op, held, width === "i64" ? width : undefined));
    }
  }
}
