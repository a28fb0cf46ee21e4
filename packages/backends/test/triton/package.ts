import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile, type GpuTarget, namedTarget } from "@einkorn/compiler";
import { loadSpecs, type Spec } from "@einkorn/spec";
import type { TestContext } from "vitest";
import type { Unit } from "../../src/provider.ts";
import { hasPython } from "../../src/python/index.ts";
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

/** Writes the package `ops` into the folder, and gives its path. */
export function writePackage(folder: string, units: readonly Unit[]): string {
  for (const [path, text] of tritonProvider.print(units, { target: H100, python: "ops" })) {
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
