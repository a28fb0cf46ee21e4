/** Verifies each operator, and times its workloads. */

import { totalmem } from "node:os";
import { findPython } from "@einkorn/backends";
import { requireHealthy, resolveProvider } from "@einkorn/runtime";
import { ArgumentError, type Spec } from "@einkorn/spec";
import { Child } from "./lanes/child.ts";
import { type Lane, Station } from "./lanes/station.ts";
import { runJobs } from "./lanes/waves.ts";
import { describeMachine, otherLoad } from "./machine.ts";
import { CeilingMeter } from "./measure/ceilings.ts";
import { type Job, pickJobs, type RunOptions } from "./options.ts";
import { checkPeerNames, compileMode } from "./peers/choice.ts";
import { Torch } from "./peers/torch.ts";
import { type Device, type OperatorResult, RESULTS_FORMAT, type Results, type WorkloadResult } from "./results.ts";
import { summarize } from "./summary.ts";

export interface BenchOptions extends RunOptions {
  /** How many processes verify and compile side by side. With 1, the default, all is done in this one. */
  readonly jobs?: number;
  readonly onProgress?: (fraction: number, step: string) => void;
}

/** Workloads that wait to be timed may fill this share of the memory. On a CPU each contender has a copy. */
const HELD_SHARE: Readonly<Record<Device, number>> = { cpu: 1 / 8, gpu: 1 / 3 };

function childLane(specs: readonly Spec[], device: Device, options: RunOptions, onStep: (step: string) => void): Lane {
  const child = new Child("station", { specs, device, options }, onStep);
  return {
    open: () => child.call("open"),
    verify: (job) => child.call("verify", job),
    prepare: (job, workload) => child.call("prepare", job, workload),
    time: (job, workload) => child.call("time", job, workload),
    release: (job, workload) => child.call("release", job, workload),
    close: () => child.close(),
  };
}

function requireSomeCheck(jobs: readonly Job[], { verify, unfused, torch }: RunOptions): void {
  const unchecked = verify === false && unfused === false && jobs.find(({ spec }) => !(torch && spec.reference));
  if (!unchecked) return;
  throw new ArgumentError(
    `Nothing would check the result of ${unchecked.spec.name}. Keep the verification or the unfused loops.`,
  );
}

export async function benchmark(specs: readonly Spec[], benchOptions: BenchOptions = {}): Promise<Results> {
  const { onProgress, jobs: processes = 1, ...given } = benchOptions;
  const { provider, target } = await resolveProvider(given);
  const device: Device = target.kind === "gpu" ? "gpu" : "cpu";
  const jobs = pickJobs(specs, device, given);
  checkPeerNames(specs, given);
  requireSomeCheck(jobs, given);
  const health = await requireHealthy(provider);
  const emulated = health.runs === "emulated";
  const options = { ...given, provider: provider.name, target, verify: emulated || given.verify };
  const load = device === "cpu" && !emulated ? await otherLoad() : undefined;
  // On a GPU it measures the ceilings even when no spec's Python may run.
  const usesTorch = !emulated && (options.torch || device === "gpu");
  if (usesTorch) await findPython();
  const torch = usesTorch ? new Torch(device) : undefined;

  const workloads = emulated ? 0 : jobs.reduce((total, job) => total + job.workloads.length, 0);
  const units = jobs.length + 2 * workloads + 1;
  let done = 0;
  const onStep = (step: string): void => onProgress?.(done / units, step);
  const count = Math.min(processes, jobs.length + workloads);
  const lanes =
    count > 1
      ? Array.from({ length: count }, () => childLane(specs, device, options, onStep))
      : [new Station(jobs, device, options, onStep, torch)];
  try {
    const measuresDevice = device === "gpu" && count > 1;
    const [deviceBytes] = await Promise.all([
      measuresDevice ? torch?.deviceBytes() : undefined,
      ...lanes.map((lane) => lane.open()),
    ]);
    const outcomes = await runJobs(jobs, lanes, {
      verifyOnly: emulated,
      heldBytes: HELD_SHARE[device] * (deviceBytes ?? totalmem()),
      onDone: () => done++,
    });
    const ceilings = new CeilingMeter({ provider: provider.name, target }, device, torch);
    const operators: OperatorResult[] = [];
    if (!emulated) onStep("measuring the ceilings");
    for (const [job, { verified, workloads: timed }] of outcomes.entries()) {
      const { name, summary, source } = jobs[job].spec;
      const measured: WorkloadResult[] = [];
      for (const [at, result] of timed.entries()) {
        const floorSeconds =
          result.cost && (await ceilings.floorSeconds(jobs[job].workloads[at].operator, result.cost));
        measured.push({ ...result, floorSeconds });
      }
      operators.push({ name, summary, spec: source, ...verified, workloads: measured });
    }
    const peers =
      options.torch && torch ? { ...(await torch.describe()), "torch.compile mode": compileMode(device, options) } : {};
    return {
      format: RESULTS_FORMAT,
      date: new Date().toISOString(),
      provider: provider.name,
      target: target.name,
      device,
      emulated,
      deterministic: options.deterministic,
      machine: {
        ...describeMachine(),
        ...health.details,
        ...(options.backward && { timed: "forward and backward" }),
        ...peers,
        ...ceilings.faults,
      },
      otherLoad: load,
      ceilings: ceilings.measured(),
      operators,
      summary: summarize(operators),
    };
  } finally {
    await Promise.all([torch?.close(), ...lanes.map((lane) => lane.close())]);
  }
}
