/** Verifies every built-in operator at small sizes, in one combination of types each. */

import { installPath, loadSpecs } from "@einkorn/spec";
import { test } from "vitest";
import { usualTypes } from "../../src/inputs/index.ts";
import { subjectFor } from "./harness.ts";

export async function library(provider: string, device: "cpu" | "gpu"): Promise<void> {
  const { verifies } = await subjectFor(provider);
  for (const spec of loadSpecs([installPath("operators")])) {
    test(spec.name, () => verifies(spec.name, { bindings: [usualTypes(spec, device)] }));
  }
}
