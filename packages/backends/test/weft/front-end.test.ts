import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { workloadsFor } from "@einkorn/bench";
import { compile, namedTarget } from "@einkorn/compiler";
import { builtInSpecs, loadSpecs, parseSpec, type Spec } from "@einkorn/spec";
import { afterAll, beforeEach, expect, test } from "vitest";
import { PythonWorker, pythonParams } from "../../src/python/index.ts";
import { weftProvider } from "../../src/weft/index.ts";
import { beside, needsTriton, outlineOf, writePackage } from "../triton/package.ts";

const FUNCTIONS = parseSpec(
  `name: functions
types: {T: [f64]}
inputs: {x: "T[N]", z: "f8e5m2[N]"}
params: {p: T = 0.1}
outputs: {y: "T[N]", w: "f8e5m2[N]"}
compute: |
  y[n] = erf(x[n]) + erfc(x[n]) + lgamma(x[n]) + cos(x[n]) + tanh(x[n]) + ceil(x[n]) + log2(x[n]) + x[n] ** p + x[n] % p
  w[n] = z[n] * 3`,
  "functions.yaml",
);

const CHECKS = beside("../weft/package_checks.py");
const RVV = namedTarget("rvv");
const root = mkdtempSync(join(tmpdir(), "einkorn-test-"));
const [compiler, interpreter] = ["0", "1"].map((TRITON_INTERPRET) => new PythonWorker({ env: { TRITON_INTERPRET } }));

beforeEach(needsTriton);
afterAll(async () => {
  await Promise.all([compiler.close(), interpreter.close()]);
  rmSync(root, { recursive: true });
});

function packageOf(spec: Spec, types: Parameters<Spec["bind"]>[0]): string {
  const plans = [compile(spec.bind(types), RVV, { wholeTiles: true }).plan];
  return writePackage(mkdtempSync(join(root, spec.name)), [{ spec, plans }], weftProvider, RVV);
}

test.for([...loadSpecs([...builtInSpecs().values()]), FUNCTIONS])(
  "$name uses only operations that Weft has",
  async (spec) => {
    const [workload] = workloadsFor(spec, "cpu");
    const { layouts, params } = outlineOf(workload);
    const args = {
      folder: packageOf(spec, workload.operator.types),
      name: spec.name,
      layouts,
      params: pythonParams(params),
    };
    const { launches, unknown } = await compiler.call<{ launches: number; unknown: string[] }>(
      CHECKS,
      "operations",
      args,
    );
    expect(launches).toBeGreaterThan(0);
    expect(unknown).toEqual([]);
  },
);

test("without Weft, a package says what it needs", async () => {
  const folder = packageOf(FUNCTIONS, { T: "f64" });
  await expect(compiler.call(CHECKS, "import_kernels", { folder, name: "functions" })).rejects.toThrow(
    /need Weft.*TRITON_INTERPRET=1/,
  );
});

test("a package takes NumPy arrays, and all the digits of an f64 param", async () => {
  const spec = parseSpec(
    'name: shift\ninputs: {x: "f64[N]"}\nparams: {by: f64}\noutputs: {y: "f64[N]"}\ncompute: y[n] = x[n] + by',
    "shift.yaml",
  );
  await expect(interpreter.call(CHECKS, "takes_arrays", { folder: packageOf(spec, {}) })).resolves.toBeNull();
});
