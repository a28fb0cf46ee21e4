import { counted, type Diagnostic, findSpecs, formatDiagnostic, loadSpec, SpecError } from "@einkorn/spec";
import type { Command } from "commander";
import { named } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { reporting, SPEC } from "../usage.ts";

interface Checked {
  readonly file: string;
  readonly name?: string;
  readonly diagnostics: readonly Diagnostic[];
}

function checkFile(file: string): Checked {
  try {
    return { file, name: loadSpec(file).name, diagnostics: [] };
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    return { file, diagnostics: error.diagnostics };
  }
}

async function check(names: string[]): Promise<Outcome> {
  const specs = (await named(() => findSpecs(names))).map(checkFile);
  // A fault in an operator that others call is found once for each of them.
  const faults = [...new Set(specs.flatMap((spec) => spec.diagnostics.map(formatDiagnostic)))];
  const faulty = specs.filter((spec) => spec.diagnostics.length > 0).length;
  const summary =
    faulty === 0
      ? `${counted(specs.length, "spec")} checked, with no fault.`
      : `${counted(faults.length, "fault")} in ${faulty} of ${counted(specs.length, "spec")}.`;
  return { ok: faulty === 0, data: { specs }, text: [...faults, summary].join("\n\n") };
}

export function declare(command: Command): void {
  command.argument("<spec...>", SPEC).action(reporting(check));
}
