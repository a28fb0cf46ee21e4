import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namedTarget } from "@einkorn/compiler";
import { ArgumentError, RunError, type Spec, type Tensor, tensorFrom, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { cProvider } from "../../src/c/index.ts";
import { findMojo } from "../../src/mojo/toolchain.ts";
import type { Loaded } from "../../src/provider.ts";
import { findPython, hasPython, PYTHON_REMEDY } from "../../src/python/environment.ts";
import { BANGC, buildLibrary, buildProgram, HOST, MOJO, SANITIZED, skipWithoutProvider } from "./programs.ts";
import { affine, bump } from "./specs.ts";

const CLIENT_OUTPUT = `2 axes: 3 13
backwards: 4 3 3.5
1 The output NULL_ must be an aligned, dense, row-major f32[2, 3].
1 x must have the type f32 or f16, not i32. It is declared as T[*M, N].
1 The tensor x is missing. It is declared as T[*M, N].
wrong in threads: 0
`;
const CLIENT_FLAGS = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pthread", "-L.", "-leinkorn_ops"];

async function loaded(spec: Spec, folder: string): Promise<Loaded> {
  return cProvider.load(folder, { spec, plans: [] }, { target: namedTarget("host") });
}

test("a C program calls through the header, under the sanitizers", async () => {
  const folder = await buildLibrary([affine], SANITIZED);
  expect(String(buildProgram("client.c", folder, SANITIZED, CLIENT_FLAGS)([]))).toBe(CLIENT_OUTPUT);
});

const HOSTED = Object.entries({ c: HOST, mojo: MOJO, bangc: BANGC });

test.for(HOSTED)("%s: the Makefile builds the library, without OpenMP too", async ([name, toolchain], context) => {
  await skipWithoutProvider(toolchain, context);
  const folder = await buildLibrary([affine], toolchain, { sourceOnly: true });
  const mojo = name === "mojo" ? [`MOJO=${(await findMojo()).command}`] : [];
  execFileSync("make", ["-j2", "OPENMP=", ...mojo], { cwd: folder });
  expect(String(buildProgram("client.c", folder, HOST, CLIENT_FLAGS)([]))).toBe(CLIENT_OUTPUT);
});

test("a library refuses a processor that lacks its instructions", async () => {
  const folder = await buildLibrary([affine], HOST, { sourceOnly: true });
  const header = join(folder, "c-source/runtime/ek_target.h");
  writeFileSync(header, readFileSync(header, "utf8").replace(/EK_IS_SUPPORTED .*/, "EK_IS_SUPPORTED 0"));
  await cProvider.build(folder, [], { target: namedTarget("host") });
  const call = (await loaded(affine, folder)).call({ tensors: { x: tensorFrom("f32", [1], [1]) }, params: {} });
  await expect(call).rejects.toThrow(/which this processor lacks.*--target portable/);
});

test("Node calls, repeats a prepared call, and gets errors by kind", async () => {
  const operator = await loaded(bump, await buildLibrary([bump], HOST));
  const counts = tensorFrom("i32", [2, 2], [0, 0, 0, 0]);
  const input = (rows: Tensor) => ({ tensors: { counts, rows }, params: { by: 5n } });
  const rows = tensorFrom("i64", [1], [1n]);
  expect((await operator.call(input(rows))).counts).toBe(counts);
  const again = operator.prepare?.(input(rows));
  again?.();
  again?.();
  expect(tensorValues(counts)).toEqual([0, 0, 15, 15]);
  await expect(operator.call(input(tensorFrom("i64", [1], [2n ** 32n])))).rejects.toThrow(RunError);
  await expect(operator.call(input({ ...rows, shape: [2] }))).rejects.toThrow(ArgumentError);
  await expect(operator.call({ tensors: { counts, rows }, params: {} })).rejects.toThrow("The param by is missing.");
});

test.for(HOSTED)("%s: the Python package takes NumPy arrays and PyTorch tensors", async ([, toolchain], context) => {
  await skipWithoutProvider(toolchain, context);
  if (!(await hasPython())) context.skip(`Needs PyTorch and NumPy. ${PYTHON_REMEDY}`);
  const folder = await buildLibrary([affine, bump], toolchain, { python: "ops" });
  const script = join(import.meta.dirname, "package_checks.py");
  const env = { ...process.env, PYTHONPATH: folder };
  expect(String(execFileSync((await findPython()).command, [script], { env }))).toBe("passed\n");
});

test("a compiler that is missing, or is for another architecture, is named with the remedy", async () => {
  await expect(buildLibrary([bump], { ...HOST, compiler: "no-such-cc" })).rejects.toThrow(/"no-such-cc".*variable CC/);
  const foreign = { ...HOST, target: process.arch === "arm64" ? "avx2" : "neon" };
  await expect(buildLibrary([bump], foreign)).rejects.toThrow(/Name a cross-compiler/);
});

test.runIf(process.arch === "x64")("a library for AVX-512 builds, and gives the right result or refuses", async () => {
  const folder = await buildLibrary([affine], { ...HOST, target: "avx512" });
  const call = (await loaded(affine, folder)).call({ tensors: { x: tensorFrom("f32", [2], [1, 2]) }, params: {} });
  const host = namedTarget("host");
  if (host.kind === "cpu" && host.features.includes("avx512f"))
    expect(tensorValues((await call).NULL_)).toEqual([3, 5]);
  else await expect(call).rejects.toThrow(/built for .*avx512f.*which this processor lacks/);
});
