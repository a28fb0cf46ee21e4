import { cacheFolder, cacheUsage, clearCache } from "@einkorn/runtime";
import { counted } from "@einkorn/spec";
import type { Command } from "commander";
import type { Outcome } from "../outcome.ts";
import { reporting } from "../usage.ts";

async function cache({ clear = false }: { readonly clear?: boolean }): Promise<Outcome> {
  const usage = await cacheUsage();
  if (clear) await clearCache();
  const mib = (bytes: number): string => `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
  const held = `${counted(usage.builds, "build")}, ${mib(usage.bytes)}`;
  const text = clear
    ? `Removed ${held}, from ${cacheFolder()}`
    : `${held} of at most ${mib(usage.limitBytes)}, in ${cacheFolder()}`;
  return { ok: true, data: { folder: cacheFolder(), ...usage, cleared: clear }, text };
}

export function declare(command: Command): void {
  command.option("--clear", "remove the built kernels, and keep the toolchains").action(reporting(cache));
}
