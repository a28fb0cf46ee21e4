/** The provider `c`: vector loops as C, built by the system's compiler. */

import { cpus } from "node:os";
import { namedTarget } from "@einkorn/compiler";
import { EinkornError } from "@einkorn/spec";
import type { Health, Provider } from "../provider.ts";
import { operatorPath, printFiles } from "./files.ts";
import { platformOf } from "./instruction-sets.ts";
import { loadOperator } from "./launcher.ts";
import { buildFolder, findCompiler, hasOpenMp } from "./toolchain.ts";
import { COMPILE_FLAGS } from "./tree.ts";

async function doctor(): Promise<Health> {
  const processor = {
    device: cpus()[0]?.model.trim() ?? "CPU",
    vectors: platformOf(namedTarget("host")).instructions.name,
  };
  try {
    const compiler = await findCompiler();
    const threaded = await hasOpenMp(compiler);
    const details = { ...processor, compiler: compiler.version, threads: threaded ? "OpenMP" : "one" };
    const remedy = "The C compiler lacks OpenMP, so kernels use one thread. Install libomp, or set CC=gcc.";
    return { runs: "hardware", details, remedy: threaded ? undefined : remedy };
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: processor, remedy: error.message };
  }
}

export const cProvider: Provider = {
  name: "c",
  defaultTarget: "host",
  print: printFiles,
  kernelFile: ({ spec }) => operatorPath(spec),
  build: (folder, _units, { target, python }) => buildFolder(folder, platformOf(target), python),
  load: (folder, { spec }) => loadOperator(folder, spec),
  loadBuilt: loadOperator,
  toolchainKey: async () => JSON.stringify([await findCompiler(), COMPILE_FLAGS]),
  doctor,
  async setup(log) {
    log(`The C compiler is ${(await findCompiler()).version}. Nothing else is needed.`);
  },
  close: async () => {},
};
