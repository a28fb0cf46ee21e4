/** Timing calls, and taking turns between those that are compared. `einkorn_cpu_timing.py` is the same in Python. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Loaded, Timing } from "@einkorn/backends";
import { type Arguments, EinkornError } from "@einkorn/spec";
import { Bench } from "tinybench";
import type { Device, Time } from "../results.ts";

/** One round on a CPU. The Python side is given these same figures. */
export const ROUND = {
  /** Long enough for sleeping threads and the clock speed to come back. */
  warmSeconds: 0.05,
  seconds: 0.15,
  leastSamples: 3,
  /** Short calls are timed in batches of about this length, so the timer's own cost does not count. */
  batchSeconds: 0.001,
  /** A call that takes this long is timed once. */
  slowSeconds: 1,
} as const;

const ROUNDS: Readonly<Record<Device, number>> = { cpu: 3, gpu: 1 };
/** OpenMP threads spin for up to 0.2 s after their last job, and would take cores from the next contender. */
const SETTLE_MS = 250;

export interface Contender {
  /** Whose threads it runs on. */
  readonly threads: "einkorn" | "python" | "onnx";
  round(): Promise<Timing>;
}

/** A call that gives a promise is timed until that settles. */
export async function timeInProcess(call: () => unknown): Promise<Timing> {
  const start = performance.now();
  let [calls, elapsed, isAsync] = [0, 0, false];
  while (elapsed < ROUND.warmSeconds) {
    const returned = call();
    isAsync = returned instanceof Promise;
    if (isAsync) await returned;
    calls++;
    elapsed = (performance.now() - start) / 1000;
  }
  if (elapsed / calls >= ROUND.slowSeconds) return { seconds: elapsed / calls, samples: 1 };
  const batch = Math.ceil((ROUND.batchSeconds * calls) / elapsed);
  const bench = new Bench({ time: ROUND.seconds * 1000, iterations: ROUND.leastSamples, warmup: false, throws: true });
  const runBatch = (): void => {
    for (let done = 0; done < batch; done++) call();
  };
  const awaitBatch = async (): Promise<void> => {
    for (let done = 0; done < batch; done++) await call();
  };
  bench.add("call", isAsync ? awaitBatch : runBatch, { async: isAsync });
  const [{ result }] = isAsync ? await bench.run() : bench.runSync();
  if (result.state !== "completed") throw new Error(`The timing ended as "${result.state}".`);
  return { seconds: result.latency.p50 / 1000 / batch, samples: result.latency.samplesCount };
}

/** Kernels that run in this process, on arguments that they may update. */
export function kernelContender(loaded: Loaded, input: Arguments): Contender {
  const call = loaded.prepare?.(input);
  if (!call) throw new EinkornError("This provider cannot be timed. Choose one that runs on hardware.");
  // The outputs are new memory, and their page faults belong to no round.
  call();
  return { threads: "einkorn", round: () => timeInProcess(call) };
}

function combine(timings: readonly Timing[]): Time {
  const rounds = timings.map((timing) => timing.seconds);
  const seconds = rounds.toSorted((left, right) => left - right)[Math.floor((rounds.length - 1) / 2)];
  return { seconds, rounds, samples: timings.reduce((total, timing) => total + timing.samples, 0) };
}

/** Times the contenders in turns, so that a drift in the machine's speed meets them all. One may fail alone. */
export async function race(contenders: readonly Contender[], device: Device): Promise<(Time | Error)[]> {
  const timings = contenders.map((): Timing[] => []);
  const failures = new Map<number, Error>();
  const mixed = new Set(contenders.map((contender) => contender.threads)).size > 1;
  let running: Contender["threads"] | undefined;
  for (let round = 0; round < ROUNDS[device]; round++) {
    for (const [index, contender] of contenders.entries()) {
      if (failures.has(index) || timings[index][0]?.seconds >= ROUND.slowSeconds) continue;
      if (mixed && running !== contender.threads) await sleep(SETTLE_MS);
      running = contender.threads;
      try {
        timings[index].push(await contender.round());
      } catch (error) {
        failures.set(index, error instanceof Error ? error : new Error(String(error)));
      }
    }
  }
  return timings.map((rounds, index) => failures.get(index) ?? combine(rounds));
}
