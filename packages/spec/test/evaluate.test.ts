import { evaluate, findSpecs, loadSpec, parseSpec, RunError, tensorFrom, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { philox4x32 } from "../src/evaluator/philox.ts";
import { run, specText, valueAs, vector } from "./helpers.ts";

test.each<[string, bigint]>([
  ["-7 // 2", -4n],
  ["-7 % 2 + 10 * (7 % -2)", -9n],
  ["-2 ** 2 + 2 ** 3", 4n],
  ["3 ** 41", BigInt.asIntN(64, 3n ** 41n)],
  ["9223372036854775807 + 1", -(2n ** 63n)],
  ["-9223372036854775808 // -1", -(2n ** 63n)],
  ["9007199254740993 % 10", 3n],
  ["(1 << 65) + (-8 >> 1) + (1 << -1)", 2n ** 63n - 2n],
  ["0xFF & ~0b1111 | 1 ^ 3", 242n],
  ["i32(-1) + u32(-1)", 4294967294n],
  ["i8(300.7) + u8(-3.0) + i8(-1.9) + i32(0.0 / 0)", 126n],
  ["i64(1e30)", 2n ** 63n - 1n],
  ["bitcast(u16, bf16(0.1)) * 65536 + bitcast(u16, bf16(1.1))", 0x3dcd3f8dn],
  ["(1 < 2 < 3) + (3 > 2 > 2) + (2 and 5) + (0 and 1 // 0)", 2n],
  ["max(i for i in range(0))", -(2n ** 63n)],
  ["argmax(i for i in range(0))", -1n],
  ["argmin(abs(i - 5) for i in range(2, 9, 2))", 4n],
  ["sum(sum(i for i in range(i)) for i in range(5) if i != 3)", 7n],
  ["prod(i for i in range(0)) + all(false for i in range(0)) + any(true for i in range(0))", 2n],
])("%s is %s", (expression, value) => {
  expect(valueAs("i64", expression)).toBe(value);
});

test.each<[string, number]>([
  ["erf(0.5)", 0.5204998778130465],
  ["erf(-2)", -0.9953222650189527],
  ["erfc(1.5) * 10", 0.3389485352468927],
  ["erfc(5) * 1e12", 1.537459794428035],
  ["lgamma(0.5)", Math.log(Math.PI) / 2],
  ["lgamma(-0.5)", Math.log(2 * Math.sqrt(Math.PI))],
  ["lgamma(11)", Math.log(3628800)],
  ["round(2.5) + round(3.5) + round(-0.5)", 6],
  ["-7.5 // 2 + -7.5 % 2", -3.5],
  ["2 ** -1 + 1 / 3", 5 / 6],
  ["f8e4m3(1000) + f8e4m3(17) + f8e5m2(0.3)", 464.3125],
  ["f16(2049) + f16(2051)", 4100],
  ["f16(3e-8) * 2 ** 24", 1],
  ["f16(65520) == inf", 1],
])("%s is about %s", (expression, value) => {
  expect(valueAs("f64", expression)).toBeCloseTo(value, 12);
});

test("calls and writes update a tensor in the order written, and numbers add to bools", () => {
  const compute = `y[b, i, j] = 256
cholesky(y)
y[0, 0, 0] += (9 for i in range(1))
cholesky(y)
any_left[0] += (x[i] for i in range(N))`;
  const text = specText(compute, "inputs:\n  x: i32[N]\noutputs:\n  y: f32[1, 1, 1]\n  any_left: bool[1]");
  expect(run(text, { x: vector([2, -2], "i32") })).toEqual({ y: [5], any_left: [false] });
  expect(run(text, { x: vector([2, 254], "i32") }).any_left).toEqual([true]);
});

test("a literal takes the float type beside it", () => {
  const text = specText(
    "c = 0.1\ny[i] = x[i] * c\nz[i] = f32(x[i]) * c",
    "inputs:\n  x: f64[N]\noutputs:\n  y: f64[N]\n  z: f64[N]",
  );
  expect(run(text, { x: vector([1], "f64") })).toEqual({ y: [0.1], z: [Math.fround(0.1)] });
});

test("uniform is Philox4x32-10", () => {
  expect(philox4x32([0, 0, 0, 0], [0, 0])).toEqual([0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
  const ones = 0xffffffff;
  expect(philox4x32([ones, ones, ones, ones], [ones, ones])).toEqual([0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
  expect(valueAs("f32", "uniform(0, 2)")).toBe(0xbc57ac / 2 ** 24);
});

test("orders are stable, with NaN as the largest", () => {
  const x = vector([2, Number.NaN, 1, 2]);
  const y = (value: string) => run(specText(`y[r] = ${value}`), { x }).y;
  expect(y("argsort(x[i] for i in range(N))[r]")).toEqual([2, 0, 3, 1]);
  expect(y("argsort((x[i] for i in range(N)), descending=true)[r]")).toEqual([1, 0, 3, 2]);
  expect(y("argmin(x[i] for i in range(r + 1))")).toEqual([0, 1, 1, 1]);
  expect(y("max(x[i] for i in range(r, N))")).toEqual([Number.NaN, Number.NaN, 2, 2]);
});

test("a sum of writes rounds once, and an inout reads as it came in", () => {
  const compute = "u[0] += (1 for i in range(4))\ny[i] = new(u)[i] - u[i]";
  const u = vector([256, 7], "bf16");
  expect(run(specText(compute, "inouts:\n  u: bf16[N]\noutputs:\n  y: f32[N]"), { u })).toEqual({
    u: [260, 7],
    y: [4, 0],
  });
  expect(tensorValues(u)).toEqual([260, 7]);
});

test("an output is unrounded within its recurrence, and on request", () => {
  const spec = parseSpec(specText("y[t] = y[t - 1] + 1 if t > 0 else 256", "outputs:\n  y: bf16[3]"));
  expect(tensorValues(evaluate(spec, { tensors: {} }).y)).toEqual([256, 256, 258]);
  expect(tensorValues(evaluate(spec, { tensors: {} }, { unrounded: true }).y)).toEqual([256, 257, 258]);
});

test("long recurrences and prefix sums cost their steps", () => {
  const x = vector(Array(100_000).fill(1));
  expect(run(specText("h[t] = x[t] + (h[t + 1] if t + 1 < N else 0)\ny[t] = h[t]"), { x }).y[0]).toBe(100_000);
  expect(run(specText("y[t] = sum(x[j] for j in range(t + 1))"), { x }).y.at(-1)).toBe(100_000);
});

test("edit distance steps along two indices", () => {
  const text = specText(
    "d[i, j] = i + j if i == 0 or j == 0 else min(d[i - 1, j] + 1, d[i, j - 1] + 1, d[i - 1, j - 1] + (a[i - 1] != b[j - 1]))\ny = d[M, N]",
    "inputs:\n  a: u8[M]\n  b: u8[N]\noutputs:\n  y: i32[]",
  );
  const [a, b] = ["kitten", "sitting"].map((word) => vector([...Buffer.from(word)], "u8"));
  expect(run(text, { a, b }).y).toEqual([3n]);
  expect(parseSpec(text).bind().recurrences[0].directions).toEqual(["up", "up"]);
});

test("a factorisation in place steps through new", () => {
  const text = specText(
    "rest[i, j] = a[i, j] - sum(new(a)[i, k] * new(a)[j, k] for k in range(j))\n" +
      "a[i, j] = 0 if j > i else sqrt(rest[i, j]) if i == j else rest[i, j] / new(a)[j, j]",
    "inouts:\n  a: f32[N, N]",
  );
  const a = tensorFrom("f32", [3, 3], [4, 12, -16, 12, 37, -43, -16, -43, 98]);
  expect(run(text, { a }).a).toEqual([2, 0, 0, 6, 1, 0, -8, 5, 3]);
});

test("mutual recursion gets offsets where a member reads ahead", () => {
  const text = specText("a[t] = b[t + 1] + 1\nb[t] = a[t - 2] if t >= 2 else 0\ny[t] = a[t]");
  expect(parseSpec(text).bind().recurrences[0].members).toEqual([
    { name: "b", steps: [{ loop: 0, axis: 0, offset: 0n }] },
    { name: "a", steps: [{ loop: 0, axis: 0, offset: 1n }] },
  ]);
  expect(run(text, { x: vector([0, 0, 0]) }).y).toEqual([1, 2, 3]);
});

test("a call takes several leading axes, computed sizes and inouts", () => {
  const compute = "p = softmax(x)\nz = conv2d(p, w, stride=2)\ny = sum(z[0, i, 0, 0] for i in range(2))\ncholesky(a)";
  const text = specText(
    compute,
    "inputs:\n  x: f32[1, 3, 1, 2]\n  w: f32[1, 1, 1, 2]\ninouts:\n  a: f32[1, 1, 1]\noutputs:\n  y: f32[]",
  );
  const [x, w] = [tensorFrom("f32", [1, 3, 1, 2], [1, 1, 0, 9, 5, 5]), tensorFrom("f32", [1, 1, 1, 2], [2, 4])];
  expect(run(text, { x, w, a: tensorFrom("f32", [1, 1, 1], [9]) })).toEqual({ a: [3], y: [6] });
});

test("a centred variance on a strided view, with optional inputs left out", () => {
  const x = { ...vector([0, 10002, 0, 10001, 0, 10000]), shape: [3], strides: [-2], offset: 5 };
  const { y } = evaluate(loadSpec(findSpecs("layer_norm")[0]), { tensors: { x }, params: { eps: 0 } });
  expect(tensorValues(y)).toEqual([-Math.sqrt(1.5), 0, Math.sqrt(1.5)].map(Math.fround));
});

test.each([
  ["x[i64(x[i])]", "`x[5]` is out of range: `x` has the shape [2]. This was needed for `y`."],
  ["1 // i", "An integer is divided by zero in `y`."],
  ["argsort(x[j] for j in range(i))[0]", "The rank 0 is out of range in `y`, which sorts 0 values."],
])("%s raises, and leaves the inouts as they were", (value, message) => {
  const text = specText(
    `u[i] = 1\ny[i] = ${value}`,
    "inouts:\n  u: f32[N]\ninputs:\n  x: f32[N]\noutputs:\n  y: f32[N]",
  );
  const u = vector([7, 7]);
  expect(() => run(text, { u, x: vector([0, 5]) })).toThrow(new RunError(message));
  expect(tensorValues(u)).toEqual([7, 7]);
});
