/** Writes a run's two files. */

import { access, constants } from "node:fs/promises";
import { resolve } from "node:path";
import { attempt, makeFolder, replaceFile } from "@einkorn/runtime";
import type { Results } from "./results.ts";

function inFolder(folder: string, action: () => Promise<void>): Promise<void> {
  return attempt(`write to ${resolve(folder)}`, "Name a folder that you can write.", action);
}

/** Finds an unusable folder before a run rather than after it. */
export function prepareFolder(folder: string): Promise<void> {
  return inFolder(folder, async () => {
    await makeFolder(folder);
    await access(folder, constants.W_OK);
  });
}

/** Writes results.json, then report.html, and gives their paths. */
export async function saveResults(results: Results, folder: string): Promise<{ results: string; report: string }> {
  const paths = { results: resolve(folder, "results.json"), report: resolve(folder, "report.html") };
  await inFolder(folder, () => replaceFile(paths.results, `${JSON.stringify(results, null, 2)}\n`));
  const page = await (await import("./report/index.ts")).renderReport(results);
  await inFolder(folder, () => replaceFile(paths.report, page));
  return paths;
}
