/** One workload: our kernels and their baselines, each checked at full size, then timed on the same inputs. */

import { countCost } from "@einkorn/compiler";
import { bindCall } from "@einkorn/spec";
import { type Case, sampleArguments } from "../inputs/index.ts";
import type { Baseline, Device, WorkloadResult } from "../results.ts";
import { speedUp } from "../summary.ts";
import { type Entrant, Field, type Setting } from "./field.ts";
import { messageOf } from "./message.ts";
import { type Contender, race } from "./timing.ts";

/** A workload whose contenders are compiled and checked. */
export interface Prepared {
  time(): Promise<WorkloadResult>;
  release(): Promise<void>;
}

function identityOf({ name, operator, sizes }: Case): Pick<WorkloadResult, "name" | "types" | "sizes"> {
  return { name, types: operator.types, sizes };
}

export function failedWorkload(workload: Case, error: unknown): WorkloadResult {
  return { ...identityOf(workload), params: {}, baselines: [], failure: messageOf(error) };
}

async function timeField(
  ours: Contender,
  entrants: readonly Entrant[],
  device: Device,
): Promise<Pick<WorkloadResult, "time" | "baselines" | "lead">> {
  const rivals = entrants.flatMap(({ contender }) => contender ?? []);
  const [time, ...times] = await race([ours, ...rivals], device);
  if (time instanceof Error) throw time;
  const baselines = entrants.map(({ contender, ...baseline }): Baseline => {
    const outcome = contender && times[rivals.indexOf(contender)];
    return outcome instanceof Error ? { ...baseline, failure: messageOf(outcome) } : { ...baseline, time: outcome };
  });
  return { time, baselines, lead: speedUp({ time, baselines }, "pytorch") };
}

/** Apart from `prepareWorkload`, whose closures would otherwise keep the inputs alive. */
async function drawAndGather(
  { spec, onStep }: Setting,
  workload: Case,
  field: Field,
): Promise<Pick<WorkloadResult, "params" | "cost" | "error"> & { ours: Contender }> {
  onStep("drawing inputs");
  const input = sampleArguments(workload);
  const bound = bindCall(spec, input);
  const params = Object.fromEntries(Object.entries(bound.params).map(([name, value]) => [name, String(value)]));
  const cost = countCost(workload.operator, { ...bound, tensors: input.tensors });
  return { params, cost, ...(await field.gather(input)) };
}

/** A fault becomes the result's `failure`, so that the workloads after it still run. */
export async function prepareWorkload(setting: Setting, workload: Case): Promise<Prepared> {
  const start = performance.now();
  const field = new Field(setting, workload.operator);
  const release = (): Promise<void> => field.release();
  try {
    const { ours, ...facts } = await drawAndGather(setting, workload, field);
    setting.onStep(`ready after ${((performance.now() - start) / 1000).toFixed(1)} s`);
    const absent = field.absent.size > 0 ? [...field.absent] : undefined;
    const time = (): Promise<WorkloadResult> => {
      setting.onStep("timing");
      return timeField(ours, field.entrants, setting.device).then(
        (times) => ({ ...identityOf(workload), ...facts, ...times, absent }),
        (error) => failedWorkload(workload, error),
      );
    };
    return { time, release };
  } catch (error) {
    await release();
    return { time: async () => failedWorkload(workload, error), release };
  }
}
