/** One workload: our kernels and their baselines, each checked at full size, then timed on the same inputs. */

import { countCost } from "@einkorn/compiler";
import type { Compiled, Loaded } from "@einkorn/runtime";
import { type Arguments, bindCall, type Operator, type Spec } from "@einkorn/spec";
import { type Case, sampleArguments } from "../inputs/index.ts";
import type { RunOptions } from "../options.ts";
import { compileMode, isChosen, peerTitle } from "../peers/choice.ts";
import { type Agreement, type Held, type Peer, Torch } from "../peers/torch.ts";
import type { Baseline, Device, WorkloadResult } from "../results.ts";
import { speedUp } from "../summary.ts";
import { disagreement, fresh } from "./agreement.ts";
import { type Contender, kernelContender, race } from "./timing.ts";

export interface Setting {
  readonly spec: Spec;
  readonly device: Device;
  readonly options: RunOptions;
  readonly ours: Compiled;
  /** Left out where it is not wanted as a baseline. */
  readonly unfused?: Compiled;
  /** For the peers of kernels that run in this process. */
  readonly torch: Torch;
  readonly onStep: (step: string) => void;
}

/** A workload whose contenders are compiled and checked. */
export interface Prepared {
  time(): Promise<WorkloadResult>;
  release(): Promise<void>;
}

/** A baseline before it is timed. It has a contender or a failure. */
interface Entrant extends Baseline {
  readonly contender?: Contender;
}

const MESSAGE_LIMIT = 600;
const PEER_TIMEOUT_SECONDS = 600;

export function messageOf(error: unknown): string {
  const message = (error instanceof Error ? error.message : String(error)).trim();
  return message.length > MESSAGE_LIMIT ? `${message.slice(0, MESSAGE_LIMIT)}…` : message;
}

function identityOf({ name, operator, sizes }: Case): Pick<WorkloadResult, "name" | "types" | "sizes"> {
  return { name, types: operator.types, sizes };
}

export function failedWorkload(workload: Case, error: unknown): WorkloadResult {
  return { ...identityOf(workload), params: {}, baselines: [], failure: messageOf(error) };
}

/** The contenders on one set of inputs. A wrong result of our own throws. */
class Field {
  entrants: Entrant[] = [];
  held?: Held;
  /** The peers that ended the Python process, and so took the other contenders with them. */
  private readonly fatal = new Map<string, Entrant>();

  constructor(
    private readonly setting: Setting,
    private readonly operator: Operator,
  ) {}

  /** Gives our contender, and how far its result is from the PyTorch reference's. */
  async gather(input: Arguments): Promise<{ ours: Contender; error?: number }> {
    const { spec, device, options, unfused, onStep } = this.setting;
    const loaded = await this.setting.ours.load(this.operator.types);
    const withPeers = options.torch && spec.reference !== undefined;
    if (withPeers || loaded.onDevice) {
      const torch = loaded.onDevice ? new Torch(device, loaded.onDevice.worker) : this.setting.torch;
      this.held = await torch.hold(spec, this.operator, input);
    }
    const keys = withPeers ? await this.peerKeys() : [];
    onStep("preparing Einkorn");
    const { contender, agreement } = await this.kernels("ours", loaded, input, keys.length > 0);
    if (agreement.fault) throw new Error(`The result differs from the PyTorch reference: ${agreement.fault}.`);
    for (const key of keys.filter((each) => isChosen(each, options))) {
      const known = this.fatal.get(key);
      const entrant = known ?? (await this.peer(key));
      if (!entrant) continue;
      this.entrants.push(entrant);
      if (known || !entrant.failure || (await this.held?.isAlive())) continue;
      this.fatal.set(key, entrant);
      this.entrants = [];
      return this.gather(input);
    }
    if (unfused) await this.addUnfused(unfused, loaded, input);
    await this.held?.settle();
    return { ours: contender, error: agreement.error ?? undefined };
  }

  private async peerKeys(): Promise<string[]> {
    try {
      return (await this.held?.setTruth(this.setting.spec)) ?? [];
    } catch (error) {
      if (this.setting.options.verify === false) {
        throw new Error(`Nothing checks the result, since the PyTorch reference failed: ${messageOf(error)}`);
      }
      this.entrants.push({ name: peerTitle("eager"), kind: "pytorch", failure: messageOf(error) });
      return [];
    }
  }

  private async kernels(name: string, loaded: Loaded, input: Arguments, judged: boolean): Promise<Peer> {
    const { held, operator } = this;
    if (held && loaded.onDevice) return held.kernels(name, loaded.onDevice);
    const agreement: Agreement =
      held && judged ? await held.judge(await loaded.call(fresh(operator, input))) : { error: null, fault: null };
    return { agreement, contender: kernelContender(loaded, fresh(operator, input)) };
  }

  private async peer(key: string): Promise<Entrant | undefined> {
    const { device, options, onStep } = this.setting;
    const entrant = { name: peerTitle(key), kind: "pytorch" } as const;
    onStep(`preparing ${entrant.name}`);
    try {
      const peer = await this.held?.peer(
        key,
        compileMode(device, options),
        options.peerTimeout ?? PEER_TIMEOUT_SECONDS,
      );
      if (!peer) return undefined;
      const { error, fault } = peer.agreement;
      const outcome = fault ? { failure: `Its result is wrong: ${fault}.` } : { contender: peer.contender };
      return { ...entrant, error: error ?? undefined, ...outcome };
    } catch (error) {
      return { ...entrant, failure: messageOf(error) };
    }
  }

  private async addUnfused(unfused: Compiled, ours: Loaded, input: Arguments): Promise<void> {
    const { operator, setting } = this;
    const entrant = { name: "unfused loops", kind: "unfused" } as const;
    setting.onStep("preparing the unfused loops");
    const results = await ours.call(fresh(operator, input));
    let difference: string | undefined;
    try {
      const loaded = await unfused.load(operator.types);
      difference = disagreement(setting.spec, operator, results, await loaded.call(fresh(operator, input)));
      this.entrants.push({ ...entrant, contender: (await this.kernels("unfused", loaded, input, false)).contender });
    } catch (error) {
      if (setting.options.verify === false) throw error;
      this.entrants.push({ ...entrant, failure: messageOf(error) });
    }
    if (difference) throw new Error(`The fused and the unfused kernels disagree on ${difference}.`);
  }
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
  const release = async (): Promise<void> => field.held?.release().catch(() => undefined);
  try {
    const { ours, ...facts } = await drawAndGather(setting, workload, field);
    setting.onStep(`ready after ${((performance.now() - start) / 1000).toFixed(1)} s`);
    const time = (): Promise<WorkloadResult> => {
      setting.onStep("timing");
      return timeField(ours, field.entrants, setting.device).then(
        (times) => ({ ...identityOf(workload), ...facts, ...times }),
        (error) => failedWorkload(workload, error),
      );
    };
    return { time, release };
  } catch (error) {
    await release();
    return { time: async () => failedWorkload(workload, error), release };
  }
}
