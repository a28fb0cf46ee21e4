import { formatRatio, formatSeconds, TUNE_SECONDS, type TunedWorkload, tune as tuneSpecs } from "@einkorn/bench";
import { describeSettings, recordsFolder } from "@einkorn/runtime";
import type { Command } from "commander";
import { parseDType, refusedAsUsage, specsNamed } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { withProgress } from "../progress.ts";
import { type ProviderFlags, targetOptions, withProvider } from "../providers.ts";
import { oneLine, table } from "../text.ts";
import { countOf, DTYPE, repeated, reporting, SPEC, WORKLOAD } from "../usage.ts";

interface TuneFlags extends ProviderFlags {
  readonly seconds: number;
  readonly records?: string;
  readonly workload?: string[];
  readonly dtype?: string;
}

const labelOf = ({ operator, workload }: TunedWorkload): string => oneLine(`${operator} ${workload}`);

function cells(tuned: TunedWorkload): string[] {
  if ("failure" in tuned) return [labelOf(tuned), "failed"];
  const { untunedSeconds, seconds, gain, candidates, settings } = tuned;
  const figures = [formatSeconds(untunedSeconds), formatSeconds(seconds), formatRatio(gain), String(candidates)];
  return [labelOf(tuned), ...figures, describeSettings(settings) || "as untuned"];
}

function faults(tuned: TunedWorkload): string[] {
  if ("failure" in tuned) return [`FAILED ${labelOf(tuned)}: ${tuned.failure}`];
  return tuned.rejected.map(
    ({ settings, reason }) => `Left out ${describeSettings(settings)} on ${labelOf(tuned)}: ${reason.split("\n")[0]}`,
  );
}

function tune(names: string[], flags: TuneFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const options = { ...flags, dtype: parseDType(flags.dtype), workloads: flags.workload };
    const specs = await specsNamed(names);
    const tuned = await withProgress((onProgress) => tuneSpecs(specs, { ...options, onProgress })).catch(
      refusedAsUsage,
    );
    const header = ["Workload", "Untuned", "Tuned", "Gain", "Candidates", "Settings"];
    const folder = recordsFolder(flags.records);
    return {
      ok: tuned.every((each) => !("failure" in each)),
      data: { provider: flags.provider, folder, workloads: tuned },
      text: [
        table([header, ...tuned.map(cells)], [1, 2, 3, 4]),
        "",
        ...tuned.flatMap(faults),
        `Records: ${folder}`,
      ].join("\n"),
    };
  });
}

export function declare(command: Command): void {
  targetOptions(command, "kernels")
    .argument("<spec...>", SPEC)
    .option("--seconds <count>", "how long to search for each operator", countOf(86400), TUNE_SECONDS)
    .option("--records <dir>", "the folder to save records in (default: EINKORN_RECORDS, or one in the cache)")
    .option("--workload <pick>", WORKLOAD, repeated)
    .option("--dtype <type>", DTYPE)
    .action(reporting(tune));
}
