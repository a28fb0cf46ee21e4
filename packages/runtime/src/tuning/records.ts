/** Tuning records: a folder with one JSON file for each key and bucket, so that tuners side by side need no lock. */

import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { userCacheFolder } from "@einkorn/backends";
import { MOST_STEP, type Plan, structureOf, type Target, type TunedCase } from "@einkorn/compiler";
import { EinkornError } from "@einkorn/spec";
import { attempt, replaceFile } from "../files.ts";

export const RECORD_FORMAT = 1;

export interface TuningRecord extends TunedCase {
  readonly format: typeof RECORD_FORMAT;
  /** Of the provider, the target and the untuned plan. */
  readonly key: string;
  /** For people: where and when it was found, and what it gained. Nothing reads it. */
  readonly about?: Readonly<Record<string, string | number>>;
}

/** `EINKORN_RECORDS`, or else a folder in the cache. */
export function recordsFolder(given?: string): string {
  return resolve(given ?? (process.env.EINKORN_RECORDS || userCacheFolder("tuning")));
}

export function recordKey(provider: string, { name: _name, ...hardware }: Target, untuned: Plan): string {
  const text = JSON.stringify([provider, hardware, structureOf(untuned)]);
  return createHash("sha256").update(text).digest("hex").slice(0, 32);
}

/** The names of the files in a folder, which may not exist yet. */
export function recordFiles(folder: string): Promise<string[]> {
  return attempt(`read the tuning records in ${folder}`, "Name a folder that you can read.", () =>
    readdir(folder).then(
      (names) => names.filter((name) => name.endsWith(".json")).sort(),
      (error) => (error.code === "ENOENT" ? [] : Promise.reject(error)),
    ),
  );
}

function faultOf(record: Partial<TuningRecord> | null, bucketLength: number): string | undefined {
  if (Number(record?.format) > RECORD_FORMAT) return "a later release of Einkorn wrote it";
  if (record?.format !== RECORD_FORMAT) return "it has no `format`";
  const { bucket, settings } = record;
  if (!Array.isArray(bucket) || bucket.length !== bucketLength || !bucket.every(Number.isSafeInteger)) {
    return `its \`bucket\` is not a list of ${bucketLength} whole numbers`;
  }
  const isStep = (step: unknown): boolean => Number.isInteger(step) && Math.abs(step as number) <= MOST_STEP;
  const isValid = typeof settings === "object" && settings !== null && Object.values(settings).every(isStep);
  return isValid ? undefined : `its \`settings\` are not whole numbers from -${MOST_STEP} to ${MOST_STEP}`;
}

export async function readRecord(path: string, bucketLength: number): Promise<TuningRecord> {
  const remedy = "Delete it, or tune again.";
  const bytes = await attempt(`read the tuning record ${path}`, remedy, () => readFile(path));
  let record: TuningRecord;
  try {
    record = JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    throw new EinkornError(`Cannot use the tuning record ${path}: it is not JSON. ${remedy}`);
  }
  const fault = faultOf(record, bucketLength);
  if (fault) throw new EinkornError(`Cannot use the tuning record ${path}: ${fault}. ${remedy}`);
  return record;
}

/** Takes the place of an earlier record for the same key and bucket. Gives its path. */
export async function writeRecord(folder: string, record: Omit<TuningRecord, "format">): Promise<string> {
  const path = join(folder, `${[record.key, ...record.bucket].join("-")}.json`);
  const text = `${JSON.stringify({ format: RECORD_FORMAT, ...record }, null, 2)}\n`;
  await attempt(`write to ${folder}`, "Name a folder that you can write.", () => replaceFile(path, text));
  return path;
}
