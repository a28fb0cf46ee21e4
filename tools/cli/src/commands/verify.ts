import {
  compileStep,
  describeVerification,
  operatorsOf,
  type Runner,
  stepOf,
  Torch,
  type Verification,
  verify as verifySpec,
} from "@einkorn/bench";
import { preload, REFERENCE_PROVIDER, requireHealthy, resolveProvider } from "@einkorn/runtime";
import { counted } from "@einkorn/spec";
import type { Command } from "commander";
import { specsNamed } from "../arguments.ts";
import { differentiable } from "../gradients.ts";
import type { Outcome } from "../outcome.ts";
import { withProgress } from "../progress.ts";
import { type ProviderFlags, providerOptions, withProvider } from "../providers.ts";
import { RUNS_PYTHON, reporting, SPEC, wholeNumber } from "../usage.ts";
import { rerunOnSave } from "../watch.ts";

interface VerifyFlags extends ProviderFlags {
  readonly torch?: boolean;
  readonly quick?: boolean;
  readonly seed?: number;
  readonly watch?: boolean;
  readonly gradient?: boolean;
}

function verify(names: string[], flags: VerifyFlags): Promise<Outcome> {
  return withProvider(flags, "results", async () => {
    const named = await specsNamed(names);
    const specs = flags.gradient ? differentiable(named).map(stepOf) : named;
    const health =
      flags.provider === REFERENCE_PROVIDER ? undefined : await requireHealthy((await resolveProvider(flags)).provider);
    const emulated = health?.runs === "emulated";
    const effort = emulated ? "emulated" : flags.quick ? "quick" : "full";
    const torch = flags.torch ? await Torch.open("cpu") : undefined;
    const verifications: Verification[] = [];
    await withProgress(async (show) => {
      show(0, "Building");
      await preload(specs.flatMap(operatorsOf), flags);
      for (const spec of specs) {
        show(verifications.length / specs.length, `Verifying ${spec.name}`);
        const compiled = compileStep(spec, flags);
        const peer: Runner | undefined =
          torch && spec.reference ? (operator, input) => torch.reference(spec, operator, input) : undefined;
        const options = { torch: peer, seed: flags.seed, effort } as const;
        verifications.push(await verifySpec(spec, (_operator, input) => compiled.call(input), options));
      }
    }).finally(() => torch?.close());

    const passed = verifications.filter((verification) => verification.passed).length;
    const withoutReference = specs.filter((spec) => torch && !spec.reference).map((spec) => spec.name);
    const lines = [
      ...verifications.map(describeVerification),
      ...withoutReference.map((name) => `${name} has no \`reference\` key, so it was not compared with PyTorch.`),
      `${passed} of ${counted(specs.length, "operator")} passed on ${flags.provider}${emulated ? ", in its emulator" : ""}.`,
    ];
    const data = {
      provider: flags.provider,
      emulated,
      machine: health?.details,
      effort,
      operators: verifications,
      withoutReference,
    };
    return { ok: passed === specs.length, data, text: lines.join("\n") };
  });
}

export function declare(command: Command): void {
  providerOptions(command, "results")
    .argument("<spec...>", SPEC)
    .option("--torch", `also compare with the spec's PyTorch reference. ${RUNS_PYTHON}`)
    .option("--gradient", "check the forward pass that saves, and the gradients that follow from it")
    .option("--quick", "try fewer cases")
    .option("--seed <number>", "draw other sizes and inputs", wholeNumber)
    .option("--watch", "verify again whenever a spec is saved")
    .action(
      reporting((names: string[], flags: VerifyFlags) =>
        flags.watch ? rerunOnSave(names, () => verify(names, flags)) : verify(names, flags),
      ),
    );
}
