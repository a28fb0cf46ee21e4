import { loadProvider } from "@einkorn/backends";
import { compile, namedTarget } from "@einkorn/compiler";
import { closeProviders, compile as compileFor } from "@einkorn/runtime";
import { evaluate, type Spec, type Tensor, tensorValues } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { interpret } from "../../../compiler/test/machine/interpret.ts";
import { smallBlocks } from "../../../compiler/test/machine/small-blocks.ts";
import { randomConvolution } from "./convolutions.ts";
import type { Run } from "./trial.ts";

afterAll(closeProviders);

const seeds = (count: number) => Array.from({ length: count }, (_, seed) => seed);

/** Adding 0 makes -0 into 0. */
const valuesOf = (results: Record<string, Tensor>) =>
  Object.values(results).map((tensor) => tensorValues(tensor).map((value) => value + 0));

async function expectExact(seed: number, prepare: (spec: Spec) => Run) {
  const { spec, calls } = randomConvolution(seed);
  const run = prepare(spec);
  for (const args of calls) expect(valuesOf(await run(args)), spec.source).toEqual(valuesOf(evaluate(spec, args)));
}

test.for(seeds(30).flatMap((seed) => ["avx2", "h100"].map((name) => [seed, name] as const)))(
  "convolution %i is right as planned for %s",
  ([seed, name]) =>
    expectExact(seed, (spec) => {
      const target = namedTarget(name);
      const policy = seed % 3 === 0 ? undefined : smallBlocks(seed % 8, target.kind === "gpu");
      const { plan } = compile(spec.bind(), target, { policy, cooperative: true });
      return async (args) => interpret(plan, target, args).results;
    }),
);

test.for([...seeds(8).map((seed) => [seed, "c"] as const), ...seeds(3).map((seed) => [seed, "triton"] as const)])(
  "convolution %i is right on %s",
  async ([seed, provider], context) => {
    const health = await (await loadProvider(provider)).doctor();
    if (health.runs === "unavailable") context.skip(`Needs the provider ${provider}: ${health.remedy}`);
    await expectExact(seed, (spec) => compileFor(spec, { provider }).call);
  },
);
