/** One workload: our kernels and their baselines, each checked at full size, then timed on the same inputs. */

import { countCost } from "@einkorn/compiler";
import type { Compiled, Loaded } from "@einkorn/runtime";
import {
  type Arguments,
  bindCall,
  cloneTensor,
  DTYPES,
  elementCount,
  type Operator,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import { type Case, sampleArguments } from "../inputs/index.ts";
import type { Torch } from "../peers/torch.ts";
import type { Baseline, Device, WorkloadResult } from "../results.ts";
import { speedUp } from "../summary.ts";
import { compareTensors, toleranceFor } from "../verify/index.ts";
import type { CeilingMeter } from "./ceilings.ts";
import { type Contender, kernelContender, race } from "./timing.ts";

export interface Setting {
  readonly spec: Spec;
  readonly device: Device;
  readonly ours: Compiled;
  /** The baselines that are wanted. */
  readonly torch?: Torch;
  readonly unfused?: Compiled;
  readonly ceilings: CeilingMeter;
  readonly onStep: (step: string) => void;
}

/** A baseline before it is timed. It has a contender or a failure. */
interface Entrant extends Baseline {
  readonly contender?: Contender;
}

interface Field {
  readonly entrants: readonly Entrant[];
  /** What the baselines say of our own result. */
  readonly error?: number;
  readonly fault?: string;
}

type Outputs = Record<string, Tensor>;

const MESSAGE_LIMIT = 600;
/** Each of two kernels may be a whole tolerance from the truth, and on the other side of it. */
const BOTH_ROUND = 2;
/** In integers and 8-bit floats, ties and values on the edge of a rounding may fall either way. */
const TIE_SHARE = 1e-3;

export function messageOf(error: unknown): string {
  const message = (error instanceof Error ? error.message : String(error)).trim();
  return message.length > MESSAGE_LIMIT ? `${message.slice(0, MESSAGE_LIMIT)}…` : message;
}

/** The arguments, with copies of those that a call updates. */
function fresh(operator: Operator, { tensors, params }: Arguments): Arguments {
  const inouts = operator.tensors.filter(({ role }) => role === "inout");
  return {
    params,
    tensors: { ...tensors, ...Object.fromEntries(inouts.map(({ name }) => [name, cloneTensor(tensors[name])])) },
  };
}

async function peerEntrant(torch: Torch, key: string, onStep: Setting["onStep"]): Promise<Entrant[]> {
  const entrant = { name: key === "eager" ? "PyTorch eager" : key.replace(/^peer_/, ""), kind: "pytorch" } as const;
  onStep(`preparing ${entrant.name}`);
  try {
    const peer = await torch.peer(key);
    if (!peer) return [];
    const { error, fault } = peer.agreement;
    const checked = { ...entrant, error: error ?? undefined };
    return [
      fault ? { ...checked, failure: `Its result is wrong: ${fault}.` } : { ...checked, contender: peer.contender },
    ];
  } catch (error) {
    return [{ ...entrant, failure: messageOf(error) }];
  }
}

async function torchField(
  torch: Torch,
  setting: Setting,
  operator: Operator,
  input: Arguments,
  ours: Outputs,
): Promise<Field> {
  let keys: string[];
  try {
    keys = await torch.begin(setting.spec, operator, input);
  } catch (error) {
    return { entrants: [{ name: "PyTorch eager", kind: "pytorch", failure: messageOf(error) }] };
  }
  const { error, fault } = await torch.judge(ours);
  if (fault) return { entrants: [], fault: `The result differs from the PyTorch reference: ${fault}.` };
  const entrants: Entrant[] = [];
  for (const key of keys) entrants.push(...(await peerEntrant(torch, key, setting.onStep)));
  return { entrants, error: error ?? undefined };
}

async function unfusedField(unfused: Compiled, operator: Operator, input: Arguments, ours: Outputs): Promise<Field> {
  const entrant = { name: "unfused loops", kind: "unfused" } as const;
  let loaded: Loaded;
  let theirs: Outputs;
  try {
    loaded = await unfused.load(operator.types);
    theirs = await loaded.call(fresh(operator, input));
  } catch (error) {
    return { entrants: [{ ...entrant, failure: messageOf(error) }] };
  }
  const [fault] = Object.keys(ours).flatMap((name) => {
    const { dtype, shape } = ours[name];
    const { wrong, problem } = compareTensors(
      ours[name],
      theirs[name],
      toleranceFor(unfused.spec, operator, name, BOTH_ROUND),
    );
    const isCoarse = DTYPES[dtype].kind !== "float" || DTYPES[dtype].bytes === 1;
    const agree = wrong <= (isCoarse ? TIE_SHARE * elementCount(shape) : 0);
    return agree ? [] : `The fused and the unfused kernels disagree on ${name}, which ${problem}.`;
  });
  if (fault) return { entrants: [], fault };
  return { entrants: [{ ...entrant, contender: kernelContender(loaded, fresh(operator, input)) }] };
}

async function fieldOf(setting: Setting, operator: Operator, loaded: Loaded, input: Arguments): Promise<Field> {
  const { torch, unfused, onStep } = setting;
  const ours = (): Promise<Outputs> => loaded.call(fresh(operator, input));
  if (torch) return torchField(torch, setting, operator, input, await ours());
  if (!unfused) return { entrants: [] };
  onStep("preparing the unfused loops");
  return unfusedField(unfused, operator, input, await ours());
}

async function measure(setting: Setting, workload: Case): Promise<Omit<WorkloadResult, "name" | "types" | "sizes">> {
  const { operator } = workload;
  setting.onStep("drawing inputs");
  const input = sampleArguments(workload);
  const bound = bindCall(setting.spec, input);
  const params = Object.fromEntries(Object.entries(bound.params).map(([name, value]) => [name, String(value)]));
  const { bytes, flops, matrixFlops } = countCost(operator, { ...bound, tensors: input.tensors });
  const cost = { bytes, flops, matrixFlops };
  const floorSeconds = await setting.ceilings.floorSeconds(operator, cost);

  const loaded = await setting.ours.load(operator.types);
  const { entrants, error, fault } = await fieldOf(setting, operator, loaded, input);
  if (fault) return { params, baselines: [], failure: fault };

  setting.onStep("timing");
  const rivals = entrants.flatMap(({ contender }) => contender ?? []);
  const [time, ...times] = await race([kernelContender(loaded, fresh(operator, input)), ...rivals], setting.device);
  if (time instanceof Error) throw time;
  const baselines = entrants.map(({ contender, ...baseline }): Baseline => {
    const outcome = contender && times[rivals.indexOf(contender)];
    return outcome instanceof Error ? { ...baseline, failure: messageOf(outcome) } : { ...baseline, time: outcome };
  });
  return { params, cost, floorSeconds, time, error, baselines, lead: speedUp({ time, baselines }, "pytorch") };
}

/** A fault becomes the result's `failure`, so that the workloads after it still run. */
export async function measureWorkload(setting: Setting, workload: Case): Promise<WorkloadResult> {
  const identity = { name: workload.name, types: workload.operator.types, sizes: workload.sizes };
  try {
    return { ...identity, ...(await measure(setting, workload)) };
  } catch (error) {
    return { ...identity, params: {}, baselines: [], failure: messageOf(error) };
  }
}
