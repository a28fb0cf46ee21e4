/** The provider `triton`: a Python package of Triton kernels. */

import { type Arguments, EinkornError, type Tensor } from "@einkorn/spec";
import type { Files, Health, Loaded, PrintOptions, Provider, Timing, Unit } from "../provider.ts";
import { findPython, PYTHON_REQUIREMENTS, setupPython } from "../python/environment.ts";
import { operatorModulePath, packageFiles, readAsset } from "../python/package-files.ts";
import { copyBack, pythonParams } from "../python/wire.ts";
import { kernelModuleName, printFunctionModule, printKernelModule } from "./module.ts";
import { BRIDGE, closeWorkers, findRunner, PACKAGES } from "./toolchain.ts";

const SHARED_MODULES = [
  "_arguments",
  "_boxes",
  "_cuda",
  "_device",
  "_host",
  "_interpreter",
  "_launch",
  "_maths",
  "_runtime",
  "_tiles",
];

/** Without the `python` option, the package's modules lie in the folder itself. */
function inPackage(path: string, { python }: PrintOptions): string {
  return python === undefined ? path : `${python}/${path}`;
}

function print(units: readonly Unit[], options: PrintOptions): Files {
  const specs = units.map(({ spec }) => spec);
  const files = packageFiles({ name: options.python ?? "einkorn_kernels", specs, dependencies: PYTHON_REQUIREMENTS });
  for (const name of SHARED_MODULES) files.set(`${name}.py`, readAsset(`triton/package/${name}.py`));
  for (const unit of units) {
    files.set(`${kernelModuleName(unit.spec)}.py`, printKernelModule(unit, options.target));
    files.set(operatorModulePath(unit.spec), printFunctionModule(unit.spec));
  }
  return new Map([...files].map(([path, text]) => [inPackage(path, options), text]));
}

async function load(folder: string, { spec }: Unit): Promise<Loaded> {
  const { worker, gpu } = await findRunner();
  const [outputs, inouts] = ["output", "inout"].map((role) =>
    spec.tensors.filter((tensor) => tensor.role === role).map(({ name }) => name),
  );
  const ask = <Result>(name: string, { tensors, params }: Arguments, more: object = {}): Promise<Result> => {
    const args = { folder, module: kernelModuleName(spec), tensors, params: pythonParams(params), ...more };
    return worker.call(BRIDGE, name, args, { device: gpu ? "cuda" : "cpu" });
  };
  const call = async (input: Arguments): Promise<Record<string, Tensor>> => {
    const result = await ask<{ outputs: Tensor[]; inouts: Tensor[] }>("call", input, { inouts });
    for (const [at, name] of inouts.entries()) copyBack(input.tensors[name], result.inouts[at]);
    return Object.fromEntries([
      ...outputs.map((name, at) => [name, result.outputs[at]]),
      ...inouts.map((name) => [name, input.tensors[name]]),
    ]);
  };
  return gpu ? { call, time: (input) => ask<Timing>("time", input) } : { call };
}

async function doctor(): Promise<Health> {
  try {
    const { versions } = await findPython(PACKAGES);
    const { gpu } = await findRunner();
    if (gpu) return { runs: "hardware", details: { ...versions, device: gpu } };
    const remedy =
      "Kernels run in Triton's interpreter. To time them, use an NVIDIA GPU and leave TRITON_INTERPRET unset.";
    return { runs: "emulated", details: versions, remedy };
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: {}, remedy: error.message };
  }
}

export const tritonProvider: Provider = {
  name: "triton",
  defaultTarget: "h100",
  print,
  kernelFile: ({ spec }, options) => inPackage(`${kernelModuleName(spec)}.py`, options),
  // Triton compiles at the first call, and keeps a cache of its own.
  build: async () => {},
  toolchainKey: async () => "",
  load,
  doctor,
  setup: setupPython,
  close: closeWorkers,
};
