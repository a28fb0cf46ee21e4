import { loadProvider } from "@einkorn/backends";
import { allSteps, compile, deriveShardings, namedTarget, requireGradient, skipUnwanted } from "@einkorn/compiler";
import { closeProviders } from "@einkorn/runtime";
import { loadSpecs } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { compileStep, stepOf } from "../../src/index.ts";
import { describeVerification, verify } from "../../src/verify/index.ts";

afterAll(closeProviders);

const specNamed = (name: string) => loadSpecs([name])[0];

test.for([
  ["c", "cross_entropy"],
  ["c", "rope"],
  ["triton", "rms_norm"],
  ["cutile", "attention"],
])("on %s, the kernels of the gradient of %s agree with its equations", async ([provider, name], context) => {
  const health = await (await loadProvider(provider)).doctor();
  if (health.runs === "unavailable") context.skip(`Needs the provider ${provider}: ${health.remedy}`);
  const step = stepOf(specNamed(name));
  const kernels = compileStep(step, { provider });
  const options = { effort: health.runs === "emulated" ? "emulated" : "quick", bindings: [{ T: "f32" }] } as const;
  const verification = await verify(step, (_, input) => kernels.call(input), options);
  expect(verification.passed, describeVerification(verification)).toBe(true);
});

test("a backward plan launches a product only if its gradient is wanted", () => {
  const { plan } = compile(requireGradient(specNamed("matmul")).backward.bind(), namedTarget("h100"));
  const guards = allSteps(skipUnwanted(plan).steps).flatMap((step) =>
    step.kind === "branch" && step.condition.kind === "symbol" && step.ifTrue[0].kind === "launch"
      ? step.condition.name
      : [],
  );
  expect(new Set(guards)).toEqual(new Set(["want_a", "want_b"]));
  expect(guards).toHaveLength(allSteps(plan.steps).filter(({ kind }) => kind === "launch").length);
});

test.each([
  ["matmul", "M: 0 whole 0; K: 1 0 partial; N: whole 1 1"],
  ["attention", "B: 0 0 0 0; E: whole whole 3 3; H,G: 1 1 1 1"],
  ["add_rms_norm", "M: 0 0 whole 0 0"],
  ["linear_gelu", "M: 0 whole whole 0; N: whole 0 0 1"],
  ["embedding_backward", "S: 0 0 partial; D: 1 whole 1"],
  ["selective_scan", "B: 0 0 whole 0 0 0; D: 2 2 0 whole whole 2; N: whole whole 1 2 2 partial"],
  ["batch_norm", "C: 1 0 0 0 0 1 0 0"],
  ["cumsum", "M: 0 0"],
  ["dropout", ""],
])("%s can be cut in these ways: %s", (name, ways) => {
  const rules = deriveShardings(specNamed(name).bind());
  expect(rules.map(({ sizes, placements }) => `${sizes}: ${Object.values(placements).join(" ")}`).join("; ")).toBe(
    ways,
  );
});
