import { compile } from "@einkorn/runtime";
import type { Command } from "commander";
import { choice, parseDType, specNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { DTYPE, reporting, SPEC } from "../usage.ts";

interface ExplainFlags extends ProviderFlags {
  readonly stage?: string;
  readonly dtype?: string;
}

const SOURCE_STAGE = "source";

function explain(name: string, flags: ExplainFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const spec = await specNamed(name);
    const dtype = parseDType(flags.dtype);
    const variables = Object.entries(spec.typeVariables).filter(([, allowed]) => dtype && allowed.includes(dtype));
    if (dtype && variables.length === 0) throw new UsageError(`No type variable of ${spec.name} takes ${dtype}.`);
    const artifact = await compile(spec, flags).inspect(
      dtype && Object.fromEntries(variables.map(([key]) => [key, dtype])),
    );

    const { types } = artifact.plan.operator;
    const stages = [...artifact.stages, SOURCE_STAGE];
    const data = { operator: spec.name, provider: flags.provider, types, notes: artifact.notes, stages };
    if (flags.stage !== undefined) {
      const stage = choice("stage", flags.stage, stages);
      const code = stage === SOURCE_STAGE ? artifact.source : artifact.printStage(stage);
      return { ok: true, data: { ...data, stage, code }, text: code.trimEnd() };
    }
    const bound = Object.entries(types).map(([variable, type]) => `, ${variable} = ${type}`);
    const lines = [
      `${spec.name} on ${flags.provider}${bound.join("")}`,
      "",
      ...artifact.notes.map((note) => `- ${note}`),
      "",
      `--stage prints the program after: ${stages.join(", ")}.`,
    ];
    return { ok: true, data, text: lines.join("\n") };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "kernels")
    .argument("<spec>", SPEC)
    .option("--stage <name>", "print the program after this pass, or the generated code for `source`")
    .option("--dtype <type>", DTYPE)
    .action(reporting(explain));
}
