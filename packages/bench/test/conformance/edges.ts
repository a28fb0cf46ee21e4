/** Kinds of fault that kernel libraries are known for, each as a small input with its right answer. */

import { allocateTensor, evaluate, type Tensor, tensorFrom, tensorScalars, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { inLayout, placeAt } from "../../src/inputs/index.ts";
import { compareTensors, toleranceFor } from "../../src/verify/index.ts";
import { elementwise, expectClose, filled, type Subject, specOf, vector } from "./harness.ts";

const DOUBLE_IN_PLACE = `
name: double
inouts:
  x: f32[N]
compute: |
  x[i] = 2 * x[i]`;

const TOTALS = `
name: totals
inputs:
  x: f32[N]
outputs:
  total: f32[]
  top: f32[]
compute: |
  total = sum(exp(x[i]) for i in range(N))
  top = max(x[i] for i in range(N))`;

const COPY = `
name: copy
inputs:
  x: u8[M, N]
outputs:
  y: u8[M, N]
compute: |
  y[m, n] = x[m, n]`;

const AWKWARD_SUMMARY = `ends */ """ {{x}} <script> \\`;
const AWKWARD_NAMES = `
name: awkward
summary: '${AWKWARD_SUMMARY}'
inputs:
  int: f32[N]
  tl: f32[N]
params:
  torch: f32 = 2
outputs:
  match: f32[N]
compute: |
  float[double] = int[double] * torch  # */ """ {{x}} \\
  match[i] = float[i] + tl[i]`;

function wave(at: number): number {
  return Math.sin(at * 12.9898);
}

export function layoutEdges({ operator }: Subject): void {
  test("a transposed input", async () => {
    const x = { ...tensorFrom("f32", [2, 2], [1, 2, 3, 4]), strides: [1, 2] };
    expectClose((await operator("rms_norm")({ x }, { eps: 0 })).y, [0.44721, 1.34164, 0.63246, 1.26491]);
  });

  test("an aligned call, then one that starts at element 1", async () => {
    const x = filled("f32", [4, 64], wave);
    const aligned = await operator("rms_norm")({ x });
    const shifted = await operator("rms_norm")({ x: placeAt(x, x.strides, 1) });
    expectClose(shifted.y, tensorValues(aligned.y), 5);
  });

  test("an input that repeats one row with a stride of 0", async () => {
    const x = { ...vector("f32", 3, 4), shape: [3, 2], strides: [0, 1] };
    const row = [0.84853, 1.13137];
    expectClose((await operator("rms_norm")({ x }, { eps: 0 })).y, [...row, ...row, ...row]);
  });

  test("a vector's tail stops at the last element", async () => {
    for (let length = 0; length <= 65; length++) {
      const buffer = filled("f32", [length + 1], 1);
      await operator(DOUBLE_IN_PLACE)({ x: { ...buffer, shape: [length] } });
      expect(tensorValues(buffer)).toEqual([...Array(length).fill(2), 1]);
    }
  });

  test("padding lanes stay out of a reduction", async () => {
    expect(tensorValues((await operator(TOTALS)({ x: filled("f32", [5], 0) })).total)).toEqual([5]);
    expect(tensorValues((await operator(TOTALS)({ x: vector("f32", -3, -2, -1) })).top)).toEqual([-1]);
  });

  test.for([
    [2, 3, 2],
    [1, 3, 17],
    [17, 33, 1],
    [33, 17, 65],
    [129, 67, 131],
  ])("the last tile of a %i x %i x %i product reads no NaN past the end", async ([rows, depth, columns]) => {
    const a = inLayout(filled("f32", [rows, depth], 1), "unaligned");
    const b = inLayout(filled("f32", [depth, columns], 1), "unaligned");
    expect(tensorValues((await operator("matmul")({ a, b })).c)).toEqual(Array(rows * columns).fill(depth));
  });

  test("offsets past 2^31", async () => {
    const buffer = allocateTensor("u8", [2 ** 31 + 64]);
    const x: Tensor = { ...buffer, shape: [3, 2], strides: [2 ** 30 + 8, 1] };
    for (let at = 0; at < 6; at++) x.data[(at >> 1) * x.strides[0] + (at & 1)] = at + 1;
    expect(tensorValues((await operator(COPY)({ x })).y)).toEqual([1, 2, 3, 4, 5, 6]);
  });
}

export function maskEdges({ operator }: Subject): void {
  test.for([3, 80, 96])("a head size of %i", async (depth) => {
    const head = (length: number, phase: number): Tensor =>
      filled("f32", [1, 2, length, depth], (at) => wave(at + phase));
    const tensors = { q: head(19, 0), k: head(37, 0.3), v: head(37, 0.7) };
    const spec = specOf("attention");
    const { out } = await operator("attention")(tensors, { causal: true });
    const want = evaluate(spec, { tensors, params: { causal: true } }).out;
    expect(compareTensors(out, want, toleranceFor(spec, spec.bind({ T: "f32" }), "out")).problem).toBeUndefined();
  });

  test("a first tile that is all -inf", async () => {
    const x = filled("f32", [1, 4098], (at) => (at < 4096 ? -Infinity : 0));
    expectClose((await operator("softmax")({ x })).y, [...Array(4096).fill(0), 0.5, 0.5], 6);
  });

  test("a query that sees no key gives zeros", async () => {
    const tensors = {
      q: filled("f32", [1, 1, 3, 2], 1),
      k: filled("f32", [1, 1, 1, 2], 1),
      v: filled("f32", [1, 1, 1, 2], 7),
    };
    expectClose((await operator("attention")(tensors, { causal: true })).out, [0, 0, 0, 0, 7, 7]);
  });

  const decode = async (table: number[], lengths: number[]): Promise<Tensor> => {
    const { out } = await operator("paged_decode")({
      q: filled("f32", [lengths.length, 1, 1], 0),
      k_cache: tensorFrom("f32", [1, 4, 1, 1], [1, 1, NaN, NaN]),
      v_cache: tensorFrom("f32", [1, 4, 1, 1], [1, 3, NaN, NaN]),
      table: tensorFrom("i32", [lengths.length, 3], table),
      lengths: vector("i32", ...lengths),
    });
    return out;
  };

  test("garbage in unused cache slots and table entries", async () => {
    expectClose(await decode([0, -1, -1], [2]), [2]);
  });

  test("an empty sequence gives zeros", async () => {
    expectClose(await decode([-1, -1, -1, 0, -1, -1], [0, 2]), [0, 2]);
  });

  test("a NaN stays within its own sequence", async () => {
    const [ones, v] = [filled("f32", [4, 1, 1], 1), tensorFrom("f32", [4, 1, 1], [1, 3, NaN, NaN])];
    const { out } = await operator("varlen_attention")({ q: ones, k: ones, v, starts: vector("i32", 0, 2, 4) });
    expect(tensorValues(out)).toEqual([expect.closeTo(1), expect.closeTo(2), NaN, NaN]);
  });
}

export function precisionEdges({ operator }: Subject): void {
  test("a centred variance stays centred", async () => {
    const { y } = await operator("layer_norm")({ x: vector("f32", 10000, 10001, 10002) });
    expectClose(y, [-1.22474, 0, 1.22474]);
  });

  test("an f32 product is not rounded to TF32", async () => {
    const identity = filled("f32", [64, 64], (at) => Number(at % 65 === 0));
    const { c } = await operator("matmul")({ a: filled("f32", [64, 64], 1024.5), b: identity });
    expect(new Set(tensorValues(c))).toEqual(new Set([1024.5]));
  });

  test("f32 rounds to the nearest bf16", async () => {
    const { y } = await operator(elementwise({ x: "f32" }, { y: ["bf16", "x[i]"] }))({ x: vector("f32", 0.1, 1.1) });
    expect([...y.data]).toEqual([0x3dcd, 0x3f8d]);
  });

  test.for(["bf16", "f16", "f8e4m3", "f8e5m2"] as const)("every %s goes to f32 and back unchanged", async (dtype) => {
    const x = allocateTensor(dtype, [dtype.startsWith("f8") ? 256 : 65536]);
    for (let bits = 0; bits < x.data.length; bits++) x.data[bits] = bits;
    const spec = elementwise({ x: dtype }, { wide: ["f32", "x[i]"], back: [dtype, "wide[i]"] });
    const { wide, back } = await operator(spec)({ x });
    const want = tensorValues(x);
    for (const got of [wide, back].map(tensorValues)) {
      expect(want.filter((value, at) => !Object.is(value, got[at])).slice(0, 5)).toEqual([]);
    }
  });

  test("i32 extends the sign, and u32 extends with zeros", async () => {
    const spec = elementwise({ x: "i64" }, { signed: ["i64", "i64(i32(x[i]))"], unsigned: ["i64", "i64(u32(x[i]))"] });
    const { signed, unsigned } = await operator(spec)({ x: vector("i64", -1n) });
    expect([tensorScalars(signed), tensorScalars(unsigned)]).toEqual([[-1n], [4294967295n]]);
  });
}

export function textEdges({ operator }: Subject): void {
  test("names of the target languages, and their delimiters in text", async () => {
    const { match } = await operator(AWKWARD_NAMES)({ int: vector("f32", 1, 2), tl: vector("f32", 10, 20) });
    expect(tensorValues(match)).toEqual([12, 24]);
  });
}
