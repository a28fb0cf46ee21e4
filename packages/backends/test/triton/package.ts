import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Case } from "@einkorn/bench";
import { compile, type GpuTarget, namedTarget, type Target } from "@einkorn/compiler";
import { loadSpecs, resolveShapes, type Spec } from "@einkorn/spec";
import type { TestContext } from "vitest";
import type { Unit } from "../../src/provider.ts";
import { hasPython } from "../../src/python/index.ts";
import type { CallOutline } from "../../src/tile-machine/provider.ts";
import { tritonProvider } from "../../src/triton/index.ts";
import { PACKAGES } from "../../src/triton/toolchain.ts";

export const H100 = namedTarget("h100") as GpuTarget;

export const beside = (name: string): string => fileURLToPath(new URL(name, import.meta.url));

export async function needsTriton(context: TestContext): Promise<void> {
  if (!(await hasPython(PACKAGES))) context.skip("Needs PyTorch and Triton: run `npx einkorn setup triton`");
}

export function unitOf(spec: Spec, bindings = spec.bindings()): Unit {
  return { spec, plans: bindings.map((types) => compile(spec.bind(types), H100).plan) };
}

export function outlineOf(workload: Case): CallOutline {
  const { shapes, params } = resolveShapes(workload.operator, workload);
  const layouts = workload.operator.tensors.map(({ name, dtype }) => [name, { dtype, shape: shapes[name] }]);
  return { layouts: Object.fromEntries(layouts), params };
}

/** Writes the package `ops` into the folder, and gives its path. */
export function writePackage(
  folder: string,
  units: readonly Unit[],
  provider = tritonProvider,
  target: Target = H100,
): string {
  for (const [path, text] of provider.print(units, { target, python: "ops" })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return join(folder, "ops");
}

/** The package that package_checks.py calls. */
export function writeCheckedPackage(folder: string): void {
  const names = ["softmax", "adamw", "matmul", "layer_norm", "cross_entropy", "varlen_attention", "int4_matmul"];
  writePackage(
    folder,
    loadSpecs(names).map((spec) => unitOf(spec)),
  );
}
