import { join } from "node:path";
import { benchmark, prepareFolder, type Results, saveReport, usualJobs } from "@einkorn/bench";
import type { Command } from "commander";
import { parseDType, refusedAsUsage, specsNamed } from "../arguments.ts";
import { differentiable } from "../gradients.ts";
import type { Outcome } from "../outcome.ts";
import { withProgress } from "../progress.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { earlierRun, type ReportFlags, reported, reportOptions } from "../reports.ts";
import { countOf, DTYPE, RUNS_PYTHON, repeated, reporting, SPEC, WORKLOAD } from "../usage.ts";

interface BenchFlags extends ProviderFlags, ReportFlags {
  readonly torch?: boolean;
  readonly peers?: string[];
  readonly autotune: boolean;
  readonly peerTimeout?: number;
  readonly jobs?: number;
  readonly verify: boolean;
  readonly unfused: boolean;
  readonly workload?: string[];
  readonly dtype?: string;
  readonly backward?: boolean;
}

/** These say where results go, and change none. */
const UNRECORDED = ["out", "markdown", "compare", "noise", "failOnRegression"];

function commaList(text: string): string[] {
  return [...new Set(text.split(",").map((name) => name.trim()))];
}

/** A command line that makes the same run. */
function commandLine(command: Command): string {
  const given = command.options.filter((option) => {
    const name = option.attributeName();
    const isSet = command.getOptionValueSource(name) === "cli" && !UNRECORDED.includes(name);
    return isSet && option.negate === (command.getOptionValue(name) === false);
  });
  const flags = given.flatMap((option) => {
    const [flag, value] = [option.long ?? "", command.getOptionValue(option.attributeName())];
    return typeof value === "boolean" ? flag : [value].flat().flatMap((each) => [flag, String(each)]);
  });
  const quoted = (word: string): string => (/^[\w./:,=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return ["einkorn", "bench", ...command.args, ...flags].map(quoted).join(" ");
}

async function bench(names: string[], flags: BenchFlags, command: Command): Promise<Outcome> {
  const providers = commaList(flags.provider);
  for (const provider of providers) await withProvider({ ...flags, provider }, "kernels", async () => {});
  const options = {
    ...flags,
    dtype: parseDType(flags.dtype),
    workloads: flags.workload,
    jobs: flags.jobs ?? usualJobs(),
  };
  const named = await specsNamed(names);
  const specs = flags.backward ? differentiable(named) : named;
  const earlier = await earlierRun(flags, providers.length);
  await prepareFolder(flags.out);
  const runs: Results[] = [];
  for (const provider of providers) {
    const results = await withProvider({ ...flags, provider }, "kernels", () =>
      withProgress((onProgress) => benchmark(specs, { ...options, provider, onProgress })).catch(refusedAsUsage),
    );
    runs.push({ ...results, command: commandLine(command) });
    if (providers.length > 1) await saveReport(runs.slice(-1), join(flags.out, provider));
  }
  return reported(runs, earlier, flags);
}

export function declare(command: Command): void {
  reportOptions(providerOptions(command, "kernels"), "build/bench")
    .argument("<spec...>", SPEC)
    .option("--torch", `also time PyTorch eager, torch.compile and the library kernels. ${RUNS_PYTHON}`)
    .option(
      "--peers <names>",
      "only these, with commas: eager, compile, library, a spec's own peer, onnx, or none",
      (text, earlier: string[] = []) => [...earlier, ...commaList(text)],
    )

    .option("--no-autotune", "keep torch.compile in its default mode on a GPU, which compiles far sooner")
    .option("--peer-timeout <seconds>", "leave out a peer that takes longer to prepare (default: 600)", countOf(86400))
    .option(
      "-j, --jobs <count>",
      "how many processes verify and compile side by side (default: by the machine)",
      countOf(256),
    )
    .option("--backward", "time the forward and the backward pass together")
    .option("--no-verify", "check each workload at its full size only")
    .option("--workload <pick>", WORKLOAD, repeated)
    .option("--dtype <type>", DTYPE)
    .option("--no-unfused", "do not time the unfused loops")
    .addHelpText(
      "after",
      "\nSeveral providers, as in --provider c,mojo, are timed one after another and reported side by side.",
    )
    .action(reporting(bench));
}
