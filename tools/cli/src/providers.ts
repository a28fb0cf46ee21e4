/** The options that pick a provider and a target, and the clean-up of what a provider starts. */

import { DEFAULT_PROVIDER, providerNames } from "@einkorn/backends";
import { closeProviders, REFERENCE_PROVIDER, resolveProvider, runnableProviders } from "@einkorn/runtime";
import type { Command } from "commander";
import { choice, named } from "./arguments.ts";
import { UsageError } from "./outcome.ts";

export interface ProviderFlags {
  readonly provider: string;
  readonly target?: string;
}

/** The reference evaluator gives results, but has no kernels. */
type Needs = "kernels" | "results";

export function providerOptions(command: Command, needs: Needs): Command {
  const names = needs === "kernels" ? providerNames() : runnableProviders();
  return command
    .option("-p, --provider <name>", `one of ${names.join(", ")}`, DEFAULT_PROVIDER)
    .option(
      "--target <name>",
      "the hardware to compile for, such as host, h100 or a target file (default: the provider's own)",
    );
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
