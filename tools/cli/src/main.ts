#!/usr/bin/env node
/** The command line. Only the command that is named is imported, which keeps `--help` and `check` quick. */

import { Command, CommanderError } from "commander";
import { version } from "../../../package.json";
import { COMMANDS } from "./commands.ts";
import { printFailure, printJson } from "./outcome.ts";
import { wantsJson } from "./usage.ts";

const program = new Command("einkorn")
  .description("Turns the mathematics of a tensor operator, written in YAML, into fast kernels.")
  .version(version)
  .option("--json", "print the result as JSON")
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride();

const named = process.argv.slice(2).find((word) => !word.startsWith("-") && word !== "help");
for (const [name, summary, load] of COMMANDS) {
  const command = program.command(name).description(summary);
  if (name === named) (await load()).declare(command);
}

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
    process.exitCode = await printFailure(error, wantsJson);
  } else if (error.exitCode !== 0) {
    const message = error.code === "commander.help" ? "Name a command." : error.message.replace(/^error: /, "");
    if (wantsJson) printJson({ ok: false, error: { kind: "UsageError", message } });
    process.exitCode = 2;
  }
}
