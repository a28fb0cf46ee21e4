import { compile, kernelsOf, namedTarget } from "@einkorn/compiler";
import { LIMITS, parseSpec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { verifyInterpreted } from "../../bench/test/interpreted.ts";
import { chain, LINKS } from "./long-specs.ts";

const planOf = (link: string, length: number) => compile(parseSpec(chain(link, length)).bind(), namedTarget("avx2"));

test.for(Object.keys(LINKS))("the kernels for a chain grow with its length, where each link is %s", (link) => {
  // Both are past the length at which a chain is first stored.
  const [short, long] = [60, 120].map((length) => planOf(link, length).printStage("tiles").length);
  expect(long / short).toBeLessThan(3);
});

test.for(["a stencil", "a rotation", "a norm"])("a chain that is stored on the way is right: %s", async (link) => {
  await verifyInterpreted(parseSpec(chain(link, 20)), "avx2", {});
});

test("a recurrence of 300 members is right", async () => {
  const cycle = chain("a map", 300).replace("v0[m, n] = x[m, n]", "v0[m, n] = v300[m, n - 1] if n > 0 else 0");
  await verifyInterpreted(parseSpec(cycle), "h100", {});
});

test("a spec with as many statements as the limit allows compiles", () => {
  expect(kernelsOf(planOf("a map that reads twice", LIMITS.statements - 2).plan).length).toBeLessThan(100);
});
