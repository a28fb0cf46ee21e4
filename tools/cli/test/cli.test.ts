import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { hasPython } from "@einkorn/backends";
import { readSafetensors, writeSafetensors } from "@einkorn/runtime";
import { tensorFrom, tensorValues } from "@einkorn/spec";
import { beforeAll, describe, expect, test } from "vitest";
import { bundledCli } from "./bundle.ts";

const SCALE = `name: scale
summary: Scales <b>each</b> value.
inputs:
  x: f32[N]
params:
  by: f32 = 2
  flip: bool = false
outputs:
  y: f32[N]
compute: |
  y[n] = by * x[N - 1 - n if flip else n]
workloads:
  - {device: cpu, sizes: {N: 1000}}
  - {device: cpu, sizes: {N: 7}}
reference: |
  open("python-ran", "w").close()

  def reference(x, by, flip):
      return by * (x.flip(0) if flip else x)
`;

const { at, einkorn, einkornJson } = bundledCli();
const RUN = ["run", "scale.yaml", "--inputs", "in.safetensors", "--outputs", "out.safetensors"];

beforeAll(async () => {
  writeFileSync(at("scale.yaml"), SCALE);
  mkdirSync(at("faulty"));
  writeFileSync(at("faulty/a.yaml"), SCALE.replace("by * x[", "bye * x["));
  writeFileSync(at("faulty/b.yaml"), "name: [");
  await writeSafetensors(at("in.safetensors"), { x: tensorFrom("f32", [3], [1, 2, 3]) });
  await writeSafetensors(at("doubles.safetensors"), { x: tensorFrom("f64", [1], [1]) });
});

test("--help names every command", () => {
  const { stdout, status } = einkorn(["--help"]);
  expect(status).toBe(0);
  for (const name of "check build run verify bench explain list doctor setup".split(" "))
    expect(stdout).toContain(`  ${name} `);
});

test("check takes files, folders and built-in names, and places each fault", () => {
  expect(einkornJson("check", "scale.yaml", "softmax")).toMatchObject({ status: 0, ok: true, specs: [{}, {}] });
  const { stdout, status } = einkorn(["check", "faulty"]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/a\.yaml:11:10: .*bye.*\n.*y\[n\] = bye/);
  expect(stdout).toMatch(/b\.yaml:1:/);
});

test("a faulty spec stops any command, with diagnostics in the JSON", () => {
  const error = { kind: "SpecError", diagnostics: [{ line: 11, column: 10 }] };
  expect(einkornJson("build", "faulty/a.yaml", "--out", "never")).toMatchObject({ status: 1, ok: false, error });
  expect(existsSync(at("never"))).toBe(false);
});

test.each([
  [[], "Usage"],
  [["biuld"], "Did you mean build?"],
  [["check", "sofmax"], "softmax"],
  [["build", "scale.yaml"], "--out"],
  [["build", "scale.yaml", "--out", "o", "--provider", "cuda"], "c, triton"],
  [["build", "scale.yaml", "--out", "o", "--provider", "reference"], "not a provider of kernels"],
  [["build", "scale.yaml", "--out", "o", "--target", "h100"], "writes CPU kernels"],
  [["build", "scale.yaml", "--out", "o", "--python", "../ops"], "letters, digits"],
  [[...RUN, "--set", "by"], "name=value"],
  [[...RUN, "--set", "buy=1"], "It has: by, flip"],
  [[...RUN, "--set", "by=two"], "takes a number"],
  [[...RUN, "--set", "flip=2"], "true or false"],
  [["explain", "faulty"], "takes one"],
  [["explain", "scale.yaml", "--stage", "nope"], "source"],
  [["bench", "scale.yaml", "--workload", "3"], "No workload matches"],
  [["bench", "scale.yaml", "--dtype", "bf16"], "No type variable"],
  [["setup", "trition"], "Did you mean triton?"],
  [["setup", "cuda"], "c, triton"],
])("%j is a usage error", (words, message) => {
  expect(einkorn(words)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(message) });
});

test("usage errors are JSON too", () => {
  expect(einkornJson("check", "--fast")).toMatchObject({ status: 2, ok: false, error: { kind: "UsageError" } });
});

test.each([
  [["build", "scale.yaml", "--out", "scale.yaml/out"], {}, "Cannot write to"],
  [["bench", "scale.yaml", "--out", "scale.yaml"], {}, "Cannot write to"],
  [RUN.with(3, "scale.yaml"), {}, "not a usable safetensors file"],
  [RUN.with(3, "doubles.safetensors"), {}, "f64"],
  [["build", "scale.yaml", "--out", "o"], { CC: "no-such-compiler" }, "no-such-compiler"],
  [["verify", "scale.yaml", "--provider", "triton"], { EINKORN_PYTHON: "no-such-python" }, "einkorn setup triton"],
  [["verify", "scale.yaml", "--torch"], { EINKORN_PYTHON: "no-such-python" }, "einkorn setup triton"],
])("%j with %j fails with its cause", (words, env, message) => {
  expect(einkorn(words, env)).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining(message) });
});

test.each(["c", "reference"])("run on %s takes params and writes the outputs", async (provider) => {
  const result = einkornJson(...RUN, "--provider", provider, "--set", "by=-3", "--set", "flip=true");
  expect(result).toMatchObject({ status: 0, tensors: [{ name: "y", dtype: "f32", shape: [3] }] });
  expect(tensorValues((await readSafetensors(at("out.safetensors"))).y)).toEqual([-9, -6, -3]);
});

test("build gives a header and a library, or a Python package with no Python at hand", () => {
  const { files } = einkornJson("build", "scale.yaml", "--out", "library");
  expect(files).toEqual(
    expect.arrayContaining([expect.stringMatching(/\.h$/), expect.stringMatching(/\.(so|dylib)$/)]),
  );
  const words = ["build", "scale.yaml", "--provider", "triton", "--python", "ops", "--out", "python"];
  expect(einkorn(words, { EINKORN_PYTHON: "no-such-python" }).status).toBe(0);
  expect(readdirSync(at("python/ops"))).toEqual(expect.arrayContaining(["__init__.py", "pyproject.toml"]));
});

test("explain says what was derived, and prints a stage", () => {
  const { notes, stages, types } = einkornJson("explain", "attention", "--dtype", "f32");
  expect([notes.length > 0, types]).toEqual([true, { T: "f32" }]);
  expect(einkorn(["explain", "attention", "--stage", stages[0]]).stdout).toContain("out");
  expect(einkorn(["explain", "scale.yaml", "-p", "triton", "--stage", "source"]).stdout).toContain("triton.jit");
});

test("list and doctor describe what is here", () => {
  expect(einkornJson("list").operators).toContainEqual(expect.objectContaining({ name: "softmax" }));
  expect(einkornJson("doctor", "c")).toMatchObject({ status: 0, providers: { c: { runs: "hardware" } } });
  expect(einkorn(["doctor", "triton"], { EINKORN_PYTHON: "no-such-python" })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("einkorn setup triton"),
  });
});

describe("a spec's Python", () => {
  test("does not run in verify or bench", () => {
    expect(einkornJson("verify", "scale.yaml")).toMatchObject({ status: 0, operators: [{ passed: true }] });
    const { stdout, stderr, status } = einkorn(["bench", "scale.yaml", "--workload", "2", "--out", "timed"]);
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Report: .*timed\/report\.html\n$/)]);
    expect(stderr).toContain("timing");
    const { format, operators } = JSON.parse(readFileSync(at("timed/results.json"), "utf8"));
    expect([format, operators[0].workloads]).toMatchObject([1, [{ sizes: { N: 7 }, time: {}, baselines: [] }]]);
    expect(readFileSync(at("timed/report.html"), "utf8")).toContain("Scales &lt;b&gt;each");
    expect(existsSync(at("python-ran"))).toBe(false);
  });

  test("runs under --torch, where it can disagree with the equations", async ({ skip }) => {
    skip(!(await hasPython()), "Needs PyTorch");
    expect(einkorn(["verify", "scale.yaml", "--torch", "--quick"]).status).toBe(0);
    expect(existsSync(at("python-ran"))).toBe(true);
    writeFileSync(at("other.yaml"), SCALE.replace("return by *", "return by +"));
    expect(einkornJson("verify", "other.yaml", "--torch", "--quick")).toMatchObject({ status: 1, ok: false });
  });
});
