import { compile } from "@einkorn/runtime";
import type { Command } from "commander";
import { parsePairs, parseParams, specNamed } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { inputFiles, outputFiles, readTensors, writeTensors } from "../tensor-files.ts";
import { table } from "../text.ts";
import { repeated, reporting, SPEC } from "../usage.ts";

const FILES = "a safetensors file, NAME.npy, NAME=FILE.npy or a folder of .npy files; may be repeated";

interface RunFlags extends ProviderFlags {
  readonly inputs: string[];
  readonly outputs: string[];
  readonly set?: string[];
}

function run(name: string, flags: RunFlags): Promise<Outcome> {
  return withProvider(flags, "results", async () => {
    const spec = await specNamed(name);
    const params = parseParams(spec, parsePairs("--set", flags.set));
    const passed = spec.tensors.filter(({ role }) => role === "input" || role === "inout");
    const written = spec.tensors.filter(({ role }) => role === "output" || role === "inout");
    const inputs = inputFiles(flags.inputs, passed);
    const outputs = outputFiles(
      flags.outputs,
      written.map(({ name }) => name),
    );
    const results = await compile(spec, flags).call({ tensors: await readTensors(inputs), params });
    await writeTensors(outputs, results);
    const files = outputs.map(({ path }) => path);
    const tensors = Object.entries(results).map(([name, { dtype, shape }]) => ({ name, dtype, shape }));
    const rows = tensors.map(({ name, dtype, shape }) => [name, `${dtype}[${shape.join(", ")}]`]);
    return { ok: true, data: { file: files[0], files, tensors }, text: `${table(rows)}\nWrote ${files.join(", ")}` };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "results")
    .argument("<spec>", SPEC)
    .requiredOption("--inputs <file>", `the inputs and inouts: ${FILES}`, repeated)
    .requiredOption("--outputs <file>", `the outputs and the updated inouts: ${FILES}`, repeated)
    .option("--set <name=value>", "give a param; may be repeated", repeated)
    .action(reporting(run));
}
