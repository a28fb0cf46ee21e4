import { requireGradient } from "@einkorn/compiler";
import { compile } from "@einkorn/runtime";
import type { Command } from "commander";
import { choice, parseDType, specNamed } from "../arguments.ts";
import { type Outcome, UsageError } from "../outcome.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { DTYPE, reporting, SPEC } from "../usage.ts";

interface ExplainFlags extends ProviderFlags {
  readonly stage?: string;
  readonly dtype?: string;
  readonly gradient?: boolean;
}

const SOURCE_STAGE = "source";

function explain(name: string, flags: ExplainFlags): Promise<Outcome> {
  return withProvider(flags, "kernels", async () => {
    const spec = await specNamed(name);
    const dtype = parseDType(flags.dtype);
    const variables = Object.entries(spec.typeVariables).filter(([, allowed]) => dtype && allowed.includes(dtype));
    if (dtype && variables.length === 0) throw new UsageError(`No type variable of ${spec.name} takes ${dtype}.`);
    const chosen = dtype && Object.fromEntries(variables.map(([key]) => [key, dtype]));
    const gradient = flags.gradient ? requireGradient(spec) : undefined;
    const subject = gradient?.backward ?? spec;
    const artifact = await compile(subject, flags).inspect(chosen);
    const equations = gradient && {
      forward: gradient.forward?.sourceFor(chosen),
      backward: gradient.backward.sourceFor(chosen),
    };
    const notes = [...(gradient?.notes ?? []), ...artifact.notes];

    const { types } = artifact.plan.operator;
    const stages = [...artifact.stages, SOURCE_STAGE];
    const data = { operator: spec.name, provider: flags.provider, types, notes, stages, gradient: equations };
    if (flags.stage !== undefined) {
      const stage = choice("stage", flags.stage, stages);
      const code = stage === SOURCE_STAGE ? artifact.source : artifact.printStage(stage);
      return { ok: true, data: { ...data, stage, code }, text: code.trimEnd() };
    }
    const bound = Object.entries(types).map(([variable, type]) => `, ${variable} = ${type}`);
    const lines = [
      ...(equations ? [equations.backward] : []),
      `${subject.name} on ${flags.provider}${bound.join("")}`,
      "",
      ...notes.map((note) => `- ${note}`),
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
    .option("--gradient", "print the equations of the operator's gradient, and explain its kernels")
    .action(reporting(explain));
}
