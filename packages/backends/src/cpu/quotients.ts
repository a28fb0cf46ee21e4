/**
 * Cuts an axis into runs within which quotients of its position do not change, so that no gather is needed.
 *
 *     scales[k // g] * x[k % g]   →   for each run: q = k // g;  scales[q] * x[k - q * g]
 */

import { type Access, type Axis, slope, type Value, type Variable } from "@einkorn/compiler";
import { applyValue, isIntegerType, literalValue, readVariable, rewriter, sameValue } from "./values.ts";

/** `dividend` steps by one along the axis, and `divisor` is the same throughout. */
export interface Division {
  readonly remainder: boolean;
  readonly dividend: Value;
  readonly divisor: Value;
  /** Whether it was written as a shift or a mask, and so rounds down. */
  readonly floors: boolean;
}

export const DIVISIONS: ReadonlySet<string> = new Set(["quot", "rem", "shr", "and"]);

export function divisionAlong(value: Value, axis: Axis): Division | undefined {
  if (value.kind !== "apply" || !isIntegerType(value.type) || !value.axes.includes(axis)) return undefined;
  if (!DIVISIONS.has(value.op)) return undefined;
  const [dividend, other] = value.operands;
  if (other.axes.includes(axis) || slope(dividend, axis) !== 1n) return undefined;
  const remainder = value.op === "rem" || value.op === "and";
  if (value.op === "quot" || value.op === "rem") return { remainder, dividend, divisor: other, floors: false };
  if (other.kind !== "literal" || BigInt(other.value) < 0n || BigInt(other.value) >= 1n << 30n) return undefined;
  const divisor = remainder ? BigInt(other.value) + 1n : 1n << (BigInt(other.value) % 64n);
  if (divisor > 1n << 30n || (divisor & (divisor - 1n)) !== 0n) return undefined;
  return { remainder, dividend, divisor: literalValue(value.type, divisor), floors: true };
}

/** The divisor, if it is a literal that goes into the lanes several times: every vector then has the same pattern. */
export function periodOf({ divisor }: Division, lanes: number): number | undefined {
  const period = divisor.kind === "literal" ? Number(divisor.value) : 0;
  return period > 1 && period < lanes && lanes % period === 0 ? period : undefined;
}

export interface Runs {
  readonly rewrite: (value: Value) => Value;
  /** Filled as values are rewritten. Each `quotient` is to hold its value at the first lane of a run. */
  readonly cuts: { readonly division: Division; readonly quotient: Variable; readonly value: Value }[];
  /** Divisions with a period. A run starts at a multiple of it, or ends by the next. */
  readonly periodic: Division[];
}

export function cutIntoRuns(axis: Axis, lanes: number): Runs {
  const cuts: Runs["cuts"] = [];
  const periodic: Division[] = [];
  const rewrite = rewriter((value) => {
    const division = divisionAlong(value, axis);
    if (!division) return value;
    const { dividend, divisor, floors } = division;
    const alike = (other: Division): boolean =>
      other.floors === floors && sameValue(other.dividend, dividend) && sameValue(other.divisor, divisor);
    if (periodOf(division, lanes)) {
      if (!periodic.some(alike)) periodic.push(division);
      return value;
    }
    let cut = cuts.find((other) => alike(other.division));
    if (!cut) {
      const axes = value.axes.filter((other) => other !== axis);
      const shift = floors && divisor.kind === "literal" ? BigInt(Math.log2(Number(divisor.value))) : 0n;
      cut = {
        division,
        quotient: { name: "quotient", type: value.type, axes, mutable: false },
        value: floors
          ? applyValue("shr", dividend, literalValue(value.type, shift))
          : applyValue("quot", dividend, divisor),
      };
      cuts.push(cut);
    }
    const quotient = readVariable(cut.quotient);
    return division.remainder ? applyValue("sub", dividend, applyValue("mul", quotient, divisor)) : quotient;
  });
  return { rewrite, cuts, periodic };
}

/** How many lanes read each element, where an access steps along its last axis once in a period. */
export function repeatsOf(access: Access, axis: Axis, lanes: number): number | undefined {
  const moves = (value: Value): boolean => value.axes.includes(axis);
  let index = access.indices.at(-1);
  if (!index || access.indices.slice(0, -1).some(moves)) return undefined;
  for (;;) {
    if (index.kind === "cast" && isIntegerType(index.operand.type)) index = index.operand;
    else if (index.kind !== "apply" || (index.op !== "add" && index.op !== "sub")) break;
    else if (!moves(index.operands[1])) index = index.operands[0];
    else if (!moves(index.operands[0]) && index.op === "add") index = index.operands[1];
    else break;
  }
  const division = divisionAlong(index, axis);
  return division && !division.remainder ? periodOf(division, lanes) : undefined;
}
