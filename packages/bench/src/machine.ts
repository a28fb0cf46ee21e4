import { readFileSync } from "node:fs";
import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { installPath } from "@einkorn/spec";

/** The hardware and versions that every run depends on, by label. */
export function describeMachine(): Record<string, string> {
  const { version } = JSON.parse(readFileSync(installPath("package.json"), "utf8"));
  return {
    Processor: `${cpus()[0]?.model.trim() ?? machine()}, ${availableParallelism()} threads`,
    Memory: `${(totalmem() / 2 ** 30).toFixed(0)} GiB`,
    System: `${type()} ${release()} ${machine()}`,
    Einkorn: version,
    Node: process.version,
  };
}

/** Each process may start a Python with PyTorch, and hold a workload's tensors several times over. */
const JOB_BYTES = 6 * 2 ** 30;

/** How many processes prepare workloads unless the user says. On few cores, starting them costs what they gain. */
export function usualJobs(): number {
  const cores = availableParallelism();
  return cores < 4 ? 1 : Math.max(1, Math.min(cores / 2, 8, totalmem() / JOB_BYTES) | 0);
}

const WATCH_MS = 300;

function ticks(): { idle: number; all: number } {
  const times = cpus().map((cpu) => cpu.times);
  return {
    idle: times.reduce((total, { idle }) => total + idle, 0),
    all: times.reduce((total, { user, nice, sys, idle, irq }) => total + user + nice + sys + idle + irq, 0),
  };
}

/** The share of the processors that is in use while this process sleeps. */
export async function otherLoad(): Promise<number> {
  const before = ticks();
  await sleep(WATCH_MS);
  const after = ticks();
  return after.all > before.all ? 1 - (after.idle - before.idle) / (after.all - before.all) : 0;
}
