import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { installPath, parseSpec, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { closeProviders, compile } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

afterAll(closeProviders);

function targetFile(device: string, more = ""): string {
  const file = join(scratchFolder(), "mine.yaml");
  writeFileSync(file, `version: 1\ndevices:\n  mine: {${device}}\n${more}`);
  return file;
}

test("a user's file changes tiles and vector widths", async () => {
  const planFor = async (provider: string, target: string) =>
    (await compile("matmul", { provider, target }).inspect()).printStage("plan");
  expect(await planFor("triton", targetFile("like: h100"))).toBe(await planFor("triton", "h100"));
  expect(await planFor("triton", targetFile("like: h100, shared_memory_size_in_bytes: 65536"))).not.toBe(
    await planFor("triton", "h100"),
  );
  expect(await planFor("c", targetFile("like: avx2, L2_cache_size_in_bytes: 65536"))).not.toBe(
    await planFor("c", "avx2"),
  );
  const sourceFor = async (target: string) => (await compile("gelu", { target }).inspect()).source;
  const narrowed = await sourceFor(
    targetFile("like: avx512, max_vector_op_width: 256, vector_registers: 16, L2_cache_size_in_bytes: 524288"),
  );
  expect(narrowed).toBe(await sourceFor("avx2"));
  expect(narrowed).not.toBe(await sourceFor("avx512"));
});

test("with indices of 32 bits, kernels have one form, and a call that needs more is refused", async () => {
  const spec = parseSpec(
    "name: count\ninouts:\n  y: f32[M]\nparams:\n  N: i32\ncompute: |\n  y[m] = y[m] + sum(f32((m + n) % 3) for n in range(max(N, 0)))\n",
  );
  const operator = compile(spec, { target: targetFile("like: portable", "data_layout: {index: 32}") });
  expect((await compile(spec, { target: "portable" }).inspect()).source).toContain("_general");
  expect((await operator.inspect()).source).not.toContain("_general");
  const y = tensorFrom("f32", [2], [10, 20]);
  await operator.call({ tensors: { y }, params: { N: 4 } });
  await expect(operator.call({ tensors: { y }, params: { N: 2 ** 31 - 1 } })).rejects.toThrow("more than 32 bits");
  expect(tensorValues(y)).toEqual([13, 24]);
  await expect(
    compile(spec, { target: targetFile("like: avx2", "data_layout: {dlti.endianness: big}") }).inspect(),
  ).rejects.toThrow("big-endian");
});

/** Answers as NVIDIA's driver does for one Ada card. */
const DRIVER = `#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = 7; return 0; }
int cuDeviceGetName(char *name, int room, int device) { strcpy(name, "Pretend L4"); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) {
  static const int values[] = {[16] = 58, [38] = 50331648, [75] = 8, [76] = 9, [82] = 65536, [97] = 101376};
  *value = values[which];
  return device != 7;
}`;

test("the host's GPU is found through its driver, and is what a GPU provider compiles for", () => {
  const folder = scratchFolder();
  execFileSync("cc", ["-shared", "-fPIC", "-xc", "-", "-o", join(folder, "libcuda.so.1")], { input: DRIVER });
  const script = `import { resolveProvider } from "@einkorn/runtime";
    resolveProvider({ provider: "triton" }).then(({ target }) => console.log(JSON.stringify(target)));`;
  const options = { cwd: installPath(), env: { ...process.env, LD_LIBRARY_PATH: folder }, encoding: "utf8" } as const;
  const target = JSON.parse(
    execFileSync(installPath("node_modules/.bin/tsx"), ["--input-type=module", "-e", script], options),
  );
  expect(target).toMatchObject({
    name: "host",
    capability: 89,
    multiprocessors: 58,
    sharedMemoryBytes: 101376,
    tensorCopy: false,
  });
});
