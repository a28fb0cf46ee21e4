import { loadProvider } from "@einkorn/backends";
import { compile, namedTarget, PASS_NAMES } from "@einkorn/compiler";
import { closeProviders } from "@einkorn/runtime";
import { evaluate, parseSpec, type Spec, storeValues, tensorValues } from "@einkorn/spec";
import { afterAll, describe, expect, test } from "vitest";
import { interpretedTrial } from "./interpreted.ts";
import { randomSpec } from "./statements.ts";
import { describeFailure, type Failure, providerTrial, type Run, runTrial } from "./trial.ts";

afterAll(closeProviders);

const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);

async function expectAgreement(trial: Promise<Failure | undefined>) {
  const failure = await trial;
  expect.soft(failure && describeFailure(failure)).toBeUndefined();
}

test("random specs are valid, and the comparison sees results that are off by 1%", async () => {
  const skewed =
    (spec: Spec): Run =>
    async (args) => {
      const results = evaluate(spec, args);
      for (const tensor of Object.values(results))
        storeValues(
          tensor,
          tensorValues(tensor).map((value) => value * 1.01),
        );
      return results;
    };
  let seen = 0;
  for (const seed of seeds(100)) if (await runTrial(seed, skewed)) seen++;
  expect(seen).toBeGreaterThan(70);
});

// The later seeds compare lanes with a wide integer, divide a clamped index, and scan with no lanes.
describe.each([
  ["c", [...seeds(16), 382, 1152]],
  ["triton", [...seeds(6), 127]],
])("provider %s", (provider, chosen) => {
  test.for(chosen)("agrees with the evaluator on random spec %i", async (seed, context) => {
    const health = await (await loadProvider(provider)).doctor();
    if (health.runs === "unavailable") context.skip(`Needs the provider ${provider}: ${health.remedy}`);
    await expectAgreement(providerTrial(seed, provider));
  });
});

/** Seeds with a structure that few have, such as a loop whose ends come from a scan. */
const RARE = [1213];

test.for(["avx2", "h100"])("interpreted plans for %s agree with the evaluator", async (target) => {
  for (const seed of [...seeds(150), ...RARE]) await expectAgreement(interpretedTrial(seed, target));
});

test("each pass alone keeps the evaluator's result", async () => {
  const tried = new Map(PASS_NAMES.map((name) => [name, 0]));
  for (const seed of seeds(150)) {
    const { stages, printStage } = compile(parseSpec(String(randomSpec(seed))).bind(), namedTarget("h100"));
    for (const [name, count] of tried) {
      if (count >= 4 || printStage(name) === printStage(stages[stages.indexOf(name) - 1])) continue;
      tried.set(name, count + 1);
      await expectAgreement(interpretedTrial(seed, "h100", { passes: [name] }));
    }
  }
  expect([...tried.values()].filter((count) => count > 0).length).toBeGreaterThan(7);
});
