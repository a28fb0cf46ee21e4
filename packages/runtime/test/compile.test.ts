import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ArgumentError, allocateTensor, parseSpec, RunError, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { build, cacheFolder, compile, tensorView } from "../src/index.ts";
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

test.each(["reference", "c"])("%s writes supplied outputs, dense or strided", async (provider) => {
  const compiled = compile(spec, { provider });
  for (const [strides, expected] of [
    [[1], [0, 10, 20, 0]],
    [[2], [0, 10, 0, 20]],
    [[1], [0, 10, 20, 0]],
    [[-1], [20, 10, 0, 0]],
  ]) {
    const before = tensorView("f32", [2], new Float32Array(4), { strides, offset: 1 });
    const results = await compiled.call({ tensors: tensorsOf("f32"), outputs: { before } });
    expect(results.before).toBe(before);
    expect([...before.data]).toEqual(expected);
    expect(tensorValues(results.total)).toEqual([11, 22]);
  }
});

test("a wrong output is refused, on a first call and a later one, and changes nothing", async () => {
  const compiled = compile(spec);
  for (const _round of ["first", "later"]) {
    const tensors = tensorsOf("f32");
    const refusal = (outputs) => expect(compiled.call({ tensors, outputs })).rejects;
    await refusal({ before: allocateTensor("f32", [3]) }).toThrow("must be f32[2], but it is f32[3]");
    await refusal({ before: allocateTensor("f64", [2]) }).toThrow("must be f32[2], but it is f64[2]");
    await refusal({ befor: allocateTensor("f32", [2]) }).toThrow("Did you mean `before`?");
    await refusal({ before: tensors.x }).toThrow("The output `before` overlaps `x`");
    await refusal({ before: { ...allocateTensor("f32", [2]), offset: 1 } }).toThrow("reaches positions 1 to 2");
    await expect(compiled.call(tensors)).rejects.toThrow("A call takes `{ tensors, params }`");
    expect(tensorValues((await compiled.call({ tensors })).before)).toEqual([10, 20]);
  }
});

test("calls in the background leave the event loop free, keep their order, and report faults", async () => {
  const compiled = compile(spec);
  const tensors = tensorsOf("f32");
  await compiled.call({ tensors });
  const events = [];
  setImmediate(() => events.push("turn"));
  const calls = Array.from({ length: 300 }, () => compiled.call({ tensors, background: true }));
  const results = await Promise.all(calls);
  expect(events).toEqual(["turn"]);
  expect(results.map(({ before }) => before.data[0])).toEqual(calls.map((_, at) => 11 + at));

  const reckless = compile(parseSpec(TEXT.replace("before[n] = total[n]", "before[n] = total[n * times]")));
  await expect(reckless.call({ tensors, params: { times: 5 }, background: true })).rejects.toThrow(RunError);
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
  expect(() => compile(spec, { provider: "cuda" })).toThrow(/Choose one of: c, triton, .*reference/);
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
