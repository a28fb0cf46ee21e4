/** Operators whose plain loops would be many times too slow. Each is given its fast form, and keeps its result. */

import { join } from "node:path";
import { allStatements, compile, kernelsOf, namedTarget } from "@einkorn/compiler";
import { evaluate, loadSpecs, type Spec, tensorValues } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { smallBlocks } from "../../../compiler/test/machine/small-blocks.ts";
import { filled, subjectFor } from "../conformance/harness.ts";
import { verifyInterpreted } from "../interpreted.ts";

const specOf = (name: string): Spec => loadSpecs([join(import.meta.dirname, `${name}.yaml`)])[0];

/** The name, what `explain` says, and whether a kernel has a matrix product. */
const CASES = [
  ["graph_attention", "is rescaled when that grows", false],
  ["transposed_conv", "so that no term is skipped", true],
  ["transposed_conv_write", "becomes a sum for each of its elements", true],
  ["causal_filter", "runs over the taps of its window", true],
  ["sliding_max", "runs over the taps of its window", false],
  ["complex_matmul", "are summed apart, as matrix products", true],
  ["conv_of_activation", "slide over is computed once and stored", true],
  ["conv_then_mean", "is stored before it is reduced", true],
  ["conv_stem", "become one axis of the product", true],
  ["routed_experts", "they are grouped into one product", true],
  ["segment_softmax", "are sorted and numbered", false],
  ["quantised_conv", "are summed apart, as matrix products", true],
  ["dynamic_int8_linear", "is stored by a kernel of its own", true],
  ["lstm", "each has kernels of its own", true],
  ["newton_schulz", "each has kernels of its own", true],
  ["integral_image", "y_sum is a running sum", false],
] as const;

describe.each(["avx2", "h100"])("for %s", (target) => {
  test.for(CASES)("%s: %s", async ([name, note, multiplies]) => {
    const spec = specOf(name);
    const { notes, plan } = compile(spec.bind(), namedTarget(target), { cooperative: true });
    expect(notes.join("\n")).toContain(note);
    const statements = kernelsOf(plan).flatMap(({ body }) => allStatements(body));
    expect(statements.some(({ kind }) => kind === "dot")).toBe(multiplies);
    await verifyInterpreted(spec, target, { cooperative: true, policy: smallBlocks(3, target === "h100") });
  });
});

test("a CPU gives each component of a short axis its own equation", async () => {
  const spec = specOf("rotate_by_quaternion");
  expect(compile(spec.bind(), namedTarget("avx2")).notes.join("\n")).toContain("has an equation of its own");
  await verifyInterpreted(spec, "avx2", {});
});

describe.each(["c", "triton"])("on %s", async (provider) => {
  const subject = await subjectFor(provider);

  test("bytes with a zero point are multiplied exactly", () => subject.verifies(specOf("quantised_conv").source));

  test("large steps that run downwards are launched one after another", async () => {
    const source = `name: powers
inputs: {x: "f32[S, N, N]"}
outputs: {y: "f32[S, N, N]"}
compute: |
  y[t, i, j] = x[t, i, j] + (sum(y[t + 1, i, k] * y[t + 1, k, j] for k in range(N)) if t < S - 1 else 0)`;
    const tensors = { x: filled("f32", [3, 104, 104], (at) => Number(at % 37 === 0)) };
    const { spec, call } = subject.compiled(source);
    expect(tensorValues((await call({ tensors })).y)).toEqual(tensorValues(evaluate(spec, { tensors }).y));
  });

  test("grouped rows whose guard skips them give 0", async () => {
    const source = `name: picked
inputs: {x: "f32[M, K]", w: "f32[E, N, K]", e: "i64[M]"}
outputs: {y: "f32[M, N]"}
compute: |
  y[m, n] = sum(x[m, k] * w[e[m], n, k] for k in range(K)) if e[m] >= 0 else 0`;
    const wave = (at: number): number => ((at * 7) % 5) - 2;
    const tensors = {
      x: filled("f32", [70, 9], wave),
      w: filled("f32", [3, 18, 9], (at) => wave(at >> 1)),
      e: filled("i64", [70], (at) => (((at * at) % 7) % 4) - 1),
    };
    const { spec, call } = subject.compiled(source);
    const [ours, expected] = [await call({ tensors }), evaluate(spec, { tensors })];
    expect(tensorValues(ours.y).map((value) => value + 0)).toEqual(tensorValues(expected.y).map((value) => value + 0));
  });
});
