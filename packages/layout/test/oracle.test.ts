import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { leavesOf, modesOf, sizeOf } from "../src/algebra/layout.ts";
import { evaluateLayout, LayoutError, printValue } from "../src/index.ts";
import { pythonWith } from "./outside.ts";
import { anyLayout, layouts } from "./random-layouts.ts";

const injective = fc.oneof(layouts("compact", 3), layouts("spread", 3));
/** That package refuses a mode of size 1 whose stride, which is never used, does not divide. */
const tile = injective.filter((layout) => leavesOf(layout).every(({ size }) => size !== 1));
const ofRank2 = (all) => all.filter((layout) => modesOf(layout).length === 2);
const call = (name: string, ...args: fc.Arbitrary<unknown>[]) => fc.tuple(...args).map((values) => [name, ...values]);
const withIndex = (name: string) =>
  fc.tuple(anyLayout(), fc.nat()).map(([layout, pick]) => [name, pick % Number(sizeOf(layout.shape)), layout]);
const byMode = (name: string) =>
  fc
    .tuple(
      anyLayout().filter((layout) => modesOf(layout).length > 1),
      tile,
      tile,
    )
    .map(([layout, ...tiles]) => [name, layout, tiles]);

const CASES = fc.oneof(
  ...["size", "cosize", "coalesce", "right_inverse"].map((name) => call(name, anyLayout())),
  call("left_inverse", injective),
  call("complement", injective, fc.integer({ min: 1, max: 500 })),
  call("composition", anyLayout(), tile),
  ...["logical", "zipped", "tiled", "flat"].flatMap((form) => [
    call(`${form}_divide`, anyLayout(), tile),
    byMode(`${form}_divide`),
  ]),
  call("logical_product", injective, tile),
  // That package spaces blocks by their cosize, where CuTe fills their gaps, so the two agree only on compact blocks.
  call("blocked_product", ofRank2(layouts("compact", 3)), ofRank2(tile)),
  call("raked_product", ofRank2(injective), ofRank2(tile)),
  call("swizzle", fc.nat(3), fc.nat(4), fc.constantFrom(-4, -3, 3, 5), fc.nat()),
  withIndex("crd2idx"),
  withIndex("idx2crd"),
  anyLayout()
    .filter((layout) => modesOf(layout).length > 2)
    .map((layout) => ["slice", layout, modesOf(layout).map((_, at) => (at === 1 ? 0 : "_"))]),
);

function python(value): string {
  if (Array.isArray(value)) return `(${value.map(python).join(",")},)`;
  return value.kind === "layout"
    ? `Layout(${python(value.shape)},${python(value.stride)})`
    : value === "_"
      ? "None"
      : String(value);
}

function ours([name, ...args]): string {
  if (name === "idx2crd") return printValue(evaluateLayout(`idx2crd(${args[0]}, shape(${printValue(args[1])}))`));
  try {
    return printValue(evaluateLayout(`${name}(${args.map(printValue).join(",")})`));
  } catch (error) {
    if (error instanceof LayoutError) return /run over the end/.test(error.message) ? "carries" : "refused";
    throw error;
  }
}

test("10,000 random cases agree with tensor-layouts", (context) => {
  const run = pythonWith("tensor_layouts", context);
  const cases = fc.sample(CASES, { seed: 1, numRuns: 14_000, unbiased: true });
  const lines = cases.map(([name, ...args]) => `${name}(${args.map(python).join(",")})`);
  const theirs = run([fileURLToPath(new URL("oracle.py", import.meta.url))], lines.join("\n")).split("\n");
  const results = cases.map((each, at) => ({ line: lines[at], ours: ours(each), theirs: theirs[at] }));
  // Where modes together carry into the next, that package gives a layout that is not the composition.
  const compared = results.filter((result) => result.ours !== "carries");
  expect(compared.filter((result) => result.ours !== result.theirs).slice(0, 5)).toEqual([]);
  expect(compared.filter((result) => result.ours !== "refused").length).toBeGreaterThanOrEqual(10_000);
});
