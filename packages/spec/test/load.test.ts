import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findSpecs, installPath, LIMITS, loadSpec, loadSpecs, parseSpec } from "@einkorn/spec";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { faultsOf, run, specText, vector } from "./helpers.ts";

const library = loadSpecs(installPath("operators"));
const folder = mkdtempSync(join(tmpdir(), "einkorn-spec-"));
afterAll(() => rmSync(folder, { recursive: true }));

function save(file: string, name: string, compute: string) {
  writeFileSync(join(folder, file), specText(compute).replace("sample", name));
  return join(folder, file);
}

function chain(length: number, step: (before: string) => string) {
  const links = Array.from({ length }, (_, n) => `d${n + 1}[i] = ${step(`d${n}[i]`)}`);
  return specText(["d0[i] = x[i]", ...links, `y[i] = d${length}[i]`].join("\n"));
}

test("a file gives the same operator however it was saved", () => {
  for (const spec of library) {
    const saved = `\ufeff${spec.source.replaceAll("\n", " \r\n")}`;
    expect(parseSpec(saved, spec.file).bind().definitions).toEqual(spec.bind().definitions);
  }
  expect(faultsOf(`---\n${specText("y[i] = \\\n  x[i]; z = 1")}...\n`)).toEqual([]);
});

test("names of functions, types and other languages' keywords are free", () => {
  const declarations = "types:\n  T: [f32]\ninputs:\n  int: T[T]\noutputs:\n  constructor: T[]";
  const text = specText("sum = sum(int[T] for T in range(T))\nconstructor = T(sum)", declarations);
  expect(run(text, { int: vector([1, 2]) })).toEqual({ constructor: [3] });
});

test("a callee is found beside its caller, by the name that it states", () => {
  save("other.yml", "twice", "y[i] = 2 * x[i]");
  const caller = save("caller.yaml", "caller", "y = twice(x)");
  expect(loadSpec(caller).callees.map(({ name }) => name)).toEqual(["twice"]);
  expect(findSpecs(folder, caller)).toEqual([caller, join(folder, "other.yml")]);
  expect(findSpecs(join(folder, "other"))).toEqual([join(folder, "other.yml")]);
  expect(() => findSpecs(join(folder, "othre.yml"))).toThrow(`Did you mean \`${join(folder, "other.yml")}\`?`);
  expect(() => findSpecs("sofmax")).toThrow(
    "There is no file, folder or built-in operator `sofmax`. Did you mean `softmax`?",
  );
});

test("cycles of calls, and calls that nest too deeply, are refused", () => {
  save("ping.yaml", "ping", "y = pong(x)");
  expect(() => loadSpec(save("pong.yaml", "pong", "y = ping(x)"))).toThrow(
    "Calling `pong` here makes a cycle of calls.",
  );
  const files = Array.from({ length: LIMITS.callDepth + 2 }, (_, n) =>
    save(`c${n}.yaml`, `c${n}`, n ? `y = c${n - 1}(x)` : "y[i] = 1"),
  );
  expect(loadSpec(files[LIMITS.callDepth]).name).toBe("c16");
  expect(() => loadSpec(files[LIMITS.callDepth + 1])).toThrow("Calls nest more than 16 deep.");
  const doubling = files.map((_, n) =>
    save(`e${n}.yaml`, `e${n}`, n ? `z = e${n - 1}(x)\ny = e${n - 1}(z)` : "y[i] = 1"),
  );
  expect(() => loadSpec(doubling[15])).toThrow("With its calls inlined");
});

const aliases = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);

test.each([
  ["and a spec may have", specText(`y[i] = 1 # ${"a".repeat(LIMITS.fileBytes)}`)],
  ["YAML nests", `name: ${"[".repeat(100_000)}`],
  ["aliases expand", ["a0: &a0 [1]", ...aliases].join("\n")],
  ["200 YAML aliases", `a: &a 1\nb: [${Array(201).fill("*a")}]`],
  ["Brackets nest", specText(`y[i] = ${"(".repeat(50_000)}1${")".repeat(50_000)}`)],
  ["operations deep", specText(`y[i] = ${"-".repeat(50_000)}1`)],
  ["operations deep", specText(`y[i] = ${"1 if i else ".repeat(10_000)}1`)],
  ["parts", specText(`y[i] = ${"(0 < ".repeat(40)}1${" < 2)".repeat(40)}`)],
  ["clauses", specText(`y[i] = sum(1 ${"for j in range(2) ".repeat(33)})`)],
  ["at most 16 axes", specText("y = 1", `outputs:\n  y: f32[${Array(17).fill(1)}]`)],
  ["2000 statements", chain(2000, (before) => before)],
  ["Expected", specText(`y[i] = ${"exp((".repeat(30)}1 +${"))".repeat(30)}`)],
])("past a limit, the message says: %s", (message, text) => {
  expect(faultsOf(text).join()).toContain(message);
});

test("long chains of definitions are checked and evaluated", () => {
  expect(
    run(
      chain(40, (before) => `${before} + ${before}`),
      { x: vector([1]) },
    ).y,
  ).toEqual([2 ** 40]);
  expect(
    run(
      chain(1990, (before) => `sum(${before} + j for j in range(1, 2))`),
      { x: vector([0]) },
    ).y,
  ).toEqual([1990]);
});

test("a damaged spec gives located faults, never another exception", () => {
  const pieces = [
    ..."()[]{},:=+-*/<>~#'\"\\\n\t .0x&|",
    " for ",
    " if ",
    " in ",
    "new(",
    "sum(",
    "range(",
    "1e9",
    "T",
    "N",
    "é",
    "",
  ];
  const edit = fc.tuple(fc.nat(), fc.nat(4), fc.constantFrom(...pieces));
  const property = fc.property(
    fc.constantFrom(...library),
    fc.array(edit, { minLength: 1, maxLength: 3 }),
    ({ source }, edits) => {
      let text = source.split("\nreference:")[0];
      for (const [at, removed, piece] of edits)
        text = text.slice(0, at % text.length) + piece + text.slice((at % text.length) + removed);
      for (const fault of faultsOf(text)) expect(fault).toMatch(/^[1-9]\d*:[1-9]\d* \S/);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
