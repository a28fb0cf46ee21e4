/** For a provider that builds functions which its language lacks: holds them against the evaluator, end to end. */

import { type DType, evaluate, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { Random } from "../../src/inputs/random.ts";
import { elementwise, filled, type Subject, specOf, vector } from "./harness.ts";

const SIZES = [0, 1e-30, 1e-9, 1e-3, 0.3, 0.5, 0.94, 1, 1.5, 2, 2.06, 2.5, 3, 8, 9, 9.5, 26, 70, 1e4, 3e9, Infinity];
const POINTS = [...SIZES, ...SIZES.map((size) => -size), Number.NaN];

const FORMULAS = [
  ...["erf", "erfc", "expm1", "log1p", "lgamma", "tanh", "sigmoid"].map((name) => `${name}(x[i])`),
  ...["sin", "cos", "log2", "floor", "ceil", "round"].map((name) => `${name}(x[i])`),
  "x[i] ** y[i]",
];

/** Units in the last place that are allowed, and the least normal number. */
const LIMITS = { f32: [8 * 2 ** -23, 2 ** -126], f64: [512 * 2 ** -52, 2 ** -1022] };

export function builtFunctions({ operator }: Subject): void {
  test.for(["f32", "f64"] as const)("functions of %s hold from 0 to infinity", async (type) => {
    const source = elementwise(
      { x: type, y: type },
      Object.fromEntries(FORMULAS.map((formula, at) => [`y${at}`, [type, formula]])),
    );
    const exponents = [0, 1, -2, 3, 0.5, Infinity, Number.NaN];
    const xs = exponents.flatMap(() => POINTS);
    const tensors = { x: vector(type, ...xs), y: vector(type, ...exponents.flatMap((y) => POINTS.map(() => y))) };
    const [got, want] = [await operator(source)(tensors), evaluate(specOf(source), { tensors })];
    const [slack, least] = LIMITS[type];
    const faults = FORMULAS.flatMap((formula, at) => {
      const [mine, right] = [got, want].map((results) => tensorValues(results[`y${at}`]).map(Number));
      const agrees = (a: number, b: number): boolean =>
        Object.is(a, b) || a === b || (Number.isFinite(b) && Math.abs(a - b) <= slack * Math.abs(b) + least);
      return xs.flatMap((x, i) => (agrees(mine[i], right[i]) ? [] : `${formula} at ${x}: ${mine[i]}, not ${right[i]}`));
    });
    expect([...new Set(faults)]).toEqual([]);
  });

  test.for<DType>(["f8e4m3", "f8e5m2"])("every tie and its neighbours round to the right %s", async (type) => {
    const steps = Array.from({ length: 36 * 16 }, (_, at) => 2 ** ((at >> 4) - 19) * (1 + (at & 15) / 16));
    const near = steps.flatMap((step) => [step, -step * (1 + 2 ** -23), step * (1 - 2 ** -23)]);
    const source = elementwise({ x: "f32" }, { y: [type, "x[i]"] });
    const tensors = { x: vector("f32", ...near, ...POINTS) };
    const { y } = await operator(source)(tensors);
    expect(tensorValues(y)).toEqual(tensorValues(evaluate(specOf(source), { tensors }).y));
  });

  test("running results hold along every axis, both ways", async () => {
    const source = `name: running
inputs: {x: "f32[M, N]"}
outputs: {down: "f32[M, N]", back: "f32[M, N]", most: "f32[M, N]"}
compute: |
  down[m, n] = sum(x[j, n] for j in range(m + 1))
  back[m, n] = sum(x[m, j] for j in range(n, N))
  most[m, n] = max(x[j, n] for j in range(m + 1))`;
    const tensors = { x: filled("f32", [40, 8], (at) => ((at * 7) % 11) + (at >> 5)) };
    const [got, want] = [await operator(source)(tensors), evaluate(specOf(source), { tensors })];
    for (const name of Object.keys(want)) expect(tensorValues(got[name]), name).toEqual(tensorValues(want[name]));
  });

  test("a long order of 64-bit keys is stable", async () => {
    const random = new Random(1);
    const keys = Array.from(
      { length: 50 },
      () => BigInt(random.pick([-1, 0, 3])) * 2n ** 61n + BigInt(random.pick([0, 1])),
    );
    const source =
      "name: ranked\ninputs: {x: 'i64[N]'}\noutputs: {y: 'i64[N]'}\ncompute: y[r] = argsort(x[n] for n in range(N))[r]";
    const tensors = { x: vector("i64", ...keys) };
    expect(tensorValues((await operator(source)(tensors)).y)).toEqual(
      tensorValues(evaluate(specOf(source), { tensors }).y),
    );
  });
}
