/** What the providers for tile machines share: the layout of their Python package, and the way that Node calls it. */

import type { GpuTarget } from "@einkorn/compiler";
import {
  type Arguments,
  copyElements,
  type DType,
  EinkornError,
  installPath,
  type Scalar,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import type { Files, Loaded, PrintOptions, Provider, Unit } from "../provider.ts";
import { kernelModuleName } from "../python/operator-module.ts";
import { packageFiles, readAsset } from "../python/package-files.ts";
import { pythonParams } from "../python/wire.ts";
import type { PythonWorker } from "../python/worker.ts";
import { type Language, printKernelModule } from "./module.ts";

export const BRIDGE = installPath("packages/backends/src/tile-machine/bridge.py");

const SHARED_MODULES = ["_arguments", "_host", "_lists", "_parameters", "_plan", "_runtime"];

export interface Runner {
  readonly worker: PythonWorker;
  /** Missing if kernels run on the CPU. */
  readonly gpu?: string;
  /** Whether kernels run on the CPU, and not in an emulator. */
  readonly native?: boolean;
}

export interface TileMachine {
  readonly name: string;
  readonly device: "cpu" | "gpu";
  readonly language: Language;
  /** The modules that a package needs beside the shared ones, `_machine` and `_device` among them, by provider. */
  readonly modules: Readonly<Record<string, readonly string[]>>;
  /** As pip reads them. */
  readonly requirements: readonly string[];
  findRunner(): Promise<Runner>;
}

/** Without the `python` option, the package's modules lie in the folder itself. */
function inPackage(path: string, { python }: PrintOptions): string {
  return python === undefined ? path : `${python}/${path}`;
}

function print(machine: TileMachine, units: readonly Unit[], options: PrintOptions): Files {
  const { target } = options;
  if (target.kind !== machine.device) {
    throw new EinkornError(
      `The provider ${machine.name} needs a ${machine.device.toUpperCase()} target, which ${target.name} is not.`,
    );
  }

  const files = packageFiles({
    name: options.python ?? "einkorn_kernels",
    units,
    dependencies: machine.requirements,
    needsTorch: true,
  });
  for (const [folder, names] of [["tile-machine", SHARED_MODULES] as const, ...Object.entries(machine.modules)]) {
    for (const name of names) files.set(`${name}.py`, readAsset(`${folder}/package/${name}.py`));
  }
  for (const unit of units) {
    files.set(`${kernelModuleName(unit.spec)}.py`, printKernelModule(unit, target, machine.language));
  }
  return new Map([...files].map(([path, text]) => [inPackage(path, options), text]));
}

function load({ worker, gpu, native }: Runner, folder: string, { spec }: Unit): Loaded {
  const [outputs, inouts] = ["output", "inout"].map((role) =>
    spec.tensors.filter((tensor) => tensor.role === role).map(({ name }) => name),
  );
  const ask = <Result>(name: string, { tensors, lists, params }: Arguments, more: object = {}): Promise<Result> => {
    const args = {
      folder,
      module: kernelModuleName(spec),
      tensors: { ...tensors, ...lists },
      params: pythonParams(params),
      ...more,
    };
    return worker.call(BRIDGE, name, args, { device: gpu ? "cuda" : "cpu" });
  };
  const call = async (input: Arguments): Promise<Record<string, Tensor>> => {
    const result = await ask<{ outputs: Tensor[]; inouts: (Tensor | Tensor[])[] }>("call", input, { inouts });
    for (const [at, name] of inouts.entries()) {
      const targets = input.lists?.[name] ?? [input.tensors[name]];
      for (const [item, updated] of [result.inouts[at]].flat().entries()) copyElements(updated, targets[item]);
    }
    return Object.fromEntries([
      ...outputs.map((name, at) => [name, result.outputs[at]]),
      ...inouts.filter((name) => !input.lists?.[name]).map((name) => [name, input.tensors[name]]),
    ]);
  };
  const onDevice = { worker, file: BRIDGE, arguments: { folder, module: kernelModuleName(spec) } };
  return gpu || native ? { call, onDevice } : { call };
}

/** The members of a provider that print a package and call it. */
export function tileProvider(
  machine: TileMachine,
): Pick<Provider, "print" | "kernelFile" | "load" | "build" | "toolchainKey"> {
  return {
    print: (units, options) => print(machine, units, options),
    kernelFile: ({ spec }, options) => inPackage(`${kernelModuleName(spec)}.py`, options),
    // Kernels are compiled at the first call, and the package keeps a cache of its own.
    build: async () => {},
    toolchainKey: async () => "",
    load: async (folder, unit) => load(await machine.findRunner(), folder, unit),
  };
}

export interface CallOutline {
  readonly layouts: Readonly<Record<string, { readonly dtype: DType; readonly shape: readonly number[] }>>;
  readonly params: Readonly<Record<string, Scalar>>;
}

/** Compiles for a target, with no GPU, the kernels that a call on dense tensors would launch from a package. */
export function compileOutline<Report>(
  worker: PythonWorker,
  folder: string,
  spec: Spec,
  call: CallOutline,
  target: GpuTarget,
): Promise<Report[]> {
  return worker.call(BRIDGE, "compile_only", {
    folder,
    module: kernelModuleName(spec),
    layouts: call.layouts,
    params: pythonParams(call.params),
    capability: target.capability,
    shared_bytes: target.sharedMemoryBytes,
  });
}
