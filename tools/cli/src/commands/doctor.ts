import { closeProviders, DEFAULT_PROVIDER, type Health, loadProvider, providerNames } from "@einkorn/backends";
import { cacheFolder } from "@einkorn/runtime";
import type { Command } from "commander";
import { choice } from "../arguments.ts";
import type { Outcome } from "../outcome.ts";
import { table } from "../text.ts";
import { reporting } from "../usage.ts";

const STATES: Readonly<Record<Health["runs"], string>> = {
  hardware: "ready",
  emulated: "runs in an emulator, so it can be verified here but not timed",
  unavailable: "cannot run here",
};

function describe(name: string, health: Health): string {
  const details = Object.entries(health.details).map(([key, value]) => [`  ${key}`, value]);
  return [`${name}: ${STATES[health.runs]}`, table(details), health.remedy && `  ${health.remedy}`]
    .filter(Boolean)
    .join("\n");
}

/** Fails if a provider that was named cannot run, or with none named, if the default one cannot. */
export async function doctor(names: string[]): Promise<Outcome> {
  const asked = names.map((name) => choice("provider", name, providerNames()));
  const providers: Record<string, Health> = {};
  try {
    for (const name of asked.length > 0 ? asked : providerNames()) {
      providers[name] = await (await loadProvider(name)).doctor();
    }
  } finally {
    await closeProviders();
  }
  const sections = Object.entries(providers).map(([name, health]) => describe(name, health));
  return {
    ok: (asked.length > 0 ? asked : [DEFAULT_PROVIDER]).every((name) => providers[name].runs !== "unavailable"),
    data: { node: process.version, cache: cacheFolder(), providers },
    text: [`Node ${process.version}, with kernels cached in ${cacheFolder()}`, ...sections].join("\n\n"),
  };
}

export function declare(command: Command): void {
  command.argument("[provider...]", "only these").action(reporting(doctor));
}
