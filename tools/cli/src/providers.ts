/** The options that pick a provider and a target, and the clean-up of what a provider starts. */

import { DEFAULT_PROVIDER, providerNames } from "@einkorn/backends";
import {
  closeProviders,
  REFERENCE_PROVIDER,
  resolveProvider,
  runnableProviders,
  type ScheduleOptions,
} from "@einkorn/runtime";
import type { Command } from "commander";
import { choice, named } from "./arguments.ts";
import { UsageError } from "./outcome.ts";

export interface ProviderFlags extends ScheduleOptions {
  readonly provider: string;
  readonly target?: string;
}

/** The reference evaluator gives results, but has no kernels. */
type Needs = "kernels" | "results";

export function targetOptions(command: Command, needs: Needs): Command {
  const names = needs === "kernels" ? providerNames() : runnableProviders();
  return command
    .option("-p, --provider <name>", `one of ${names.join(", ")}`, DEFAULT_PROVIDER)
    .option(
      "--target <name>",
      "the hardware to compile for, such as host, h100 or a target file (default: the provider's own)",
    );
}

/** The provider and the target, and what else decides the kernels. */
export function providerOptions(command: Command, needs: Needs): Command {
  return targetOptions(command, needs)
    .option("--deterministic", "give the same bits on every run, and for a row whatever the batch around it")
    .option("--records <dir>", "the folder of tuning records (default: EINKORN_RECORDS, or one in the cache)")
    .option("--no-records", "use no tuning records");
}

/** Checks the flags, then runs `work`. */
export async function withProvider<Result>(
  flags: ProviderFlags,
  needs: Needs,
  work: () => Promise<Result>,
): Promise<Result> {
  choice("provider", flags.provider, runnableProviders());
  if (flags.provider !== REFERENCE_PROVIDER || needs === "kernels") await named(() => resolveProvider(flags));
  else if (flags.target) throw new UsageError("The reference has no target. Leave out --target.");
  try {
    return await work();
  } finally {
    await closeProviders();
  }
}
