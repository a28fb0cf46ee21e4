/** The forms of the vector layer, and which one a target takes. */

import { type CpuTarget, namedTarget, type Target } from "@einkorn/compiler";
import { EinkornError } from "@einkorn/spec";
import { type Machine, machineOf } from "../cpu/index.ts";

export interface InstructionSet {
  /** Its header is `ek_isa_NAME.h`. */
  readonly name: string;
  readonly vectorBytes: number;
  readonly features: readonly string[];
  readonly flags: readonly string[];
  /** A condition in C: whether the processor that runs it has the features. */
  readonly supported: string;
}

function x86(name: string, vectorBytes: number, features: readonly string[]): InstructionSet {
  // Older compilers cannot ask for F16C, which every processor with AVX2 has.
  const asked = features.filter((feature) => feature !== "f16c");
  const supported = asked.map((feature) => `__builtin_cpu_supports("${feature}")`).join(" && ");
  return { name, vectorBytes, features, flags: features.map((feature) => `-m${feature}`), supported };
}

const AVX2 = ["avx2", "fma", "f16c"];
const PORTABLE: InstructionSet = { name: "portable", vectorBytes: 16, features: [], flags: [], supported: "1" };
const BEST_FIRST: readonly InstructionSet[] = [
  x86("avx512", 64, [...AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl"]),
  x86("avx2", 32, AVX2),
  { ...PORTABLE, name: "neon", features: ["neon"] },
];

export interface Platform {
  readonly target: CpuTarget;
  readonly instructions: InstructionSet;
  readonly machine: Machine;
}

export function platformOf(target: Target): Platform {
  if (target.kind !== "cpu") {
    throw new EinkornError(
      `The provider c needs a CPU target, and "${target.name}" is a GPU. Leave out --target, or use triton.`,
    );
  }
  const isOffered = ({ features, vectorBytes }: InstructionSet): boolean =>
    vectorBytes <= target.vectorBytes && features.every((feature) => target.features.includes(feature));
  const instructions = BEST_FIRST.find(isOffered) ?? PORTABLE;
  return { target, instructions, machine: machineOf({ ...target, vectorBytes: instructions.vectorBytes }) };
}

/** For a host with no kernels of its own. It still refuses a processor that lacks what is `needed`. */
export function plainPlatform(needed: InstructionSet = PORTABLE): Platform {
  const { features, supported } = needed;
  return { ...platformOf(namedTarget("portable")), instructions: { ...PORTABLE, features, supported } };
}
