/** What is refused, and when. No fault may give a quiet result. */

import { ArgumentError, RunError, type Scalar, SpecError, type Tensor, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { elementwise, filled, type Subject, specOf, vector } from "./harness.ts";

const ADD_INTO = `
name: add_into
types:
  T: [f32, bf16]
inouts:
  total: T[M, 2 * N]
inputs:
  x: T[M, 2 * N]
params:
  times: i64
requires:
  - times > 0
compute: |
  total[m, n] = total[m, n] + times * x[m, n]`;

const SCATTER = `
name: scatter
inouts:
  target: f32[P]
inputs:
  at: i64[N]
compute: |
  target[at[n]] = (1 for n in range(N))`;

const RANKED = `
name: ranked
inputs:
  x: f32[N]
params:
  rank: i64
outputs:
  y: i64[]
compute: |
  y = argsort(x[n] for n in range(N))[rank]`;

const GUARDED = `
name: guarded
inputs:
  x: f32[N]
  at: i64[M]
outputs:
  picked: f32[M]
  positive: bool[M]
  share: i64[M]
  total: f32[]
compute: |
  picked[m] = x[at[m]] if 0 <= at[m] < N else 0
  positive[m] = at[m] < 0 or at[m] < N and x[at[m]] > 0
  share[m] = 12 // at[m] if at[m] != 0 else -1
  total = sum(x[n] for n in range(N) if not isnan(x[n]))`;

function withCompute(statements: string): string {
  return `name: faulty\ninputs:\n  values: f32[N]\noutputs:\n  y: f32[N]\ncompute: |\n  ${statements}\n`;
}

/** These need no provider. */
export function specFaults(): void {
  test.for([
    ["an unknown name", "y[i] = valeus[i]", /values/],
    ["a wrong rank", "y[i] = values[i, i]", /values/],
    ["a float as an index", "y[i] = values[i / 2]", /integer|float/],
    ["a name defined twice", "y[i] = 1\n  y[i] = 2", /twice|already/],
    ["an undefined output", "z[i] = values[i]", /\by\b/],
    ["a cycle that does not step", "y[i] = y[i] + 1", /\by\b/],
    ["a subscript that is always out of range", "y[i] = values[-1]", /range/],
    ["~ on a bool", "y[i] = ~(values[i] > 0)", /bool/],
  ] as const)("check refuses %s, and says where", ([, statements, wording]) => {
    const check = (): unknown => specOf(withCompute(statements));
    expect(check).toThrow(SpecError);
    expect(check).toThrow(/conformance\.yaml:\d+:\d+/);
    expect(check).toThrow(wording);
  });
}

export function callFaults({ operator }: Subject): void {
  const matrix = (rows: number, columns: number): Tensor => filled("f32", [rows, columns], 1);
  type Change = (total: Tensor) => { total?: Tensor; x?: Tensor; times?: Scalar };
  const refusals: [string, Change, RegExp[]][] = [
    ["a type that is not allowed", () => ({ x: filled("i32", [2, 4], 1) }), [/\bx\b/, /f32|float32/]],
    ["two types for one variable", () => ({ x: filled("bf16", [2, 4], 1) }), [/\bx\b/, /f32|float32/]],
    ["a wrong rank", () => ({ x: filled("f32", [8], 1) }), [/\bx\b/, /2/]],
    ["a wrong size", () => ({ x: matrix(3, 4) }), [/\bx\b|\btotal\b/, /2/]],
    ["an inexact size", () => ({ total: matrix(2, 3), x: matrix(2, 3) }), [/\bx\b|\btotal\b/, /2 \* N/]],
    ["a failed requirement", () => ({ times: 0n }), [/times > 0/]],
    ["an inout that overlaps itself", (total) => ({ total: { ...total, strides: [2, 1] } }), [/\btotal\b/, /overlap/]],
    ["an inout that overlaps an input", (total) => ({ x: total }), [/\btotal\b/, /overlap/]],
  ];
  test.for(refusals)("a call refuses %s, and changes nothing", async ([, change, wordings]) => {
    const usual = matrix(2, 4);
    const { total = usual, x = matrix(2, 4), times = 1n } = change(usual);
    const error = await operator(ADD_INTO)({ total, x }, { times }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ArgumentError);
    for (const wording of wordings) expect(error.message).toMatch(wording);
    expect(new Set(total.data as Float32Array)).toEqual(new Set([1]));
  });

  test("an inout and an input may be separate parts of one buffer", async () => {
    const buffer = matrix(2, 4);
    const half = (offset: number): Tensor => ({ ...buffer, shape: [1, 4], offset });
    await operator(ADD_INTO)({ total: half(0), x: half(4) }, { times: 2n });
    expect(tensorValues(buffer)).toEqual([3, 3, 3, 3, 1, 1, 1, 1]);
  });
}

export function runFaults({ operator }: Subject): void {
  const expectFault = async (call: Promise<unknown>, wording: RegExp): Promise<void> => {
    await expect(call).rejects.toThrow(RunError);
    await expect(call).rejects.toThrow(wording);
  };

  test.for([5n, -1n, 2n ** 32n + 1n])("the label %s of 5 classes names the tensor", async (label) => {
    const tensors = { logits: filled("f32", [2, 5], 0), labels: vector("i64", 0n, label) };
    await expectFault(operator("cross_entropy")(tensors), /logits/);
  });

  test("a write out of range names its target, and touches nothing past it", async () => {
    const buffer = filled("f32", [4], 0);
    await expectFault(operator(SCATTER)({ target: { ...buffer, shape: [3] }, at: vector("i64", 3n) }), /target/);
    expect(buffer.data[3]).toBe(0);
  });

  test("a range from data that runs past its tensor", async () => {
    const tensors = { x: filled("f32", [3, 2], 1), starts: vector("i32", 0n, 4n) };
    await expectFault(operator("jagged_mean")(tensors), /\bx\b/);
  });

  test("a subscript that only some sizes put out of range", async () => {
    const shifted = operator(elementwise({ x: "f32" }, { y: ["f32", "x[2]"] }));
    expect(tensorValues((await shifted({ x: vector("f32", 1, 2, 3) })).y)).toEqual([3, 3, 3]);
    await expect(shifted({ x: vector("f32", 1, 2) })).rejects.toThrow(/\bx\b/);
  });

  test("a rank out of range", async () => {
    const x = vector("f32", 3, 1, 2);
    expect(tensorValues((await operator(RANKED)({ x }, { rank: 2n })).y)).toEqual([0]);
    await expect(operator(RANKED)({ x }, { rank: 3n })).rejects.toThrow(/rank|argsort/);
  });

  test.for(["//", "%"])("an integer %s by zero, after which the operator still works", async (sign) => {
    const divide = operator(elementwise({ a: "i32", b: "i32" }, { y: ["i32", `a[i] ${sign} b[i]`] }));
    await expectFault(divide({ a: vector("i32", 4n, 4n), b: vector("i32", 3n, 0n) }), /zero/);
    expect(tensorValues((await divide({ a: vector("i32", 4n), b: vector("i32", 3n) })).y)).toEqual([1]);
  });

  test("what a guard skips cannot fail, and its NaN goes nowhere", async () => {
    const results = await operator(GUARDED)({
      x: vector("f32", 5, NaN, -2),
      at: vector("i64", 0n, -1n, 2n ** 40n, 2n),
    });
    expect(["picked", "positive", "share", "total"].map((name) => tensorValues(results[name]))).toEqual([
      [5, 0, 0, -2],
      [1, 1, 0, 0],
      [-1, -12, 0, 6],
      [3],
    ]);
  });
}
