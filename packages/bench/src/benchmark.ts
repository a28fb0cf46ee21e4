/** Verifies each operator, then times its workloads. */

import { compile, type ProviderOptions, requireHealthy, resolveProvider } from "@einkorn/runtime";
import { ArgumentError, type DType, type Spec } from "@einkorn/spec";
import { type Case, workloadsFor } from "./inputs/index.ts";
import { describeMachine, otherLoad } from "./machine.ts";
import { CeilingMeter } from "./measure/ceilings.ts";
import { measureWorkload, messageOf, type Setting } from "./measure/workload.ts";
import { Torch } from "./peers/torch.ts";
import { type Device, type OperatorResult, RESULTS_FORMAT, type Results, type WorkloadResult } from "./results.ts";
import { summarize } from "./summary.ts";
import { describeVerification, verify } from "./verify/index.ts";

export interface BenchOptions extends ProviderOptions {
  /** Times PyTorch too, which runs the Python in each spec. */
  readonly torch?: boolean;
  /** False leaves out the unfused loops, which are otherwise the baseline wherever PyTorch is not. */
  readonly unfused?: boolean;
  /** Each picks a workload by its number, from 1, or those with that text in their name. All if left out. */
  readonly workloads?: readonly string[];
  readonly dtype?: DType;
  readonly onProgress?: (fraction: number, step: string) => void;
}

interface Job {
  readonly spec: Spec;
  readonly workloads: readonly Case[];
}

/** Throws `ArgumentError` if the options pick nothing. */
function pickJobs(specs: readonly Spec[], device: Device, { workloads: picks = [], dtype }: BenchOptions): Job[] {
  if (dtype && !specs.some((spec) => Object.values(spec.typeVariables).flat().includes(dtype))) {
    throw new ArgumentError(`No type variable of these operators takes ${dtype}.`);
  }
  const jobs = specs.map((spec) => ({ spec, workloads: workloadsFor(spec, device, dtype) }));
  if (picks.length === 0) return jobs;
  const matches = (pick: string, { name }: Case, index: number): boolean =>
    /^\d+$/.test(pick) ? Number(pick) === index + 1 : name.includes(pick);
  const unmatched = picks.find(
    (pick) => !jobs.some((job) => job.workloads.some((item, index) => matches(pick, item, index))),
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
      workloads: workloads.filter((workload, index) => picks.some((pick) => matches(pick, workload, index))),
    }))
    .filter(({ workloads }) => workloads.length > 0);
}

/** The operator's source, and its verification in the types that are to be timed. */
async function verifyOperator(
  { spec, ours }: Omit<Setting, "onStep">,
  workloads: readonly Case[],
): Promise<OperatorResult> {
  const result = { name: spec.name, summary: spec.summary, spec: spec.source, workloads: [] };
  const bindings = [...new Set(workloads.map(({ operator }) => operator))].map(({ types }) => types);
  try {
    const { file, source, notes } = await ours.inspect(bindings[0]);
    const verification = await verify(spec, (_operator, input) => ours.call(input), { effort: "quick", bindings });
    const failure = verification.passed ? undefined : describeVerification(verification);
    return { ...result, generated: { file, source, notes }, verification, failure };
  } catch (error) {
    return { ...result, failure: messageOf(error) };
  }
}

export async function benchmark(specs: readonly Spec[], options: BenchOptions = {}): Promise<Results> {
  const { provider, target } = await resolveProvider(options);
  const device: "cpu" | "gpu" = target.kind === "gpu" ? "gpu" : "cpu";
  const jobs = pickJobs(specs, device, options);
  const health = await requireHealthy(provider);
  const emulated = health.runs === "emulated";
  const load = device === "cpu" && !emulated ? await otherLoad() : undefined;
  const kernels = { provider: provider.name, target };
  // On a GPU it measures the ceilings even when no spec's Python may run.
  const torch = !emulated && (options.torch || device === "gpu") ? await Torch.open(device) : undefined;
  try {
    const ceilings = new CeilingMeter(kernels, device, torch);
    const units = jobs.reduce((total, job) => total + 1 + (emulated ? 0 : job.workloads.length), 0);
    const operators: OperatorResult[] = [];
    let done = 0;
    for (const { spec, workloads } of jobs) {
      const peers = options.torch && spec.reference ? torch : undefined;
      const unfused = peers || options.unfused === false ? undefined : compile(spec, { ...kernels, unfused: true });
      const setting = { spec, device, ceilings, unfused, torch: peers, ours: compile(spec, kernels) };
      options.onProgress?.(done++ / units, `${spec.name}: building and verifying`);
      const verified = await verifyOperator(setting, workloads);
      const measured: WorkloadResult[] = [];
      for (const workload of emulated ? [] : workloads) {
        const fraction = done++ / units;
        const onStep = (step: string): void => options.onProgress?.(fraction, `${spec.name} ${workload.name}: ${step}`);
        if (!verified.failure) measured.push(await measureWorkload({ ...setting, onStep }, workload));
      }
      operators.push({ ...verified, workloads: measured });
    }
    return {
      format: RESULTS_FORMAT,
      date: new Date().toISOString(),
      provider: provider.name,
      target: target.name,
      device,
      emulated,
      machine: { ...describeMachine(), ...health.details, ...(options.torch && (await torch?.describe())) },
      otherLoad: load,
      ceilings: ceilings.measured(),
      operators,
      summary: summarize(operators),
    };
  } finally {
    await torch?.close();
  }
}
