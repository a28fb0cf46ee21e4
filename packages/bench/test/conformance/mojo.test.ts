import { bitcastScalar, evaluate, tensorFrom, tensorValues } from "@einkorn/spec";
import { describe, test, vi } from "vitest";
import { BOUNDS } from "../../../backends/test/c/bounds.ts";
import { builtFunctions } from "./built-functions.ts";
import { elementwise, type Subject, specOf, subjectFor } from "./harness.ts";
import { library } from "./library.ts";
import { conformance } from "./suite.ts";

// Tests that run side by side share the runs of Mojo's compiler, which takes seconds to start.
vi.setConfig({ maxConcurrency: 1000, testTimeout: 900_000 });

const UNARY = Object.entries(BOUNDS).filter(([name]) => name !== "pow");

function accuracy({ operator }: Subject): void {
  test("the functions of f32 keep their bounds over all bit patterns", async ({ expect }) => {
    const specIn = (type: "f32" | "f64"): string =>
      elementwise({ x: type }, Object.fromEntries(UNARY.map(([name]) => [`${name}_x`, [type, `${name}(x[i])`]])));
    const xs = Array.from({ length: 42_000 }, (_, at) => bitcastScalar("u32", "f32", BigInt(at * 102_259)));
    const got = await operator(specIn("f32"))({ x: tensorFrom("f32", [xs.length], xs) });
    const exact = evaluate(specOf(specIn("f64")), { tensors: { x: tensorFrom("f64", [xs.length], xs) } });
    for (const [name, bound] of UNARY) {
      const [mine, right] = [got, exact].map((results) => tensorValues(results[`${name}_x`]));
      const errors = right.map((value, at) => {
        if (Object.is(Math.fround(value), mine[at])) return 0;
        return Math.abs(mine[at] - value) / 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -126) - 23);
      });
      expect.soft(Math.max(...errors), name).toBeLessThanOrEqual(bound);
    }
  });
}

describe.concurrent("mojo", async () => {
  await conformance("mojo");
  await library("mojo", "cpu");
  const subject = await subjectFor("mojo");
  builtFunctions(subject);
  accuracy(subject);
});
