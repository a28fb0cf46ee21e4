/** What a report says, as plain tables and lines. The terminal, Markdown and HTML each print these. */

import { counted } from "@einkorn/spec";
import type { Change, RunComparison } from "../compare.ts";
import type { Ratios, Results } from "../results.ts";
import { caveatsOf, describeShare, RATIO_CAP, type Row, rivalOf, rowsOf } from "../summary.ts";
import { formatRate, formatRatio, formatSeconds } from "../units.ts";

export interface Table {
  readonly header: readonly string[];
  readonly rows: readonly (readonly string[])[];
  /** The columns that hold figures. */
  readonly numeric: readonly number[];
}

export interface Section {
  readonly title: string;
  readonly table?: Table;
  readonly lines: readonly string[];
}

export const WITHOUT_TORCH = "PyTorch was not timed. Add --torch to time it.";

function timeCells({ label, workload }: Row): string[] {
  const { time } = workload;
  if (!time) return [label, "failed", "", "", "", ""];
  const best = rivalOf(workload);
  const against = best
    ? [formatRatio(best.time.seconds / time.seconds), formatSeconds(best.time.seconds), best.name]
    : ["", "", ""];
  return [label, formatSeconds(time.seconds), describeShare(workload), ...against];
}

function ratioLines(title: string, ratios: Ratios | undefined): string[] {
  if (!ratios) return [];
  const method = `geometric mean of ${counted(ratios.cases, "case")}, each capped at ${RATIO_CAP}`;
  return [
    `${title}: ${formatRatio(ratios.mean)} (${method}). Worst: ${formatRatio(ratios.worst)}, ${ratios.worstCase}.`,
  ];
}

export function timesSection(results: Results): Section {
  const { operators, summary } = results;
  const rows = rowsOf(operators);
  const header = ["Workload", "Einkorn", "Roofline", "Speed-up", "Baseline", ""];
  const failure = (where: string, message: string | undefined): string[] => (message ? [`${where}: ${message}`] : []);
  return {
    title: "Times",
    table: rows.length > 0 ? { header, rows: rows.map(timeCells), numeric: [1, 2, 3, 4] } : undefined,
    lines: [
      ...operators.flatMap((operator) => failure(`FAILED ${operator.name}`, operator.failure)),
      ...rows.flatMap(({ label, workload }) => [
        ...failure(`FAILED ${label}`, workload.failure),
        ...workload.baselines.flatMap((lost) =>
          failure(`Left out ${lost.name} on ${label}`, lost.failure?.split("\n")[0]),
        ),
      ]),
      ...caveatsOf(results),
      ...(rows.length > 0 && !results.machine.PyTorch ? [WITHOUT_TORCH] : []),
      ...ratioLines("Lead over PyTorch's best", summary.lead),
      ...ratioLines("Lead over the best peer, outside libraries included", summary.overPeers),
      ...ratioLines("Speed-up over the unfused loops", summary.overUnfused),
    ],
  };
}

/** Where, with what and by which command a run was made, by label. */
export function factsOf(results: Results): [string, string][] {
  const { machine, command, ceilings, operators } = results;
  const facts = Object.entries(machine).filter(
    ([label, value]) => label !== "device" || !machine.Processor?.startsWith(value),
  );
  const baselines = rowsOf(operators).flatMap(({ workload }) => workload.baselines);
  const libraries = new Set(baselines.flatMap(({ library }) => library ?? []));
  if (libraries.size > 0) facts.push(["Outside peers", [...libraries].join(", ")]);
  const { bytes, matrixFlops } = ceilings;
  if (bytes) facts.push(["Copy bandwidth", `${formatRate(bytes.perSecond, "B")}, reached by ${bytes.by}`]);
  for (const [dtype, { perSecond, by }] of Object.entries(matrixFlops)) {
    facts.push([`Matrix rate, ${dtype}`, `${formatRate(perSecond, "FLOP")}, reached by ${by}`]);
  }
  return command ? [...facts, ["Command", command]] : facts;
}

export function subtitleOf({ provider, target, date }: Results): string {
  return `Provider ${provider}, target ${target}, ${date.slice(0, 16).replace("T", " ")} UTC`;
}

export function factsSection(results: Results): Section {
  return { title: subtitleOf(results), table: { header: ["", ""], rows: factsOf(results), numeric: [] }, lines: [] };
}

function changeCells({ label, before, after, verdict }: Change): string[] {
  const times = [before, after].map((seconds) => (seconds ? formatSeconds(seconds) : ""));
  const speedUp = before && after ? formatRatio(before / after) : "";
  return [label, ...times, speedUp, verdict === "same" ? "" : verdict];
}

export function comparisonSection(comparison: RunComparison): Section {
  const { changes, speedUp, noisePercent, missing, differences } = comparison;
  const count = (verdict: Change["verdict"]): number => changes.filter((each) => each.verdict === verdict).length;
  const tally = `${count("faster")} faster, ${count("slower")} slower, ${count("failed")} failed`;
  const header = ["Workload", "Before", "Now", "Speed-up", "Change"];
  return {
    title: "Against the earlier run",
    table: changes.length > 0 ? { header, rows: changes.map(changeCells), numeric: [1, 2, 3] } : undefined,
    lines: [
      ...differences,
      ...(missing > 0 ? [`This run did not time ${counted(missing, "workload")} of the earlier one.`] : []),
      speedUp === undefined
        ? "The two runs timed no workload in common, so no times were compared."
        : `${tally}, and ${count("same")} within the noise of ${noisePercent}%. Geometric mean: ${formatRatio(speedUp)}.`,
    ],
  };
}
