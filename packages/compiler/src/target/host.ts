import type { CpuTarget } from "./target.ts";

export function detectHost(): CpuTarget {
  return {
    kind: "cpu",
    name: "host",
    architecture: "x86_64",
    features: ["avx2", "fma", "f16c"],
    vectorBytes: 32,
    vectorRegisters: 16,
    l1Bytes: 32 * 1024,
    l2Bytes: 512 * 1024,
  };
}
