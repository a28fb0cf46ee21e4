/** PyTorch, in a Python process: a spec's reference as a runner, and the peers that our kernels are timed beside. */

import { copyBack, findPython, PythonWorker, pythonParams, type Timing } from "@einkorn/backends";
import {
  type Arguments,
  bindCall,
  type DType,
  installPath,
  type Operator,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import type { Contender } from "../measure/timing.ts";
import { ROUND } from "../measure/timing.ts";
import type { Device } from "../results.ts";

const ENVIRONMENT = {
  // glibc keeps freed blocks. Without this, a peer that allocates its output would be timed on page faults.
  MALLOC_MMAP_MAX_: "0",
  MALLOC_TRIM_THRESHOLD_: String(2 ** 40),
  // torch.compile starts no pool of compilers, which would be busy while others are timed.
  TORCHINDUCTOR_COMPILE_THREADS: "1",
};

/** How far a result is from the reference's, and whether that is too far. */
export interface Agreement {
  /** Null for a peer that is marked as not comparable. */
  readonly error: number | null;
  readonly fault: string | null;
}

export interface Peer {
  readonly agreement: Agreement;
  readonly contender: Contender;
}

function problemOf(spec: Spec, operator: Operator, { tensors, params }: Arguments): object {
  const names = (...roles: string[]): string[] =>
    operator.tensors.filter(({ role }) => roles.includes(role)).map(({ name }) => name);
  return {
    source: spec.reference,
    tensors: Object.fromEntries(names("input", "inout").map((name) => [name, tensors[name] ?? null])),
    params: pythonParams(bindCall(spec, { tensors, params }).params),
    outputs: names("output"),
    inouts: names("inout"),
  };
}

export class Torch {
  private readonly worker = new PythonWorker({ env: ENVIRONMENT });

  private constructor(private readonly device: Device) {}

  /** Throws, with the remedy, if there is no Python with PyTorch. */
  static async open(device: Device): Promise<Torch> {
    await findPython();
    return new Torch(device);
  }

  /** The threads and device that PyTorch uses, and its version. */
  describe(): Promise<Record<string, string>> {
    return this.call("describe");
  }

  /** Runs the spec's Python reference. Gives the outputs and inouts by name, the latter updated in place. */
  async reference(spec: Spec, operator: Operator, input: Arguments): Promise<Record<string, Tensor>> {
    const results = await this.call<Record<string, Tensor>>("run_reference", problemOf(spec, operator, input));
    for (const { name } of operator.tensors.filter(({ role }) => role === "inout")) {
      copyBack(input.tensors[name], results[name]);
      results[name] = input.tensors[name];
    }
    return results;
  }

  /** Hands over a workload, which stays until the next, and names its peers. */
  begin(spec: Spec, operator: Operator, input: Arguments): Promise<string[]> {
    return this.call("begin", { ...problemOf(spec, operator, input), tolerance: spec.tolerance });
  }

  judge(results: Readonly<Record<string, Tensor>>): Promise<Agreement> {
    return this.call("judge", { results });
  }

  /** Prepares a peer, runs it once and checks its result. Gives nothing where it does not apply. */
  async peer(name: string): Promise<Peer | undefined> {
    const agreement = await this.call<Agreement | null>("prepare", { name });
    return agreement ? { agreement, contender: this.contender(name) } : undefined;
  }

  async probe(kind: "copy" | "matrix", dtype: DType, shape: readonly number[]): Promise<Contender> {
    await this.call("prepare_probe", { kind, dtype, shape, device: this.device === "gpu" ? "cuda" : "cpu" });
    return this.contender(kind);
  }

  close(): Promise<void> {
    return this.worker.close();
  }

  private contender(name: string): Contender {
    return { process: "python", round: () => this.call<Timing>("time_round", { name, settings: ROUND }) };
  }

  private call<Result>(name: string, args: object = {}): Promise<Result> {
    const file = installPath("packages/bench/src/peers/peers.py");
    return this.worker.call<Result>(file, name, args, { device: this.device === "gpu" ? "cuda" : "cpu" });
  }
}
