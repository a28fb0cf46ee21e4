/** Families of processors, with the caches of their smaller members. */

import type { CpuTarget } from "./target.ts";

const KIB = 1024;

export const PORTABLE: CpuTarget = {
  kind: "cpu",
  name: "portable",
  architecture: "other",
  features: [],
  vectorBytes: 16,
  vectorRegisters: 16,
  l1Bytes: 32 * KIB,
  l2Bytes: 512 * KIB,
};

export const AVX2: CpuTarget = {
  ...PORTABLE,
  name: "avx2",
  architecture: "x86_64",
  features: ["avx2", "fma", "f16c"],
  vectorBytes: 32,
};

export const AVX512: CpuTarget = {
  ...AVX2,
  name: "avx512",
  features: [...AVX2.features, "avx512f", "avx512dq", "avx512bw", "avx512vl"],
  vectorBytes: 64,
  vectorRegisters: 32,
  l2Bytes: 1024 * KIB,
};

export const NEON: CpuTarget = {
  ...PORTABLE,
  name: "neon",
  architecture: "aarch64",
  features: ["neon"],
  vectorRegisters: 32,
  l1Bytes: 64 * KIB,
  l2Bytes: 1024 * KIB,
};

export const CPU_TARGETS: readonly CpuTarget[] = [AVX512, AVX2, NEON, PORTABLE];
