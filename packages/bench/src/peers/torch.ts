/** PyTorch, in a Python process: a spec's reference as a runner, and the peers that our kernels are timed beside. */

import { findPython, type OnDevice, PythonWorker, pythonParams, type Timing } from "@einkorn/backends";
import {
  type Arguments,
  bindCall,
  copyElements,
  type DType,
  installPath,
  type Operator,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import type { Contender } from "../measure/timing.ts";
import { ROUND } from "../measure/timing.ts";
import type { Device } from "../results.ts";
import { autogradOf, isStep } from "../training/step.ts";

// glibc keeps freed blocks. Without this, a peer that allocates its output would be timed on page faults.
const ENVIRONMENT = { MALLOC_MMAP_MAX_: "0", MALLOC_TRIM_THRESHOLD_: String(2 ** 40) };

/** How far a result is from the reference's, and whether that is too far. */
export interface Agreement {
  /** Null for a peer that is marked as not comparable. */
  readonly error: number | null;
  readonly fault: string | null;
}

export interface Peer {
  /** For an outside peer: its library and version. */
  readonly library?: string;
  readonly agreement: Agreement;
  readonly contender: Contender;
}

/** The library of an outside peer, which is not installed. */
export interface Absent {
  readonly absent: string;
}

type Call = <Result>(name: string, args?: object) => Promise<Result>;

function problemOf(spec: Spec, operator: Operator, { tensors, params }: Arguments): object {
  const names = (...roles: string[]): string[] =>
    operator.tensors.filter(({ role }) => roles.includes(role)).map(({ name }) => name);
  return {
    source: spec.reference ?? "",
    tensors: Object.fromEntries(names("input", "inout").map((name) => [name, tensors[name] ?? null])),
    params: pythonParams(bindCall(spec, { tensors, params }).params),
    outputs: names("output"),
    inouts: names("inout"),
    autograd: isStep(spec) ? autogradOf(spec) : null,
  };
}

/** A workload whose tensors lie in Python, with the contenders that have been prepared on them. */
export class Held {
  constructor(private readonly call: Call) {}

  /** Runs the spec's reference, which results are then held against, and names the spec's peers. */
  setTruth({ tolerance }: Spec): Promise<string[]> {
    return this.call("set_truth", { tolerance });
  }

  judge(results: Readonly<Record<string, Tensor>>): Promise<Agreement> {
    return this.call("judge", { results });
  }

  /** Prepares a peer, runs it once and checks its result. Gives nothing where it does not apply. */
  async peer(name: string, mode: string, timeout: number): Promise<Peer | Absent | undefined> {
    const reply = await this.call<Omit<Peer, "contender"> | Absent | null>("prepare_peer", { name, mode, timeout });
    return reply && "agreement" in reply ? { ...reply, contender: this.contender(name) } : (reply ?? undefined);
  }

  /** The same for generated kernels. `params` replace the workload's. They are checked once a truth is set. */
  async kernels(name: string, { file, arguments: given }: OnDevice, params: Arguments["params"] = {}): Promise<Peer> {
    const agreement = await this.call<Agreement>("prepare_kernels", {
      name,
      file,
      given,
      params: pythonParams(params),
    });
    return { agreement, contender: this.contender(name) };
  }

  /** Takes the results of these kernels as the truth. */
  trustKernels({ tolerance }: Spec, { file, arguments: given }: OnDevice): Promise<void> {
    return this.call("trust_kernels", { tolerance, file, given });
  }

  isAlive(): Promise<boolean> {
    return this.call("is_held");
  }

  /** Frees all that timing does not need. */
  settle(): Promise<void> {
    return this.call("settle");
  }

  release(): Promise<void> {
    return this.call("release");
  }

  contender(name: string): Contender {
    return { threads: "python", round: () => this.call<Timing>("time_round", { name, settings: ROUND }) };
  }
}

let heldCount = 0;

export class Torch {
  /** Python starts with the first call. */
  constructor(
    private readonly device: Device,
    private readonly worker = new PythonWorker({ env: ENVIRONMENT }),
  ) {}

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
      copyElements(results[name], input.tensors[name]);
      results[name] = input.tensors[name];
    }
    return results;
  }

  /** Hands over a workload's tensors, which stay until they are released. None of the spec's Python runs yet. */
  hold(spec: Spec, operator: Operator, input: Arguments): Promise<Held> {
    return this.held("hold", problemOf(spec, operator, input));
  }

  /** Its one contender is `probe`. */
  probe(kind: "copy" | "matrix", dtype: DType, shape: readonly number[]): Promise<Held> {
    return this.held("hold_probe", { kind, dtype, shape });
  }

  deviceBytes(): Promise<number> {
    return this.call("device_bytes");
  }

  close(): Promise<void> {
    return this.worker.close();
  }

  private get place(): "cuda" | "cpu" {
    return this.device === "gpu" ? "cuda" : "cpu";
  }

  private async held(start: string, args: object): Promise<Held> {
    const key = heldCount++;
    await this.call(start, { key, device: this.place, ...args });
    return new Held((name, more) => this.call(name, { key, ...more }));
  }

  private call<Result>(name: string, args: object = {}): Promise<Result> {
    const file = installPath("packages/bench/src/peers/peers.py");
    return this.worker.call<Result>(file, name, args, { device: this.place });
  }
}
