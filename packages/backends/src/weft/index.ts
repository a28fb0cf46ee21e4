/** The provider `weft`: a Python package of kernels for Weft, a fork of Triton that compiles for CPUs. */

import type { Health, Provider } from "../provider.ts";
import { PYTHON_REQUIREMENTS, setupPython, versionsOf } from "../python/environment.ts";
import { PythonWorker } from "../python/worker.ts";
import { type Runner, tileProvider } from "../tile-machine/provider.ts";
import { healthOf } from "../tile-machine/runners.ts";
import { PACKAGES } from "../triton/toolchain.ts";
import { WEFT } from "./dialect.ts";

const MODULES = {
  "tile-machine": ["_special"],
  triton: ["_combining", "_mending", "_tiles"],
  weft: ["_compiler", "_device", "_eight_bits", "_language", "_machine", "_maths", "_stand_in"],
};

const REMEDY =
  "Kernels run in Triton's interpreter, not through Weft's compiler. For that, install a wheel from " +
  "https://github.com/Tianchen-ai/triton-weft/releases in place of Triton, name that Python in EINKORN_PYTHON, and " +
  "leave TRITON_INTERPRET unset. The PyPI package `weft` is unrelated.";

const compiler = new PythonWorker({ packages: PACKAGES });
const interpreter = new PythonWorker({ packages: PACKAGES, env: { TRITON_INTERPRET: "1", OMP_NUM_THREADS: "1" } });

/** Weft is installed under the name `triton`, with `+weft` in its version. */
async function findRunner(): Promise<Runner> {
  const { triton } = await versionsOf(PACKAGES);
  const compiles = triton.includes("weft") && process.env.TRITON_INTERPRET !== "1";
  return compiles ? { worker: compiler, native: true } : { worker: interpreter };
}

async function examine(): Promise<Health> {
  const details = await versionsOf(PACKAGES);
  return (await findRunner()).native ? { runs: "hardware", details } : { runs: "emulated", details, remedy: REMEDY };
}

export const weftProvider: Provider = {
  name: "weft",
  defaultTarget: "host",
  wholeTiles: true,
  ...tileProvider({
    name: "weft",
    device: "cpu",
    language: WEFT,
    modules: MODULES,
    requirements: PYTHON_REQUIREMENTS,
    findRunner,
  }),
  doctor: () => healthOf("weft", examine),
  async setup(log) {
    await setupPython(log);
    if (!(await findRunner()).native) log(REMEDY);
  },
  close: async () => void (await Promise.all([compiler.close(), interpreter.close()])),
};
