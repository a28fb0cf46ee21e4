import { expect, test } from "vitest";
import { importFaults, operatorNameFaults } from "../src/rules.ts";

const layers = ["spec", "compiler", "runtime"];
const inCompiler = (text: string) => ({ path: "packages/compiler/src/passes/fuse.ts", text });

test("a package may import earlier ones, its own files and libraries", () => {
  const text = 'import { a } from "@einkorn/spec";\nimport "../plan.ts";\nimport "yaml";\n// import "@einkorn/runtime"';
  expect(importFaults(inCompiler(text), layers)).toEqual([]);
});

test.each([
  ['import type { A } from "@einkorn/runtime";', "may not import @einkorn/runtime"],
  ['await import("@einkorn/runtime");', "may not import @einkorn/runtime"],
  ['export * from "../../../spec/src/index.ts";', "is outside compiler"],
])("%s is refused with its line", (text, message) => {
  expect(importFaults(inCompiler(`\n${text}`), layers)).toEqual([expect.stringMatching(`fuse.ts:2: .*${message}`)]);
});

test("a new package must take a place in the order", () => {
  expect(importFaults({ path: "packages/new/src/a.ts", text: "" }, layers)[0]).toContain("has no place");
});

test("an operator's name is found as a whole word", () => {
  const file = inCompiler('const property = tl.rope;\nif (name === "rope") {}');
  expect(operatorNameFaults(file, ["rope"])).toEqual([expect.stringContaining("fuse.ts:2: names the operator rope")]);
});
