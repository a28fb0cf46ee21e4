import { namedTarget, compile as runPasses } from "@einkorn/compiler";
import { asAnyLayout, evaluateLayout, offsetAt } from "@einkorn/layout";
import {
  allocateTensor,
  installPath,
  loadSpec,
  parseSpec,
  RunError,
  type Tensor,
  tensorFrom,
  tensorValues,
} from "@einkorn/spec";
import { afterAll, describe, expect, test } from "vitest";
import { closeProviders, compile } from "../src/index.ts";

afterAll(closeProviders);

const [M, N] = [8, 32];
const counting = (shape: number[], from = 1) =>
  tensorFrom(
    "f32",
    shape,
    Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, at) => from + at),
  );

/** The tensor that holds `logical` in a layout, by the algebra alone. */
function stored(logical: Tensor, text: string, shape: number[], filler = 0): Tensor {
  const layout = asAnyLayout(
    evaluateLayout(text.replace("?", "N // 8").replace(/\bM\b/g, `${M}`).replace(/\bN\b/g, `${N}`)),
  );
  const tensor = allocateTensor("f32", shape);
  tensor.data.fill(filler);
  for (const [at, value] of tensorValues(logical).entries()) {
    const place = offsetAt(layout, [Math.floor(at / N), at % N]);
    tensor.data[
      Array.isArray(place) ? place.reduce((sum, each, axis) => sum + each * tensor.strides[axis], 0) : place
    ] = value;
  }
  return tensor;
}

/** It reads, scatters to, defines, recurs over and passes on tensors that all have the layout. */
const everyUse = (layout?: string) =>
  parseSpec(`name: every_use
inputs:
  like: f32[M, N]
  x: f32[M, N]
  rows: i32[2]
inouts:
  cache: f32[M, N]
  state: f32[M, N]
outputs:
  running: f32[M, N]
  called: f32[M, N]
${layout ? `layouts:\n${["x", "cache", "state", "running", "called"].map((name) => `  ${name}: ${layout}`).join("\n")}` : ""}
compute: |
  cache[rows[r], n] += (x[r, N - 1 - n] for r in range(2) for n in range(N))
  state[m, n] = state[M - 1 - m, n] + new(cache)[m, n]
  running[m, n] = x[m, n] + (running[m - 1, n] if m > 0 else like[m, n])
  called = relu(state)
`);

const LAYOUTS: [string, number[], string[]][] = [
  ["(M,N):(1,M)", [N, M], []],
  ["(M,(8,?)):(8,(1,8*M))", [4, M, 8], ["c"]],
  ["((2,M//2),(8,?)):((1E3,1E1),(1E2,1E0))", [4, 4, 8, 2], []],
  ["(M,(12,ceil_div(N,12))):(1E1,(1E2,1E0))", [3, M, 12], []],
  ["(M,N):(N+3,1)", [M * (N + 3) - 3], ["c"]],
  ["S<2,1,2> o ((4,M//4),(8,?)):((8,4*N),(1,32))", [2, 4, 4, 8], ["c"]],
  ["blocked_product((4,8):(8,1), (M//4,N//8):(1,M//4))", [4, 2, 4, 8], []],
];

describe.each(
  LAYOUTS.flatMap(([layout, shape, more]) => ["reference", ...more].map((provider) => ({ layout, shape, provider }))),
)("$layout on $provider", ({ layout, shape, provider }) => {
  const operator = compile(everyUse(layout), { provider });
  const plain = () => ({
    like: counting([M, N]),
    x: counting([M, N], 7),
    rows: tensorFrom("i32", [2], [5, 2]),
    cache: counting([M, N], 3),
    state: counting([M, N], -40),
  });
  const laidOut = () => ({
    ...plain(),
    ...Object.fromEntries(["x", "cache", "state"].map((name) => [name, stored(plain()[name], layout, shape, -1)])),
  });

  test("gives what the equations give with no layout, and keeps an inout's gaps", async () => {
    const wanted = await compile(everyUse(), { provider: "reference" }).call({ tensors: plain() });
    const got = await operator.call({ tensors: laidOut() });
    for (const [name, tensor] of Object.entries(wanted)) {
      expect(got[name].shape).toEqual(shape);
      expect(tensorValues(got[name]), name).toEqual(
        tensorValues(stored(tensor, layout, shape, name in plain() ? -1 : 0)),
      );
    }
  });

  test("faults on a subscript outside the shape that the equations see", async () => {
    for (const row of [-1, M])
      await expect(
        operator.call({ tensors: { ...laidOut(), rows: tensorFrom("i32", [2], [0, row]) } }),
      ).rejects.toThrow(RunError);
  });
});

const withLayout = (entry: string, more = "") =>
  parseSpec(
    `name: copy\ninputs:\n  x: f32[M, N]\n${more}outputs:\n  y: f32[M, N]\nlayouts:\n  ${entry}\ncompute: |\n  y[m, n] = x[m, n]\n`,
  );

test("a size comes from a count of blocks, or else must be a whole number of them", async () => {
  const blocked = "(M,(8,?)):(1E1,(1E2,1E0))";
  expect(withLayout(`x: ${blocked}`).tensors[0].text).toBe("f32[N//8, M, 8]");
  const { y } = await compile(withLayout(`x: ${blocked}`), { provider: "reference" }).call({
    tensors: { x: counting([3, 2, 8]) },
  });
  expect(y.shape).toEqual([2, 24]);
  const uneven = compile(withLayout(`y: ${blocked}`), { provider: "reference" }).call({
    tensors: { x: counting([2, 12]) },
  });
  await expect(uneven).rejects.toThrow("N % 8 == 0");
});

test.each([
  ["z: list", "7:3: `z` is not an input, inout or output"],
  ["y: list", "7:6: Only a required input or inout"],
  ["x: (M,N,2):(1,M,M*N)", "7:6: The layout has 3 modes, and the tensor 2 axes"],
  ["x: (M,Q):(1,M)", "7:9: `Q` is no size"],
  ["x: (M,N):(1,?)", "A stride may not be `?`"],
  ["x: (M,(?,?)):(1E0,(1E1,1E2))", "Only one size"],
  ["x: (M,N):(1E0,1)", "each stride must name one axis"],
  ["x: (M,N):(N+1,1)", "no argument gives the size `M`"],
  ["y: (M,N):(0,1)", "two elements in one place"],
  ["y: (M,N):(-N,1)", "may not be negative"],
  ["y: S<3,0,3> o (M,N):(N,1)", "runs of 64 elements"],
  ["y: (M,N:(1,M)", "7:9: The shape N and the stride"],
  ["y: 1E0", "must be `list`, or a layout"],
])("the layout %s is refused", (entry, message) => {
  expect(() => withLayout(entry)).toThrow(message);
});

test.each(["avx512", "h100"])("on %s, a blocked weight is read with no division", (target) => {
  const spec = loadSpec(installPath("examples/layouts/blocked_matmul.yaml"));
  const products = runPasses(spec.bind(), namedTarget(target))
    .printStage("tiles")
    .split("\n")
    .filter((line) => line.includes("dot_"));
  expect(products).not.toEqual([]);
  for (const line of products) expect(line).toMatch(/b\[n_outer, k\w*, n_inner\]/);
});
