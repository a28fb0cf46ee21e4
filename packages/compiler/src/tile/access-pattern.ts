/** How an access moves through memory along each axis. */

import type { Access, Axis, Value } from "./value.ts";

/** How much an integer grows from one lane of the axis to the next, if that is a known number. */
export function slope(value: Value, axis: Axis): bigint | undefined {
  if (!value.axes.includes(axis)) return 0n;
  if (value.kind === "lane") return 1n;
  if (value.kind === "cast" && (value.operand.type === "index" || value.operand.type === "i64")) {
    return slope(value.operand, axis);
  }
  if (value.kind !== "apply" || !["add", "sub", "neg", "mul"].includes(value.op)) return undefined;
  const [left, right = 0n] = value.operands.map((operand) => slope(operand, axis) ?? null);
  if (left === null || right === null) return undefined;
  if (value.op === "add") return left + right;
  if (value.op === "sub") return left - right;
  if (value.op === "neg") return -left;
  const factor = value.operands.find((operand) => operand.kind === "literal");
  return factor && (left + right) * BigInt(factor.value);
}

/** `contiguous` means a step of one along the buffer's last axis, whose stride an argument may still set. */
export type AccessPattern = "uniform" | "contiguous" | "strided" | "gathered";

export function accessPattern(access: Access, axis: Axis): AccessPattern {
  const slopes = access.indices.map((index) => slope(index, axis));
  if (slopes.includes(undefined)) return "gathered";
  if (slopes.some((step, at) => step !== 0n && at < slopes.length - 1)) return "strided";
  const last = slopes.at(-1) ?? 0n;
  return last === 0n ? "uniform" : last === 1n ? "contiguous" : "strided";
}
