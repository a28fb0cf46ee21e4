import { compile, readSafetensors, writeSafetensors } from "@einkorn/runtime";
import type { Command } from "commander";
import { parsePairs, parseParams, specNamed } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { table } from "../text.ts";
import { repeated, reporting, SPEC } from "../usage.ts";

interface RunFlags extends ProviderFlags {
  readonly inputs: string;
  readonly outputs: string;
  readonly set?: string[];
}

function run(name: string, flags: RunFlags): Promise<Outcome> {
  return withProvider(flags, "results", async () => {
    const spec = await specNamed(name);
    const params = parseParams(spec, parsePairs("--set", flags.set));
    const results = await compile(spec, flags).call({ tensors: await readSafetensors(flags.inputs), params });
    await writeSafetensors(flags.outputs, results);
    const tensors = Object.entries(results).map(([name, { dtype, shape }]) => ({ name, dtype, shape }));
    const rows = tensors.map(({ name, dtype, shape }) => [name, `${dtype}[${shape.join(", ")}]`]);
    return { ok: true, data: { file: flags.outputs, tensors }, text: `${table(rows)}\nWrote ${flags.outputs}` };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "results")
    .argument("<spec>", SPEC)
    .requiredOption("--inputs <file>", "the inputs and inouts, by name")
    .requiredOption("--outputs <file>", "where to write the outputs and the updated inouts")
    .option("--set <name=value>", "give a param; may be repeated", repeated)
    .action(reporting(run));
}
