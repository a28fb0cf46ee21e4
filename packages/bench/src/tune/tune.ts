/** Searches for quicker block sizes on each workload, and saves what it finds as records. */

import type { Settings } from "@einkorn/compiler";
import {
  describeSettings,
  type ProviderOptions,
  recordsFolder,
  requireHealthy,
  resolveProvider,
  writeRecord,
} from "@einkorn/runtime";
import { EinkornError, type Spec } from "@einkorn/spec";
import { Child } from "../lanes/child.ts";
import { messageOf } from "../measure/message.ts";
import { pickJobs, type WorkloadOptions } from "../options.ts";
import { prepareFolder } from "../save.ts";
import { type Found, search } from "./search.ts";

export const TUNE_SECONDS = 30;

/** A candidate that is under way at the deadline may take this much longer, since a new process costs more. */
const GRACE_MS = 2000;

export interface TuneOptions extends ProviderOptions, WorkloadOptions {
  /** For each operator, shared among its workloads. The first build and run of the untuned kernels is not counted. */
  readonly seconds?: number;
  /** The folder to save records in. */
  readonly records?: string;
  readonly onProgress?: (fraction: number, step: string) => void;
}

interface Searched extends Found {
  readonly untunedSeconds: number;
  readonly seconds: number;
  /** The path of its record. */
  readonly record: string;
}

export type TunedWorkload = { readonly operator: string; readonly workload: string } & (
  | Searched
  | { readonly failure: string }
);

interface Turn {
  readonly child: Child<"rig">;
  readonly job: number;
  readonly at: number;
  readonly seconds: number;
  readonly onStep: (share: number, step: string) => void;
}

async function searchWorkload({ child, job, at, seconds, onStep }: Turn) {
  onStep(0, "building");
  const subject = await child.call("begin", job, at);
  const untunedSeconds = await child.call("time", {}, false);
  const deadline = performance.now() + 1000 * seconds;
  const hasTime = (): boolean => performance.now() < deadline;
  let isSpoiled = false;
  const time = async (settings: Settings, check: boolean): Promise<number> => {
    if (!hasTime()) throw new Error("The time is up.");
    const left = deadline - performance.now();
    onStep(1 - left / (1000 * seconds), describeSettings(settings) || "untuned");
    const timer = setTimeout(() => child.kill(), left + GRACE_MS);
    try {
      if (isSpoiled) await child.call("begin", job, at);
      isSpoiled = false;
      return await child.call("time", settings, check);
    } catch (error) {
      // A wrong kernel may also have written over the inputs.
      isSpoiled = true;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  };
  const trials = { hasTime, first: (each: Settings) => time(each, true), again: (each: Settings) => time(each, false) };
  return { subject, untunedSeconds, found: await search(subject.knobs, untunedSeconds, trials) };
}

export async function tune(specs: readonly Spec[], options: TuneOptions = {}): Promise<TunedWorkload[]> {
  const { provider, target } = await resolveProvider(options);
  const device = target.kind === "gpu" ? "gpu" : "cpu";
  const jobs = pickJobs(specs, device, options);
  const folder = recordsFolder(options.records);
  const health = await requireHealthy(provider);
  if (health.runs === "emulated") {
    throw new EinkornError(`${provider.name} runs in an emulator here, so it cannot be timed. Tune on the hardware.`);
  }
  await prepareFolder(folder);
  const { workloads: picks, dtype, seconds: budget = TUNE_SECONDS } = options;
  const child = new Child("rig", {
    specs,
    device,
    options: { provider: provider.name, target, workloads: picks, dtype },
  });
  const tuned: TunedWorkload[] = [];
  try {
    for (const [job, { spec, workloads }] of jobs.entries()) {
      for (const [at, { name }] of workloads.entries()) {
        const names = { operator: spec.name, workload: name };
        const onStep = (share: number, step: string): void =>
          options.onProgress?.((job + (at + share) / workloads.length) / jobs.length, `${spec.name} ${name}: ${step}`);
        const turn = { child, job, at, seconds: budget / workloads.length, onStep };
        const outcome = await searchWorkload(turn).catch((error) => ({ failure: messageOf(error) }));
        if ("failure" in outcome) {
          tuned.push({ ...names, ...outcome });
          continue;
        }
        const { subject, untunedSeconds, found } = outcome;
        const times = { untunedSeconds, seconds: untunedSeconds / found.gain };
        const place = { provider: provider.name, target: target.name, date: new Date().toISOString() };
        const about = { ...names, ...place, ...times };
        const { key, bucket } = subject;
        const record = await writeRecord(folder, { key, bucket, settings: found.settings, about });
        tuned.push({ ...names, ...found, ...times, record });
      }
    }
    return tuned;
  } finally {
    await child.close();
  }
}
