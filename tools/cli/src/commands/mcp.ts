import { type Command, Option } from "commander";
import { type ServerOptions, serve } from "../../../mcp/src/server.ts";
import { named } from "../arguments.ts";

export function declare(command: Command): void {
  command
    .argument("[folder]", "the one folder that the server works in", ".")
    .addOption(new Option("--read-only", "offer the manual and the library alone").conflicts("allowPython"))
    .option("--allow-python", "let clients run the Python in specs, which can do whatever you can")
    .action((folder: string, options: ServerOptions) => named(() => serve(folder, options)));
}
