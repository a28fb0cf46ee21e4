/** What the scratchpad family makes of the built-in operators, and its other ways on targets with little memory. */

import { namedTarget, compile as runPasses, type ScratchpadTarget } from "@einkorn/compiler";
import { compile } from "@einkorn/runtime";
import { installPath, loadSpecs, parseSpec, type Spec } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { footprint } from "../../backends/test/bangc/footprint.ts";
import { survey } from "../../compiler/test/machine/interpret.ts";
import { usualTypes, workloadsFor } from "../src/inputs/index.ts";
import { flatShape } from "../src/inputs/scope.ts";
import { describeVerification, verify } from "../src/verify/index.ts";
import { subjectFor } from "./conformance/harness.ts";
import { describeFailure, runTrial } from "./random/trial.ts";

const MLU370 = namedTarget("mlu370") as ScratchpadTarget;
/** Small inputs take many turns of every loop here, and each task many programs. */
const SMALL = { ...MLU370, cores: 4, localBytes: 16384, weightBytes: 4096, alignmentBytes: 16, matrixColumns: 8 };
/** No tile fits here, so every kernel takes its general form. */
const CRAMPED = { ...SMALL, localBytes: 2032, alignmentBytes: 512 };

/** The kernels of a spec's workloads that would run in scalar loops, or on one core. */
function slowKernels(spec: Spec): string[] {
  return workloadsFor(spec, "gpu").flatMap((workload) => {
    const { operator, params } = workload;
    const extents = Object.fromEntries(operator.tensors.map((tensor) => [tensor.name, flatShape(workload, tensor)]));
    const { launched, symbols } = survey(runPasses(operator, MLU370).plan, MLU370, extents, params);
    const needs = launched.map((kernel) => ({ name: kernel.name, ...footprint(kernel, MLU370, symbols) }));
    return needs
      .filter(({ fits, task }) => !fits || task.sharing === "unsafe")
      .map(({ name, bytes }) => `${spec.name} ${name}: ${bytes}`);
  });
}

test("every kernel of every workload fits the MLU370's memories, and runs on all of its cores", () => {
  expect(loadSpecs([installPath("operators")]).flatMap(slowKernels)).toEqual([]);
});

test("tiles shrink where a kernel reads many tensors", () => {
  const names = Array.from({ length: 24 }, (_, at) => `x${at}`);
  const inputs = names.map((name) => `  ${name}: f32[N]\n`).join("");
  const total = names.map((name) => `${name}[i]`).join(" + ");
  expect(
    slowKernels(parseSpec(`name: many\ninputs:\n${inputs}outputs:\n  y: f32[N]\ncompute: y[i] = ${total}`)),
  ).toEqual([]);
});

test("a product is double-buffered and runs on the matrix unit, and a row kernel has no scalar loop", async () => {
  const vectorForm = async (name: string) =>
    (await compile(name, { provider: "bangc" }).inspect({ T: "f16" })).source.split("_start(const")[0];
  expect(await vectorForm("matmul")).toMatch(/__sync\(\);.*ek_prefetch\(a_next.*ek_prefetch\(b_next.*ek_multiply\(/s);
  expect((await vectorForm("rms_norm")).match(/for \(int64_t \w+/g)).toEqual(["for (int64_t program"]);
});

describe.each([
  [
    "a small target",
    SMALL,
    ["attention", "int8_matmul", "conv2d", "cumsum", "histogram", "top_k", "embedding_backward"],
  ],
  ["the general form", CRAMPED, ["linear_gelu", "moe_route", "cumsum", "histogram"]],
])("%s", async (_, target, operators) => {
  await subjectFor("bangc");
  const options = { provider: "bangc", target };

  test.for(loadSpecs(operators))("$name", async (spec) => {
    const { call } = compile(spec, options);
    const bindings = [usualTypes(spec, "gpu")];
    const verification = await verify(spec, (_, input) => call(input), { effort: "quick", bindings });
    expect(verification.passed, describeVerification(verification)).toBe(true);
  });

  test.for([11, 12, 13])("random spec %i", async (seed) => {
    const failure = await runTrial(seed, (spec) => compile(spec, options).call);
    expect(failure && describeFailure(failure)).toBeUndefined();
  });
});
