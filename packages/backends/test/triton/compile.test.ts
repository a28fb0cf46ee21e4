import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Case, workloadsFor } from "@einkorn/bench";
import { kernelsOf, type Step } from "@einkorn/compiler";
import { builtInSpecs, loadSpecs, type Spec } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { PythonWorker } from "../../src/python/index.ts";
import { type CompiledKernel, closeWorkers, compileCall } from "../../src/triton/toolchain.ts";
import { beside, H100, needsTriton, outlineOf, unitOf, writePackage } from "./package.ts";

const root = mkdtempSync(join(tmpdir(), "einkorn-test-"));
afterAll(async () => {
  await closeWorkers();
  rmSync(root, { recursive: true });
});

function compileWorkload(
  spec: Spec,
  workload: Case,
  unit = unitOf(spec, [workload.operator.types]),
): Promise<CompiledKernel[]> {
  const folder = writePackage(mkdtempSync(join(root, spec.name)), [unit]);
  return compileCall(folder, spec, outlineOf(workload), H100);
}

async function instructionsOf(name: string): Promise<string> {
  const [spec] = loadSpecs([name]);
  const kernels = await compileWorkload(spec, workloadsFor(spec, "gpu")[0]);
  return kernels.flatMap(({ instructions }) => Object.keys(instructions)).join("\n");
}

test.for(loadSpecs([...builtInSpecs().values()]))(
  "the GPU workloads of $name compile for sm_90",
  async (spec, context) => {
    await needsTriton(context);
    for (const workload of workloadsFor(spec, "gpu")) {
      expect(await compileWorkload(spec, workload)).not.toEqual([]);
    }
  },
);

test.for([
  ["int4_matmul", { x: ["f32", 2], packed: ["u8", 1, 1], scales: ["f32", 1, 1] }],
  ["attention", { q: ["f16", 1, 1, 35, 18], k: ["f16", 1, 1, 19, 18], v: ["f16", 1, 1, 19, 2] }],
  [
    "selective_scan",
    {
      x: ["f32", 1, 2, 1],
      step: ["f32", 1, 2, 1],
      decay: ["f32", 1, 5003],
      into: ["f32", 1, 2, 5003],
      outof: ["f32", 1, 2, 5003],
    },
  ],
])("%s compiles for sm_90 at extreme sizes", async ([name, tensors], context) => {
  await needsTriton(context);
  const [spec] = loadSpecs([name]);
  const layouts = Object.fromEntries(
    Object.entries(tensors).map(([key, [dtype, ...shape]]) => [key, { dtype, shape }]),
  );
  const folder = writePackage(mkdtempSync(join(root, name)), [unitOf(spec)]);
  expect(await compileCall(folder, spec, { layouts, params: {} }, H100)).not.toEqual([]);
});

/** The steps with both arms of every branch taken, one after the other. */
function takeEveryBranch(steps: readonly Step[]): Step[] {
  return steps.flatMap((step): Step[] => {
    if (step.kind !== "branch") return [step];
    const condition = { kind: "literal", type: "bool", axes: [], value: true } as const;
    return [step.ifTrue, step.ifFalse].map((arm) => ({
      ...step,
      condition,
      ifTrue: takeEveryBranch(arm),
      ifFalse: [],
    }));
  });
}

const CORE = loadSpecs(["softmax", "add_rms_norm", "swiglu", "matmul", "attention", "paged_decode"]);

test.for(CORE)("every kernel variant of $name compiles for sm_90", async (spec, context) => {
  await needsTriton(context);
  const [workload] = workloadsFor(spec, "gpu");
  const [plan] = unitOf(spec, [workload.operator.types]).plans;
  const unit = { spec, plans: [{ ...plan, steps: takeEveryBranch(plan.steps) }] };
  expect(await compileWorkload(spec, workload, unit)).toHaveLength(kernelsOf(plan).length);
});

test.for(["matmul", "attention", "grouped_matmul"])("%s feeds tensor cores by TMA", async (name, context) => {
  await needsTriton(context);
  const instructions = await instructionsOf(name);
  expect(instructions).toContain("wgmma");
  expect(instructions).toContain("cp.async.bulk.tensor");
  expect(instructions).not.toMatch(/cp\.async\.c[ag]/);
});

test.for(["softmax", "swiglu", "add_rms_norm"])("%s moves 16 bytes at a time", async (name, context) => {
  await needsTriton(context);
  expect((await instructionsOf(name)).split("\n")).toEqual(["ld.global.v4.b32", "st.global.v4.b32"]);
});

test("the device functions compile for sm_90", async (context) => {
  await needsTriton(context);
  const worker = new PythonWorker({ env: { TRITON_INTERPRET: "0" } });
  context.onTestFinished(() => worker.close());
  expect(await worker.call(beside("device_functions.py"), "compiled_count")).toBeGreaterThan(20);
});
