/** What `bench` and `report` share: the options about an earlier run, and how runs are written and printed. */

import {
  compareResults,
  comparisonSection,
  loadResults,
  NOISE_PERCENT,
  type Results,
  type RunComparison,
  type Section,
  saveReport,
} from "@einkorn/bench";
import type { Command } from "commander";
import { type Outcome, UsageError } from "./outcome.ts";
import { oneLine, table } from "./text.ts";
import { countOf } from "./usage.ts";

export interface ReportFlags {
  readonly out: string;
  readonly markdown?: boolean;
  readonly compare?: string;
  readonly noise: number;
  readonly failOnRegression?: boolean;
}

export function reportOptions(command: Command, folder: string): Command {
  return command
    .option("-o, --out <dir>", "the folder to write", folder)
    .option("--markdown", "print the report as Markdown")
    .option("--compare <results>", "show gains and regressions against an earlier results.json")
    .option("--noise <percent>", "the least change that counts", countOf(1000), NOISE_PERCENT)
    .option("--fail-on-regression", "exit with 1 if a workload is slower than in the earlier run");
}

/** Read before anything is run, since the new results may take its place. */
export async function earlierRun(
  { compare, failOnRegression }: ReportFlags,
  runs: number,
): Promise<Results | undefined> {
  if (compare === undefined) {
    if (failOnRegression) throw new UsageError("--fail-on-regression needs --compare, with an earlier results.json.");
    return undefined;
  }
  if (runs > 1) throw new UsageError("--compare takes one provider's run at a time.");
  return loadResults(compare);
}

function asText({ table: cells, lines }: Section): string[] {
  const printed = cells && table([cells.header, ...cells.rows.map((row) => row.map(oneLine))], cells.numeric);
  return [...(printed ? [printed, ""] : []), ...lines.map((line) => line.split("\n").map(oneLine).join("\n  ")), ""];
}

/** The sources are in results.json, and would bury the figures here. */
function figuresOf(results: Results): object {
  return { ...results, operators: results.operators.map(({ spec: _spec, generated: _generated, ...rest }) => rest) };
}

/** A job that was to watch for regressions, and compared nothing, has not passed. */
function holds(comparison: RunComparison | undefined): boolean {
  return comparison?.regressions === 0 && comparison.speedUp !== undefined;
}

export async function reported(
  runs: readonly Results[],
  earlier: Results | undefined,
  flags: ReportFlags,
): Promise<Outcome> {
  const comparison = earlier && compareResults(earlier, runs[0], flags.noise);
  const more = comparison ? [comparisonSection(comparison)] : [];
  const { files, sections, markdown } = await saveReport(runs, flags.out, more);
  const paths = [...(files.results ? [`Results: ${files.results}`] : []), `Report: ${files.report}`];
  return {
    ok: runs.every(({ summary }) => summary.failures === 0) && (!flags.failOnRegression || holds(comparison)),
    data: { files, ...(runs.length === 1 ? figuresOf(runs[0]) : { runs: runs.map(figuresOf) }), comparison },
    text: flags.markdown
      ? markdown.trimEnd()
      : [...sections.flatMap(asText), ...paths].join("\n").replace(/\n{3,}/g, "\n\n"),
  };
}
