/** The Python processes that run and compile generated packages. */

import { existsSync } from "node:fs";
import type { GpuTarget } from "@einkorn/compiler";
import type { Spec } from "@einkorn/spec";
import { PythonWorker } from "../python/worker.ts";
import { BRIDGE, type CallOutline, compileOutline, type Runner } from "../tile-machine/provider.ts";

export const PACKAGES = ["torch", "triton", "numpy"];

/** Triton decides whether to interpret when it is imported, so each way has its own process. */
const compiler = new PythonWorker({ packages: PACKAGES, env: { TRITON_INTERPRET: "0" } });
const interpreter = new PythonWorker({ packages: PACKAGES, env: { TRITON_INTERPRET: "1", OMP_NUM_THREADS: "1" } });

let runner: Promise<Runner> | undefined;

async function chooseRunner(): Promise<Runner> {
  if (process.env.TRITON_INTERPRET === "1") return { worker: interpreter };
  // Python takes seconds to start, so the worker that asks is the one that is likely to stay.
  const asking = existsSync("/dev/nvidiactl") ? compiler : interpreter;
  const gpu = (await asking.call<string | null>(BRIDGE, "describe_device")) ?? undefined;
  const worker = gpu ? compiler : interpreter;
  if (worker !== asking) await asking.close();
  return { worker, gpu };
}

/** The GPU if there is one and `TRITON_INTERPRET` is not set, and otherwise the interpreter. */
export function findRunner(): Promise<Runner> {
  runner ??= chooseRunner().catch((error: unknown) => {
    runner = undefined;
    throw error;
  });
  return runner;
}

export async function closeWorkers(): Promise<void> {
  runner = undefined;
  await Promise.all([compiler.close(), interpreter.close()]);
}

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
