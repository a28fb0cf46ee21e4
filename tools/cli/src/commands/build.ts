import { build as buildSpecs, packageNameFault } from "@einkorn/runtime";
import { specsNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { type ProviderFlags, withProvider } from "../providers.ts";
import { count } from "../text.ts";

export interface BuildFlags extends ProviderFlags {
  readonly out: string;
  readonly python?: string;
}

export function build(names: string[], flags: BuildFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const fault = flags.python === undefined ? undefined : packageNameFault(flags.python);
    if (fault) throw new UsageError(`--python cannot be "${flags.python}". ${fault}`);
    const built = await buildSpecs(await specsNamed(names), { ...flags, onProgress: (step) => console.error(step) });
    const text = `Wrote ${count(built.files.length, "file")} for ${count(built.operators.length, "operator")} to ${built.folder}`;
    return { ok: true, data: { provider: flags.provider, ...built }, text };
  });
}
