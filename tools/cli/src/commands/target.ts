import { namedSystem, printDlti, printTargetYaml, systemData, targetNames } from "@einkorn/compiler";
import { type Command, Option } from "commander";
import { named } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { table } from "../text.ts";
import { reporting } from "../usage.ts";

function listTargets(): Outcome {
  const targets = targetNames().map((name) => {
    const { summary } = systemData(namedSystem(name, false)) as { summary: string };
    return { name, summary };
  });
  return { ok: true, data: { targets }, text: table(targets.map(({ name, summary }) => [name, summary])) };
}

async function target(name: string | undefined, { to }: { to: "yaml" | "dlti" }): Promise<Outcome> {
  if (name === undefined) return listTargets();
  const system = await named(() => namedSystem(name));
  const text = to === "dlti" ? printDlti(system) : printTargetYaml(system);
  return { ok: true, data: { format: to, text, target: systemData(system) }, text: text.trimEnd() };
}

export function declare(command: Command): void {
  command
    .argument("[target]", "host, the name of a target that ships, or a YAML or MLIR file. Without it, list the names")
    .addOption(new Option("--to <format>", "what to print").choices(["yaml", "dlti"]).default("yaml"))
    .action(reporting(target));
}
