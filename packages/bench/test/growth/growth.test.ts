/** Work and memory grow no faster than an operator's mathematics needs. They are counted here, and timed by main.ts. */

import { join } from "node:path";
import { compile, namedTarget } from "@einkorn/compiler";
import { installPath, loadSpecs } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { interpret } from "../../../compiler/test/machine/interpret.ts";
import { smallBlocks } from "../../../compiler/test/machine/small-blocks.ts";
import { footprint, sampleArguments } from "../../src/inputs/case.ts";
import { workloadsFor } from "../../src/inputs/index.ts";
import { evenCase, neededGrowth, planned, tenfold } from "./cases.ts";

const LIBRARY = loadSpecs([installPath("operators")]);

describe.each([
  ["cpu", "avx2"],
  ["gpu", "h100"],
] as const)("for a %s", (device, targetName) => {
  const target = namedTarget(targetName);

  test.for(LIBRARY)("the plan of $name keeps pace when any one size is ten times the usual", (spec) => {
    const [usual] = workloadsFor(spec, device);
    const { plan } = compile(usual.operator, target);
    const before = planned(plan, target, usual);
    const cases = tenfold(spec, usual);
    expect(cases).not.toEqual([]);
    for (const larger of cases) {
      const [after, needed] = [planned(plan, target, larger), neededGrowth(usual, larger)];
      expect.soft(after.work / before.work, `work at ${larger.name}`).toBeLessThan(2 * needed.work);
      expect.soft(after.bytes / before.bytes, `memory at ${larger.name}`).toBeLessThan(2 * needed.memory);
    }
  });
});

/** A plan's own count cannot see work that a kernel repeats. The interpreter can, where blocks are small. */
test.for(loadSpecs([join(import.meta.dirname, "../specs")]))(
  "the kernels of $name repeat no work unannounced",
  (spec) => {
    const target = namedTarget("avx2");
    const size = [32, 16, 8].find((each) => footprint(evenCase(spec, 2 * each), "least").work < 400_000) ?? 4;
    const [small, large] = [evenCase(spec, size), evenCase(spec, 2 * size)];
    const { plan, notes } = compile(small.operator, target, { policy: smallBlocks(2, false) });
    const [before, after] = [small, large].map((each) => interpret(plan, target, sampleArguments(each)).operations);
    const announced = notes.some((note) => note.startsWith("Slow way"));
    expect(after / before).toBeLessThan(1.35 * (announced ? 2 : 1) * neededGrowth(small, large).work);
  },
);
