/** The provider c under the sanitizers, with another compiler, and on other instruction sets. */

import { loadSpecs, type Spec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { callThrough } from "../../../backends/test/c/foreign.ts";
import {
  buildLibrary,
  buildProgram,
  CLANG,
  GENERAL,
  NEON,
  PORTABLE,
  SANITIZED,
  skipWithout,
  type Toolchain,
} from "../../../backends/test/c/programs.ts";
import { usualTypes } from "../../src/inputs/index.ts";
import { describeVerification, verify } from "../../src/verify/index.ts";

/** Between them, these use every routine and every kind of access. */
const OPERATORS = [
  "paged_decode",
  "int4_matmul",
  "conv2d",
  "channels_first",
  "moe_route",
  "cumsum",
  "csr_matvec",
  "quantize_fp8",
  "dropout",
];

const RUNS: [string, Toolchain, "cpu" | "gpu"][] = [
  ["sanitizers", SANITIZED, "cpu"],
  ["the general form", GENERAL, "cpu"],
  ["portable", PORTABLE, "gpu"],
  ["Clang", CLANG, "gpu"],
  ["NEON", NEON, "cpu"],
];

test.for(RUNS)("%s", { timeout: 600_000 }, async ([, toolchain, typesAsOn], context) => {
  skipWithout(toolchain, context);
  const specs = loadSpecs(OPERATORS);
  const bindings = (spec: Spec) => [usualTypes(spec, typesAsOn)];
  const folder = await buildLibrary(specs, toolchain, { bindings });
  const runner = buildProgram("runner.c", folder, toolchain, ["-L.", "-leinkorn_ops", "-ldl"]);
  for (const spec of specs) {
    const options = { effort: "quick" as const, bindings: bindings(spec) };
    const verification = await verify(spec, async (_, input) => callThrough(runner, spec, input), options);
    expect.soft(verification.passed, describeVerification(verification)).toBe(true);
    expect(verification.cases).toBeGreaterThan(5);
  }
});
