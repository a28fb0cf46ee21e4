import { compile, namedTarget } from "@einkorn/compiler";
import { evaluate, loadSpecs, tensorFrom, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { interpret } from "./machine/interpret.ts";
import { smallBlocks } from "./machine/small-blocks.ts";

test("a GPU finds the first ranks directly, by groups, by groups of groups and by merging, with ties in order", () => {
  const [[spec], target] = [loadSpecs(["top_k"]), namedTarget("h100")];
  const { plan } = compile(spec.bind({ T: "f32" }), target, { policy: smallBlocks(0, true) });
  const ways = new Set<string>();
  for (const length of [9, 40, 65, 250, 300]) {
    for (const k of [0n, 1n, 3n, 8n]) {
      const values = Array.from({ length: 2 * length }, (_, at) => (at * at * 31 + at) % 53);
      const args = { tensors: { x: tensorFrom("f32", [2, length], values) }, params: { k } };
      const { results, launched } = interpret(plan, target, args);
      expect(tensorValues(results.indices)).toEqual(tensorValues(evaluate(spec, args).indices));
      ways.add(launched.map(({ name }) => name).join());
    }
  }
  expect(ways.size).toBeGreaterThanOrEqual(4);
});
