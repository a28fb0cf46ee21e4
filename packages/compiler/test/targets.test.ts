import { describe, expect, test } from "vitest";
import { pythonWith } from "../../layout/test/outside.ts";
import { namedDtu, namedTarget, parseSystem, printDlti, printTargetYaml } from "../src/index.ts";
import { RICH, readBack, sampleSystems } from "./target-samples.ts";

test("every system goes to YAML and to DLTI, and back", () => {
  for (const system of sampleSystems()) {
    const yaml = printTargetYaml(system);
    expect(readBack(yaml)).toBe(yaml);
    expect(readBack(printDlti(system))).toBe(yaml);
    expect(readBack(`\ufeff${yaml.replaceAll("\n", "  \r\n")}`)).toBe(yaml);
  }
});

test("YAML keeps the order of keys, and the types of keys and values", () => {
  expect(printTargetYaml(parseSystem(RICH, "rich.mlir"))).toMatchInlineSnapshot(`
    "version: 1
    name: rich
    devices:
      gpu0:
        max_vector_op_width: ui32(128)
        index: 9223372036854775807
        L1:
          line: ui16(64)
      "a \\"b\\"\\n":
        café: "true"
        type: mlir(f16)
        sizes: "mlir(array<i32: 1, 2>)"
        data_layout:
          i8: [8]
    data_layout:
      index: i32(32)
      i64: [64, 64]
      f64: [32, 64]
    properties:
      "1": one
      "0": string(ui32(4))
      i32: 4
      string(i32): -5
      mlir(vector<4xf32>):
        - 1.5
        - f32(2)
        - 1e-7
        - true
        - {}
    "
  `);
});

test("DLTI passes xdsl-opt, and reads back from its output", (context) => {
  const python = pythonWith("xdsl", context);
  const systems = sampleSystems();
  const printed = python(
    ["-m", "xdsl.tools.xdsl_opt", "--split-input-file"],
    systems.map(printDlti).join("// -----\n"),
  );
  expect(printed.split("// -----").map(readBack)).toEqual(systems.map(printTargetYaml));
});

test("the passes read the fields of a device", () => {
  expect(namedTarget("rtx4090")).toMatchObject({ kind: "gpu", capability: 89, sharedMemoryBytes: 99 * 1024 });
  expect(namedTarget("avx2")).toMatchObject({ kind: "cpu", vectorBytes: 32, indexBits: 64 });
  expect(namedTarget("mlu370")).toMatchObject({ kind: "scratchpad", localBytes: 640 * 1024 });
  expect(namedTarget("host")).toMatchObject({ kind: "cpu", name: "host" });
  expect(namedDtu("dtu").layers.map(({ add }) => add)).toEqual([2, 2, 2, 1, 1]);
  expect(() => namedTarget("dtu")).toThrow("no device that runs kernels");
});

describe("a fault is named at its place", () => {
  const device = (...lines: string[]) => `devices:\n  d:\n${lines.map((line) => `    ${line}\n`).join("")}`;
  const system = (body: string) => `#dlti.target_system_spec<"d" = #dlti.target_device_spec<${body}>>`;
  test.each([
    ["devices: {}", "1:10: `devices` must be a mapping of ids to devices, with at least one"],
    ["devices:\n  d: {}", "2:6: `devices.d` must be a mapping with at least one key"],
    ["device: 1", "1:1: Unknown key `device`. Did you mean `devices`?"],
    [`version: 2\n${device("a: 1")}`, "1:10: `version` must be 1"],
    [device('"": 1'), "3:5: A key may not be empty"],
    [device("a: 1", "a: 2"), "4:5: The key `a` is repeated"],
    [device("a:"), "A value is missing"],
    [device("a: ui8(256)"), "3:8: 256 does not fit `ui8`"],
    [device("a: mlir(unit> = 1)"), "3:8: `unit> = 1` is no value"],
    [device("mlir(i32): 1"), "3:5: A system and its devices take only strings as keys"],
    [device("kind: gpu", "multiprocesors: 4"), "4:5: The key `multiprocessors` is missing. Is `multiprocesors`"],
    [device("like: h100", "multiprocesors: 4"), "4:5: `multiprocesors` would be ignored"],
    [device("like: h100", "multiprocessors: 0"), "4:22: `devices.d.multiprocessors` must be a whole number from 1"],
    [device("like: h10"), "3:11: `like` takes"],
    [device("data_layout: {dlti.endianess: big}"), "Did you mean `dlti.endianness`?"],
    [device("data_layout: {i64: [64, 32]}"), "3:24: The preferred alignment"],
    [device("a: &a [*a]"), "aliases expand"],
    ["#dlti.target_system_spec<>", "with at least one"],
    [system('"a" = 1, "a" = 2'), "1:66: The key `a` is repeated"],
    [system("i32 = 1"), "1:57: A system and its devices take only strings as keys"],
    [system('"a" 1'), "1:61: Expected `=`, but found `1`"],
    [system('"a" = 1.5 : i32'), "1:63: `1.5` is no value of `i32`"],
    [system('"a" = #nothing'), "1:63: The alias `#nothing` is not defined"],
    [system(`"a" = ${"[".repeat(9999)}`), "nests more than 64 deep"],
  ])("%#", (text, message) => {
    expect(() => parseSystem(text)).toThrow(message);
  });
});
