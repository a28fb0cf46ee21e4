/** Where things lie in a built folder, and the commands that compile them. */

import type { ScratchpadTarget, Target } from "@einkorn/compiler";
import { EinkornError, type Spec } from "@einkorn/spec";
import { COMPILE_FLAGS } from "../c/tree.ts";

/** No Python package can have this name. */
export const SOURCES = "bangc-source";
export const DEVICE_SOURCE = `${SOURCES}/runtime/ek_device.c`;
export const EMULATOR_SOURCES = ["device", "vectors"].map((name) => `${SOURCES}/emulator/${name}.cpp`);

export const EMULATOR_FLAG = "-O2";

export function operatorPath(spec: Spec): string {
  return `${SOURCES}/operators/${spec.name}.mlu`;
}

export function scratchpadOf(target: Target): ScratchpadTarget {
  if (target.kind === "scratchpad") return target;
  throw new EinkornError(`The provider bangc needs a scratchpad target such as mlu370, and "${target.name}" is none.`);
}

export interface Commands {
  /** Each is followed by `-c SOURCE -o OBJECT`. */
  readonly kernels: readonly string[];
  readonly host: readonly string[];
  /** What `kernels` compiles. */
  readonly sources: readonly string[];
  readonly libraries: readonly string[];
}

/** `cc` is the C compiler's command, and `sdk` the folder of Cambricon's toolkit, if the kernels are for a device. */
export function commandsFor(specs: readonly Spec[], target: Target, cc: readonly string[], sdk?: string): Commands {
  const includes = [`-I${SOURCES}/runtime`, `-I${sdk ? `${sdk}/include` : `${SOURCES}/emulator`}`];
  const host = [...cc, ...COMPILE_FLAGS, ...includes];
  const common = ["-std=c++17", "-fPIC", "-fwrapv", "-fno-strict-aliasing", ...includes];
  const sources = specs.map(operatorPath);
  if (sdk) {
    const device = [`--bang-mlu-arch=${scratchpadOf(target).architecture}`, `--neuware-path=${sdk}`];
    const libraries = [`-L${sdk}/lib64`, `-Wl,-rpath,${sdk}/lib64`, "-lcnrt"];
    return { kernels: [`${sdk}/bin/cncc`, "-O3", ...device, ...common], host, sources, libraries };
  }
  // Nothing of C++'s library is used, so the C compiler's driver can link it. Kernels spend their time in the
  // emulator, so only that is optimised.
  const plain = ["-x", "c++", "-fno-exceptions", "-fno-rtti", "-fvisibility=hidden", "-ffp-contract=off"];
  return { kernels: [...cc, ...plain, ...common], host, sources: [...sources, ...EMULATOR_SOURCES], libraries: [] };
}
