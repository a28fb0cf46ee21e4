import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RunError } from "@einkorn/spec";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PythonWorker } from "../../src/python/index.ts";
import { beside, needsTriton, writeCheckedPackage } from "./package.ts";

const EVERYWHERE = [
  "imports_lazily",
  "names_bad_arguments",
  "merges_starred_axes",
  "refuses_overlap",
  "updates_interleaved_views",
  "follows_params",
  "keeps_few_layouts",
  "multiplies_any_layout",
  "keeps_sequences_apart",
  "unpacks_bytes",
];

/** Declares a test for each check of package_checks.py that holds on every device, and for `more`. */
export function testPackage(device: "cpu" | "cuda", more: readonly string[]): void {
  const folder = mkdtempSync(join(tmpdir(), "einkorn-test-"));
  const worker = new PythonWorker({ env: { TRITON_INTERPRET: device === "cpu" ? "1" : "0" } });
  const run = (check: string) => worker.call(beside("package_checks.py"), "run", { check, folder, device });
  beforeAll(() => writeCheckedPackage(folder));
  afterAll(async () => {
    await worker.close();
    rmSync(folder, { recursive: true });
  });

  test.for([...EVERYWHERE, ...more])("a package %s", async (check, context) => {
    await needsTriton(context);
    await expect(run(check)).resolves.toBeNull();
  });

  test("the device functions agree with PyTorch", async (context) => {
    await needsTriton(context);
    expect(await worker.call(beside("device_functions.py"), "wrong_results", { device })).toEqual([]);
  });

  test("row lengths from 1 to 2000 need at most 12 kernels", async (context) => {
    await needsTriton(context);
    const count = await worker.call(beside("package_checks.py"), "count_compiles", { folder, lengths: 2000 });
    expect(count).toBeLessThanOrEqual(12);
  });

  test("a bad index names its tensor, and the next call works", async (context) => {
    await needsTriton(context);
    const error = await run("fails_on_a_bad_index").catch((thrown) => thrown);
    expect(error).toBeInstanceOf(RunError);
    expect(error).toHaveProperty("message", expect.stringContaining("logits"));
    await expect(run("follows_params")).resolves.toBeNull();
  });
}
