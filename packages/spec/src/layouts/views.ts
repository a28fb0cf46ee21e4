/** Finds and reads views, and makes operators of them. */

import { existsSync, readdirSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { isAffine, parseAffine, parseDtl, printViewSpec, type View } from "@einkorn/layout";
import { describeBadName } from "../check/declarations.ts";
import { CONSTANTS, isFunctionName } from "../check/vocabulary.ts";
import { DTYPES, isDType } from "../dtype.ts";
import { Source } from "../file/source.ts";
import { installPath } from "../install-path.ts";
import { LIMITS } from "../limits.ts";

export interface ViewFile {
  readonly name: string;
  /** The comment that the text starts with. */
  readonly summary: string;
  readonly view: View;
  readonly source: Source;
}

export const isViewFile = (file: string): boolean => extname(file) === ".dtl";

/** The file of each view directly in the folder, by its name. */
export function viewsIn(folder = installPath("views")): Map<string, string> {
  const files = existsSync(folder) ? readdirSync(folder).filter(isViewFile).sort() : [];
  return new Map(files.map((file) => [basename(file, ".dtl"), join(folder, file)]));
}

const isReserved = (name: string): boolean =>
  describeBadName(name) !== undefined ||
  isFunctionName(name) ||
  isDType(name) ||
  CONSTANTS.has(name) ||
  /^(null|Null|NULL|TRUE|FALSE)$/.test(name);

/** Reads DTL, or the Affine text that is printed for it. The view takes the file's name. */
export function parseViewFile(text: string, file: string): ViewFile {
  const source = new Source(text.slice(0, LIMITS.fileBytes), file);
  if (text.length > LIMITS.fileBytes)
    throw source.error([{ at: { start: 0, end: 1 }, message: `A view may have ${LIMITS.fileBytes} bytes.` }]);
  const view = source.locating(() => (isAffine(source.text) ? parseAffine : parseDtl)(source.text));
  const stem = basename(file, extname(file)).replace(/\W/g, "_");
  const name = isReserved(stem) ? `view_${stem}` : stem;
  return { name, summary: /^\s*\/\/(.*)/.exec(source.text)?.[1].trim() || "A view.", view, source };
}

export function viewSpecText({ name, summary, view, source }: ViewFile): string {
  const types = [...new Set(["f32", ...Object.keys(DTYPES)])];
  return source.locating(() => printViewSpec(view, { name, summary, types, isReserved }));
}
