/** Loads and conversions, with the rounding and saturation that the language gives them. */

import { convertScalar, DTYPES, type DType, integerRange, type ValueType } from "@einkorn/spec";
import { abs, add, bitwise, max, min, sub } from "./arithmetic.ts";
import { fitsIn, intervalOfType } from "./interval.ts";
import { eq, le, lt, not, or, select, withinAxis } from "./logic.ts";
import { constant, type Expr, int, intern, isOp, type Load, raw, type Tensor } from "./node.ts";

export function load(tensor: Tensor, args: readonly Expr[]): Load {
  const checked = args.map((subscript, axis) => withinAxis(subscript, tensor.shape[axis]).length > 0);
  return intern<Load>(String(tensor.id), { kind: "load", type: DTYPES[tensor.dtype].widened, args, tensor, checked });
}

export function cast(a: Expr, type: ValueType): Expr {
  if (a.type === type) return a;
  if (a.kind === "constant") return constant(type, convertScalar(type, a.value));
  if (isOp(a, "cast") && a.args[0].type === "bool") return cast(a.args[0], type);
  return type === "bool" ? not(eq(a, constant(a.type, 0))) : raw("cast", type, [a]);
}

/** The narrow type whose values an expression is known to hold, if it is loaded from one or rounded to one. */
export function storedTypeOf(a: Expr): DType | undefined {
  if (a.kind === "load") return a.tensor.dtype;
  return isOp(a, "rounded") || isOp(a, "wrap") || isOp(a, "fromBits") ? a.dtype : undefined;
}

export function toBits(a: Expr, dtype: DType): Expr {
  return DTYPES[dtype].kind === "float" ? raw("toBits", "i64", [a], dtype) : cast(a, "i64");
}

export function fromBits(bits: Expr, dtype: DType): Expr {
  return DTYPES[dtype].kind === "float" ? raw("fromBits", DTYPES[dtype].widened, [bits], dtype) : convert(bits, dtype);
}

/** An `f32` that rounds to a narrower float as `a` itself would: an inexact one is made odd. */
function nearestOdd(a: Expr): Expr {
  if (a.type === "f32" || a.type === "bool" || (a.type === "i64" && fitsIn(a, [-(2 ** 24), 2 ** 24])))
    return cast(a, "f32");
  const exact = cast(a, "f64");
  const near = cast(exact, "f32");
  const back = cast(near, "f64");
  const towardZero = sub(toBits(near, "f32"), cast(lt(abs(exact), abs(back)), "i64"));
  return select(or(lt(back, exact), lt(exact, back)), fromBits(bitwise("or", towardZero, int(1)), "f32"), near);
}

function saturate(a: Expr, dtype: DType): Expr {
  const whole = cast(a, "i64");
  if (dtype === "i64") return whole;
  if (dtype !== "u64") {
    const [lo, hi] = integerRange(dtype);
    return min(max(whole, int(lo)), int(hi));
  }
  const half = constant(a.type, 2 ** 63);
  return select(le(half, a), add(cast(sub(a, half), "i64"), int(-(2n ** 63n))), max(whole, int(0)));
}

/** `a` as a tensor of the type would hold it, widened again. */
export function convert(a: Expr, dtype: DType): Expr {
  const { kind, bytes, widened } = DTYPES[dtype];
  if (a.kind === "constant") return constant(widened, convertScalar(dtype, a.value));
  if (storedTypeOf(a) === dtype) return a;
  if (kind === "bool" || (kind === "float" && bytes >= 4)) return cast(a, widened);
  if (kind === "float") return raw("rounded", "f32", [nearestOdd(a)], dtype);
  if (a.type === "f32" || a.type === "f64") return saturate(a, dtype);
  const whole = cast(a, "i64");
  return fitsIn(whole, intervalOfType(dtype)) ? whole : raw("wrap", "i64", [whole], dtype);
}

/** What to store so that a tensor of the type holds `a`: the store does the rounding itself. */
export function unrounded(a: Expr, dtype: DType): Expr {
  return (isOp(a, "rounded") || isOp(a, "wrap")) && a.dtype === dtype ? a.args[0] : a;
}
