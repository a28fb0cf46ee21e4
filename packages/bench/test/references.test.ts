import { hasPython } from "@einkorn/backends";
import { evaluate, installPath, loadSpecs } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { usualTypes } from "../src/inputs/index.ts";
import { Torch } from "../src/peers/torch.ts";
import { describeVerification, verify } from "../src/verify/index.ts";

const torch = (await hasPython()) ? await Torch.open("cpu") : undefined;
afterAll(() => torch?.close());

for (const spec of loadSpecs([installPath("operators")])) {
  test(`the PyTorch reference of ${spec.name} agrees with its equations`, async (context) => {
    if (!torch) return context.skip("Needs PyTorch: run `npx einkorn setup triton`");
    const verification = await verify(spec, async (_, input) => evaluate(spec, input), {
      effort: "quick",
      bindings: [usualTypes(spec, "cpu")],
      torch: (operator, input) => torch.reference(spec, operator, input),
    });
    expect(verification.passed, describeVerification(verification)).toBe(true);
    expect(verification.torchCases).toBeGreaterThan(2);
  });
}
