import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { loadProvider } from "@einkorn/backends";
import { namedTarget, PASS_NAMES, compile as runPasses } from "@einkorn/compiler";
import { closeProviders, compile } from "@einkorn/runtime";
import { evaluate, type Spec, storeValues, tensorValues } from "@einkorn/spec";
import { afterAll, describe, expect, test } from "vitest";
import { scratchFolder } from "../../../runtime/test/scratch.ts";
import { describeFailure, type Run, runTrial } from "./trial.ts";

afterAll(closeProviders);

const seeds = (count: number, first = 0) => Array.from({ length: count }, (_, offset) => first + offset);

async function expectAgreement(seed: number, prepare: (spec: Spec) => Run) {
  const failure = await runTrial(seed, prepare);
  expect(failure && describeFailure(failure)).toBeUndefined();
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

describe.each([
  ["c", 12],
  ["triton", 3],
])("provider %s", (provider, count) => {
  test.for(seeds(count, 11))("agrees with the evaluator on random spec %i", async (seed, context) => {
    const health = await (await loadProvider(provider)).doctor();
    if (health.runs === "unavailable") context.skip(`Needs the provider ${provider}: ${health.remedy}`);
    await expectAgreement(seed, (spec) => {
      const compiled = compile(spec, { provider });
      return (args) => compiled.call(args);
    });
  });
});

/** Seeds whose specs have the structure that a pass looks for. Any other pass gets a general one. */
const SEED_FOR: Record<string, number> = {
  "scatter-by-key": 2,
  "store-orders": 23,
  "fill-gaps": 211,
  "factor-sums": 8,
  "rescale-sums": 10,
  "running-reductions": 33,
  "protect-incoming": 13,
};

test.each(PASS_NAMES.map((name) => [name, SEED_FOR[name] ?? 15] as const))(
  "the pass %s alone keeps the evaluator's result",
  async (name, seed) => {
    const [provider, target, folder] = [await loadProvider("c"), namedTarget("host"), scratchFolder()];
    const load = async (spec: Spec) => {
      const unit = { spec, plans: [runPasses(spec.bind(), target, { passes: [name] }).plan] };
      for (const [path, text] of provider.print([unit], { target })) {
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), text);
      }
      await provider.build(folder, [unit], { target });
      return provider.load(folder, unit, { target });
    };
    let loaded: ReturnType<typeof load> | undefined;
    await expectAgreement(seed, (spec) => async (args) => {
      loaded ??= load(spec);
      return (await loaded).call(args);
    });
  },
);
