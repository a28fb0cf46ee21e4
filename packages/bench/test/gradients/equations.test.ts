import { deriveGradient, requireGradient } from "@einkorn/compiler";
import {
  builtInSpecs,
  evaluate,
  loadSpecs,
  parseSpec,
  RunError,
  type Spec,
  tensorFrom,
  tensorValues,
} from "@einkorn/spec";
import { expect, test } from "vitest";
import { sampleArguments } from "../../src/inputs/index.ts";
import { Random } from "../../src/inputs/random.ts";
import { smallCase } from "../../src/inputs/sizes.ts";
import { randomSpec } from "../random/statements.ts";
import { randomArguments } from "../random/trial.ts";
import { differenceFault } from "./differences.ts";

/** `GRADIENT_SEEDS=5000 npx vitest run gradients/equations` is the long sweep. */
const SEEDS = Number(process.env.GRADIENT_SEEDS ?? 200);

function smallArguments(spec: Spec) {
  const search = { spec, operator: spec.bind(), params: {}, drawsDefaults: true, seed: 1, pinned: [] };
  return sampleArguments(smallCase(search, new Random(1, spec.name)));
}

function specOf(inputs: string, outputs: string, compute: string, more = ""): Spec {
  const entries = (text: string) => text.split("; ").join("\n  ");
  return parseSpec(
    `name: op\ninputs:\n  ${entries(inputs)}\noutputs:\n  ${entries(outputs)}\n${more}compute: |\n  ${entries(compute)}\n`,
  );
}

test.each(loadSpecs([...builtInSpecs().keys()]).map((spec) => [spec.name, spec] as const))(
  "the gradient of %s agrees with finite differences, unless it works in place or on integers",
  (_, spec) => {
    const gradient = deriveGradient(spec);
    if (gradient.kind === "refused") expect(gradient.reason).toMatch(/^it updates \w+ in place$/);
    if (gradient.kind === "derived") expect(differenceFault(spec, gradient, smallArguments(spec))).toBeUndefined();
  },
);

test("the gradients of random specs agree with finite differences", { timeout: 200 * SEEDS + 60_000 }, () => {
  let checked = 0;
  for (let seed = 0; seed < SEEDS; seed++) {
    const draft = randomSpec(seed, 5);
    const spec = parseSpec(String(draft));
    const gradient = deriveGradient(spec);
    if (gradient.kind === "refused") expect(gradient.reason, `seed ${seed}`).toMatch(/in place$|bits of a float$/);
    if (gradient.kind !== "derived") continue;
    const drawn = () => randomArguments(spec, { ...draft.sizes, ...draft.tied }, seed);
    try {
      evaluate(spec, drawn());
    } catch (error) {
      if (error instanceof RunError) continue;
    }
    expect(differenceFault(spec, gradient, drawn(), seed), `seed ${seed}\n${draft}`).toBeUndefined();
    checked++;
  }
  expect(checked).toBeGreaterThan(SEEDS / 3);
});

const FUNCTIONS = "exp exp2 expm1 sin cos tanh sigmoid erf erfc lgamma abs".split(" ").map((name) => `${name}(x[n])`);
const ON_POSITIVES = "log log2 log1p sqrt rsqrt".split(" ").map((name) => `${name}(x[n] ** 2 + 1)`);
const POWERS = ["(x[n] ** 2 + 1) ** x[n]", "x[n] ** 5", "x[n] % (3 + sin(x[n]))", "lgamma(30 + x[n])"];

const STRUCTURES: Record<string, Parameters<typeof specOf>> = {
  "every function": ["x: f32[N]", "y: f32[N]", `y[n] = ${[...FUNCTIONS, ...ON_POSITIVES, ...POWERS].join(" + ")}`],
  "products with zeros": [
    "x: f32[M, N]",
    "y: f32[M, N]",
    "y[m, n] = prod(x[m, j] if j != m else 0 for j in range(n + 1)) + prod(x[i, n] for i in range(M))",
  ],
  "a maximum of sums over two indices": [
    "x: f32[M, K]; w: f32[N, K]",
    "y: f32[]",
    "y = max(sum(x[m, k] * w[n, k] for k in range(K)) for m in range(M) for n in range(m) if n < N)",
  ],
  "a maximum that does not cancel": [
    "x: f32[N]",
    "y: f32[N]",
    "top = max(x[n] for n in range(N)); y[n] = exp(x[n] - top) / (1 + sum(exp(x[j] - top) for j in range(N)))",
  ],
  "steps, a diagonal and a reversal": [
    "x: f32[N, N]",
    "y: f32[N]",
    "y[n] = x[n, n] * x[N - 1 - n, 0] + sum(x[j, n] ** 2 for j in range(1, N, 3))",
  ],
  "a window over a window": [
    "x: f32[N + 4]; w: f32[3]",
    "y: f32[N]",
    "z[i] = tanh(sum(x[i + r] * w[r] for r in range(3))); y[i] = sum(z[i + r] * w[2 - r] for r in range(3))",
  ],
  "a sum that is used only where it is in range": [
    "x: f32[N, K]",
    "y: f32[N]",
    "z[j] = sin(sum(x[j + 1, k] for k in range(K))); y[i] = sum(z[j] for j in range(N) if j < i)",
  ],
  "writes over a definition": [
    "x: f32[N]",
    "y: f32[N]",
    "y[n] = x[n] ** 2; y[n // 2] += (sin(x[n]) for n in range(N)); y[n] = (x[0] for n in range(0, N, 3))",
  ],
  "a recurrence that is written to": [
    "x: f32[N]",
    "y: f32[N]",
    "y[n] = x[n] * (y[n - 1] if n > 0 else 1); y[0] += (x[n] for n in range(N))",
  ],
  "a recurrence from an initial state": [
    "x: f32[S, D]; first: f32[D]; w: f32[D, D]",
    "y: f32[D]",
    "h[t, d] = first[d] if t < 0 else tanh(x[t, d] + sum(w[d, e] * h[t - 1, e] for e in range(D))); y[d] = h[S - 1, d]",
  ],
  "a triangular solve": [
    "a: f32[N, N]; b: f32[N]",
    "x: f32[N]",
    "x[i] = (b[i] - sum(a[i, j] * x[j] for j in range(i + 1, N))) / (4 + a[i, i] ** 2)",
  ],
  "a call on several leading axes": ["x: f32[A, B, N]; w: f32[N]", "y: f32[A, B, N]", "y = rms_norm(x, w, eps=0.5)"],
  "indices named like tensors": ["x: f32[N]; n: f32[N]", "y: f32[N]", "z[x] = n[x] ** 2; y[i] = z[i] * x[i]"],
};

test.each(Object.entries(STRUCTURES))("the gradient of %s agrees with finite differences", (_, parts) => {
  const spec = specOf(...parts);
  expect(differenceFault(spec, requireGradient(spec), smallArguments(spec))).toBeUndefined();
});

test("ties share a maximum's gradient, and a rectifier passes none at 0", () => {
  const spec = specOf("x: f32[N]", "y: f32[]", "y = max(x[n] for n in range(N)) + sum(max(x[n], 0) for n in range(N))");
  const tensors = { x: tensorFrom("f32", [4], [2, 0, 2, -1]), grad_y: tensorFrom("f32", [], [1]) };
  expect(tensorValues(evaluate(requireGradient(spec).step(), { tensors }).grad_x)).toEqual([1.5, 0, 1.5, 0]);
});

test.each([
  [
    "normalised weights",
    "p[m, n] = exp(s[m, n] - top[m]) / total[m]; y[m, e] = sum(p[m, n] * v[n, e] for n in range(N))",
  ],
  ["a last division", "y[m, e] = sum(exp(s[m, n] - top[m]) * v[n, e] for n in range(N)) / total[m]"],
])("weighted means that are spelt with %s save two numbers a row, and reuse their output", (_, last) => {
  const scores = "s[m, n] = sum(q[m, d] * k[n, d] for d in range(D)); top[m] = max(s[m, n] for n in range(N))";
  const total = "total[m] = sum(exp(s[m, n] - top[m]) for n in range(N))";
  const gradient = requireGradient(
    specOf("q: f32[M, D]; k: f32[N, D]; v: f32[N, E]", "y: f32[M, E]", `${scores}; ${total}; ${last}`),
  );
  expect(gradient.notes).toEqual([
    "No result changes with top, so no gradient flows through it.",
    expect.stringMatching(/^The forward pass saves (top, inverse_total|inverse_total, top)\.$/),
  ]);
  expect(gradient.backward.source).toContain("grad_total[m] = sum(grad_y[m, e] * y[m, e] for e in range(E))");
});

test("inputs that are only added share one gradient", () => {
  const { differentiated } = requireGradient(loadSpecs(["add_rms_norm"])[0]);
  expect(differentiated.map(({ output }) => output)).toEqual([0, 0, 1]);
});

test("what is saved follows the types, and a variable's integer types are left out", () => {
  const compute = "y[n] = x[n] / sum(x[j] ** 2 for j in range(N))";
  const { forward } = requireGradient(specOf("x: T[N]", "y: T[N]", compute, "types:\n  T: [i32, f16, f64]\n"));
  expect(forward?.bindings()).toEqual([
    { T: "f16", Wide: "f32" },
    { T: "f64", Wide: "f64" },
  ]);
});

test("a recurrence with no known end is refused, with the remedy", () => {
  const compute = "h[s, i] = x[i] if s <= 0 else h[s - 1, i ^ s] * 2; y[i] = h[1, i]";
  expect(() => requireGradient(specOf("x: f32[2 * N]", "y: f32[2 * N]", compute))).toThrow(
    "op has no gradient, since the steps of h along i have no known end. Give it a shape under locals.",
  );
});
