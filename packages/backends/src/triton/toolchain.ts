/** The Python processes that run and compile generated packages. */

import type { GpuTarget } from "@einkorn/compiler";
import type { Spec } from "@einkorn/spec";
import { PythonWorker } from "../python/worker.ts";
import { type CallOutline, compileOutline } from "../tile-machine/provider.ts";
import { Runners } from "../tile-machine/runners.ts";

export const PACKAGES = ["torch", "triton", "numpy"];

/** Triton decides whether to interpret when it is imported, so each way has its own process. */
const compiler = new PythonWorker({ packages: PACKAGES, env: { TRITON_INTERPRET: "0" } });
const interpreter = new PythonWorker({ packages: PACKAGES, env: { TRITON_INTERPRET: "1", OMP_NUM_THREADS: "1" } });

export const runners = new Runners(compiler, interpreter, () => process.env.TRITON_INTERPRET === "1");

export const closeWorkers = (): Promise<void> => runners.close();

export interface CompiledKernel {
  readonly name: string;
  /** Equal for launches that share one compiled kernel. */
  readonly hash: string;
  readonly programs: number;
  readonly warps: number;
  readonly stages: number;
  /** For each thread. Spilled registers go to the stack. */
  readonly registers: number;
  readonly stackBytes: number;
  readonly sharedBytes: number;
  /** How often each PTX instruction that moves global memory or multiplies matrices appears. */
  readonly instructions: Readonly<Record<string, number>>;
}

/** Compiles for a target, with no GPU, the kernels that a call on dense tensors would launch from a package. */
export function compileCall(
  folder: string,
  spec: Spec,
  call: CallOutline,
  target: GpuTarget,
): Promise<CompiledKernel[]> {
  return compileOutline(compiler, folder, spec, call, target);
}
