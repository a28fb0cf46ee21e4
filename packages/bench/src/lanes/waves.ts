/**
 * Shares a run between lanes. In a wave, the lanes verify and prepare side by side. Then all of them wait while the
 * prepared workloads are timed one by one, so that nothing else uses the device or the processors.
 */

import { DTYPES, elementCount } from "@einkorn/spec";
import { type Case, footprint } from "../inputs/case.ts";
import { flatShape } from "../inputs/scope.ts";
import { messageOf } from "../measure/message.ts";
import { failedWorkload } from "../measure/workload.ts";
import type { Job } from "../options.ts";
import type { WorkloadResult } from "../results.ts";
import type { Lane, Verified } from "./station.ts";

export interface Outcome {
  verified: Verified;
  /** By position. There are none after a failed verification. */
  readonly workloads: WorkloadResult[];
}

export interface WaveOptions {
  readonly verifyOnly: boolean;
  /** How many bytes of tensors may wait to be timed. */
  readonly heldBytes: number;
  /** Told whenever a verification, a preparation or a timing ends. */
  readonly onDone: () => void;
}

/** Faults that the other workloads of a wave may have caused. */
const CROWDED = /out of memory|allocation failed|ALLOC_FAILED|(?:process|Python)\b.*\bstopped/i;

function bytesOf(workload: Case): number {
  const sizes = workload.operator.tensors.map(
    (tensor) => elementCount(flatShape(workload, tensor)) * DTYPES[tensor.dtype].bytes,
  );
  return sizes.reduce((total, size) => total + size, 0);
}

/** The jobs of each wave. Those with the most work compile longest, and so start first. */
function wavesOf(jobs: readonly Job[], heldBytes: number): number[][] {
  const work = jobs.map(({ workloads }) => Math.max(0, ...workloads.map((each) => footprint(each, "least").work)));
  const waves: number[][] = [];
  let room = -1;
  for (const job of [...jobs.keys()].sort((left, right) => work[right] - work[left])) {
    const bytes = jobs[job].workloads.reduce((total, workload) => total + bytesOf(workload), 0);
    if (bytes > room) {
      waves.push([]);
      room = heldBytes;
    }
    waves[waves.length - 1].push(job);
    room -= bytes;
  }
  return waves;
}

/** Gives each lane the next task as it comes free. */
async function share(lanes: readonly Lane[], tasks: ((lane: Lane) => Promise<void>)[]): Promise<void> {
  await Promise.all(
    lanes.map(async (lane) => {
      for (let task = tasks.shift(); task; task = tasks.shift()) await task(lane);
    }),
  );
}

function wasCrowded({ failure, baselines }: WorkloadResult): boolean {
  return [failure, ...baselines.map((baseline) => baseline.failure)].some((text) => text && CROWDED.test(text));
}

class Run {
  readonly outcomes: Outcome[];

  constructor(
    private readonly jobs: readonly Job[],
    private readonly lanes: readonly Lane[],
    private readonly onDone: () => void,
  ) {
    this.outcomes = jobs.map(() => ({ verified: {}, workloads: [] }));
  }

  async verify(lane: Lane, job: number): Promise<void> {
    this.outcomes[job].verified = await lane.verify(job).catch((error) => ({ failure: messageOf(error) }));
  }

  private async record(job: number, at: number, measure: () => Promise<WorkloadResult>): Promise<void> {
    this.outcomes[job].workloads[at] = await measure().catch((error) =>
      failedWorkload(this.jobs[job].workloads[at], error),
    );
  }

  alone(job: number, at: number): Promise<void> {
    const [lane] = this.lanes;
    return this.record(job, at, () => lane.prepare(job, at).then(() => lane.time(job, at)));
  }

  async wave(jobs: readonly number[]): Promise<void> {
    const prepared: { job: number; at: number; lane: Lane }[] = [];
    const tasks = jobs.flatMap((job) => [
      ...this.jobs[job].workloads.map((_, at) => async (lane: Lane) => {
        prepared.push({ job, at, lane });
        // A lane that crashes here fails again below, where the workload is timed.
        await lane.prepare(job, at).catch(() => undefined);
        this.onDone();
      }),
      (lane: Lane) => this.verify(lane, job).then(this.onDone),
    ]);
    await share(this.lanes, tasks);
    for (const job of jobs.filter((job) => CROWDED.test(this.outcomes[job].verified.failure ?? ""))) {
      await this.verify(this.lanes[0], job);
    }
    for (const { job, at, lane } of prepared) {
      if (this.outcomes[job].verified.failure) await lane.release(job, at).catch(() => undefined);
      else await this.record(job, at, () => lane.time(job, at));
      this.onDone();
    }
    for (const { job, at } of prepared) {
      const result = this.outcomes[job].workloads[at];
      if (result && wasCrowded(result)) await this.alone(job, at);
    }
  }
}

export async function runJobs(jobs: readonly Job[], lanes: readonly Lane[], options: WaveOptions): Promise<Outcome[]> {
  const { heldBytes, onDone } = options;
  const run = new Run(jobs, lanes, onDone);
  if (options.verifyOnly) {
    const tasks = jobs.map((_, job) => (lane: Lane) => run.verify(lane, job).then(onDone));
    await share(lanes, tasks);
    return run.outcomes;
  }
  if (lanes.length > 1) {
    for (const wave of wavesOf(jobs, heldBytes)) await run.wave(wave);
    return run.outcomes;
  }
  for (const [job, { workloads }] of jobs.entries()) {
    await run.verify(lanes[0], job);
    onDone();
    for (const at of workloads.keys()) {
      if (!run.outcomes[job].verified.failure) await run.alone(job, at);
      onDone();
      onDone();
    }
  }
  return run.outcomes;
}
