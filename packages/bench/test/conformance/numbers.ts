/** The language's rules for numbers. Every expected value is written out, so the evaluator is tested too. */

import { type DType, type Scalar, tensorFrom, tensorScalars } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { elementwise, filled, type Subject, vector } from "./harness.ts";

const [LOWEST, HIGHEST] = [-(2n ** 63n), 2n ** 63n - 1n];
const [T, F] = [true, false];

interface Table {
  readonly inputs: Record<string, [DType, ...Scalar[]]>;
  /** The rule, the type of its result, its expression, and the values that it must give. */
  readonly rules: [string, DType, string, Scalar[]][];
}

const TABLES: Record<string, Table> = {
  "float arithmetic": {
    inputs: { h: ["bf16", 256, 1], g: ["f16", 60000, 1], x: ["f32", 2 ** 24, 1], d: ["f64", 1, 2 ** -40] },
    rules: [
      ["bf16 widens when read", "f32", "h[i] + 1", [257, 2]],
      ["f16 widens when read", "f32", "g[i] * 4", [240000, 4]],
      ["an f64 operand makes the sum f64", "f64", "x[i] + d[i]", [2 ** 24 + 1, 1 + 2 ** -40]],
      ["a literal takes the type beside it", "f64", "d[i] * 0.1", [0.1, 0.1 * 2 ** -40]],
      ["so does an expression of sizes", "f64", "d[i] * (1 / (N + 1))", [1 / 3, 2 ** -40 / 3]],
      ["a conversion rounds on the way", "f32", "bf16(h[i] + 1) - h[i]", [0, 1]],
    ],
  },
  "integer arithmetic": {
    inputs: { a: ["i64", 7n, -7n, 7n, -7n, HIGHEST, LOWEST], b: ["i8", 2n, 2n, -2n, -2n, 1n, -1n] },
    rules: [
      ["sums wrap", "i64", "a[i] + b[i]", [9n, -5n, 5n, -9n, LOWEST, HIGHEST]],
      [
        "narrow integers widen first",
        "i64",
        "b[i] * 2000000000",
        [4n, 4n, -4n, -4n, 2n, -2n].map((n) => n * 10n ** 9n),
      ],
      ["// rounds down", "i64", "a[i] // b[i]", [3n, -4n, -4n, 3n, HIGHEST, LOWEST]],
      ["% takes the divisor's sign", "i64", "a[i] % b[i]", [1n, 1n, -1n, -1n, 0n, 0n]],
      ["// by a literal rounds down", "i64", "b[i] // 3", [0n, 0n, -1n, -1n, 0n, -1n]],
      ["% by a literal is not negative", "i64", "a[i] % 4", [3n, 1n, 3n, 1n, 3n, 0n]],
      [">> keeps the sign", "i64", "a[i] >> 1", [3n, -4n, 3n, -4n, HIGHEST >> 1n, LOWEST >> 1n]],
      ["a shift counts modulo 64", "i64", "1 << b[i] + 64", [4n, 4n, 2n ** 62n, 2n ** 62n, 2n, LOWEST]],
      ["a small value shifts by more than 31", "i64", "7 >> b[i] + 32", [0n, 0n, 0n, 0n, 0n, 0n]],
      ["/ makes a float", "f32", "b[i] / 4", [0.5, 0.5, -0.5, -0.5, 0.25, -0.25]],
      ["a literal power stays whole", "i64", "b[i] ** 41", [2n ** 41n, 2n ** 41n, -(2n ** 41n), -(2n ** 41n), 1n, -1n]],
      ["any other power is a float", "i64", "round(2 ** b[i] * 4)", [16n, 16n, 1n, 1n, 8n, 2n]],
      ["an integer beside a float is that float", "f64", "a[i] * f32(1)", [7, -7, 7, -7, 2 ** 63, -(2 ** 63)]],
      ["so is an arm of a conditional", "f32", "b[i] if b[i] > 0 else 0.5", [2, 2, 0.5, 0.5, 1, 0.5]],
    ],
  },
  "bools and u64": {
    inputs: { p: ["bool", T, T, F], x: ["f32", 0.5, NaN, -0], u: ["u64", -1n, 256n, 0n] },
    rules: [
      ["bools widen to integers", "i32", "p[i] + p[i]", [2n, 2n, 0n]],
      ["a float is true unless it is 0", "bool", "x[i]", [T, T, F]],
      ["so is an integer, in all its bits", "bool", "u[i]", [T, T, F]],
      ["u64 reads as i64", "bool", "u[i] < 0", [T, F, F]],
      ["`and` gives a bool", "i32", "u[i] and 5", [1n, 1n, 0n]],
      ["`or` and `not` give bools", "i32", "not p[i] or u[i] > 0", [0n, 1n, 1n]],
      ["comparisons chain", "bool", "0 <= x[i] < 0.5", [F, F, T]],
      ["NaN differs from itself", "bool", "x[i] != x[i]", [F, T, F]],
      ["max passes NaN on", "f32", "max(1, x[i])", [1, NaN, 1]],
      ["min passes NaN on", "f32", "min(x[i], -1)", [-1, NaN, -1]],
    ],
  },
  "ties go to even": {
    inputs: { x: ["f32", 0.5, 1.5, 2.5, -3.5], n: ["i64", 1n, 3n, 5n, 7n] },
    rules: [
      ["round", "f32", "round(x[i])", [0, 2, 2, -4]],
      ["to bf16", "bf16", "256 + n[i] * f32(1)", [256, 260, 260, 264]],
      ["to f16", "f16", "2048 + n[i] * f32(1)", [2048, 2052, 2052, 2056]],
      ["to f8e4m3", "f8e4m3", "16 + n[i] * f32(1)", [16, 20, 20, 24]],
      ["to f8e5m2", "f8e5m2", "8 + n[i] * f32(1)", [8, 12, 12, 16]],
      ["from an integer", "f32", "16777216 + n[i]", [0, 4, 4, 8].map((step) => 2 ** 24 + step)],
      ["float // rounds down", "f32", "x[i] // 2", [0, 0, 1, -2]],
      ["float % takes the divisor's sign", "f32", "x[i] % 2", [0.5, 1.5, 0.5, 0.5]],
    ],
  },
  "stores out of range": {
    inputs: { x: ["f32", 1e30, -Infinity, NaN, -1.75, 300], n: ["i64", 300n, -1n, 2n ** 32n + 5n, 128n, 0n] },
    rules: [
      ["f8e4m3 saturates", "f8e4m3", "x[i]", [448, -448, NaN, -1.75, 288]],
      ["f8e5m2 overflows", "f8e5m2", "x[i]", [Infinity, -Infinity, NaN, -1.75, 320]],
      ["f16 overflows", "f16", "x[i]", [Infinity, -Infinity, NaN, -1.75, 300]],
      ["a float truncates and saturates to i8", "i8", "x[i]", [127n, -128n, 0n, -1n, 127n]],
      ["to u8", "u8", "x[i]", [255n, 0n, 0n, 0n, 255n]],
      ["to i32", "i32", "x[i]", [2n ** 31n - 1n, -(2n ** 31n), 0n, -1n, 300n]],
      ["to u32", "u32", "x[i]", [2n ** 32n - 1n, 0n, 0n, 0n, 300n]],
      ["to i64", "i64", "x[i]", [HIGHEST, LOWEST, 0n, -1n, 300n]],
      ["an integer keeps its low bits in i8", "i8", "n[i]", [44n, -1n, 5n, -128n, 0n]],
      ["and in u16", "u16", "n[i]", [300n, 65535n, 5n, 128n, 0n]],
    ],
  },
  bits: {
    inputs: { n: ["i32", 0x3c00n, 0xc100n, 0n, 1n], x: ["f32", 1, -2, 0, -0] },
    rules: [
      ["bitcast to a float", "f32", "bitcast(f16, u16(n[i]))", [1, -2.5, 0, 2 ** -24]],
      ["bitcast from a float", "i64", "bitcast(u32, x[i])", [0x3f800000n, 0xc0000000n, 0n, 0x80000000n]],
      // The top 24 bits of the published Philox4x32-10 test vector for a key and a counter of zeros.
      ["uniform is Philox", "i64", "uniform(0, i) * 16777216", [0x6627e8n, 0xe169c5n, 0xbc57acn, 0x9b00dbn]],
    ],
  },
};

const REDUCTIONS = `
name: reductions
inputs:
  x: f32[M, N]
outputs:
  total: f32[M]
  product: f32[M]
  top: f32[M]
  bottom: f32[M]
  whole_top: i64[M]
  whole_bottom: i64[M]
  some: bool[M]
  every: bool[M]
  where_top: i64[M]
  where_bottom: i64[M]
  average: f32[M]
compute: |
  total[m] = sum(x[m, n] for n in range(N))
  product[m] = prod(x[m, n] for n in range(N))
  top[m] = max(x[m, n] for n in range(N))
  bottom[m] = min(x[m, n] for n in range(N))
  whole_top[m] = max(i8(x[m, n]) for n in range(N))
  whole_bottom[m] = min(i8(x[m, n]) for n in range(N))
  some[m] = any(x[m, n] > 0 for n in range(N))
  every[m] = all(x[m, n] > 0 for n in range(N))
  where_top[m] = argmax(x[m, n] for n in range(N))
  where_bottom[m] = argmin(x[m, n] for n in range(N))
  average[m] = sum(x[m, n] / total[m] for n in range(N))`;

const ORDER = `
name: order
inputs:
  x: f32[N]
outputs:
  up: i64[N]
  down: i64[N]
compute: |
  up[r] = argsort(x[n] for n in range(N))[r]
  down[r] = argsort((x[n] for n in range(N)), descending=true)[r]`;

const ADD_UP = `
name: add_up
inputs:
  x: bf16[N]
  at: i32[N]
outputs:
  y: bf16[2]
compute: |
  y[at[n]] += (x[n] for n in range(N))`;

function scalarsOf(results: Record<string, Parameters<typeof tensorScalars>[0]>): Record<string, Scalar[]> {
  return Object.fromEntries(Object.entries(results).map(([name, tensor]) => [name, tensorScalars(tensor)]));
}

export function numberRules({ operator }: Subject): void {
  describe.for(Object.entries(TABLES))("%s", ([, { inputs, rules }]) => {
    const types = Object.fromEntries(Object.entries(inputs).map(([name, [dtype]]) => [name, dtype]));
    const tensors = Object.fromEntries(Object.entries(inputs).map(([name, given]) => [name, vector(...given)]));
    const spec = elementwise(
      types,
      Object.fromEntries(rules.map(([, dtype, value], at) => [`y${at}`, [dtype, value]])),
    );
    let results: Promise<Record<string, Scalar[]>> | undefined;
    rules.forEach(([rule, , , want], at) => {
      test(rule, async () => {
        results ??= operator(spec)(tensors).then(scalarsOf);
        expect((await results)[`y${at}`]).toEqual(want);
      });
    });
  });

  test("reductions over nothing", async () => {
    expect(scalarsOf(await operator(REDUCTIONS)({ x: filled("f32", [1, 0], 0) }))).toEqual({
      total: [0],
      product: [1],
      top: [-Infinity],
      bottom: [Infinity],
      whole_top: [LOWEST],
      whole_bottom: [HIGHEST],
      some: [false],
      every: [true],
      where_top: [-1n],
      where_bottom: [-1n],
      average: [0],
    });
  });

  test.for([5, 3000])("max and min of %i values pass NaN on, and their positions are the first", async (width) => {
    const rows = [
      (at: number) => (at === 1 || at === width - 1 ? 9 : at === 2 || at === width - 2 ? -9 : 0),
      (at: number) => (at === 0 ? 9 : at >= width - 2 ? NaN : 0),
      () => -Infinity,
    ];
    const x = tensorFrom(
      "f32",
      [3, width],
      rows.flatMap((row) => Array.from({ length: width }, (_, at) => row(at))),
    );
    const firstNaN = BigInt(width - 2);
    expect(scalarsOf(await operator(REDUCTIONS)({ x }))).toMatchObject({
      top: [9, NaN, -Infinity],
      bottom: [-9, NaN, -Infinity],
      where_top: [1n, firstNaN, 0n],
      where_bottom: [2n, firstNaN, 0n],
    });
  });

  test("argsort is stable, with NaN as the largest", async () => {
    expect(scalarsOf(await operator(ORDER)({ x: vector("f32", 2, NaN, 0, 2, -0, Infinity, -1) }))).toEqual({
      up: [6n, 2n, 4n, 0n, 3n, 5n, 1n],
      down: [1n, 5n, 0n, 3n, 2n, 4n, 6n],
    });
  });

  test("+= adds in the widened type and rounds once", async () => {
    const { y } = await operator(ADD_UP)({ x: filled("bf16", [1000], 1), at: filled("i32", [1000], 1) });
    expect(tensorScalars(y)).toEqual([0, 1000]);
  });
}
