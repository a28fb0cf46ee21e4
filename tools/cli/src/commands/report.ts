import { joinParts, loadResults } from "@einkorn/bench";
import type { Command } from "commander";
import type { Outcome } from "../outcome.ts";
import { earlierRun, type ReportFlags, reported, reportOptions } from "../reports.ts";
import { reporting } from "../usage.ts";

async function report(paths: string[], flags: ReportFlags): Promise<Outcome> {
  const runs = joinParts(await Promise.all(paths.map(loadResults)));
  return reported(runs, await earlierRun(flags, runs.length), flags);
}

export function declare(command: Command): void {
  reportOptions(command, "build/report")
    .argument("<results...>", "a results.json of bench, or its folder; several are set side by side")
    .action(reporting(report));
}
