import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  cosize,
  crd2idx,
  identity,
  idx2crd,
  joined,
  type Layout,
  leavesOf,
  makeLayout,
  mapLeaves,
  naturalCoordinate,
  sizeOf,
} from "../src/algebra/layout.ts";
import {
  coalesce,
  complement,
  composition,
  leftInverse,
  logicalDivide,
  logicalProduct,
  pairedProduct,
  rightInverse,
} from "../src/algebra/operations.ts";
import { asAnyLayout, drawLayout, evaluateLayout, LayoutError, printValue } from "../src/index.ts";
import { anyLayout, layouts } from "./random-layouts.ts";

const run = (text: string) => printValue(evaluateLayout(text));
const size = (layout: Layout) => Number(sizeOf(layout.shape));
const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);
const offsets = (layout: Layout) => upTo(size(layout)).map((at) => Number(crd2idx(at, layout)));
const sorted = (numbers: number[]) => numbers.toSorted((a, b) => a - b);
const small = (arbitrary: fc.Arbitrary<Layout>) => arbitrary.filter((layout) => size(layout) <= 200);
const holds = <T>(property: fc.IRawProperty<T, false>) => fc.assert(property, { seed: 7, numRuns: 200 });

/** Drops the case if the operation has no result. */
function defined<T>(operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    fc.pre(!(error instanceof LayoutError));
    throw error;
  }
}

test.each([
  ["coalesce((3,1,9):(1,9,3))", "27:1"],
  ["coalesce((2,(1,6)):(1,(6,2)), (1,1))", "(2,6):(1,2)"],
  ["composition((6,9):(19,69), (6,3):(3,1))", "((2,3),3):((57,69),19)"],
  ["complement((4):(1), 32)", "8:4"],
  ["logical_divide((4,8):(1,4), (2,4):(1,2))", "((2,4),4):((1,2),8)"],
  ["zipped_divide((8,6):(1,8), (2,3))", "((2,3),(4,2)):((1,8),(2,24))"],
  ["tiled_divide((8,6):(1,8), <2:4, 3>)", "((2,3),4,2):((4,8),1,24)"],
  ["flat_divide((8,6):(1,8), (2,3))", "(2,3,4,2):(1,8,2,24)"],
  ["blocked_product((4,8):(1,4), (2,2):(1,2))", "((4,2),(8,2)):((1,32),(4,64))"],
  ["raked_product((4,8):(1,4), (2,2):(1,2))", "((2,4),(2,8)):((32,1),(64,4))"],
  ["slice((4,(2,3)):(6,(3,1)), (_,(1,_)))", "(4,3):(6,1)"],
  ["(4):(1) == 4:1", "false"],
  ["(_4, _8) : (_1, _4)", "(4,8):(1,4)"],
  ["size((?,4):(1,?))", "?"],
  ["coalesce((4,?):(1,4))", "?:1"],
  ["coalesce((?,4):(1,?))", "(?,4):(1,?)"],
  ["cosize((M,N):(1,M))", "M*N"],
  ["logical_divide((K,N):(N,1), (32,_))", "((32,ceil_div(K,32)),N):((N,32*N),1)"],
  ["right_inverse((M,N):(N,1))", "(N,M):(M,1)"],
  ["identity((4,(2,4)))", "(4,(2,4)):(1E0,(1E1E0,1E1E1))"],
  ["crd2idx(13, (4,8):(1E0,1E1))", "(1,3)"],
  ["zipped_divide((96,96):(1E0,1E1), (48,48))", "((48,48),(2,2)):((1E0,1E1),(48E0,48E1))"],
  ["complement(4:1E0, 32)", "8:4E0"],
  ["(2E0E1 * -3, 48E1 / 4, 1@1@0)", "(-6E0E1,12E1,1E0E1)"],
  ["1E0 == 1", "false"],
  ["2 * 1E0 == 2E0", "true"],
  ["crd2idx((1,2), S<3,0,3> o (8,8):(8,1))", "11"],
  ["slice(composition(swizzle(3,0,3), (8,8):(8,1)), (2,_))", "S<3,0,3> o 16 o (8):(1)"],
  ["idx2crd(11, S<3,0,3> o (8,8):(8,1))", "(1,2)"],
])("%s is %s, which reads back", (text, result) => {
  expect(run(text)).toBe(result);
  expect(run(result)).toBe(result);
});

test.each([
  ["1E0 < 2E0", "1E0 < 2E0", "an order"],
  ["mod(4E0, 2)", "4E0", "a remainder"],
  ["min(1, 2E1)", "2E1", "an order"],
  ["max(1E0, 2)", "1E0", "an order"],
  ["swizzle(3, 0, 3, 8E0)", "8E0", "the bits"],
  ["S<3,0,3> o (8,8):(1E0,1E1)", "S<3,0,3> o (8,8):(1E0,1E1)", "the bits"],
  ["4E0 / 2E0", "4E0 / 2E0", "divided by the basis"],
  ["size(complement((4,8):(1E0,1E1), 64))", "complement((4,8):(1E0,1E1), 64)", "the quotient of two strides"],
  ["4:1E-1", "1E-1", "from 0 to"],
  ["logical_divide(64:1, (2,4,2):(1,2,4))", "logical_divide(64:1, (2,4,2):(1,2,4))", "overlap"],
  ["(6,2):(1,10) o 3:4", "(6,2):(1,10) o 3:4", "evenly"],
  ["(4,4):(1,10) o (3,3):(1,1)", "(4,4):(1,10) o (3,3):(1,1)", "run over the end"],
  ["left_inverse((2,2):(2,5))", "left_inverse((2,2):(2,5))", "do not divide"],
  ["complement((4,4):(?,?), 64)", "complement((4,4):(?,?), 64)", "only at run time"],
  ["(4):1", "(4):1", "nest differently"],
  ["(4,0):(1,4)", "(4,0):(1,4)", "1 or more"],
  ["crd2idx((4,0), (4,8):(1,4))", "crd2idx((4,0), (4,8):(1,4))", "outside"],
  ["idx2crd(1, 4:2)", "idx2crd(1, 4:2)", "no coordinate"],
  ["S<3,0,2>", "S<3,0,2>", "overlap"],
  ["coalesce(4)", "4", "Expected a layout"],
  ["colesce(4:1)", "colesce", "no function"],
  ["size(4:1, 2)", "size(4:1, 2)", "takes 1 argument"],
  ["(4,8:(1,4)", "8:(1,4)", "nest differently"],
  ["4:1.5", "1", "a whole number"],
  ["size((4294967296,4294967296))", "size((4294967296,4294967296))", "2^53"],
  ["(".repeat(5000), "(", "64 deep"],
])("a fault is placed: %#", (text, part, message) => {
  expect(() => run(text)).toThrow(message);
  try {
    run(text);
  } catch (error) {
    expect(text.slice(error.at.start, error.at.end)).toBe(part);
  }
});

describe("laws", () => {
  const injective = small(fc.oneof(layouts("compact"), layouts("spread")));

  test("text round-trips", () =>
    holds(fc.property(anyLayout(), (layout) => void expect(evaluateLayout(printValue(layout))).toEqual(layout))));

  test("coalesce keeps the function, and is idempotent", () =>
    holds(
      fc.property(small(anyLayout()), (layout) => {
        expect(offsets(coalesce(layout))).toEqual(offsets(layout));
        expect(coalesce(coalesce(layout))).toEqual(coalesce(layout));
        expect(cosize(layout)).toBe(Math.max(...offsets(layout)) + 1);
      }),
    ));

  test("composition is composition", () =>
    holds(
      fc.property(small(anyLayout()), small(anyLayout(3)), (outer, inner) => {
        fc.pre(Number(cosize(inner)) <= size(outer));
        const table = offsets(outer);
        expect(offsets(defined(() => composition(outer, inner)))).toEqual(offsets(inner).map((at) => table[at]));
      }),
    ));

  test("a layout and its complement fill the bound once", () =>
    holds(
      fc.property(injective, fc.integer({ min: 1, max: 300 }), (layout, bound) => {
        const rest = complement(layout, bound);
        fc.pre(size(rest) * size(layout) < 2000);
        const both = offsets(joined([layout, rest]));
        expect(offsets(rest)).toEqual(sorted(offsets(rest)));
        expect(sorted(both)).toEqual(upTo(Math.max(both.length, bound)));
      }),
    ));

  test("inverses invert", () =>
    holds(
      fc.property(injective, small(anyLayout()), (layout, any) => {
        expect(offsets(layout).map((offset) => crd2idx(offset, leftInverse(layout)))).toEqual(upTo(size(layout)));
        expect(offsets(layout).map((offset) => crd2idx(idx2crd(offset, layout), layout))).toEqual(offsets(layout));
        expect(offsets(rightInverse(any)).map((at) => crd2idx(at, any))).toEqual(upTo(size(rightInverse(any))));
      }),
    ));

  test("a divide permutes, and starts with the tile", () =>
    holds(
      fc.property(small(anyLayout()), layouts("spread", 2), (layout, tile) => {
        const divided = defined(() => logicalDivide(layout, tile));
        fc.pre(size(divided) === size(layout));
        expect(sorted(offsets(divided))).toEqual(sorted(offsets(layout)));
        expect(offsets(divided).slice(0, size(tile))).toEqual(offsets(composition(layout, tile)));
      }),
    ));

  test("products lay disjoint copies, in the same places", () =>
    holds(
      fc.property(layouts("spread", 2), layouts("compact", 2), (block, copies) => {
        fc.pre(size(block) * size(copies) < 600);
        const all = offsets(defined(() => logicalProduct(block, copies)));
        expect(new Set(all).size).toBe(size(block) * size(copies));
        expect(all.slice(0, size(block))).toEqual(offsets(block));
        for (const raked of [false, true])
          expect(sorted(offsets(pairedProduct(block, copies, raked)))).toEqual(sorted(all));
      }),
    ));

  test("an identity layout maps to coordinates, and changes nothing in a composition", () =>
    holds(
      fc.property(small(anyLayout()), fc.nat(), (layout, pick) => {
        const at = pick % size(layout);
        expect(crd2idx(at, identity(layout.shape))).toEqual(naturalCoordinate(at, layout.shape));
        expect(offsets(composition(layout, identity(layout.shape)))).toEqual(offsets(layout));
      }),
    ));

  test("a size may be given before an operation or after it", () =>
    holds(
      fc.property(small(anyLayout()), layouts("compact", 2), (layout, tile) => {
        const known = defined(() => logicalDivide(layout, tile));
        fc.pre(size(known) === size(layout) && leavesOf(coalesce(layout)).length === leavesOf(layout).length);
        let seen = 0;
        const shape = mapLeaves(layout.shape, (leaf) => (seen++ === 0 ? evaluateLayout("N") : leaf));
        const open = printValue(logicalDivide(makeLayout(shape, layout.stride), tile));
        expect(offsets(evaluateLayout(open.replaceAll("N", String(leavesOf(layout)[0].size))))).toEqual(offsets(known));
      }),
    ));

  test("a swizzle is its own inverse", () =>
    holds(
      fc.property(fc.nat(3), fc.nat(4), fc.constantFrom(-4, -3, 3, 5), fc.nat(), (bits, base, shift, offset) => {
        const swizzle = `S<${bits},${base},${shift}>`;
        expect(run(`swizzle(${swizzle}, swizzle(${swizzle}, ${offset}))`)).toBe(String(offset));
      }),
    ));
});

test("a drawing has a cell for each coordinate", () => {
  const drawing = drawLayout(asAnyLayout(evaluateLayout("S<1,0,1> o (2,2):(2,1)")));
  expect([...drawing.matchAll(/stroke="#555"\/><text[^>]*>(\d+)/g)].map((match) => match[1])).toEqual([
    "0",
    "3",
    "1",
    "2",
  ]);
  expect(drawing).toContain("<title>S&lt;1,0,1&gt; o 0 o (2,2):(2,1)</title>");
});
