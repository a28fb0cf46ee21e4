import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Case, workloadsFor } from "@einkorn/bench";
import { builtInSpecs, loadSpecs, resolveShapes, type Spec } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { PythonWorker } from "../../src/python/index.ts";
import { type CompiledKernel, closeWorkers, compileCall } from "../../src/triton/toolchain.ts";
import { beside, H100, needsTriton, unitOf, writePackage } from "./package.ts";

const root = mkdtempSync(join(tmpdir(), "einkorn-test-"));
afterAll(async () => {
  await closeWorkers();
  rmSync(root, { recursive: true });
});

function compileWorkload(spec: Spec, workload: Case): Promise<CompiledKernel[]> {
  const { operator } = workload;
  const folder = writePackage(mkdtempSync(join(root, spec.name)), [unitOf(spec, [operator.types])]);
  const { shapes, params } = resolveShapes(operator, workload);
  const layouts = Object.fromEntries(operator.tensors.map(({ name, dtype }) => [name, { dtype, shape: shapes[name] }]));
  return compileCall(folder, spec, { layouts, params }, H100);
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

test.for(["matmul", "attention", "varlen_attention"])("%s feeds tensor cores by TMA", async (name, context) => {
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
