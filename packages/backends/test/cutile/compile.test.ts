import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { workloadsFor } from "@einkorn/bench";
import { builtInSpecs, loadSpecs, parseSpec } from "@einkorn/spec";
import { afterAll, beforeEach, expect, test } from "vitest";
import { cutileProvider } from "../../src/cutile/index.ts";
import { hasPython, PythonWorker } from "../../src/python/index.ts";
import { compileOutline } from "../../src/tile-machine/provider.ts";
import { beside, H100, outlineOf, unitOf, writePackage } from "../triton/package.ts";

const root = mkdtempSync(join(tmpdir(), "einkorn-test-"));
const cubins = join(root, "cubins");
const worker = new PythonWorker({ env: { EINKORN_CUBINS: cubins } });

beforeEach(async (context) => {
  const ready = await hasPython(["torch", "cuda-tile", "nvidia-cuda-tileiras"]);
  if (!ready) context.skip("Needs cuTile: run `npx einkorn setup cutile`");
});
afterAll(async () => {
  await worker.close();
  rmSync(root, { recursive: true });
});

test.for(loadSpecs([...builtInSpecs().values()]))(
  "the first GPU workload of $name compiles to sm_90 cubins",
  async (spec) => {
    const [workload] = workloadsFor(spec, "gpu");
    const unit = unitOf(spec, [workload.operator.types]);
    const folder = writePackage(mkdtempSync(join(root, spec.name)), [unit], cutileProvider);
    const kernels = await compileOutline<{ name: string }>(worker, folder, spec, outlineOf(workload), H100);
    expect(kernels).not.toEqual([]);
    for (const { name } of kernels) {
      expect(name).toMatch(/\.sm_90\.cubin$/);
      expect(readFileSync(join(cubins, name), "latin1").slice(0, 4)).toBe("\x7fELF");
    }
  },
);

test.for(["needs_no_assembler_once_prebuilt", "passes_what_the_cubin_takes"])("a package %s", async (check) => {
  const units = loadSpecs(["matmul", "rms_norm"]).map((spec) => unitOf(spec, [{ T: "bf16" }]));
  const folder = writePackage(mkdtempSync(join(root, "package")), units, cutileProvider);
  await expect(worker.call(beside("../cutile/package_checks.py"), check, { folder })).resolves.toBeNull();
});

test("an f64 literal reaches the assembler with all its digits", async () => {
  const spec = parseSpec(
    'name: tenth\ninputs: {x: "f64[N]"}\noutputs: {y: "f64[N]"}\ncompute: y[n] = erf(x[n] * 0.1)',
    "tenth.yaml",
  );
  const folder = writePackage(mkdtempSync(join(root, "package")), [unitOf(spec)], cutileProvider);
  const numbers = [0.1, 1.1283791670955126, Math.fround(0.1)];
  expect(await worker.call(beside("../cutile/package_checks.py"), "holds", { folder, numbers })).toEqual([
    true,
    true,
    false,
  ]);
});
