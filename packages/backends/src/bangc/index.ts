/** The provider `bangc`: the scratchpad family's copies and vector instructions as BANG C, for Cambricon's MLUs. */

import { EinkornError } from "@einkorn/spec";
import { cProvider } from "../c/index.ts";
import type { Health, Provider } from "../provider.ts";
import { printFiles } from "./files.ts";
import { build, findToolchain } from "./toolchain.ts";
import { operatorPath } from "./tree.ts";

const FOR_A_DEVICE =
  "For an MLU, install Cambricon's CNToolkit, which is in no package registry, and set NEUWARE_HOME.";

async function doctor(): Promise<Health> {
  try {
    const { sdk, version } = await findToolchain();
    if (sdk) return { runs: "hardware", details: { device: "MLU", compiler: version, toolkit: sdk } };
    return { runs: "emulated", details: { device: "Einkorn's emulator", compiler: version }, remedy: FOR_A_DEVICE };
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: {}, remedy: error.message };
  }
}

export const bangcProvider: Provider = {
  ...cProvider,
  name: "bangc",
  defaultTarget: "mlu370",
  print: printFiles,
  kernelFile: ({ spec }) => operatorPath(spec),
  build,
  toolchainKey: async () => JSON.stringify([await findToolchain(), await cProvider.toolchainKey()]),
  doctor,
  async setup(log) {
    const { sdk, version } = await findToolchain();
    log(
      sdk
        ? `${version} builds the kernels. Nothing else is needed.`
        : `${version} builds the emulator. ${FOR_A_DEVICE}`,
    );
  },
};
