import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { workloadsFor } from "@einkorn/bench";
import { build } from "@einkorn/runtime";
import { loadSpecs, resolveShapes } from "@einkorn/spec";
import { expect, test } from "vitest";
import { closeWorkers, compileCall } from "../../src/triton/toolchain.ts";
import { H100, needsTriton } from "./package.ts";

test("tiles fit a target with 99 KiB of shared memory, at a head size of 128", async (context) => {
  await needsTriton(context);
  const out = mkdtempSync(join(tmpdir(), "einkorn-test-"));
  context.onTestFinished(async () => {
    await closeWorkers();
    rmSync(out, { recursive: true });
  });
  const target = { ...H100, name: "small", capability: 89, sharedMemoryBytes: 99 * 1024, tensorCopy: false };
  const [spec] = loadSpecs(["attention"]);
  await build([spec], { provider: "triton", target, out, python: "ops" });
  const [workload] = workloadsFor(spec, "gpu");
  expect(workload.sizes.D).toBe(128);
  const { shapes, params } = resolveShapes(workload.operator, workload);
  const layouts = workload.operator.tensors.map(({ name, dtype }) => [name, { dtype, shape: shapes[name] }]);
  const kernels = await compileCall(join(out, "ops"), spec, { layouts: Object.fromEntries(layouts), params }, target);
  expect(kernels).not.toEqual([]);
  for (const { sharedBytes } of kernels) expect(sharedBytes).toBeLessThanOrEqual(target.sharedMemoryBytes);
});
