/** The figures that sum up a run. */

import type { Baseline, OperatorResult, Ratios, Results, Summary, Time, WorkloadResult } from "./results.ts";
import { formatShare } from "./units.ts";

/** Keeps one weak baseline from carrying the mean. */
export const RATIO_CAP = 4;

const BUSY_SHARE = 0.3;
/** A kernel that mostly reads may pass the rate of a copy by about this much. */
const MOST_SHARE = 1.25;
/** Rounds that differ by this factor say little. */
const UNSTEADY = 1.5;

type Kind = Baseline["kind"];

export type Timed = Baseline & { readonly time: Time };

export function bestBaseline(baselines: readonly Baseline[], ...kinds: Kind[]): Timed | undefined {
  return baselines
    .filter((baseline): baseline is Timed => kinds.includes(baseline.kind) && baseline.time !== undefined)
    .sort((left, right) => left.time.seconds - right.time.seconds)[0];
}

/** The time of the best baseline of these kinds, over ours. */
export function speedUp(workload: Pick<WorkloadResult, "time" | "baselines">, ...kinds: Kind[]): number | undefined {
  const best = bestBaseline(workload.baselines, ...kinds);
  return best && workload.time && best.time.seconds / workload.time.seconds;
}

/** What a workload is shown against: its best peer, or else the unfused loops. */
export function rivalOf({ baselines }: WorkloadResult): Timed | undefined {
  return bestBaseline(baselines, "pytorch", "outside") ?? bestBaseline(baselines, "unfused");
}

/** The floor over our time, or "in cache" where that is more than memory could give. */
export function shareOfRoofline({ floorSeconds, time }: WorkloadResult): number | "in cache" | undefined {
  if (!floorSeconds || !time) return undefined;
  const share = floorSeconds / time.seconds;
  return share > MOST_SHARE ? "in cache" : share;
}

export function describeShare(workload: WorkloadResult): string {
  const share = shareOfRoofline(workload) ?? "";
  return typeof share === "number" ? formatShare(share) : share;
}

export function isUnsteady(time: Time | undefined): boolean {
  return time !== undefined && Math.max(...time.rounds) > UNSTEADY * Math.min(...time.rounds);
}

export interface Row {
  readonly operator: OperatorResult;
  readonly workload: WorkloadResult;
  readonly label: string;
}

export function rowsOf(operators: readonly OperatorResult[]): Row[] {
  return operators.flatMap((operator) =>
    operator.workloads.map((workload) => ({ operator, workload, label: `${operator.name} ${workload.name}` })),
  );
}

/** Equal for the same workload in two runs. */
export function identityOf({ operator, workload: { name, types, sizes } }: Row): string {
  return JSON.stringify([operator.name, name, Object.entries(types).sort(), Object.entries(sizes).sort()]);
}

export function geometricMean(values: readonly number[]): number {
  return Math.exp(values.reduce((total, value) => total + Math.log(value), 0) / values.length);
}

function ratiosOver(rows: readonly Row[], ...kinds: Kind[]): Ratios | undefined {
  const cases = rows.flatMap(({ workload, label }) => {
    const ratio = speedUp(workload, ...kinds);
    return ratio === undefined ? [] : { ratio, label };
  });
  if (cases.length === 0) return undefined;
  const mean = geometricMean(cases.map(({ ratio }) => Math.min(ratio, RATIO_CAP)));
  const worst = cases.reduce((least, next) => (next.ratio < least.ratio ? next : least));
  return { mean, worst: worst.ratio, worstCase: worst.label, cases: cases.length };
}

export function summarize(operators: readonly OperatorResult[]): Summary {
  const rows = rowsOf(operators);
  return {
    failures: [...operators, ...rows.map((row) => row.workload)].filter((item) => item.failure !== undefined).length,
    lead: ratiosOver(rows, "pytorch"),
    overPeers: ratiosOver(rows, "outside") && ratiosOver(rows, "pytorch", "outside"),
    overUnfused: ratiosOver(rows, "unfused"),
  };
}

/** What a reader must know of a run's times: why they are missing or not to be trusted, and what they rest on. */
export function caveatsOf({ emulated, provider, otherLoad = 0, deterministic, operators }: Results): string[] {
  if (emulated) return [`${provider} ran in an emulator, so it was verified and nothing was timed.`];
  const load = `Other programs were using ${formatShare(otherLoad)} of the processors`;
  const tuned = operators.filter(({ records }) => records).map(({ name }) => name);
  const absent = [...new Set(rowsOf(operators).flatMap(({ workload }) => workload.absent ?? []))];
  const unsteady = rowsOf(operators).filter(({ workload }) =>
    [workload.time, rivalOf(workload)?.time].some(isUnsteady),
  );
  const caveats = [
    unsteady.length > 0 && `The rounds disagree by over half on ${unsteady.map(({ label }) => label).join("; ")}.`,
    otherLoad >= BUSY_SHARE && `${load}, so these times are not reliable. Run again on an idle machine.`,
    deterministic && "These are the kernels of the deterministic mode.",
    tuned.length > 0 && `Tuning records were used for ${tuned.join(", ")}.`,
    absent.length > 0 && `These peers are not installed, and were not timed: ${absent.join(", ")}.`,
  ];
  return caveats.filter((caveat) => typeof caveat === "string");
}
