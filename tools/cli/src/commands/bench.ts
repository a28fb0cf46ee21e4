import {
  benchmark,
  bestBaseline,
  caveatOf,
  formatRatio,
  formatSeconds,
  formatShare,
  prepareFolder,
  RATIO_CAP,
  type Ratios,
  type Results,
  type Row,
  rowsOf,
  saveResults,
  shareOfRoofline,
  usualJobs,
} from "@einkorn/bench";
import { ArgumentError } from "@einkorn/spec";
import type { Command } from "commander";
import { parseDType, specsNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { withProgress } from "../progress.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { count, oneLine, table } from "../text.ts";
import { countOf, DTYPE, RUNS_PYTHON, repeated, reporting, SPEC, WORKLOAD } from "../usage.ts";

interface BenchFlags extends ProviderFlags {
  readonly out: string;
  readonly torch?: boolean;
  readonly peers?: string[];
  readonly autotune: boolean;
  readonly peerTimeout?: number;
  readonly jobs?: number;
  readonly verify: boolean;
  readonly unfused: boolean;
  readonly workload?: string[];
  readonly dtype?: string;
}

function cells({ label, workload }: Row): string[] {
  const { time, baselines } = workload;
  if (!time) return [oneLine(label), "failed"];
  const best = bestBaseline(baselines, "pytorch") ?? bestBaseline(baselines, "unfused");
  const share = shareOfRoofline(workload);
  const against = best
    ? [formatRatio(best.time.seconds / time.seconds), formatSeconds(best.time.seconds), best.name]
    : [];
  return [oneLine(label), formatSeconds(time.seconds), share ? formatShare(share) : "", ...against];
}

function ratioLines(title: string, ratios: Ratios | undefined): string[] {
  if (!ratios) return [];
  const mean = `${formatRatio(ratios.mean)} (geometric mean of ${count(ratios.cases, "case")}, each capped at ${RATIO_CAP})`;
  return [`${title}: ${mean}. Worst: ${formatRatio(ratios.worst)}, ${oneLine(ratios.worstCase)}.`];
}

function describe(results: Results): string[] {
  const { operators, summary } = results;
  const caveat = caveatOf(results);
  const rows = rowsOf(operators);
  const header = ["Workload", "Einkorn", "Roofline", "Speed-up", "Baseline"];
  const failure = (where: string, message: string | undefined): string[] => (message ? [`${where}: ${message}`] : []);
  return [
    ...(rows.length > 0 ? [table([header, ...rows.map(cells)], [1, 2, 3, 4]), ""] : []),
    ...operators.flatMap((operator) => failure(`FAILED ${operator.name}`, operator.failure)),
    ...rows.flatMap(({ label, workload }) => [
      ...failure(`FAILED ${oneLine(label)}`, workload.failure),
      ...workload.baselines.flatMap((lost) =>
        failure(`Left out ${lost.name} on ${oneLine(label)}`, lost.failure?.split("\n")[0]),
      ),
    ]),
    ...(caveat ? [caveat] : []),
    ...ratioLines("Lead over PyTorch's best", summary.lead),
    ...ratioLines("Speed-up over the unfused loops", summary.overUnfused),
  ];
}

function bench(names: string[], flags: BenchFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const options = {
      ...flags,
      dtype: parseDType(flags.dtype),
      workloads: flags.workload,
      jobs: flags.jobs ?? usualJobs(),
    };
    const specs = await specsNamed(names);
    await prepareFolder(flags.out);
    const results = await withProgress((onProgress) => benchmark(specs, { ...options, onProgress })).catch((error) => {
      throw error instanceof ArgumentError ? new UsageError(error.message) : error;
    });
    const files = await saveResults(results, flags.out);
    // The sources are in results.json, and would bury the figures here.
    const operators = results.operators.map(({ spec: _spec, generated: _generated, ...figures }) => figures);
    return {
      ok: results.summary.failures === 0,
      data: { files, ...results, operators },
      text: [...describe(results), `Results: ${files.results}`, `Report: ${files.report}`].join("\n"),
    };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "kernels")
    .argument("<spec...>", SPEC)
    .option("-o, --out <dir>", "the folder to write", "build/bench")
    .option("--torch", `also time PyTorch eager, torch.compile and the library kernels. ${RUNS_PYTHON}`)
    .option("--peers <names>", "only these, with commas: eager, compile, library, a spec's own peer, or none", (text) =>
      text.split(",").map((name) => name.trim()),
    )
    .option("--no-autotune", "keep torch.compile in its default mode on a GPU, which compiles far sooner")
    .option("--peer-timeout <seconds>", "leave out a peer that takes longer to prepare (default: 600)", countOf(86400))
    .option(
      "-j, --jobs <count>",
      "how many processes verify and compile side by side (default: by the machine)",
      countOf(256),
    )
    .option("--no-verify", "check each workload at its full size only")
    .option("--workload <pick>", WORKLOAD, repeated)
    .option("--dtype <type>", DTYPE)
    .option("--no-unfused", "do not time the unfused loops")
    .action(reporting(bench));
}
