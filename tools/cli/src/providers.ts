/** The options that pick a provider and a target, and the clean-up of what a provider starts. */

import { closeProviders, REFERENCE_PROVIDER, resolveProvider, runnableProviders } from "@einkorn/runtime";
import { choice, named } from "./arguments.ts";
import { UsageError } from "./outcome.ts";

export interface ProviderFlags {
  readonly provider: string;
  readonly target?: string;
}

/** Checks the flags, then runs `work`. `needs` says whether the reference evaluator will do. */
export async function withProvider<Result>(
  flags: ProviderFlags,
  needs: "kernels" | "results",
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
