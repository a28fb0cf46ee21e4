import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { bundledCli } from "./bundle.ts";

const { at, einkorn, einkornJson } = bundledCli();

const MIRROR = "for (int h = 0; h < HEIGHT; h++) {\n  for (int w = 0; w < 3; w++) { out = h * 3 + (2 - w); }\n}\n";

test("layout prints a result, draws it, and marks a fault", () => {
  expect(einkorn(["layout", "composition((6,9):(19,69), (6,3):(3,1))"]).stdout).toBe("((2,3),3):((57,69),19)\n");
  expect(einkornJson("layout", "-2E0 * 3")).toMatchObject({ status: 0, result: "-6E0" });
  einkorn(["layout", "(4,8):(8,1)", "--svg", "drawing.svg"]);
  expect(readFileSync(at("drawing.svg"), "utf8")).toMatch(/^<svg .*>31<\/text>\n<\/svg>\n$/s);
  expect(einkornJson("layout", "size(min(1E0, 2))")).toMatchObject({
    status: 1,
    error: { diagnostics: [{ line: 1, column: 10 }] },
  });
});

test("view converts, raises, analyses and runs the DTU's model", () => {
  writeFileSync(at("mirror.dtl"), MIRROR);
  writeFileSync(at("mirror.mlir"), einkorn(["view", "mirror.dtl", "--to", "affine"]).stdout);
  for (const words of [
    ["mirror.mlir", "--to", "offsets"],
    ["mirror.dtl", "--to", "dtu", "--model"],
  ]) {
    expect(einkorn(["view", ...words, "--set", "HEIGHT=2"]).stdout).toBe("[2,1,0,5,4,3]\n");
  }
  const analysis = { status: 1, inBounds: false, oneToOne: true, plain: { offset: 2, layout: "(3,2):(-1,3)" } };
  expect(einkornJson("view", "mirror.dtl", "--set", "HEIGHT=2", "--size", "5")).toMatchObject(analysis);
  expect(einkorn(["view", "mirror.dtl", "--to", "offsets"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--set HEIGHT="),
  });
  writeFileSync(at("mirrored.yaml"), einkorn(["view", "mirror.dtl", "--to", "spec"]).stdout);
  expect(einkorn(["check", "mirrored.yaml", "mirror.dtl"]).stdout).toContain("2 specs checked, with no fault");
});

test("a view too big for the default DTU fits one that a file describes", () => {
  const words = [
    "view",
    "im2col",
    "--to",
    "dtu",
    ..."N=2 H=9 W=8 C=3 R=3 S=2 STRIDE=1".split(" ").flatMap((pair) => ["--set", pair]),
  ];
  expect(einkorn(words)).toMatchObject({ status: 1, stderr: expect.stringContaining("6 loops, and it has 5") });
  writeFileSync(at("wide.yaml"), "devices:\n  dtu0: {like: dtu, loops: 6}\n");
  expect(einkorn([...words, "--target", "wide.yaml", "--model"]).stdout).toBe(einkorn(words.with(3, "offsets")).stdout);
});

test("target converts both ways", () => {
  writeFileSync(at("card.mlir"), einkorn(["target", "a100", "--to", "dlti"]).stdout);
  expect(einkornJson("target", "card.mlir").target).toMatchObject({
    name: "a100",
    devices: { gpu0: { multiprocessors: 108 } },
  });
  expect(einkorn(["target", "a10"])).toMatchObject({ status: 2, stderr: expect.stringContaining("a100") });
});
