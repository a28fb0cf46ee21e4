/** Finds spec files: by path, in folders, and in the built-in library. */

import { readdirSync, readFileSync, type Stats, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { EinkornError, systemCause } from "../errors.ts";
import { installPath } from "../install-path.ts";
import { LIMITS } from "../limits.ts";
import { suggestion } from "../wording.ts";

const SPEC_FILE = /\.ya?ml$/i;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

function describeReadFailure(path: string, error: unknown): EinkornError {
  return new EinkornError(`Cannot read ${path}: ${systemCause(error)}.`);
}

/** Hidden entries, `node_modules` and links to folders are left out. */
function specFilesIn(folder: string, recursive: boolean): string[] {
  try {
    const entries = readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    return entries.flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.name.startsWith(".") || entry.name === "node_modules") return [];
      if (entry.isDirectory()) return recursive ? specFilesIn(path, true) : [];
      return SPEC_FILE.test(entry.name) ? [path] : [];
    });
  } catch (error) {
    throw error instanceof EinkornError ? error : describeReadFailure(folder, error);
  }
}

function stem(file: string): string {
  return basename(file, extname(file));
}

export function describeOversize(bytes: number): string {
  return `The file has ${bytes} bytes, and a spec may have ${LIMITS.fileBytes}. Split it into operators that call each other.`;
}

export function readSpecText(file: string): string {
  const size = statOf(file)?.size ?? 0;
  if (size > 16 * LIMITS.fileBytes) throw new EinkornError(`${file}: ${describeOversize(size)}`);
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw describeReadFailure(file, error);
  }
}

/** The file of each built-in operator, by its name. */
export function builtInSpecs(): Map<string, string> {
  return new Map(specFilesIn(installPath("operators"), true).map((file) => [stem(file), file]));
}

/** The file of each operator directly in `folder`, by the name that it states. A file of that very name comes first. */
export function neighbouringSpecs(folder: string): Map<string, string> {
  const files = new Map<string, string>();
  for (const file of statOf(folder)?.isDirectory() ? specFilesIn(folder, false) : []) {
    const stats = statOf(file);
    if (!stats?.isFile() || stats.size > LIMITS.fileBytes) continue;
    const name = /^\ufeff?["']?name["']? *: *["']?(\w+)/m.exec(readSpecText(file))?.[1] ?? stem(file);
    if (!files.has(name) || name === stem(file)) files.set(name, file);
  }
  return files;
}

function findOne(name: string): string[] {
  const stats = statOf(name);
  if (stats && !stats.isDirectory()) return [name];
  const files = stats ? specFilesIn(name, true) : [];
  if (files.length > 0) return files;
  const builtIn = builtInSpecs();
  const file = builtIn.get(name);
  if (file) return [file];
  const own = [`${name}.yaml`, `${name}.yml`].find((path) => statOf(path)?.isFile());
  if (own) return [own];
  if (stats) throw new EinkornError(`The folder ${name} holds no .yaml or .yml file.`);
  const known = [...(statOf(dirname(name))?.isDirectory() ? specFilesIn(dirname(name), false) : []), ...builtIn.keys()];
  const hint = suggestion(name, known) || suggestion(stem(name), known, "`einkorn list` shows the built-in operators.");
  throw new EinkornError(`There is no file, folder or built-in operator \`${name}\`.${hint}`);
}

/** The files that `names` stand for, each once. A name is a file, a folder, a built-in operator, or a file less its ending. */
export function findSpecs(...names: readonly (string | readonly string[])[]): string[] {
  const files = names.flat().flatMap(findOne);
  return [...new Map(files.map((file) => [resolve(file), file])).values()];
}
