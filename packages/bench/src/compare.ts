/** Sets a run against an earlier one, workload by workload. */

import type { Results, Time } from "./results.ts";
import { geometricMean, identityOf, rowsOf } from "./summary.ts";

/** The least change, in per cent, that is not taken for noise. */
export const NOISE_PERCENT = 5;

export interface Change {
  readonly label: string;
  /** `failed` had a time and has none now. `new` has one that it did not have. */
  readonly verdict: "faster" | "slower" | "same" | "failed" | "new";
  readonly before?: number;
  readonly after?: number;
}

export interface RunComparison {
  readonly noisePercent: number;
  readonly changes: readonly Change[];
  /** The geometric mean of the old times over the new. Left out if the runs share no timed workload. */
  readonly speedUp?: number;
  /** The workloads that are slower or have failed. */
  readonly regressions: number;
  /** Timed in the earlier run, and not asked for in this one. */
  readonly missing: number;
  /** What else differs between the runs, in words. */
  readonly differences: readonly string[];
}

/** A change counts if it passes the noise, and every round of one run beats every round of the other. */
function verdictOf(before: Time, after: Time, noisePercent: number): Change["verdict"] {
  const beats = (quick: Time, slow: Time): boolean =>
    quick.seconds * (1 + noisePercent / 100) < slow.seconds && Math.max(...quick.rounds) < Math.min(...slow.rounds);
  return beats(after, before) ? "faster" : beats(before, after) ? "slower" : "same";
}

function differencesOf(old: Results, now: Results): string[] {
  const facts = ({ provider, target, deterministic, machine }: Results): Record<string, string | undefined> => ({
    provider,
    target,
    mode: deterministic ? "deterministic" : "usual",
    processor: machine.Processor,
    device: now.device === "gpu" ? machine.device : undefined,
  });
  const [before, after] = [facts(old), facts(now)];
  return Object.keys(after)
    .filter((key) => before[key] !== after[key])
    .map((key) => `The ${key} was ${before[key]}, and is now ${after[key]}.`);
}

export function compareResults(old: Results, now: Results, noisePercent = NOISE_PERCENT): RunComparison {
  const timed = rowsOf(old.operators).filter(({ workload }) => workload.time);
  const unmatched = new Map(timed.map((row) => [identityOf(row), row]));
  const changes = rowsOf(now.operators).flatMap((row): Change[] => {
    const [before, after] = [unmatched.get(identityOf(row))?.workload.time, row.workload.time];
    unmatched.delete(identityOf(row));
    const times = { label: row.label, before: before?.seconds, after: after?.seconds };
    if (before && after) return [{ ...times, verdict: verdictOf(before, after, noisePercent) }];
    return before || after ? [{ ...times, verdict: before ? "failed" : "new" }] : [];
  });
  const broken = now.operators.filter(({ failure }) => failure).map(({ name }) => name);
  const lost = [...unmatched.values()].filter(({ operator }) => broken.includes(operator.name));
  for (const { label, workload } of lost) changes.push({ label, verdict: "failed", before: workload.time?.seconds });
  const ratios = changes.flatMap(({ before, after }) => (before && after ? before / after : []));
  return {
    noisePercent,
    changes,
    speedUp: ratios.length > 0 ? geometricMean(ratios) : undefined,
    regressions: changes.filter(({ verdict }) => verdict === "slower" || verdict === "failed").length,
    missing: unmatched.size - lost.length,
    differences: differencesOf(old, now),
  };
}
