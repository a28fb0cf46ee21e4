import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namedTarget } from "@einkorn/compiler";
import { parseSpec, type Spec, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { bangcProvider } from "../../src/bangc/index.ts";
import { EMULATOR_SOURCES } from "../../src/bangc/tree.ts";
import { BANGC, buildLibrary, buildProgram, skipWithoutProvider, testFolder } from "../c/programs.ts";
import { affine } from "../c/specs.ts";

const INCLUDES = ["-Ibangc-source/runtime", "-Ibangc-source/emulator"];

beforeEach((context) => skipWithoutProvider(BANGC, context));
afterEach(() => vi.unstubAllEnvs());

function load(spec: Spec, folder: string) {
  return bangcProvider.load(folder, { spec, plans: [] }, { target: namedTarget("mlu370") });
}

test("the emulator stops a kernel that breaks a rule, and names both", async () => {
  const folder = await buildLibrary([], BANGC, { sourceOnly: true });
  const flags = ["-std=c++17", "-fno-exceptions", ...INCLUDES, ...EMULATOR_SOURCES, "-lm", "-pthread"];
  const said = String(buildProgram("../bangc/rules.cpp", folder, BANGC, flags)([]));
  expect(said.replaceAll("the emulator stopped kernel at ", "").trimEnd().split("\n")).toEqual([
    "2 2 accepted",
    "NaN NaN accepted",
    "__bang_add: an operand runs past the capacity of NRAM.",
    "__memcpy: an operand runs past the capacity of WRAM.",
    "__memcpy: an operand runs past its allocation in GDRAM.",
    "__bang_add: an operand's start or size is not aligned.",
    "__bang_add: an operand's start or size is not aligned.",
    "__bang_add: its result overlaps a source in part.",
    "__bang_add: an operand is not in NRAM.",
    "__memcpy: an operand is not in GDRAM.",
    "__bang_conv: an operand is not in WRAM.",
    "__bang_conv: its filters do not fill the matrix unit's columns.",
    "__bang_add: a copy to its operand needs __sync first.",
    "__memcpy_async: vector work on its destination needs __sync_compute first.",
    "the task's end: a copy needs __sync first.",
    "__bang_atomic_reduce_add: tasks that share memory need a launch of type Union1.",
  ]);
});

test("a C program keeps its tensors on the device", async () => {
  const folder = await buildLibrary([affine], BANGC);
  const said = String(buildProgram("../bangc/resident.c", folder, BANGC, [...INCLUDES, "-L.", "-leinkorn_ops"])([]));
  expect(said.trimEnd().split("\n")).toEqual([
    "3 5 9 11",
    expect.stringMatching(/^x is on the device, so it must .* a last stride of 1/),
    expect.stringMatching(/^The MLU failed: .*an operand is not in GDRAM/),
  ]);
});

test("the items of a list go to the device and back, and 64-bit sums carry", async () => {
  const spec = parseSpec(`name: tally
inouts: {totals: "i64[*N]"}
inputs: {places: "i64[S]", terms: "i64[S]"}
layouts: {totals: list}
compute: totals[places[s]] += (terms[s] for s in range(S))`);
  const totals = [tensorFrom("i64", [2], [2n ** 32n - 1n, 5n]), tensorFrom("i64", [1, 1], [0n])];
  const [places, terms] = [
    tensorFrom("i64", [4], [0n, 2n, 2n, 1n]),
    tensorFrom("i64", [4], [1n, -1n, -(2n ** 40n), -7n]),
  ];
  const operator = await load(spec, await buildLibrary([spec], BANGC));
  await operator.call({ tensors: { places, terms }, lists: { totals }, params: {} });
  expect(totals.map(tensorValues)).toEqual([[2 ** 32, -2], [-1 - 2 ** 40]]);
});

test("with NEUWARE_HOME, the toolkit's compiler and library are used", async () => {
  // A mock toolkit: the emulator as its headers and library, and a script in the place of cncc.
  const [sdk, sources] = [testFolder(), await buildLibrary([], BANGC, { sourceOnly: true })];
  for (const part of ["bin", "lib64"]) mkdirSync(join(sdk, part));
  symlinkSync(join(sources, "bangc-source/emulator"), join(sdk, "include"));
  const library = ["-shared", "-fPIC", "-fno-exceptions", "-o", join(sdk, "lib64/libcnrt.so"), "-lm"];
  execFileSync("cc", [...INCLUDES, ...EMULATOR_SOURCES, ...library], { cwd: sources });
  const script = `#!/bin/sh
[ "$1" = --version ] && exec echo "cncc mock"
echo "$@" > "$(dirname "$0")/words"; shift 3; exec cc -x c++ -fno-exceptions "$@"`;
  writeFileSync(join(sdk, "bin/cncc"), script, { mode: 0o755 });

  expect(await bangcProvider.doctor()).toMatchObject({ runs: "emulated" });
  vi.stubEnv("NEUWARE_HOME", join(sdk, "missing"));
  expect(await bangcProvider.doctor()).toMatchObject({
    runs: "unavailable",
    remedy: expect.stringContaining("NEUWARE_HOME"),
  });
  vi.stubEnv("NEUWARE_HOME", sdk);
  expect(await bangcProvider.doctor()).toMatchObject({ runs: "hardware", details: { compiler: "cncc mock" } });
  const operator = await load(affine, await buildLibrary([affine], BANGC));
  expect(readFileSync(join(sdk, "bin/words"), "utf8")).toMatch(/--bang-mlu-arch=mtp_372 .*affine\.mlu/);
  const { NULL_ } = await operator.call({ tensors: { x: tensorFrom("f32", [2], [1, 2]) }, params: {} });
  expect(tensorValues(NULL_)).toEqual([3, 5]);
});
