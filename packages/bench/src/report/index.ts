/** One self-contained page, made from the results alone. Handlebars escapes all but our own style sheet and charts. */

import { readFileSync } from "node:fs";
import { installPath } from "@einkorn/spec";
import Handlebars from "handlebars";
import type { Baseline, Device, OperatorResult, Ratios, Results, Time } from "../results.ts";
import {
  caveatsOf,
  describeShare,
  isUnsteady,
  RATIO_CAP,
  type Row,
  rivalOf,
  rowsOf,
  shareOfRoofline,
} from "../summary.ts";
import { formatError, formatRate, formatRatio, formatSeconds, formatShare } from "../units.ts";
import { describeVerification, type Verification } from "../verify/index.ts";
import { rooflineChart, speedUpChart } from "./charts.ts";
import { factsOf, type Section, subtitleOf, WITHOUT_TORCH } from "./sections.ts";

export { speedUpChart };

interface Figure {
  readonly value: string;
  readonly title: string;
  readonly detail: string;
  readonly tone?: string;
}

/** With more operators than this, their sources start folded. */
const MOST_EXPANDED = 10;

const METHODS: Readonly<Record<Device, string>> = {
  cpu: "Einkorn is called from Node on outputs that exist already.",
  gpu: "Calls are replayed as a CUDA graph on rotating copies of the inputs, so the host's share is left out.",
};

const PEER_METHODS: Readonly<Record<Device, string>> = {
  cpu: "PyTorch is called from Python and allocates its own.",
  gpu: "The peers are timed alike.",
};

function shown<Value>(value: Value | undefined, format: (value: Value) => string): string {
  return value === undefined ? "" : format(value);
}

function toneOf(ratio: number): string {
  return ratio < 1 ? "behind" : "ahead";
}

function ratioFigures(ratios: Ratios | undefined, baseline: string): Figure[] {
  if (!ratios) return [];
  const { mean, worst, worstCase, cases } = ratios;
  const method = `Geometric mean of ${cases}, each capped at ${RATIO_CAP}×`;
  return [
    { value: formatRatio(mean), title: `over ${baseline}`, detail: method, tone: toneOf(mean) },
    { value: formatRatio(worst), title: "in the worst case", detail: worstCase, tone: toneOf(worst) },
  ];
}

function figuresOf({ operators, summary }: Results, rows: readonly Row[]): Figure[] {
  const right = operators.filter(({ failure, workloads }) => !failure && workloads.every((item) => !item.failure));
  const shares = rows
    .map(({ workload }) => shareOfRoofline(workload))
    .filter((share) => typeof share === "number")
    .sort((left, right) => left - right);
  const median = shares.at(Math.floor((shares.length - 1) / 2));
  return [
    {
      value: `${right.length} of ${operators.length}`,
      title: "operators are right",
      detail: operators.every(({ verification, failure }) => verification || failure)
        ? "Checked against the reference evaluator before timing"
        : "Checked against their baselines at full size",
      tone: summary.failures > 0 ? "behind" : "ahead",
    },
    ...ratioFigures(summary.lead, "PyTorch's best"),
    ...ratioFigures(summary.overPeers, "the best peer of any library"),
    ...ratioFigures(summary.overUnfused, "the unfused loops"),
    ...(median
      ? [{ value: formatShare(median), title: "of the roofline", detail: "The median of those not in a cache" }]
      : []),
  ];
}

function spreadOf(time: Time): string {
  const { rounds, seconds } = time;
  if (isUnsteady(time)) return `${formatSeconds(Math.min(...rounds))} to ${formatSeconds(Math.max(...rounds))}`;
  return rounds.length > 1 ? `± ${formatShare((Math.max(...rounds) - Math.min(...rounds)) / 2 / seconds)}` : "";
}

function baselineCell({ name, time, error, failure }: Baseline): object {
  return {
    name,
    time: time ? formatSeconds(time.seconds) : "failed",
    tone: failure ? "behind" : "",
    note: failure ?? shown(error, (value) => `Error: ${formatError(value)}`),
  };
}

function tableRow({ operator, workload }: Row, index: number, operators: readonly OperatorResult[]): object {
  const { time, cost } = workload;
  const rival = rivalOf(workload);
  const ratio = rival && time && rival.time.seconds / time.seconds;
  const rate = (amount: number | undefined, unit: string): string =>
    time && amount ? formatRate(amount / time.seconds, unit) : "";
  return {
    number: index + 1,
    operator: operator.name,
    anchor: `operator-${operators.indexOf(operator)}`,
    detail: workload.name,
    time: time ? formatSeconds(time.seconds) : "failed",
    spread: shown(time, spreadOf),
    speedUp: shown(ratio, formatRatio),
    tone: [time, rival?.time].some(isUnsteady) ? "muted" : shown(ratio, toneOf),
    baselines: workload.baselines.map(baselineCell),
    bandwidth: rate(cost?.bytes, "B"),
    rate: rate(cost?.flops, "FLOP"),
    share: describeShare(workload),
    error: shown(workload.error, formatError),
  };
}

function verdictOf(verification: Verification): string {
  const { passed, cases, worst } = verification;
  if (!passed) return describeVerification(verification);
  return `Agrees with the reference evaluator on ${cases} calls. The largest error is ${formatError(worst)}.`;
}

function failed(where: string, message: string | undefined): object[] {
  return message === undefined ? [] : [{ where, message }];
}

function page(sections: readonly Section[], values: object): string {
  const asset = (name: string): string => readFileSync(installPath("packages/bench/src/report", name), "utf8");
  const parts = sections.map(({ title, table, lines }) => {
    const cells = (row: readonly string[]): object[] =>
      row.map((text, column) => ({ text, style: table?.numeric.includes(column) ? "number" : "" }));
    return { title, lines, header: table?.header.some(Boolean) && cells(table.header), rows: table?.rows.map(cells) };
  });
  const template = Handlebars.compile(asset("report.hbs"), { preventIndent: true });
  return template({ style: asset("report.css"), sections: parts, ...values });
}

export function renderSections(sections: readonly Section[]): string {
  return page(sections, { provider: "providers", subtitle: "Runs side by side" });
}

export async function renderReport(results: Results, sections: readonly Section[] = []): Promise<string> {
  const { operators, provider } = results;
  const rows = rowsOf(operators);
  return page(sections, {
    provider,
    subtitle: subtitleOf(results),
    caveats: caveatsOf(results),
    figures: figuresOf(results, rows),
    faults: [
      ...operators.flatMap(({ name, failure }) => failed(name, failure)),
      ...rows.flatMap(({ label, workload }) => failed(label, workload.failure)),
    ],
    speedUpChart: await speedUpChart(rows),
    rooflineChart: await rooflineChart(rows, results.ceilings),
    method: `${METHODS[results.device]} ${results.machine.PyTorch ? PEER_METHODS[results.device] : WITHOUT_TORCH}`,
    hasErrors: rows.some(({ workload }) => workload.error !== undefined),
    rows: rows.map((row, index) => tableRow(row, index, operators)),
    lostBaselines: rows.flatMap(({ label, workload }) =>
      workload.baselines.flatMap(({ name, failure }) => failed(`${name} on ${label}`, failure)),
    ),
    facts: factsOf(results).map(([label, value]) => ({ label, value })),
    expanded: operators.length <= MOST_EXPANDED,
    operators: operators.map((operator, index) => ({
      ...operator,
      anchor: `operator-${index}`,
      verdict: shown(operator.verification, verdictOf),
      tone: operator.verification?.passed ? "ahead" : "fault",
    })),
  });
}
