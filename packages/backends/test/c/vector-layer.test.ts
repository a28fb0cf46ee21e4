import { bitcastScalar, type DType, decodeElement, encodeElement } from "@einkorn/spec";
import { expect, test } from "vitest";
import { BOUNDS } from "./bounds.ts";
import { AVX2, buildLibrary, buildProgram, CLANG, HOST, NEON, PORTABLE, skipWithout, vectorFlags } from "./programs.ts";

const NARROW: DType[] = ["bf16", "f16", "f8e4m3", "f8e5m2"];

const fromBits = (bits: number): number => Number(bitcastScalar("u32", "f32", BigInt(bits)));

test.for(Object.entries({ HOST, AVX2, PORTABLE, CLANG, NEON }))(
  "the vector layer: %s",
  async ([, toolchain], context) => {
    skipWithout(toolchain, context);
    const folder = await buildLibrary([], toolchain, { sourceOnly: true });
    const program = buildProgram("vector-layer.c", folder, toolchain, [...vectorFlags(toolchain), "-lm"]);
    const found = JSON.parse(String(program([toolchain.emulator ? "100003" : "4099"])));

    expect(found.wrongLanes).toBe(0);
    for (const [name, bound] of Object.entries(BOUNDS)) expect(found.ulps[name], name).toBeLessThanOrEqual(bound);
    for (const dtype of NARROW) {
      const { decoded, encoded }: { decoded: number[]; encoded: [number, number][] } = found[dtype];
      const value = (code: number | bigint): unknown => decodeElement(dtype, code);
      expect(decoded.length).toBeGreaterThanOrEqual(256);
      expect(
        decoded.filter((bits, code) => !Object.is(fromBits(bits), value(code))),
        dtype,
      ).toEqual([]);
      expect(
        encoded.filter(([bits, code]) => !Object.is(value(code), value(encodeElement(dtype, fromBits(bits))))),
        dtype,
      ).toEqual([]);
    }
  },
);
