/** Several runs side by side, each of them a column. */

import { counted } from "@einkorn/spec";
import type { OperatorResult, Results } from "../results.ts";
import { bestBaseline, caveatsOf, geometricMean, identityOf, type Row, rowsOf } from "../summary.ts";
import { formatRatio, formatSeconds } from "../units.ts";
import type { Section } from "./sections.ts";

interface Column {
  readonly name: string;
  readonly results: Results;
  /** None in an emulator, whatever the file holds. */
  readonly rows: ReadonlyMap<string, Row>;
}

function columnsOf(runs: readonly Results[]): Column[] {
  return runs.map((results, at) => {
    const { provider, target, emulated, operators } = results;
    const isShared = runs.some((other) => other !== results && other.provider === provider);
    const rows = new Map(emulated ? [] : rowsOf(operators).map((row) => [identityOf(row), row]));
    return { name: isShared ? `${provider} ${at + 1} (${target})` : provider, results, rows };
  });
}

function operatorIn({ results }: Column, name: string): OperatorResult | undefined {
  return results.operators.find((operator) => operator.name === name);
}

function statusOf(column: Column, name: string): string {
  const operator = operatorIn(column, name);
  if (!operator) return "";
  if (operator.failure || operator.workloads.some(({ failure }) => failure)) return "failed";
  return column.results.emulated ? "right in an emulator" : "right on hardware";
}

function timeCell(column: Column, row: Row): string {
  const own = column.rows.get(identityOf(row))?.workload;
  if (own) return own.time ? formatSeconds(own.time.seconds) : "failed";
  const operator = operatorIn(column, row.operator.name);
  return operator?.failure ? "failed" : operator && column.results.emulated ? "emulated" : "";
}

/** Each column against the first that shares a workload with it. */
function ratioLines(columns: readonly Column[]): string[] {
  return columns.flatMap((column, at) => {
    for (const base of columns.slice(0, at)) {
      const ratios = [...column.rows].flatMap(([key, { workload }]) => {
        const theirs = base.rows.get(key)?.workload.time;
        return workload.time && theirs ? workload.time.seconds / theirs.seconds : [];
      });
      if (ratios.length === 0) continue;
      const method = `geometric mean of ${counted(ratios.length, "workload")}`;
      return `${column.name} takes ${formatRatio(geometricMean(ratios))} the time of ${base.name} (${method}).`;
    }
    return [];
  });
}

export function providerSections(runs: readonly Results[]): Section[] {
  const columns = columnsOf(runs);
  const names = columns.map(({ name }) => name);
  const workloads = [...new Map(columns.flatMap(({ rows }) => [...rows]))];
  const times = workloads.map(([key, row]) => {
    const baselines = columns.flatMap(({ rows }) => rows.get(key)?.workload.baselines ?? []);
    const peer = bestBaseline(baselines, "pytorch", "outside");
    const against = peer ? [formatSeconds(peer.time.seconds), peer.name] : ["", ""];
    return [row.label, ...columns.map((column) => timeCell(column, row)), ...against];
  });
  const numeric = Array.from({ length: names.length + 1 }, (_, at) => at + 1);
  const operators = [...new Set(runs.flatMap((run) => run.operators.map(({ name }) => name)))];
  const statuses = operators.map((name) => [name, ...columns.map((column) => statusOf(column, name))]);
  const failures = columns.flatMap(({ name, results }) =>
    results.operators.flatMap((operator) =>
      [operator, ...operator.workloads].flatMap(({ failure }) =>
        failure ? `FAILED ${operator.name} on ${name}: ${failure}` : [],
      ),
    ),
  );
  return [
    {
      title: "Times by provider",
      table: times.length > 0 ? { header: ["Workload", ...names, "Best peer", ""], rows: times, numeric } : undefined,
      lines: [...new Set(runs.flatMap(caveatsOf)), ...ratioLines(columns)],
    },
    {
      title: "Operators by provider",
      table: { header: ["Operator", ...names], rows: statuses, numeric: [] },
      lines: failures,
    },
  ];
}
