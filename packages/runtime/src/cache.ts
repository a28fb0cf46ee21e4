/**
 * The cache of built kernels, shared by all of a user's processes with no lock.
 *
 * An entry is built in a draft folder, and appears by one rename as `KEY-BYTES-UNIQUE`. No entry is ever replaced, so
 * two builders cannot disturb each other or a reader. A checksum of each file finds an entry that was damaged later.
 */

import { createHash } from "node:crypto";
import { readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { buildCacheFolder, kernelCacheFolder } from "@einkorn/backends";
import { EinkornError } from "@einkorn/spec";
import { attempt, listFiles, makeFolder, uniqueName } from "./files.ts";

const CHECKSUMS = "checksums.json";
const ENTRY_NAME = /^[0-9a-f]{32}-(\d+)-[0-9a-f]{12}$/;
const DRAFT_NAME = /^draft-[0-9a-f]{12}$/;
const DEFAULT_LIMIT_MIB = 1024;
/** An entry used so lately may be about to be loaded by another process. */
const IN_USE_MS = 60 * 1000;
const ABANDONED_MS = 24 * 60 * 60 * 1000;

export function cacheFolder(): string {
  return buildCacheFolder("kernels");
}

function digest(contents: string | Uint8Array): string {
  return createHash("sha256").update(contents).digest("hex").slice(0, 32);
}

function limitBytes(): number {
  const text = process.env.EINKORN_CACHE_MIB;
  const limit = text ? Number(text) : DEFAULT_LIMIT_MIB;
  if (!(limit >= 0)) throw new EinkornError(`EINKORN_CACHE_MIB is "${text}". Set it to a number of MiB, such as 1024.`);
  return limit * 2 ** 20;
}

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

async function isIntact(entry: string): Promise<boolean> {
  try {
    const checksums: Record<string, string> = JSON.parse(await readFile(join(entry, CHECKSUMS), "utf8"));
    for (const [file, checksum] of Object.entries(checksums)) {
      if (digest(await readFile(join(entry, file))) !== checksum) return false;
    }
    return true;
  } catch {
    return false;
  }
}

async function findEntry(root: string, key: string): Promise<string | undefined> {
  for (const name of (await readdir(root)).filter((entry) => entry.startsWith(key)).sort()) {
    const entry = join(root, name);
    // A cache that cannot be written still serves what it holds.
    await utimes(entry, new Date(), new Date()).catch(() => undefined);
    if (await isIntact(entry)) return entry;
    await remove(entry);
  }
  return undefined;
}

async function publish(root: string, key: string, draft: string): Promise<string> {
  const checksums: Record<string, string> = {};
  let bytes = 0;
  for (const file of await listFiles(draft)) {
    const contents = await readFile(join(draft, file));
    checksums[file] = digest(contents);
    bytes += contents.length;
  }
  await writeFile(join(draft, CHECKSUMS), JSON.stringify(checksums));
  const entry = join(root, `${key}-${bytes}-${uniqueName()}`);
  await rename(draft, entry);
  return entry;
}

async function ageOf(path: string): Promise<number> {
  const status = await stat(path).catch(() => undefined);
  return status ? Date.now() - status.mtimeMs : 0;
}

async function entriesOf(root: string): Promise<{ path: string; bytes: number }[]> {
  return (await readdir(root)).flatMap((name) => {
    const match = ENTRY_NAME.exec(name);
    return match ? { path: join(root, name), bytes: Number(match[1]) } : [];
  });
}

function bytesOf(entries: readonly { bytes: number }[]): number {
  return entries.reduce((sum, entry) => sum + entry.bytes, 0);
}

/** Removes the drafts of builders that died, then the entries used longest ago until the rest fit. */
async function prune(root: string, limit: number): Promise<void> {
  for (const draft of (await readdir(root)).filter((name) => DRAFT_NAME.test(name))) {
    if ((await ageOf(join(root, draft))) > ABANDONED_MS) await remove(join(root, draft));
  }
  const entries = await entriesOf(root);
  let total = bytesOf(entries);
  if (total <= limit) return;
  const aged = await Promise.all(entries.map(async (entry) => ({ ...entry, age: await ageOf(entry.path) })));
  for (const entry of aged.sort((left, right) => right.age - left.age)) {
    if (total <= limit || entry.age < IN_USE_MS) break;
    await remove(entry.path);
    total -= entry.bytes;
  }
}

/** The folder that `fill` makes for this content, from the cache if it is there. `content` must be JSON. */
export function cached(content: unknown, fill: (folder: string) => Promise<void>): Promise<string> {
  const root = cacheFolder();
  const key = digest(JSON.stringify(content));
  return attempt(`use the cache in ${root}`, "Set EINKORN_CACHE to a folder that you can write.", async () => {
    const limit = limitBytes();
    await makeFolder(root);
    const found = await findEntry(root, key);
    if (found) return found;
    const draft = join(root, `draft-${uniqueName()}`);
    try {
      await makeFolder(draft);
      await fill(draft);
      const entry = (await findEntry(root, key)) ?? (await publish(root, key, draft));
      await prune(root, limit);
      return entry;
    } finally {
      await remove(draft);
    }
  });
}

export async function cacheUsage(): Promise<{ builds: number; bytes: number; limitBytes: number }> {
  const entries = await entriesOf(cacheFolder()).catch(() => []);
  return { builds: entries.length, bytes: bytesOf(entries), limitBytes: limitBytes() };
}

/** Removes every built kernel. Operators that are already loaded go on working. */
export function clearCache(): Promise<void> {
  const root = cacheFolder();
  return attempt(`clear the cache in ${root}`, "Check who owns that folder.", async () => {
    await makeFolder(root);
    for (const entry of await entriesOf(root)) await remove(entry.path);
    await remove(kernelCacheFolder());
  });
}
