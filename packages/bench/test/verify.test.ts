import {
  type Arguments,
  EinkornError,
  evaluate,
  loadSpecs,
  parseSpec,
  rowMajorStrides,
  type Tensor,
  tensorFrom,
  tensorValues,
} from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { compareTensors, describeVerification, toleranceFor, type Verification, verify } from "../src/verify/index.ts";

type Tensors = Record<string, Tensor>;

/** Verifies a provider that is the evaluator with a fault put in. */
function verifyFaulty(
  name: string,
  faulty: (input: Arguments, right: (input: Arguments) => Tensors) => Tensors,
): Promise<Verification> {
  const [spec] = loadSpecs([name]);
  const options = { effort: "quick", bindings: [{ T: "f32" }] } as const;
  return verify(spec, async (_, input) => faulty(input, (given) => evaluate(spec, given)), options);
}

function changed(tensor: Tensor, change: (value: number, at: number) => number): Tensor {
  return tensorFrom(tensor.dtype, tensor.shape, tensorValues(tensor).map(change));
}

describe("verification catches", () => {
  test("a fault past the first tile, and finds its smallest size", async () => {
    const verification = await verifyFaulty("gelu", (input, right) => ({
      y: changed(right(input).y, (value, at) => (at >= 16 ? 99 : value)),
    }));
    expect(verification.failures).toMatchObject([{ sizes: { N: 17 }, tensor: "y", worst: { got: "99" } }]);
    expect(describeVerification(verification)).toContain("smallest failing call: T=f32 N=17");
    expect(JSON.parse(JSON.stringify(verification))).toEqual(verification);
  });

  test("ignored strides", async () => {
    const { failures } = await verifyFaulty("softmax", ({ tensors: { x }, params }, right) =>
      right({ tensors: { x: { ...x, strides: rowMajorStrides(x.shape) } }, params }),
    );
    expect(failures).toMatchObject([{ layout: "unaligned" }]);
  });

  test("an ignored bool param", async () => {
    const { failures } = await verifyFaulty("attention", (input, right) =>
      right({ ...input, params: { ...input.params, causal: false } }),
    );
    expect(failures[0].params).toContain("causal=true");
  });

  test("a fault that needs an optional input left out", async () => {
    const { failures } = await verifyFaulty("rms_norm", (input, right) => ({
      y: changed(right(input).y, (value) => (input.tensors.weight ? value : 0)),
    }));
    expect(failures).toMatchObject([{ omitted: ["weight"] }]);
  });

  test("an error as small as TF32's", async () => {
    const { passed } = await verifyFaulty("matmul", (input, right) => ({
      c: changed(right(input).c, (value) => value * (1 + 2 ** -12)),
    }));
    expect(passed).toBe(false);
  });

  test("a write past the end of an inout", async () => {
    const { failures } = await verifyFaulty("cholesky", (input, right) => {
      const results = right(input);
      input.tensors.a.data[input.tensors.a.data.length - 1] = 0;
      return results;
    });
    expect(failures[0].message).toContain("memory around `a`");
  });

  test("a crash", async () => {
    const { failures } = await verifyFaulty("relu", () => {
      throw new TypeError("no kernel");
    });
    expect(failures[0].message).toContain("no kernel");
  });
});

test("a missing toolchain ends the run with its own message", async () => {
  const missing = verifyFaulty("relu", () => {
    throw new EinkornError("Install a C compiler.");
  });
  await expect(missing).rejects.toThrow("Install a C compiler.");
});

test("inputs that always fault ask for a sampler", async () => {
  const text =
    "name: far\ninputs:\n  x: f32[N]\n  at: u8[N]\noutputs:\n  y: f32[N]\ncompute: y[i] = x[at[i] | 1 << 40]";
  const spec = parseSpec(text, "far.yaml");
  await expect(verify(spec, async (_, input) => evaluate(spec, input), { effort: "quick" })).rejects.toThrow(
    /samplers/,
  );
});

test.for([
  ["transpose", "bf16", "y", 0],
  ["row_argmax", "bf16", "index", 0],
  ["softmax", "f32", "y", 2 ** -15],
  ["softmax", "bf16", "y", 2 ** -7],
  ["cross_entropy", "bf16", "loss", 2 ** -15],
  ["mamba_chunk_state", "bf16", "states", 2 ** -6],
  ["gated_mlp", "f16", "y", 2 ** -9],
] as const)("the tolerance of %s in %s follows from its equations", ([name, T, result, relative]) => {
  const [spec] = loadSpecs([name]);
  expect(toleranceFor(spec, spec.bind({ T }), result).relative).toBe(relative);
});

test("NaN, infinities and 64-bit integers must match exactly", () => {
  const loose = { relative: 1, ofRow: 1 };
  const floats = (...values: number[]): Tensor => tensorFrom("f32", [values.length], values);
  expect(compareTensors(floats(NaN, Infinity), floats(NaN, Infinity), loose).passed).toBe(true);
  expect(compareTensors(floats(1, NaN, -Infinity, 1), floats(NaN, 1, Infinity, Infinity), loose).wrong).toBe(4);
  const [large, next] = [0n, 1n].map((step) => tensorFrom("i64", [1], [2n ** 60n + step]));
  expect(compareTensors(large, next, { relative: 0, ofRow: 0 }).worst?.want).toBe("1152921504606846977");
});
