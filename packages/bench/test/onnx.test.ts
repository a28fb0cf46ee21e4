import { evaluate, installPath, loadSpecs, parseSpec } from "@einkorn/spec";
import { beforeEach, expect, test } from "vitest";
import { benchmark } from "../src/benchmark.ts";
import { sampleArguments } from "../src/inputs/index.ts";
import { declaredCase } from "../src/inputs/workloads.ts";
import { disagreement } from "../src/measure/agreement.ts";
import { findOnnx, onnxPeer } from "../src/peers/onnx.ts";

const runtime = findOnnx();
beforeEach((context) => {
  if (!runtime) context.skip("Needs onnxruntime-node beside Einkorn, or in NODE_PATH");
});

for (const spec of loadSpecs([installPath("operators")]).filter(({ onnx }) => onnx)) {
  test(`the ONNX nodes of ${spec.name} agree with its equations`, async () => {
    const [workload] = spec.workloads;
    const sizes = Object.fromEntries(Object.entries(workload.sizes).map(([name, size]) => [name, Math.min(size, 8)]));
    const params = Object.entries(workload.params).map(([name, value]) => [name, Number(value) > 3 ? 3 : value]);
    const chosen = declaredCase(spec, { ...workload, sizes, params: Object.fromEntries(params) }, {});
    const input = sampleArguments(chosen);
    const peer = await onnxPeer(runtime, spec, spec.onnx, input);
    const want = evaluate(spec, input);
    expect(Object.keys(peer.results)).toEqual(Object.keys(want));
    expect(disagreement(spec, chosen.operator, peer.results, want)).toBeUndefined();
    await peer.release();
  });
}

test("it is timed with no Python, and left out where it is wrong or refuses the nodes", async () => {
  const text = (op: string) => `name: size
inputs:
  x: f32[N]
outputs:
  y: f32[N]
compute: y[n] = abs(x[n])
workloads:
  - {device: cpu, sizes: {N: 100}}
onnx:
  nodes:
    - {op: ${op}, inputs: [x], outputs: [y]}
`;
  const specs = ["Abs", "Neg", "Unheard"].map((op) => parseSpec(text(op)));
  const { operators, summary } = await benchmark(specs, { peers: ["onnx"], unfused: false });
  expect(operators.map(({ workloads }) => workloads[0].baselines)).toMatchObject([
    [{ kind: "outside", library: expect.stringMatching(/^onnxruntime-node \d/), time: {} }],
    [{ failure: expect.stringContaining("Its result is wrong") }],
    [{ failure: expect.stringContaining("Unheard") }],
  ]);
  expect(summary).toMatchObject({ failures: 0, lead: undefined, overPeers: { cases: 1 } });
});
