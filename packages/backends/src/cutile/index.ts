/** The provider `cutile`: a Python package of kernels in NVIDIA's cuTile. */

import { delimiter } from "node:path";
import { EinkornError, installPath } from "@einkorn/spec";
import type { Health, Provider } from "../provider.ts";
import { setupPython, versionsOf } from "../python/environment.ts";
import { PythonWorker } from "../python/worker.ts";
import { tileProvider } from "../tile-machine/provider.ts";
import { healthOf, Runners } from "../tile-machine/runners.ts";
import { CUTILE } from "./dialect.ts";

const MODULES = [
  "_codes",
  "_compile",
  "_cubins",
  "_device",
  "_driver",
  "_language",
  "_launch",
  "_machine",
  "_maths",
  "_memory",
  "_scans",
  "_tiles",
];

const FRONT_END = "cuda-tile>=1.9,<2";

/** cuTile takes these only in one minor version. Its own extra for them would clash with PyTorch's CUDA packages. */
const ASSEMBLER = ["nvidia-cuda-tileiras", "nvidia-cuda-nvcc", "nvidia-nvvm"].map((name) => `${name}==13.5.*`);

const TOOLS = [FRONT_END, ...ASSEMBLER, "ml_dtypes"];

/** A process with NVIDIA's packages, which compiles with or without a GPU. */
export const compiler = new PythonWorker();

const standIn = [installPath("packages/backends/src/cutile/stand-in"), process.env.PYTHONPATH].filter(Boolean);
const emulator = new PythonWorker({ env: { PYTHONPATH: standIn.join(delimiter), OMP_NUM_THREADS: "1" } });

const runners = new Runners(compiler, emulator, () => process.env.EINKORN_CUTILE_EMULATE === "1");

async function examine(): Promise<Health> {
  const details = await versionsOf(["torch", "numpy"], ["cuda-tile", "nvidia-cuda-tileiras", "ml_dtypes"]);
  const { gpu } = await runners.find();
  const needed = gpu ? "cuda-tile" : "ml_dtypes";
  if (!(needed in details)) throw new EinkornError(`Python lacks ${needed}. ${howToInstall()}`);
  const assembles = "cuda-tile" in details && "nvidia-cuda-tileiras" in details;
  if (gpu) {
    const remedy = `Unless a CUDA toolkit has tileiras, only prebuilt cubins can run. ${howToInstall()}`;
    return { runs: "hardware", details: { ...details, device: gpu }, ...(assembles ? {} : { remedy }) };
  }
  const remedy =
    "Kernels run in Einkorn's NumPy stand-in for cuTile, not through NVIDIA's compiler. To run the real ones, use an " +
    `NVIDIA GPU. ${assembles ? "Cubins can be compiled here, but not run." : howToInstall()}`;
  return { runs: "emulated", details, remedy };
}

function howToInstall(): string {
  if (!process.env.EINKORN_PYTHON) return "Run `npx einkorn setup cutile`.";
  return `Run \`$EINKORN_PYTHON -m pip install ${TOOLS.map((tool) => `"${tool}"`).join(" ")}\`.`;
}

async function setup(log: (line: string) => void): Promise<void> {
  await setupPython(log, TOOLS);
  const names = ["cuda-tile", "nvidia-cuda-tileiras", "ml_dtypes"];
  const versions = await versionsOf([], names);
  const missing = names.filter((name) => !(name in versions));
  if (missing.length > 0) throw new EinkornError(`Python lacks ${missing.join(" and ")}. ${howToInstall()}`);
  log(`It has cuTile ${versions["cuda-tile"]} and tileiras ${versions["nvidia-cuda-tileiras"]}.`);
}

export const cutileProvider: Provider = {
  name: "cutile",
  defaultTarget: "h100",
  ...tileProvider({
    name: "cutile",
    device: "gpu",
    language: CUTILE,
    modules: { "tile-machine": ["_special"], cutile: MODULES },
    requirements: ["torch>=2.11", "numpy", FRONT_END],
    findRunner: () => runners.find(),
  }),
  doctor: () => healthOf("cutile", examine),
  setup,
  close: () => runners.close(),
};
