/** The commands. To add one, write a file in `commands/` that exports `declare`, and give it a line here. */

import type { Command } from "commander";

interface CommandModule {
  /** Adds the arguments, the options and the action. */
  declare(command: Command): void;
}

export const COMMANDS: readonly (readonly [name: string, summary: string, load: () => Promise<CommandModule>])[] = [
  ["new", "write a working spec to start from", () => import("./commands/new.ts")],
  ["check", "validate specs, and report every fault with its place", () => import("./commands/check.ts")],
  ["verify", "compare with the reference on awkward sizes, strides and types", () => import("./commands/verify.ts")],
  ["bench", "verify, then time, and write results.json and report.html", () => import("./commands/bench.ts")],
  ["report", "report saved results again, against earlier ones or side by side", () => import("./commands/report.ts")],
  ["tune", "search for quicker block sizes, and save records that build uses", () => import("./commands/tune.ts")],
  ["build", "write standalone source, a C library or a Python package", () => import("./commands/build.ts")],
  ["run", "run an operator on tensors in files", () => import("./commands/run.ts")],
  ["explain", "say what was fused, split, skipped and stored", () => import("./commands/explain.ts")],
  ["list", "list the built-in operators, or those of a folder", () => import("./commands/list.ts")],
  ["layout", "evaluate an expression of the layout algebra, or draw a layout", () => import("./commands/layout.ts")],
  [
    "view",
    "analyse a view, or print it as offsets, a spec, Affine or DTU registers",
    () => import("./commands/view.ts"),
  ],
  ["target", "print a description of hardware, as YAML or as MLIR's DLTI", () => import("./commands/target.ts")],
  ["doctor", "say which providers can run here, and how to mend the others", () => import("./commands/doctor.ts")],
  ["setup", "install what a provider needs, in a private folder", () => import("./commands/setup.ts")],
  ["cache", "show or clear the cache of built kernels", () => import("./commands/cache.ts")],
  ["mcp", "serve the manual and these commands to an agent", () => import("./commands/mcp.ts")],
];
