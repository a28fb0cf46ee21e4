/** The forms of the vector layer, and which one a target takes. */

import { type CpuTarget, namedTarget, type Target } from "@einkorn/compiler";
import { EinkornError } from "@einkorn/spec";
import { type Machine, machineOf, type Words } from "../cpu/index.ts";

export interface InstructionSet {
  /** Its header is `ek_isa_NAME.h`. */
  readonly name: string;
  readonly vectorBytes: number;
  readonly features: readonly string[];
  readonly flags: readonly string[];
  /** A condition in C: whether the processor that runs it has the features. */
  readonly supported: string;
  readonly words: Words;
}

/** Some features, with what a compiler and a running library need to know of them. */
type Extension = Pick<InstructionSet, "features" | "flags" | "supported" | "words">;

function x86(features: readonly string[], words: Words = {}): Extension {
  // Older compilers cannot ask for F16C, which every processor with AVX2 has.
  const spelled = features.map((feature) => feature.replace("_", ""));
  const asked = spelled.filter((feature) => feature !== "f16c");
  const supported = asked.map((feature) => `__builtin_cpu_supports("${feature}")`).join(" && ");
  return { features, flags: spelled.map((feature) => `-m${feature}`), supported, words };
}

const AVX2 = ["avx2", "fma", "f16c"];
const PORTABLE: InstructionSet = {
  name: "portable",
  vectorBytes: 16,
  features: [],
  flags: [],
  supported: "1",
  words: {},
};
const BEST_FIRST: readonly InstructionSet[] = [
  { name: "avx512", vectorBytes: 64, ...x86([...AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl"], { i8: "i16" }) },
  { name: "avx2", vectorBytes: 32, ...x86(AVX2, { i8: "i16" }) },
  { ...PORTABLE, name: "neon", features: ["neon"] },
];

/** The dot-product instructions that each form may have too. */
const EXTENSIONS: Partial<Record<string, readonly Extension[]>> = {
  avx512: [x86(["avx512_vnni"], { i8: "i8" }), x86(["avx512_bf16"], { bf16: "bf16" })],
  neon: [
    {
      features: ["asimddp"],
      flags: ["-march=armv8.2-a+dotprod"],
      // The bit of Linux's AT_HWCAP.
      supported: "({ extern unsigned long getauxval(unsigned long); getauxval(16) >> 20 & 1; })",
      words: { i8: "i8" },
    },
  ],
};

function extended(base: InstructionSet, { features, flags, supported, words }: Extension): InstructionSet {
  return {
    ...base,
    features: [...base.features, ...features],
    flags: [...base.flags, ...flags],
    supported: `${base.supported} && ${supported}`,
    words: { ...base.words, ...words },
  };
}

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
  const isOffered = ({ features }: Extension): boolean =>
    features.every((feature) => target.features.includes(feature));
  const base = BEST_FIRST.find((each) => each.vectorBytes <= target.vectorBytes && isOffered(each)) ?? PORTABLE;
  const instructions = (EXTENSIONS[base.name] ?? []).filter(isOffered).reduce(extended, base);
  const machine = {
    ...machineOf({ ...target, vectorBytes: base.vectorBytes }),
    words: instructions.words,
    gathersRows: true,
    compresses: base.name === "avx512",
  };
  return { target, instructions, machine };
}

/** For a host with no kernels of its own. It still refuses a processor that lacks what is `needed`. */
export function plainPlatform(needed: InstructionSet = PORTABLE): Platform {
  const { features, supported } = needed;
  return { ...platformOf(namedTarget("portable")), instructions: { ...PORTABLE, features, supported } };
}
