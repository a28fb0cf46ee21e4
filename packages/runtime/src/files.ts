/** Reading and writing files, with the system's refusals turned into messages. */

import { randomBytes } from "node:crypto";
import { mkdir, readdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import type { Files } from "@einkorn/backends";
import { EinkornError, systemCause } from "@einkorn/spec";

function isSystemError(error: unknown): error is Error {
  return error instanceof Error && "syscall" in error && "code" in error;
}

/** Runs `action`. Where the system refuses it, the error reads "Cannot TASK: CAUSE. REMEDY". */
export async function attempt<Result>(task: string, remedy: string, action: () => Promise<Result>): Promise<Result> {
  try {
    return await action();
  } catch (error) {
    if (!isSystemError(error)) throw error;
    throw new EinkornError(`Cannot ${task}: ${systemCause(error)}. ${remedy}`);
  }
}

/** Makes a folder and those above it. Node's own `recursive` never returns where the parent forbids children. */
export async function makeFolder(folder: string): Promise<void> {
  const isFolder = async (): Promise<boolean> => (await stat(folder).catch(() => undefined))?.isDirectory() ?? false;
  if (await isFolder()) return;
  if (dirname(folder) !== folder) await makeFolder(dirname(folder));
  try {
    await mkdir(folder);
  } catch (error) {
    if (!(await isFolder())) throw error;
  }
}

export function uniqueName(): string {
  return randomBytes(6).toString("hex");
}

/**
 * Writes a file so that a reader, or a process that has it loaded, sees the old contents or the new and never a part.
 * A link is followed, and a device or pipe is written as it is.
 */
export async function replaceFile(
  path: string,
  contents: string | Uint8Array | Iterable<Uint8Array>,
  mode?: number,
): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) return writeFile(path, contents);
  const target = existing ? await realpath(path) : path;
  await makeFolder(dirname(target));
  const draft = join(dirname(target), `.einkorn-${uniqueName()}`);
  try {
    await writeFile(draft, contents, { mode: mode ?? existing?.mode });
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, text] of files) {
    await makeFolder(dirname(join(folder, name)));
    await writeFile(join(folder, name), text);
  }
}

/** The relative paths of the files under a folder, sorted, without Python's bytecode. */
export async function listFiles(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile() && !entry.name.endsWith(".pyc"))
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}
