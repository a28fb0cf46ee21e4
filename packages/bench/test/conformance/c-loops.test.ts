/** The CPU family at sizes that reach its widest loops, their tails, and each way of multiplying. */

import { evaluate, parseSpec, type Spec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { callThrough } from "../../../backends/test/c/foreign.ts";
import {
  AVX2,
  buildLibrary,
  buildProgram,
  HOST,
  MOJO,
  NEON_DOT,
  skipWithout,
  skipWithoutProvider,
} from "../../../backends/test/c/programs.ts";
import { sampleArguments, workloadsFor } from "../../src/inputs/index.ts";
import { compareTensors, toleranceFor } from "../../src/verify/index.ts";

function spec(name: string, inputs: string, outputs: string, compute: string[], ...sizes: object[]): Spec {
  const entries = (text: string) => Object.fromEntries(text.split("; ").map((entry) => entry.split(": ")));
  const workloads = sizes.map((each) => ({ device: "cpu", sizes: each }));
  return parseSpec(
    JSON.stringify({
      name,
      inputs: entries(inputs),
      outputs: entries(outputs),
      compute: compute.join("\n"),
      workloads,
    }),
  );
}

const PRODUCT = [
  { M: 19, K: 71, N: 83 },
  { M: 14, K: 786, N: 17 },
  { M: 3, K: 9, N: 40 },
];

const PRODUCTS = [
  spec(
    "halves",
    "a: bf16[M, K]; b: bf16[K, N]; c: bf16[N, K]",
    "y: f32[M, N]",
    ["y[m, n] = sum(a[m, k] * b[k, n] for k in range(K)) + sum(tanh(a[m, k]) * c[n, k] for k in range(K))"],
    ...PRODUCT,
  ),
  spec(
    "bytes",
    "a: i8[M, K]; b: i8[N, K]; c: i8[K, M]; d: i8[K, N]",
    "y: i32[M, N]",
    ["y[m, n] = sum(a[m, k] * b[n, k] for k in range(K)) - sum(c[k, m] * d[k, n] for k in range(K))"],
    ...PRODUCT,
  ),
];

const OTHERS = [
  spec("runs", "x: f32[M, N]; w: f32[W]", "y: f32[M, N]", ["y[m, n] = x[m, n] - sum(x[m // W, j] for j in range(N))"], {
    M: 8,
    N: 21,
    W: 3,
  }),
  spec(
    "stem",
    "x: f32[2 * H, 2 * W, 3]; w: f32[F, 3, 3, 3]",
    "y: f32[F, H, W]",
    [
      "padded[i, j, c] = x[i, j, c] if i >= 0 and j >= 0 else 0",
      "y[f, i, j] = sum(padded[2 * i + r - 1, 2 * j + s - 1, c] * w[f, c, r, s] for c in range(3) for r in range(3) for s in range(3))",
    ],
    { H: 3, W: 19, F: 14 },
  ),
  spec(
    "edges",
    "x: f32[M, N]; book: f32[11]",
    "y: f32[M, N]",
    ["y[m, n] = x[m, max(n - 2, 0)] * book[n % 11] + sum(x[m, min(j + 1, N - 1)] for j in range(n, N))"],
    { M: 2, N: 70 },
  ),
  spec(
    "planes",
    "x: f32[B, C, H, W]; w: f32[F, C, 2, 2]",
    "y: f32[B, F, H, W]",
    [
      "y[b, f, i, j] = sum(x[b, c, i + r, j - s] * w[f, c, r, s] for c in range(C) for r in range(2) for s in range(2) if i + r < H and j >= s)",
    ],
    { B: 2, C: 67, H: 3, W: 21, F: 14 },
  ),
  spec(
    "pool",
    "x: bf16[H, 2 * W]",
    "y: bf16[H, W]",
    ["y[i, j] = max(x[i + r, 2 * j + s - 1] for r in range(2) for s in range(3) if i + r < H and 0 <= 2 * j + s - 1)"],
    { H: 3, W: 83 },
  ),
  spec(
    "taps",
    "x: f32[L, C]; w: f32[R, C]",
    "y: f32[L, C]",
    ["y[t, c] = sum((x[t - r, c] if t >= r else 0) * w[r, c] for r in range(R))"],
    { L: 7, C: 150, R: 5 },
  ),
  spec(
    "columns",
    "x: f32[M, N]",
    "y: f32[M, N]",
    [
      "mean[n] = sum(x[m, n] for m in range(M)) / M",
      "y[m, n] = erf(x[m, n]) * rsqrt(sum((x[j, n] - mean[n]) ** 2 for j in range(M)))",
    ],
    { M: 9, N: 150 },
  ),
  spec(
    "pairs",
    "x: f32[M, D]; c: f32[K, D]",
    "y: f32[M, K]",
    ["y[m, k] = sum((x[m, d] - c[k, d]) ** 2 for d in range(D))"],
    { M: 70, K: 85, D: 19 },
    { M: 2, K: 5, D: 70 },
  ),
  spec(
    "state",
    "k: f32[S, D]; v: f32[S, E]",
    "y: f32[S, E]",
    [
      "old[t, d, e] = 0.9 * h[t - 1, d, e] if t > 0 else 0",
      "h[t, d, e] = old[t, d, e] + k[t, d] * tanh(v[t, e] - sum(old[t, j, e] for j in range(D)) / D)",
      "y[t, e] = sum(h[t, d, e] * k[t, d] for d in range(D))",
    ],
    { S: 4, D: 6, E: 85 },
  ),
];

test.for([
  ["this machine", HOST, [...PRODUCTS, ...OTHERS]],
  ["AVX2", process.arch === "x64" ? AVX2 : HOST, [...PRODUCTS, ...OTHERS]],
  ["NEON with dot products", NEON_DOT, PRODUCTS],
  ["Mojo", MOJO, [...PRODUCTS, ...OTHERS]],
  ["Mojo for AVX2", process.arch === "x64" ? { ...MOJO, target: "avx2" } : MOJO, PRODUCTS],
] as const)("%s", { timeout: 600_000 }, async ([, toolchain, specs], context) => {
  skipWithout(toolchain, context);
  await skipWithoutProvider(toolchain, context);
  const folder = await buildLibrary([...specs], toolchain);
  const runner = buildProgram("runner.c", folder, toolchain, ["-L.", "-leinkorn_ops", "-ldl"]);
  for (const each of specs) {
    for (const workload of workloadsFor(each, "cpu")) {
      const input = sampleArguments(workload);
      const tolerance = toleranceFor(each, workload.operator, "y");
      const { problem } = compareTensors(callThrough(runner, each, input).y, evaluate(each, input).y, tolerance);
      expect.soft(problem, `${each.name} ${workload.name}`).toBeUndefined();
    }
  }
});
