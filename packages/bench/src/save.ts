/** Writes the files of a run, or of several side by side. */

import { access, constants, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { attempt, makeFolder, replaceFile } from "@einkorn/runtime";
import { renderMarkdown } from "./report/markdown.ts";
import { providerSections } from "./report/providers.ts";
import { factsSection, type Section, timesSection } from "./report/sections.ts";
import type { Results } from "./results.ts";
import { rowsOf } from "./summary.ts";

export interface Saved {
  /** Paths by kind: `report`, `markdown`, and for one run `results` and any `chart`. */
  readonly files: Readonly<Record<string, string>>;
  /** What the report says, and all of that with the hardware as Markdown. */
  readonly sections: readonly Section[];
  readonly markdown: string;
}

const FILES = { results: "results.json", report: "report.html", markdown: "report.md", chart: "speed-up.svg" };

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

/** One run gets its results and its own report, and several get one that sets them side by side. */
export async function saveReport(
  runs: readonly Results[],
  folder: string,
  more: readonly Section[] = [],
): Promise<Saved> {
  const files: Record<string, string> = {};
  const write = (kind: keyof typeof FILES, text: string): Promise<void> => {
    files[kind] = resolve(folder, FILES[kind]);
    return inFolder(folder, () => replaceFile(files[kind], text));
  };
  const only = runs.length === 1 ? runs[0] : undefined;
  if (only) await write("results", `${JSON.stringify(only, null, 2)}\n`);
  const sections = [...(only ? [timesSection(only)] : providerSections(runs)), ...more];
  const all = [...sections, ...runs.map(factsSection)];
  const markdown = renderMarkdown(all);
  await write("markdown", markdown);
  const { renderReport, renderSections, speedUpChart } = await import("./report/index.ts");
  await write("report", only ? await renderReport(only, more) : renderSections(all));
  // A page of documentation may be dark, so this chart has a ground of its own.
  const chart = only && (await speedUpChart(rowsOf(only.operators), "white"));
  if (chart) await write("chart", chart);
  else if (only) await inFolder(folder, () => rm(resolve(folder, FILES.chart), { force: true }));
  return { files, sections, markdown };
}
