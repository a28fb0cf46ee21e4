import { loadProvider, providerNames } from "@einkorn/backends";
import type { Command } from "commander";
import type { Outcome } from "../outcome.ts";
import { withProvider } from "../providers.ts";
import { reporting } from "../usage.ts";
import { doctor } from "./doctor.ts";

async function setup(name: string): Promise<Outcome> {
  await withProvider({ provider: name }, "kernels", async () => {
    await (await loadProvider(name)).setup((line) => console.error(line));
  });
  return doctor([name]);
}

export function declare(command: Command): void {
  command.argument("<provider>", `one of ${providerNames().join(", ")}`).action(reporting(setup));
}
