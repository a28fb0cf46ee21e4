import { namedSystem, parseSystem, printTargetYaml, targetNames } from "../src/index.ts";

/** Every kind of key and value, in both of DLTI's spellings of an entry. */
export const RICH = String.raw`// A comment.
#cache = #dlti.map<"line" = 64 : ui16>
module @m attributes {
  dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<index, 32 : i32>, i64 = dense<64> : vector<2xi64>, f64 = dense<[32, 64]> : vector<2xi64>>,
  other.thing = {a = 1},
  dlti.map = #dlti.map<"1" = "one", "0" = "ui32(4)", i32 = 4, "i32" = -5, vector<4xf32> = [1.5, 2.0 : f32, 1.0e-7, true, #dlti.map<>]>,
  dlti.target_system_spec = #dlti.target_system_spec<
    "gpu0" = #dlti.target_device_spec<"max_vector_op_width" = 128 : ui32, "index" = 9223372036854775807, "L1" = #cache>,
    "a \22b\22\0A" = #dlti.target_device_spec<"caf\C3\A9" = "true", "type" = f16, "sizes" = array<i32: 1, 2>,
      "data_layout" = #dlti.dl_spec<i8 = dense<8> : vector<1xi64>>>>
} {
}`;

export const sampleSystems = () => [...targetNames().map((name) => namedSystem(name)), parseSystem(RICH, "rich.mlir")];

/** Compares systems by their YAML, which has no places in it. */
export const readBack = (text: string) => printTargetYaml(parseSystem(text));
