#!/usr/bin/env node
/** The command line. A command's code is imported only when it runs, which keeps `--help` and `check` quick. */

import { Command, CommanderError, InvalidArgumentError } from "commander";
import { version } from "../../../package.json";
import { type Outcome, printFailure, printJson, printOutcome } from "./outcome.ts";

const SPEC = "a YAML file, a folder, or the name of a built-in operator";
const TORCH = "This runs the Python in the spec, so use it only on specs that you trust";

const json = process.argv.includes("--json");

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError("Give a whole number of up to nine digits.");
  return Number(value);
}

/** An action that prints what a command gives, and sets the exit status. */
function reporting<Words extends unknown[]>(
  command: (...words: Words) => Promise<Outcome>,
): (...words: Words) => Promise<void> {
  return async (...words) => {
    process.exitCode = printOutcome(await command(...words), json);
  };
}

const program = new Command("einkorn")
  .description("Turns the mathematics of a tensor operator, written in YAML, into fast kernels.")
  .version(version)
  .option("--json", "print the result as JSON")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride();

function providerCommand(name: string, description: string, providers = "c or triton"): Command {
  return program
    .command(name)
    .description(description)
    .option("-p, --provider <name>", providers, "c")
    .option("--target <name>", "the hardware to compile for, such as host or h100 (default: the provider's own)");
}

program
  .command("check")
  .description("validate specs, and report every fault with its place")
  .argument("<spec...>", SPEC)
  .action(reporting(async (specs) => (await import("./commands/check.ts")).check(specs)));

providerCommand("build", "write standalone source; c also gives a header and a library")
  .argument("<spec...>", SPEC)
  .requiredOption("-o, --out <dir>", "the folder to write")
  .option("--python <name>", "write the Python package <dir>/<name>")
  .action(reporting(async (specs, flags) => (await import("./commands/build.ts")).build(specs, flags)));

providerCommand("run", "run an operator on the tensors of a safetensors file", "c, triton or reference")
  .argument("<spec>", SPEC)
  .requiredOption("--inputs <file>", "the inputs and inouts, by name")
  .requiredOption("--outputs <file>", "where to write the outputs and the updated inouts")
  .option("--set <name=value>", "give a param; may be repeated", repeated)
  .action(reporting(async (spec, flags) => (await import("./commands/run.ts")).run(spec, flags)));

providerCommand(
  "verify",
  "compare with the reference on awkward sizes, strides and every type",
  "c, triton or reference",
)
  .argument("<spec...>", SPEC)
  .option("--torch", `also compare with the spec's PyTorch reference. ${TORCH}`)
  .option("--quick", "try fewer cases")
  .option("--seed <number>", "draw other sizes and inputs", wholeNumber)
  .action(reporting(async (specs, flags) => (await import("./commands/verify.ts")).verify(specs, flags)));

providerCommand("bench", "verify, then time, and write results.json and report.html")
  .argument("<spec...>", SPEC)
  .option("-o, --out <dir>", "the folder to write", "build/bench")
  .option("--torch", `also time PyTorch eager, torch.compile and the library kernels. ${TORCH}`)
  .option(
    "--workload <pick>",
    "only the workload of this number (from 1), or those with this in their name; may be repeated",
    repeated,
  )
  .option("--dtype <type>", "the type for every type variable that takes it")
  .option("--no-unfused", "do not time the unfused loops")
  .action(reporting(async (specs, flags) => (await import("./commands/bench.ts")).bench(specs, flags)));

providerCommand("explain", "say what was fused, split, skipped and stored")
  .argument("<spec>", SPEC)
  .option("--stage <name>", "print the program after this pass, or the generated code for `source`")
  .option("--dtype <type>", "the type for every type variable that takes it")
  .action(reporting(async (spec, flags) => (await import("./commands/explain.ts")).explain(spec, flags)));

program
  .command("list")
  .description("list the built-in operators, or those of a folder")
  .argument("[spec...]", SPEC)
  .action(reporting(async (specs) => (await import("./commands/list.ts")).list(specs)));

program
  .command("doctor")
  .description("say which providers can run here, and how to mend those that cannot")
  .argument("[provider...]", "only these")
  .action(reporting(async (providers) => (await import("./commands/doctor.ts")).doctor(providers)));

program
  .command("setup")
  .description("install what a provider needs, in a private folder")
  .argument("<provider>", "c or triton")
  .action(reporting(async (provider) => (await import("./commands/doctor.ts")).setup(provider)));

// A reader that has seen enough, such as `head`, closes the pipe.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  console.error(`error: Cannot write the result: ${error.message}`);
  process.exitCode = 1;
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) {
    process.exitCode = await printFailure(error, json);
  } else if (error.exitCode !== 0) {
    const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
    if (json) printJson({ ok: false, error: { kind: "UsageError", message } });
    process.exitCode = 2;
  }
}
