import { basename, dirname } from "node:path";
import { installPath, type Spec } from "@einkorn/spec";
import type { Command } from "commander";
import { specsNamed } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { oneLine, table } from "../text.ts";
import { reporting, SPEC } from "../usage.ts";

function describe(spec: Spec): object {
  return {
    name: spec.name,
    family: basename(dirname(spec.file)),
    summary: spec.summary,
    file: spec.file,
    types: spec.typeVariables,
    tensors: spec.tensors
      .filter(({ role }) => role !== "local")
      .map(({ name, role, text }) => ({ name, role, type: text })),
    params: spec.params.map(({ name, text }) => ({ name, type: text })),
  };
}

async function list(names: string[]): Promise<Outcome> {
  const specs = await specsNamed(names.length > 0 ? names : [installPath("operators")]);
  const rows = specs.map((spec) => [basename(dirname(spec.file)), spec.name, oneLine(spec.summary)]);
  return { ok: true, data: { operators: specs.map(describe) }, text: table(rows) };
}

export function declare(command: Command): void {
  command.argument("[spec...]", SPEC).action(reporting(list));
}
