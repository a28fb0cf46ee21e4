import { describe, expect, test } from "vitest";
import {
  analyseView,
  bindParams,
  configureDtu,
  crd2idx,
  type DtuMachine,
  DtuModel,
  indexOffsets,
  isInBounds,
  LayoutError,
  offsetsOf,
  parseAffine,
  parseDtl,
  printAffine,
  printDtl,
  printLayout,
  printWrites,
} from "../src/index.ts";
import { randomViews } from "./random-views.ts";

const layer = (add: number, multiply: number, subtract: number, pass: number) => ({ add, multiply, subtract, pass });
const DTU: DtuMachine = {
  name: "default",
  baseAddress: 0x4000000,
  loops: 5,
  constants: 6,
  arrays: 1,
  arrayLength: 32,
  outStatements: 2,
  fanOut: 2,
  layers: [layer(2, 4, 2, 4), layer(2, 2, 1, 4), layer(2, 2, 1, 2), layer(1, 1, 1, 2), layer(1, 1, 1, 1)],
};

const nest = (body: string, ...loops: string[]) =>
  loops.reduceRight((inner, loop) => `for (int ${loop[0]} = 0; ${loop}; ${loop[0]}++) { ${inner} }`, body);
const bound = (text: string, params = {}) => bindParams(parseDtl(text), params);
const modelled = (model: DtuModel) => Array.from({ length: model.length }, (_, at) => model.offsetAt(at));

/** The text that the fault of `work` points at, and its message. */
function faultOf(text: string, work: (text: string) => unknown): string {
  try {
    work(text);
  } catch (error) {
    if (!(error instanceof LayoutError)) throw error;
    return `${text.slice(error.at?.start, error.at?.end)} | ${error.message}`;
  }
  return "no fault";
}

describe("random views", () => {
  const views = randomViews(200);

  test("give the offsets of the same program in JavaScript, in order and by position", () => {
    for (const { text, params, offsets } of views) {
      expect(offsetsOf(bound(text, params)), text).toEqual(offsets);
      const { length, at } = indexOffsets(bound(text, params));
      expect(
        Array.from({ length }, (_, position) => at(position)),
        text,
      ).toEqual(offsets);
    }
  });

  test("read back from DTL, and are raised back from Affine", () => {
    for (const { text, params, offsets } of views) {
      const printed = printDtl(parseDtl(text));
      const raised = parseAffine(printAffine(parseDtl(text), "view"));
      expect(printDtl(parseDtl(printed))).toBe(printed);
      expect(printDtl(raised)).toBe(printed);
      expect(offsetsOf(bindParams(raised, params))).toEqual(offsets);
    }
  });

  test("are analysed as their offsets say", () => {
    for (const { text, params, offsets } of views.filter((view) => view.offsets.length > 0)) {
      const { length, range, oneToOne, plain } = analyseView(bound(text, params));
      expect({ length, range, oneToOne }, text).toEqual({
        length: offsets.length,
        range: { least: Math.min(...offsets), most: Math.max(...offsets) },
        oneToOne: new Set(offsets).size === offsets.length,
      });
      if (plain) expect(offsets.map((_, at) => plain.offset + Number(crd2idx(at, plain.layout)))).toEqual(offsets);
    }
  });

  test.each([
    [DTU, 25],
    [
      { ...DTU, constants: 16, arrays: 3, outStatements: 9, layers: Array(6).fill(layer(4, 4, 3, 8)), arrayLength: 8 },
      60,
    ],
  ])("that fit a DTU give their offsets in its model: %#", (machine, least) => {
    let fitted = 0;
    for (const { text, params, offsets } of randomViews(150, false)) {
      if (faultOf(text, () => configureDtu(parseDtl(text), params, machine)) !== "no fault") continue;
      expect(modelled(new DtuModel(machine, configureDtu(parseDtl(text), params, machine))), text).toEqual(offsets);
      fitted++;
    }
    expect(fitted).toBeGreaterThanOrEqual(least);
  });
});

test("a linear view is analysed at any size, and a layout is found behind a switch", () => {
  const huge = analyseView(bound(nest("out = i + (99999 - j) * 100000;", "i < 100000", "j < 100000")));
  expect([huge.oneToOne, printLayout(huge.plain.layout), huge.plain.offset]).toEqual([
    true,
    "(100000,100000):(-100000,1)",
    9999900000,
  ]);
  expect([isInBounds(huge, 1e10), isInBounds(huge, 1e10 - 1)]).toEqual([true, false]);
  const hidden = analyseView(bound(nest("switch (j) { case: out = i; case: out = i + 3; }", "i < 3", "j < 2")));
  expect(printLayout(hidden.plain.layout)).toBe("(2,3):(3,1)");
  expect(analyseView(bound(nest("out = i * i;", "i < 3"))).plain).toBeNull();
});

test.each([
  ["for (int i = 0; j < 2; i++) { out = i; }", "j | This header declares `i`, but tests `j`"],
  ["for (int i = 0; i < 2; j++) { out = i; }", "j | This header declares `i`, but steps `j`"],
  ["for (int i = 0; i <= 2; i++) { out = i; }", "< | Expected `<` alone"],
  [nest("out = i < 1;", "i < 2"), "< | A comparison may stand only"],
  [nest("out = i / 2;", "i < 2"), "/ | DTL has no division"],
  [nest("out = i", "i < 2"), "} | Expected `;`"],
  [nest("switch (i) { case: out = 0; }", "i < 2"), "switch (i) | The `switch` has too few cases"],
  [nest("switch (i) { case 0: out = 0; }", "i < 1"), "0 | Expected `:`, since a case has no label"],
  [nest("if (isEven? i) { out = 0; } else { out = 1; out = 2; }", "i < 2"), "out = 1; out = 2; | This arm has 2"],
  [nest("if (isEven? i) { out = 0; }", "i < 2"), "} | Expected `else`"],
  [`int n = 2; ${nest("if (i < n) { out = 0; } else { out = 1; }", "i < 2")}`, "n | `n` is not a loop variable"],
  [
    nest(`out = i; ${nest("out = j;", "j < 2")}`, "i < 2"),
    "for | Expected `}`, since the loops must be one perfect nest",
  ],
  [nest("out = i;", "i < 2", "i < 2"), "i | `i` is declared twice"],
  [`int a = b; int b = 1; ${nest("out = i;", "i < 2")}`, "b | `b` is used before this declaration"],
  [`int a = {1, 2}; ${nest("out = a[i];", "i < 3")}`, "`a` has too few elements"],
  [`int a = {1, 2}; ${nest("out = a;", "i < 2")}`, "a | `a` is an array"],
  [nest("out = a[i];", "i < 2"), "a | `a` is not an array"],
  [nest("out = 99999999999 * 99999999999;", "i < 2"), "99999999999 * 99999999999 | A number here passes 2^53"],
  [nest(`out = ${"(".repeat(9999)}`, "i < 2"), "( | This nests more than 64 deep"],
  ["int n = 2;", "Expected a declaration or `for`, but the text ends"],
])("a fault in DTL is placed: %#", (text, fault) => {
  expect(faultOf(text, parseDtl)).toContain(fault);
});

test("Affine text outside the subset is refused at its place", () => {
  const text = printAffine(parseDtl(nest("if (i < j) { out = i; } else { out = j; }", "i < 2", "j < 2")), "view");
  expect(faultOf(text.replace("to 2", "to 2 step 2"), parseAffine)).toContain("step | Expected `{`");
  expect(faultOf(text.replace("- 1 >=", "- 2 >="), parseAffine)).toContain("none that DTL has");
  expect(faultOf(text.replace("@out(%0)", "@out(%9)"), parseAffine)).toContain("%9 | `%9` is not defined");
});

describe("the DTU", () => {
  test("takes these writes for a reflection", () => {
    const view = parseDtl(`int width = 4; ${nest("out = h * width + (width - 1 - w);", "h < 2", "w < width")}`);
    expect(printWrites(configureDtu(view, {}, DTU))).toMatchInlineSnapshot(`
      "WRITE_UINT8(0x04000f00, 0x01); // reset
      WRITE_UINT32(0x04000120, 0x00); // counter of w
      WRITE_UINT32(0x04000134, 0x04); // bound of w
      WRITE_UINT64(0x04000228, 0x100000000); // multiplier for the stride of w
      WRITE_UINT32(0x04000230, 0x00); // shift for the stride of w
      WRITE_UINT8(0x04000234, 0x00); // add flag for the stride of w
      WRITE_UINT32(0x04000124, 0x00); // counter of h
      WRITE_UINT32(0x04000138, 0x02); // bound of h
      WRITE_UINT64(0x04000218, 0x100000000); // multiplier for the stride of h
      WRITE_UINT32(0x04000220, 0x02); // shift for the stride of h
      WRITE_UINT8(0x04000224, 0x00); // add flag for the stride of h
      WRITE_UINT32(0x04000148, 0x03); // constant 3
      WRITE_UINT32(0x0400014c, 0x04); // constant 4
      WRITE_UINT8(0x04000000, 0x06); // out 0, layer 0: value 0 to input 0 of pass unit 6
      WRITE_UINT8(0x04000002, 0x02); // out 0, layer 0: value 1 to input 0 of multiply unit 2
      WRITE_UINT8(0x04000010, 0x12); // out 0, layer 0: value 8 to input 1 of multiply unit 2
      WRITE_UINT8(0x0400000e, 0x07); // out 0, layer 0: value 7 to input 0 of pass unit 7
      WRITE_UINT8(0x04000024, 0x00); // out 0, layer 1: value 6 to input 0 of add unit 0
      WRITE_UINT8(0x0400001c, 0x10); // out 0, layer 1: value 2 to input 1 of add unit 0
      WRITE_UINT8(0x04000026, 0x04); // out 0, layer 1: value 7 to input 0 of pass unit 4
      WRITE_UINT8(0x04000030, 0x06); // out 0, layer 2: value 0 to input 0 of subtract unit 6
      WRITE_UINT8(0x04000038, 0x16); // out 0, layer 2: value 4 to input 1 of subtract unit 6
      WRITE_UINT8(0x04000054, 0x02); // out 0, layer 3: value 6 to input 0 of pass unit 2
      WRITE_UINT8(0x04000064, 0x02); // out 0, layer 4: value 2 to input 0 of pass unit 2
      WRITE_UINT8(0x0400007c, 0x00); // out 0, layer 5: value 2 to input 0 of pass unit 0
      WRITE_UINT8(0x04000f01, 0x01); // out statements
      WRITE_UINT8(0x04000f02, 0x02); // loops
      WRITE_UINT8(0x04000f03, 0x01); // out statements in an arm
      WRITE_UINT8(0x04000f04, 0x00); // test
      "
    `);
  });

  test("counts constants after they are folded, but for those that are nopt", () => {
    const names = [..."abcdefg"];
    const text = (word: string) =>
      names.map((name, at) => `${word} ${name} = ${at + 2};`).join(" ") +
      nest(`out = i + ${names.join(" + ")};`, "i < 2");
    expect(modelled(new DtuModel(DTU, configureDtu(parseDtl(text("int")), {}, DTU)))).toEqual([35, 36]);
    expect(() => configureDtu(parseDtl(text("nopt int")), {}, DTU)).toThrow("7 constants, and it has 6");
  });

  test("finds far positions by its multipliers", () => {
    const view = parseDtl(nest("out = j * 65521 + i;", "i < 65521", "j < 65521"));
    const model = new DtuModel(DTU, configureDtu(view, {}, DTU));
    for (const at of [0, 65520, 65521, 2 ** 31 + 5, model.length - 1])
      expect(model.offsetAt(at)).toBe(indexOffsets(view).at(at));
  });

  const without = (kind: string) => ({ layers: DTU.layers.map((each) => ({ ...each, [kind]: 0 })) });
  test.each([
    [nest("out = a;", ...[..."abcdef"].map((name) => `${name} < 2`)), {}, "6 loops, and it has 5"],
    [nest("out = i; out = i; out = i;", "i < 2"), {}, "3 `out` statements, and it has 2"],
    [`int a = {1, 2}; ${nest("out = a[i] + a[j];", "i < 2", "j < 2")}`, {}, "2 arrays"],
    [`int a = {${Array(33).fill(1)}}; ${nest("out = a[i];", "i < 33")}`, {}, "33 elements in an array, and it has 32"],
    [nest("out = i * j;", "i < 2", "j < 2"), without("multiply"), "1 multiply units, and it has 0"],
    [nest("out = i;", "i < 2"), without("pass"), "more pass units"],
    [nest("out = i * j + 1;", "i < 2", "j < 2"), { layers: DTU.layers.slice(0, 1) }, "2 layers, and it has 1"],
    [nest("out = i * i;", "i < 2"), { fanOut: 1 }, "a fan-out"],
    [nest("out = i * 4294967296;", "i < 2"), {}, "more than 32 bits"],
  ])("names the resource that it lacks: %#", (text, changes, resource) => {
    expect(() => configureDtu(parseDtl(text), {}, { ...DTU, ...changes })).toThrow(resource);
  });
});
