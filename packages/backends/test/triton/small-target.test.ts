import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { workloadsFor } from "@einkorn/bench";
import { namedTarget } from "@einkorn/compiler";
import { build } from "@einkorn/runtime";
import { loadSpecs, resolveShapes } from "@einkorn/spec";
import { expect, test } from "vitest";
import { closeWorkers, compileCall } from "../../src/triton/toolchain.ts";
import { needsTriton } from "./package.ts";

test("attention as planned fits the Ada card, at a head size of 128", async (context) => {
  await needsTriton(context);
  const out = mkdtempSync(join(tmpdir(), "einkorn-test-"));
  context.onTestFinished(async () => {
    await closeWorkers();
    rmSync(out, { recursive: true });
  });
  const target = namedTarget("rtx4090");
  const [spec] = loadSpecs(["attention"]);
  await build([spec], { provider: "triton", target, out, python: "ops", gradients: false });
  const [workload] = workloadsFor(spec, "gpu");
  expect(workload.sizes.D).toBe(128);
  const { shapes, params } = resolveShapes(workload.operator, workload);
  const layouts = workload.operator.tensors.map(({ name, dtype }) => [name, { dtype, shape: shapes[name] }]);
  // With room to spare, the package drops no stage to make a kernel fit.
  const roomy = { ...target, sharedMemoryBytes: 2 ** 20 };
  const kernels = await compileCall(join(out, "ops"), spec, { layouts: Object.fromEntries(layouts), params }, roomy);
  expect(kernels).not.toEqual([]);
  for (const { sharedBytes } of kernels) expect(sharedBytes).toBeLessThanOrEqual(target.sharedMemoryBytes);
});
