/** Two rules of the source tree: imports run one way, and no package knows an operator by name. */

import { posix } from "node:path";
import typescript from "typescript";

export interface SourceFile {
  /** From the root of the repository, such as `packages/spec/src/index.ts`. */
  readonly path: string;
  readonly text: string;
}

function place({ path, text }: SourceFile, position: number): string {
  return `${path}:${text.slice(0, position).split("\n").length}`;
}

/** A package imports only those before it in `layers`, and only by their names. */
export function importFaults(file: SourceFile, layers: readonly string[]): string[] {
  const own = file.path.split("/")[1];
  if (!layers.includes(own)) return [`${file.path}: the package ${own} has no place in tools/repo/layers.json`];
  if (!file.path.endsWith(".ts")) return [];
  const allowed = layers.slice(0, layers.indexOf(own)).map((name) => `@einkorn/${name}`);
  return typescript.preProcessFile(file.text).importedFiles.flatMap(({ fileName, pos }) => {
    if (fileName.startsWith("@einkorn/") && !allowed.includes(fileName)) {
      return `${place(file, pos)}: ${own} may not import ${fileName}. Imports run one way: ${layers.join(" < ")}`;
    }
    if (fileName.startsWith(".") && !posix.join(file.path, "..", fileName).startsWith(`packages/${own}/`)) {
      return `${place(file, pos)}: ${fileName} is outside ${own}. Import another package by its name`;
    }
    return [];
  });
}

/** Operators whose names are also the only word for a primitive step. */
const EVERYDAY_WORDS = ["transpose", "relu"];

/** A word after a dot is some library's function, such as `tl.cumsum`. */
export function operatorNameFaults(file: SourceFile, operators: readonly string[]): string[] {
  const names = new Set(operators.filter((name) => !EVERYDAY_WORDS.includes(name)));
  return [...file.text.matchAll(/(?<![.\w])\w+/g)]
    .filter(([word]) => names.has(word))
    .map(({ 0: word, index }) => `${place(file, index)}: names the operator ${word}. Describe the structure instead`);
}
