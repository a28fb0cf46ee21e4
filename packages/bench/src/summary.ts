/** The figures that sum up a run. */

import type { Baseline, OperatorResult, Ratios, Results, Summary, Time, WorkloadResult } from "./results.ts";
import { formatShare } from "./units.ts";

/** Keeps one weak baseline from carrying the mean. */
export const RATIO_CAP = 4;

const BUSY_SHARE = 0.3;

export type Timed = Baseline & { readonly time: Time };

export function bestBaseline(baselines: readonly Baseline[], kind: Baseline["kind"]): Timed | undefined {
  return baselines
    .filter((baseline): baseline is Timed => baseline.kind === kind && baseline.time !== undefined)
    .sort((left, right) => left.time.seconds - right.time.seconds)[0];
}

/** The time of the best baseline of a kind, over ours. */
export function speedUp(
  workload: Pick<WorkloadResult, "time" | "baselines">,
  kind: Baseline["kind"],
): number | undefined {
  const best = bestBaseline(workload.baselines, kind);
  return best && workload.time && best.time.seconds / workload.time.seconds;
}

/** The floor over our time. It passes 1 where the data stays in a cache. */
export function shareOfRoofline({ floorSeconds, time }: WorkloadResult): number | undefined {
  return floorSeconds && time ? floorSeconds / time.seconds : undefined;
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

function ratiosOver(rows: readonly Row[], kind: Baseline["kind"]): Ratios | undefined {
  const cases = rows.flatMap(({ workload, label }) => {
    const ratio = speedUp(workload, kind);
    return ratio === undefined ? [] : { ratio, label };
  });
  if (cases.length === 0) return undefined;
  const logs = cases.reduce((total, { ratio }) => total + Math.log(Math.min(ratio, RATIO_CAP)), 0);
  const worst = cases.reduce((least, next) => (next.ratio < least.ratio ? next : least));
  return { mean: Math.exp(logs / cases.length), worst: worst.ratio, worstCase: worst.label, cases: cases.length };
}

export function summarize(operators: readonly OperatorResult[]): Summary {
  const rows = rowsOf(operators);
  return {
    failures: [...operators, ...rows.map((row) => row.workload)].filter((item) => item.failure !== undefined).length,
    lead: ratiosOver(rows, "pytorch"),
    overUnfused: ratiosOver(rows, "unfused"),
  };
}

/** Says why a run's times are missing or not to be trusted, if they are. */
export function caveatOf({ emulated, provider, otherLoad = 0 }: Results): string | undefined {
  if (emulated) return `${provider} ran in an emulator, so it was verified and nothing was timed.`;
  if (otherLoad < BUSY_SHARE) return undefined;
  const load = `Other programs were using ${formatShare(otherLoad)} of the processors`;
  return `${load}, so these times are not reliable. Run again on an idle machine.`;
}
