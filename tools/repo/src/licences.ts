/** The licences of the libraries in the bundle, which must travel with their code. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

function noticeOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** `inputs` are the paths of the bundled files. */
export function licencesOf(inputs: readonly string[]): string {
  const folders = inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []);
  return `${[...new Set(folders)]
    .sort()
    .map(noticeOf)
    .join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
