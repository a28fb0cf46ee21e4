import { evaluate, installPath, loadSpecs, parseSpec, type Spec, type Tensor, tensorValues } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { footprint } from "../src/inputs/case.ts";
import { drawTensor, plainDraw } from "../src/inputs/draws.ts";
import { inLayout, LAYOUTS, sampleArguments, workloadsFor } from "../src/inputs/index.ts";
import { Random } from "../src/inputs/random.ts";
import { describeVerification, verify } from "../src/verify/index.ts";

const LIBRARY = loadSpecs([installPath("operators")]);

function withoutOptionalKeys(spec: Spec): Spec {
  return parseSpec(spec.source.split(/^(?:samplers|workloads):/m)[0], spec.file);
}

function drawn(declaration: string, sampler: string, seed = 0): Tensor {
  const text = `
name: drawn
inputs:
  x: ${declaration}
outputs:
  y: f32[]
compute: y = 0
samplers:
  x: ${sampler}
workloads:
  - {device: cpu, sizes: {N: 1000}}`;
  return sampleArguments(workloadsFor(parseSpec(text, "drawn.yaml"), "cpu")[0], seed).tensors.x;
}

function moments(values: number[]): [number, number] {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return [mean, Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length)];
}

const ascending = (values: number[]): number[] => values.toSorted((one, other) => one - other);

describe("samplers", () => {
  test("a seed fixes the values", () => {
    const [first, again, other] = [1, 1, 2].map((seed) => tensorValues(drawn("f32[N]", "normal(0, 1)", seed)));
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
  });

  test("a tensor that is pieced together keeps its distribution", () => {
    const values = tensorValues(drawn("bf16[N, N]", "normal(3, 2)"));
    expect(moments(values)).toEqual([expect.closeTo(3, 1), expect.closeTo(2, 1)]);
  });

  test("and its columns", () => {
    const values = tensorValues(drawn("u8[N, 100, 7]", "integers(column, column + 1)"));
    expect(values.every((value, at) => value === at % 7)).toBe(true);
  });

  test("integers cover their range, and special values take their share", () => {
    const values = tensorValues(drawn("i64[N]", "integers(2, 5, special=-1, share=0.5)"));
    expect(ascending([...new Set(values)])).toEqual([-1, 2, 3, 4]);
    expect(values.filter((value) => value < 0).length / 1000).toBeCloseTo(0.5, 1);
  });

  test("distinct and spread repeat nothing", () => {
    const range = Array.from({ length: 1000 }, (_, at) => at);
    expect(ascending(tensorValues(drawn("i32[N]", "distinct(0, N)")))).toEqual(range);
    expect(ascending(tensorValues(drawn("f32[N]", "spread(0, N)")))).toEqual(range);
  });

  test("offsets are sorted from 0 to the total", () => {
    const values = tensorValues(drawn("i32[N]", "offsets(77)"));
    expect(values).toEqual(ascending(values));
    expect([values[0], values[999]]).toEqual([0, 77]);
  });

  test("a sampler that cannot be met says why", () => {
    expect(() => drawn("i32[N]", "distinct(0, 9)")).toThrow(/`x`.*1000 distinct values.*has 9/);
  });
});

test.for(LAYOUTS)("the %s layout keeps the values, with NaN around them", (layout) => {
  const tensor = drawTensor(plainDraw("normal", 0, 1), "f32", [2, 3, 5], new Random(0));
  const view = inLayout(tensor, layout);
  expect(tensorValues(view)).toEqual(tensorValues(tensor));
  expect((view.data as Float32Array).filter((value) => !Number.isNaN(value))).toHaveLength(30);
});

describe.for(LIBRARY.map((spec) => [spec.name, spec] as const))("%s", ([, spec]) => {
  test("has valid workloads for both devices, and a reference", () => {
    expect(new Set(spec.workloads.map(({ device }) => device))).toEqual(new Set(["cpu", "gpu"]));
    expect(spec.reference).toContain("def reference(");
    for (const chosen of [...workloadsFor(spec, "cpu"), ...workloadsFor(spec, "gpu")]) {
      expect(footprint(chosen).elements).toBeGreaterThan(1000);
    }
  });

  test("can be verified and timed from its equations alone", async () => {
    const bare = withoutOptionalKeys(spec);
    const options = { effort: "quick", bindings: [{}] } as const;
    const verification = await verify(bare, async (_, input) => evaluate(bare, input), options);
    expect(verification.passed, describeVerification(verification)).toBe(true);
    expect(verification.cases).toBeGreaterThan(verification.skipped + 5);
    expect(footprint(workloadsFor(bare, "cpu")[0]).elements).toBeGreaterThan(100_000);
  });
});
