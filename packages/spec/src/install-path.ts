import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

function findRoot(folder: string): string {
  const isRoot = existsSync(join(folder, "operators")) && existsSync(join(folder, "package.json"));
  return isRoot || dirname(folder) === folder ? folder : findRoot(dirname(folder));
}

const root = findRoot(dirname(fileURLToPath(import.meta.url)));

/** The path of a file that ships with Einkorn, such as a template, from source and from the bundle alike. */
export function installPath(...parts: string[]): string {
  return join(root, ...parts);
}
