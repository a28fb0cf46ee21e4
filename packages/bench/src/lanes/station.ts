/** The steps of a run, as one process carries them out. It holds each prepared workload until that is timed. */

import { resolveProvider } from "@einkorn/runtime";
import type { TypeBinding } from "@einkorn/spec";
import { messageOf } from "../measure/message.ts";
import { type Prepared, prepareWorkload } from "../measure/workload.ts";
import type { Job, RunOptions } from "../options.ts";
import { Torch } from "../peers/torch.ts";
import type { Device, OperatorResult, WorkloadResult } from "../results.ts";
import { compileStep, type Kernels } from "../training/step.ts";
import { describeVerification, verify } from "../verify/index.ts";

export type Verified = Pick<OperatorResult, "generated" | "records" | "verification" | "failure">;

/** A station in this process or in another. Jobs and their workloads are named by position. */
export interface Lane {
  /** Starts the processes that it will need. */
  open(): Promise<void>;
  verify(job: number): Promise<Verified>;
  prepare(job: number, workload: number): Promise<void>;
  /** Times a workload that this lane has prepared, and lets go of it. */
  time(job: number, workload: number): Promise<WorkloadResult>;
  release(job: number, workload: number): Promise<void>;
  close(): Promise<void>;
}

export class Station implements Lane {
  private readonly kernels: readonly { ours: Kernels; unfused?: Kernels }[];
  private readonly held = new Map<string, Prepared>();
  private effort: "emulated" | "quick" = "quick";

  constructor(
    private readonly jobs: readonly Job[],
    private readonly device: Device,
    private readonly options: RunOptions,
    private readonly onStep: (step: string) => void,
    private readonly torch = new Torch(device),
  ) {
    this.kernels = jobs.map(({ spec }) => {
      const wantsUnfused = options.unfused !== false && !(options.torch && spec.reference);
      const unfused = wantsUnfused ? compileStep(spec, { ...options, unfused: true }) : undefined;
      return { ours: compileStep(spec, { ...options, unfused: false }), unfused };
    });
  }

  async open(): Promise<void> {
    const { runs } = await (await resolveProvider(this.options)).provider.doctor();
    this.effort = runs === "emulated" ? "emulated" : "quick";
  }

  /** The unfused loops are no baseline, and check nothing, where they are our very kernels. */
  private async unfusedFor(job: number, types: TypeBinding): Promise<Kernels | undefined> {
    const { ours, unfused } = this.kernels[job];
    if (!unfused) return undefined;
    const [own, plain] = await Promise.all([ours, unfused].map((each) => each.inspect(types).catch(() => undefined)));
    return own && own.source === plain?.source ? undefined : unfused;
  }

  /** The operator's source, and its verification in the types that are to be timed. */
  async verify(job: number): Promise<Verified> {
    const [{ spec, workloads }, { ours }] = [this.jobs[job], this.kernels[job]];
    const bindings = [...new Set(workloads.map(({ operator }) => operator))].map(({ types }) => types);
    try {
      const { file, source, notes, records } = await ours.inspect(bindings[0]);
      const generated = { file, source, notes };
      const hasBaseline = !this.kernels[job].unfused || (await this.unfusedFor(job, bindings[0]));
      if (this.options.verify === false && hasBaseline) return { generated, records };
      this.onStep(`${spec.name}: building and verifying`);
      const verification = await verify(spec, (_operator, input) => ours.call(input), {
        effort: this.effort,
        bindings,
      });
      return {
        generated,
        records,
        verification,
        failure: verification.passed ? undefined : describeVerification(verification),
      };
    } catch (error) {
      return { failure: messageOf(error) };
    }
  }

  async prepare(job: number, workload: number): Promise<void> {
    const { spec, workloads } = this.jobs[job];
    const { device, options, torch } = this;
    const onStep = (step: string): void => this.onStep(`${spec.name} ${workloads[workload].name}: ${step}`);
    const unfused = await this.unfusedFor(job, workloads[workload].operator.types);
    const setting = { spec, device, options, torch, onStep, ours: this.kernels[job].ours, unfused };
    this.held.set(`${job} ${workload}`, await prepareWorkload(setting, workloads[workload]));
  }

  async time(job: number, workload: number): Promise<WorkloadResult> {
    const prepared = this.held.get(`${job} ${workload}`);
    if (!prepared) throw new Error("The process that prepared this workload stopped.");
    const result = await prepared.time();
    await this.release(job, workload);
    return result;
  }

  async release(job: number, workload: number): Promise<void> {
    await this.held.get(`${job} ${workload}`)?.release();
    this.held.delete(`${job} ${workload}`);
  }

  close(): Promise<void> {
    return this.torch.close();
  }
}
