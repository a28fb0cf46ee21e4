import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ArgumentError, parseSpec, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { build, cacheFolder, compile } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

const TEXT = `name: accumulate
types:
  T: [f32, f64]
inputs:
  x: T[N]
inouts:
  total: T[N]
params:
  times: i32 = 1
outputs:
  before: T[N]
compute: |
  before[n] = total[n]
  total[n] = total[n] + times * x[n]
`;
const spec = parseSpec(TEXT, "accumulate.yaml");
const tensorsOf = (dtype: "f32" | "f64") => ({
  x: tensorFrom(dtype, [2], [1, 2]),
  total: tensorFrom(dtype, [2], [10, 20]),
});

beforeEach(() => void vi.stubEnv("EINKORN_CACHE", scratchFolder()));
afterEach(() => void vi.unstubAllEnvs());

test.each(["reference", "c"])("%s gives outputs, and updates inouts once a call", async (provider) => {
  const compiled = compile(spec, { provider });
  const tensors = tensorsOf("f32");
  await compiled.call({ tensors });
  const results = await compiled.call({ tensors, params: { times: 3 } });
  expect(tensorValues(results.before)).toEqual([11, 22]);
  expect(tensorValues(results.total)).toEqual([14, 28]);
  expect(tensorValues(tensors.total)).toEqual([14, 28]);
});

test("only the types that calls need are built, each once", async () => {
  const compiled = compile(spec);
  await expect(compiled.call({ tensors: { x: tensorsOf("f32").x } })).rejects.toThrow(ArgumentError);
  expect(existsSync(cacheFolder())).toBe(false);
  await Promise.all([compiled, compiled, compile(spec)].map((each) => each.call({ tensors: tensorsOf("f64") })));
  const entries = () => new Set(readdirSync(cacheFolder()).map((name) => name.slice(0, 32))).size;
  expect(entries()).toBe(1);
  await compiled.call({ tensors: tensorsOf("f32") });
  expect(entries()).toBe(2);
});

test.each(["c", "triton"])("the artifact of %s has its source and IR, and builds nothing", async (provider) => {
  const artifact = await compile(spec, { provider }).inspect({ T: "f64" });
  expect(artifact.plan.operator.types).toEqual({ T: "f64" });
  expect(artifact.source).toContain("accumulate");
  expect(artifact.stages.length).toBeGreaterThan(0);
  for (const stage of artifact.stages) expect(artifact.printStage(stage)).toContain("total");
  expect(existsSync(cacheFolder())).toBe(false);
});

test("a wrong provider or target is refused with the choices", async () => {
  expect(() => compile(spec, { provider: "cuda" })).toThrow("Choose one of: c, triton, reference");
  await expect(compile(spec, { target: "h100" }).load()).rejects.toThrow("writes CPU kernels");
});

test("build leaves other files alone, and refuses two operators of one name", async () => {
  const out = scratchFolder();
  writeFileSync(join(out, "mine.txt"), "mine");
  const { files } = await build([spec, spec], { provider: "triton", out });
  expect(files.length).toBeGreaterThan(0);
  expect(files.every((file) => existsSync(join(out, file)))).toBe(true);
  expect(readFileSync(join(out, "mine.txt"), "utf8")).toBe("mine");
  const other = parseSpec(TEXT.replace("+ times", "- times"), "other.yaml");
  await expect(build([spec, other], { out })).rejects.toThrow('both define "accumulate"');
});
