/** What a run is asked for, and the workloads that this picks. */

import type { ProviderOptions, ScheduleOptions } from "@einkorn/runtime";
import { ArgumentError, type DType, type Spec } from "@einkorn/spec";
import { type Case, workloadsFor } from "./inputs/index.ts";
import type { Device } from "./results.ts";
import { stepOf } from "./training/step.ts";

export interface WorkloadOptions {
  /**
   * Each picks a workload by its number, from 1, or those with that text in their name. After `OPERATOR:` it picks
   * among that operator's alone. All if left out.
   */
  readonly workloads?: readonly string[];
  readonly dtype?: DType;
  /** Takes each operator's forward and backward passes together. */
  readonly backward?: boolean;
}

/** Plain data, since other processes are given it. */
export interface RunOptions extends ProviderOptions, ScheduleOptions, WorkloadOptions {
  /** Checks against the spec's PyTorch reference and times its peers, which runs the Python in each spec. */
  readonly torch?: boolean;
  /** The peers to time: `eager`, `compile`, `library` for all that a spec defines, their names, or `onnx`. All if left out. */
  readonly peers?: readonly string[];
  /** False keeps `torch.compile` in its default mode on a GPU. */
  readonly autotune?: boolean;
  /** A peer whose preparation takes more seconds than this is left out. */
  readonly peerTimeout?: number;
  /** False leaves out the unfused loops, which are otherwise the baseline wherever PyTorch is not. */
  readonly unfused?: boolean;
  /** False leaves out the verification on small sizes. Each workload is still checked against its baseline. */
  readonly verify?: boolean;
}

export interface Job {
  readonly spec: Spec;
  readonly workloads: readonly Case[];
}

function matches(pick: string, operator: string, { name }: Case, index: number): boolean {
  const own = pick.startsWith(`${operator}:`) ? pick.slice(operator.length + 1) : pick;
  return /^\d+$/.test(own) ? Number(own) === index + 1 : name.includes(own);
}

/** Throws `ArgumentError` if the options pick nothing. */
export function pickJobs(specs: readonly Spec[], device: Device, options: WorkloadOptions): Job[] {
  const { workloads: picks = [], dtype } = options;
  if (dtype && !specs.some((spec) => Object.values(spec.typeVariables).flat().includes(dtype))) {
    throw new ArgumentError(`No type variable of these operators takes ${dtype}.`);
  }
  const subjects = options.backward ? specs.map(stepOf) : specs;
  const jobs = subjects.map((spec) => ({ spec, workloads: workloadsFor(spec, device, dtype) }));
  if (picks.length === 0) return jobs;
  const unmatched = picks.find(
    (pick) => !jobs.some((job) => job.workloads.some((item, index) => matches(pick, job.spec.name, item, index))),
  );
  if (unmatched !== undefined) {
    const known = jobs.flatMap((job) =>
      job.workloads.map(({ name }, index) => `\n  ${job.spec.name} ${index + 1}: ${name}`),
    );
    throw new ArgumentError(`No workload matches "${unmatched}". There are:${known.join("")}`);
  }
  return jobs
    .map(({ spec, workloads }) => ({
      spec,
      workloads: workloads.filter((item, index) => picks.some((pick) => matches(pick, spec.name, item, index))),
    }))
    .filter(({ workloads }) => workloads.length > 0);
}
