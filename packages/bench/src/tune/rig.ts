/** Runs the candidates for one workload, on inputs of its own. It lives in a child process, which one may crash. */

import { bucketOf, codeOf, type Settings, withTuningParam } from "@einkorn/compiler";
import { compile, type Loaded } from "@einkorn/runtime";
import { type Arguments, bindCall, EinkornError } from "@einkorn/spec";
import { sampleArguments } from "../inputs/index.ts";
import { disagreement, fresh } from "../measure/agreement.ts";
import { type Contender, kernelContender } from "../measure/timing.ts";
import type { Job, RunOptions } from "../options.ts";
import { Torch } from "../peers/torch.ts";
import type { Device } from "../results.ts";

export interface Subject {
  readonly key: string;
  readonly bucket: readonly number[];
  readonly knobs: readonly string[];
}

/** The untuned kernels have run, and candidates are held against their results. */
interface Stand {
  /** Runs the kernels once under these params, and throws if their results differ. */
  check(params: Arguments["params"]): Promise<void>;
  contender(params: Arguments["params"]): Contender | Promise<Contender>;
  release(): Promise<void>;
}

function refuse(difference: string | null | undefined): void {
  if (difference) throw new EinkornError(`Its result differs from the untuned one: ${difference}.`);
}

export class Rig {
  private stand?: Stand;
  private paramsFor: (settings: Settings) => Arguments["params"] = () => ({});

  constructor(
    private readonly jobs: readonly Job[],
    private readonly device: Device,
    private readonly options: RunOptions,
  ) {}

  /** Builds the tunable kernels, and runs them untuned on a workload. */
  async begin(job: number, at: number): Promise<Subject> {
    await this.stand?.release();
    const { spec: plain, workloads } = this.jobs[job];
    const spec = withTuningParam(plain);
    const compiled = compile(spec, { ...this.options, tunable: true, records: false });
    const operator = spec.bind(workloads[at].operator.types);
    const { key = "", knobs } = await compiled.inspect(operator.types);
    const loaded: Loaded = await compiled.load(operator.types);
    const drawn = sampleArguments(workloads[at]);
    const { name } = spec.params[spec.params.length - 1];
    this.paramsFor = (settings) => ({ ...drawn.params, [name]: codeOf(knobs, settings) });
    const input = (params: Arguments["params"]): Arguments => fresh(operator, { tensors: drawn.tensors, params });

    const { onDevice } = loaded;
    if (onDevice) {
      const held = await new Torch(this.device, onDevice.worker).hold(spec, operator, input(this.paramsFor({})));
      await held.trustKernels(spec, onDevice);
      const enter = (params: Arguments["params"]) => held.kernels(String(params[name]), onDevice, params);
      this.stand = {
        check: async (params) => refuse((await enter(params)).agreement.fault),
        contender: async (params) => (await enter(params)).contender,
        release: () => held.release(),
      };
    } else {
      const untuned = await loaded.call(input(this.paramsFor({})));
      this.stand = {
        check: async (params) => refuse(disagreement(spec, operator, await loaded.call(input(params)), untuned)),
        contender: (params) => kernelContender(loaded, input(params)),
        release: async () => {},
      };
    }
    const { sizes, params } = bindCall(plain, drawn);
    return { key, knobs, bucket: bucketOf(workloads[at].operator, sizes, params) };
  }

  async time(settings: Settings, check: boolean): Promise<number> {
    const { stand } = this;
    if (!stand) throw new Error("No workload has begun.");
    if (check) await stand.check(this.paramsFor(settings));
    return (await (await stand.contender(this.paramsFor(settings))).round()).seconds;
  }

  async close(): Promise<void> {}
}
