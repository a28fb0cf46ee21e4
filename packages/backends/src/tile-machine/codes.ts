/** Finds the integers that are quantised codes, which have quicker ways to become floats than a conversion. */

import type { Access, Value } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { multiples, resolved, type Surroundings, shiftsOf } from "./boxes.ts";
import { type KernelFacts, uncast } from "./facts.ts";
import { isConstant, type Repeat, repeatOf } from "./repeats.ts";

const opened = (value: Value, scope: Surroundings): Value => resolved(value, scope, () => true);

/** Whether the integer comes from narrow loads and masks in a few steps, and so has fewer than 22 bits. */
export function isSmall(given: Value, scope: Surroundings, steps = 4): boolean {
  const value = opened(given, scope);
  if (value.kind === "literal") return typeof value.value === "bigint" && Math.abs(Number(value.value)) <= 2 ** 16;
  if (value.kind === "load") return DTYPES[value.access.buffer.dtype].bytes <= 2;
  if (value.kind !== "apply" || steps === 0) return false;
  const small = (operand: Value): boolean => isSmall(operand, scope, steps - 1);
  const isMask = (operand: Value): boolean =>
    operand.kind === "literal" && Number(operand.value) >= 0 && small(operand);
  if (value.op === "and" && value.operands.map(uncast).some(isMask)) return true;
  if (value.op === "shr") return small(value.operands[0]);
  return ["add", "sub", "or", "xor"].includes(value.op) && value.operands.every(small);
}

/** Two lanes in a row read the two halves of a byte, as `(half ^ flip) + offset`. */
export interface Nibbles {
  readonly access: Access;
  readonly repeat: Repeat;
  readonly highFirst: boolean;
  readonly flip: number;
  readonly offset: number;
}

const OPERATIONS: Readonly<Record<string, (a: number, b: number, c: number) => number | boolean>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  neg: (a) => -a,
  quot: (a, b) => Math.trunc(a / b),
  rem: (a, b) => a % b,
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  shl: (a, b) => a * 2 ** b,
  shr: (a, b) => Math.floor(a / 2 ** b),
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  select: (a, b, c) => (a ? b : c),
};
const MOST_STEPS = 40;
const LARGEST_OFFSET = 64;

/** However it is spelt: the integer is worked out for every byte, on even lanes and on odd ones. */
export function nibblesOf(root: Value, scope: Surroundings, facts: KernelFacts): Nibbles | undefined {
  const loads = new Set<Access>();
  const positions: Value[] = [];
  let steps = MOST_STEPS;
  type Table = (byte: number, parity: number) => number;
  const tableOf = (given: Value): Table => {
    const value = opened(given, scope);
    if (value.kind === "literal") return () => Number(value.value);
    if (value.kind === "load") loads.add(value.access);
    if (value.kind === "load")
      return value.access.buffer.dtype === "i8" ? (byte) => (byte << 24) >> 24 : (byte) => byte;
    if (value.kind !== "apply" || steps-- <= 0 || !OPERATIONS[value.op]) return () => Number.NaN;
    const [first, second] = value.operands.map(uncast);
    const takesParity = second?.kind === "literal" && second.value === { rem: 2n, and: 1n }[value.op as string];
    if (takesParity && shiftsOf(first, scope)) {
      positions.push(first);
      return (_, parity) => parity;
    }
    const operands = value.operands.map(tableOf);
    return (byte, parity) => {
      const [a, b = 0, c = 0] = operands.map((operand) => operand(byte, parity));
      return Math.max(...[a, b, c].map(Math.abs)) < 2 ** 30 ? Number(OPERATIONS[value.op](a, b, c)) : Number.NaN;
    };
  };
  const table = tableOf(root);
  const [access, ...others] = loads;
  const isBytes =
    access && others.length === 0 && ["u8", "i8"].includes(access.buffer.dtype) && access.buffer.role !== "inout";
  const repeat = isBytes ? repeatOf(access, scope, facts) : undefined;
  if (repeat?.count !== 2 || !positions.every(({ axes }) => axes[0] === repeat.axis)) return undefined;
  const starts = multiples(
    [scope.placement(repeat.axis).start, ...positions.flatMap((each) => shiftsOf(each, scope) ?? [])],
    scope,
  );
  if (!starts.every((start) => isConstant(start, facts))) return undefined;

  const bytes = Array.from({ length: 256 }, (_, byte) => byte);
  for (const highFirst of [false, true])
    for (const flip of [0, 8]) {
      const offset = table(0, 0) - flip;
      const half = (byte: number, parity: number): number => (byte >> (4 * (parity ^ Number(highFirst)))) & 15;
      const agrees = [0, 1].every((parity) =>
        bytes.every((byte) => table(byte, parity) === (half(byte, parity) ^ flip) + offset),
      );
      if (agrees && Math.abs(offset) <= LARGEST_OFFSET)
        return { access, repeat: { ...repeat, multiples: [...repeat.multiples, ...starts] }, highFirst, flip, offset };
    }
  return undefined;
}

/** The float and the two limits, if the value is a float made an integer and then held within small limits. */
export function saturationOf(value: Value, scope: Surroundings): [float: Value, lo: number, hi: number] | undefined {
  const limited = (given: Value, op: "min" | "max"): [Value, number] | undefined => {
    const each = opened(given, scope);
    const operands = each.kind === "apply" && each.op === op ? each.operands.map((part) => opened(part, scope)) : [];
    const limit = operands.find((part) => part.kind === "literal" && isSmall(part, scope));
    return limit?.kind === "literal" ? [operands[operands[0] === limit ? 1 : 0], Number(limit.value)] : undefined;
  };
  const upper = limited(value, "min");
  const lower = upper && limited(upper[0], "max");
  const converts = lower?.[0].kind === "cast" && lower[0].operand.type === "f32" ? lower[0].operand : undefined;
  return upper && lower && converts && lower[1] <= 0 && upper[1] >= 0 ? [converts, lower[1], upper[1]] : undefined;
}
