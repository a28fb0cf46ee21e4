/** Runs a command again whenever a spec is saved. */

import { statSync, watch } from "node:fs";
import { dirname } from "node:path";
import { findSpecs } from "@einkorn/spec";
import { named } from "./arguments.ts";
import { type Outcome, printFailure, printOutcome } from "./outcome.ts";
import { wantsJson } from "./usage.ts";

/** An editor saves in several steps. */
const SETTLE_MS = 100;

/** Watches folders, not files: editors save by renaming, and a spec's callees lie beside it. It never returns. */
export async function rerunOnSave(names: readonly string[], command: () => Promise<Outcome>): Promise<never> {
  const files = await named(() => findSpecs(names));
  const isFolder = (name: string): boolean => statSync(name, { throwIfNoEntry: false })?.isDirectory() ?? false;
  let onSave = (): void => {};
  let timer: NodeJS.Timeout | undefined;
  for (const folder of new Set([...names.filter(isFolder), ...files.map(dirname)])) {
    watch(folder, (_event, file) => {
      if (!/\.ya?ml$/i.test(file ?? ".yaml")) return;
      clearTimeout(timer);
      timer = setTimeout(() => onSave(), SETTLE_MS);
    });
  }
  for (;;) {
    const saved = new Promise<void>((resolve) => {
      onSave = resolve;
    });
    await command().then(
      (outcome) => printOutcome(outcome, wantsJson),
      (error) => printFailure(error, wantsJson),
    );
    console.error("\nWaiting for a spec to be saved. Ctrl-C stops.\n");
    await saved;
  }
}
