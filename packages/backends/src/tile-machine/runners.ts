/** Chooses the Python process in which a provider's kernels run. */

import { existsSync } from "node:fs";
import { EinkornError } from "@einkorn/spec";
import type { Health } from "../provider.ts";
import { PYTHON_REMEDY, pythonRemedy } from "../python/environment.ts";
import type { PythonWorker } from "../python/worker.ts";
import { BRIDGE, type Runner } from "./provider.ts";

export class Runners {
  private runner?: Promise<Runner>;

  constructor(
    private readonly native: PythonWorker,
    private readonly emulator: PythonWorker,
    private readonly mustEmulate: () => boolean,
  ) {}

  /** The GPU if there is one and nothing forbids it, and otherwise the emulator. */
  find(): Promise<Runner> {
    this.runner ??= this.choose().catch((error: unknown) => {
      this.runner = undefined;
      throw error;
    });
    return this.runner;
  }

  private async choose(): Promise<Runner> {
    const { native, emulator } = this;
    if (this.mustEmulate()) return { worker: emulator };
    // Python takes seconds to start, so the worker that asks is the one that is likely to stay.
    const asking = existsSync("/dev/nvidiactl") ? native : emulator;
    const gpu = (await asking.call<string | null>(BRIDGE, "describe_device")) ?? undefined;
    const worker = gpu ? native : emulator;
    if (worker !== asking) await asking.close();
    return { worker, gpu };
  }

  async close(): Promise<void> {
    this.runner = undefined;
    await Promise.all([this.native.close(), this.emulator.close()]);
  }
}

/** What `examine` finds. If it throws for want of a tool, the provider is unavailable. */
export async function healthOf(provider: string, examine: () => Promise<Health>): Promise<Health> {
  try {
    return await examine();
  } catch (error) {
    if (!(error instanceof EinkornError)) throw error;
    return { runs: "unavailable", details: {}, remedy: error.message.replace(PYTHON_REMEDY, pythonRemedy(provider)) };
  }
}
