/**
 * Compiles kernels in batches. The compiler takes seconds to start, and far less for each kernel, so the operators of
 * one build, and those of builds that are asked for together, share its runs.
 */

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inTemporaryFolder } from "../c/toolchain.ts";
import { PARTS } from "./files.ts";
import { runMojo } from "./toolchain.ts";

/** A batch takes no more operators once it has so many characters, which bounds the compiler's memory. */
const FULL = 1_500_000;
/** How long a batch waits for more, after the last has joined. */
const PATIENCE_MS = 30;

export interface Request {
  /** A printed folder, which stays until the request is met. */
  readonly folder: string;
  readonly words: readonly string[];
  /** Requests with one key have the same words, and the same library in their folders. */
  readonly key: string;
  readonly source: string;
}

interface Batch {
  readonly parts: Set<string>;
  readonly object: Promise<Buffer>;
  readonly timer: NodeJS.Timeout;
  size: number;
}

const open = new Map<string, Batch>();
/** The compiler uses every core, so one run follows another. */
let running: Promise<unknown> = Promise.resolve();

function compile(parts: Iterable<string>, { folder, words }: Request): Promise<Buffer> {
  return inTemporaryFolder(async (scratch) => {
    const [source, object] = [join(scratch, "kernels.mojo"), join(scratch, "kernels.o")];
    await writeFile(source, `${[...parts].join(PARTS)}\n`);
    await runMojo([...words, "--run-parameter-verifier=false", "-o", object, source], folder, scratch);
    return readFile(object);
  });
}

function start(request: Request): Batch {
  let ready = (): void => {};
  const waited = new Promise<void>((done) => {
    ready = done;
  });
  const parts = new Set<string>();
  const object = Promise.all([waited, running]).then(() => {
    if (open.get(request.key)?.parts === parts) open.delete(request.key);
    return compile(parts, request);
  });
  running = object.catch(() => {});
  return { parts, object, timer: setTimeout(ready, PATIENCE_MS), size: 0 };
}

/** An object that defines the source's kernels, and maybe others. Requests of one batch get the same buffer. */
export function compileKernels(request: Request): Promise<Buffer> {
  const waiting = open.get(request.key);
  const batch = waiting && waiting.size < FULL ? waiting : start(request);
  open.set(request.key, batch);
  for (const part of request.source.trimEnd().split(PARTS)) batch.parts.add(part);
  batch.size += request.source.length;
  batch.timer.refresh();
  return batch.object;
}
