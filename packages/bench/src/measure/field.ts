/** The contenders on one workload's inputs: our kernels and their baselines, each prepared and checked. */

import type { Loaded } from "@einkorn/runtime";
import type { Arguments, Operator, Spec } from "@einkorn/spec";
import type { RunOptions } from "../options.ts";
import { compileMode, isChosen, peerTitle } from "../peers/choice.ts";
import { findOnnx, ONNX_PACKAGE, type OnnxPeer, onnxPeer } from "../peers/onnx.ts";
import { type Agreement, type Held, type Peer, Torch } from "../peers/torch.ts";
import type { Baseline, Device } from "../results.ts";
import type { Kernels } from "../training/step.ts";
import { disagreement, fresh } from "./agreement.ts";
import { messageOf } from "./message.ts";
import { type Contender, kernelContender } from "./timing.ts";

export interface Setting {
  readonly spec: Spec;
  readonly device: Device;
  readonly options: RunOptions;
  readonly ours: Kernels;
  /** Left out where it is not wanted as a baseline. */
  readonly unfused?: Kernels;
  /** For the peers of kernels that run in this process. */
  readonly torch: Torch;
  readonly onStep: (step: string) => void;
}

/** A baseline before it is timed. It has a contender or a failure. */
export interface Entrant extends Baseline {
  readonly contender?: Contender;
}

const PEER_TIMEOUT_SECONDS = 600;

function entrantOf(name: string, { agreement: { error, fault }, library, contender }: Peer): Entrant {
  const outcome = fault ? { failure: `Its result is wrong: ${fault}.` } : { contender };
  return { name, kind: library ? "outside" : "pytorch", library, error: error ?? undefined, ...outcome };
}

/** A wrong result of our own throws. */
export class Field {
  entrants: Entrant[] = [];
  held?: Held;
  readonly absent = new Set<string>();
  private onnx?: OnnxPeer;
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
    if (device === "cpu" && isChosen("onnx", options)) await this.addOnnx(loaded, input, keys.length > 0);
    if (unfused) await this.addUnfused(unfused, loaded, input);
    await this.held?.settle();
    return { ours: contender, error: agreement.error ?? undefined };
  }

  async release(): Promise<void> {
    await Promise.allSettled([this.held?.release(), this.onnx?.release()]);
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
      if (peer && "absent" in peer) this.absent.add(peer.absent);
      return peer && "agreement" in peer ? entrantOf(entrant.name, peer) : undefined;
    } catch (error) {
      return { ...entrant, failure: messageOf(error) };
    }
  }

  private async addOnnx(ours: Loaded, input: Arguments, judged: boolean): Promise<void> {
    const { spec, onStep } = this.setting;
    if (!spec.onnx) return;
    const name = peerTitle("onnx");
    try {
      const runtime = findOnnx();
      if (runtime) onStep(`preparing ${name}`);
      else this.absent.add(ONNX_PACKAGE);
      this.onnx = runtime && (await onnxPeer(runtime, spec, spec.onnx, input));
      if (!this.onnx) return;
      const { results, library, contender } = this.onnx;
      const agreement =
        this.held && judged
          ? await this.held.judge(results)
          : { error: null, fault: disagreement(spec, this.operator, results, await ours.call(input)) ?? null };
      this.entrants.push(entrantOf(name, { agreement, library, contender }));
    } catch (error) {
      this.entrants.push({ name, kind: "outside", failure: messageOf(error) });
    }
  }

  private async addUnfused(unfused: Kernels, ours: Loaded, input: Arguments): Promise<void> {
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
