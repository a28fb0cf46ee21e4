import { packageNameFault } from "@einkorn/backends";
import { build as buildSpecs } from "@einkorn/runtime";
import { counted } from "@einkorn/spec";
import type { Command } from "commander";
import { specsNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { reporting, SPEC } from "../usage.ts";

interface BuildFlags extends ProviderFlags {
  readonly out: string;
  readonly python?: string;
  readonly gradients?: boolean;
  readonly prebuildGradients?: boolean;
}

function build(names: string[], flags: BuildFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const fault = flags.python === undefined ? undefined : packageNameFault(flags.python);
    if (fault) throw new UsageError(`--python cannot be "${flags.python}". ${fault}`);
    const built = await buildSpecs(await specsNamed(names), { ...flags, onProgress: (step) => console.error(step) });
    const text = `Wrote ${counted(built.files.length, "file")} for ${counted(built.operators.length, "operator")} to ${built.folder}`;
    return { ok: true, data: { provider: flags.provider, ...built }, text };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "kernels")
    .argument("<spec...>", SPEC)
    .requiredOption("-o, --out <dir>", "the folder to write")
    .option("--python <name>", "write the Python package <dir>/<name>")
    .option("--tunable", "let the Python package tune itself, with <name>.tune(...)")
    .option("--no-gradients", "leave gradients out of the Python package")
    .option("--prebuild-gradients", "compile the package's gradients now, rather than at first use (provider c)")
    .action(reporting(build));
}
