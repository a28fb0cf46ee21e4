/** Finding the C compiler, and building a printed folder with it. */

import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { EinkornError, installPath } from "@einkorn/spec";
import { kernelCacheFolder } from "../user-cache.ts";
import type { Platform } from "./instruction-sets.ts";
import {
  COMPILE_FLAGS,
  DEFERRED,
  LIBRARY,
  linkFlags,
  PYTHON_SOURCE,
  RUNTIME,
  SOURCES,
  THREADS_SOURCE,
  usesVectors,
} from "./tree.ts";

export const REMEDY =
  "Install GCC or Clang (`apt install gcc`, or `xcode-select --install` on macOS), or name one in the variable CC.";

export interface Compiler {
  /** The program, and any words that CC has after it. */
  readonly command: readonly string[];
  readonly version: string;
  /** Such as `x86_64-linux-gnu`. */
  readonly triple: string;
  /** From EINKORN_CFLAGS. They come last, when compiling and when linking. */
  readonly extraFlags: readonly string[];
}

const wordsOf = (text = ""): string[] => text.split(/\s+/).filter(Boolean);
export const digest = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex");

export async function run([program, ...words]: readonly string[], folder?: string): Promise<string> {
  const { stdout } = await promisify(execFile)(program, words, { cwd: folder, maxBuffer: 2 ** 26 });
  return stdout;
}

const probes = new Map<string, Promise<Compiler>>();

async function probe(named: readonly string[], extraFlags: readonly string[]): Promise<Compiler> {
  for (const command of named.length > 0 ? [named] : [["cc"], ["gcc"], ["clang"]]) {
    const answers = await Promise.all(["--version", "-dumpmachine"].map((flag) => run([...command, flag]))).catch(
      () => {},
    );
    if (answers) return { command, version: answers[0].split("\n")[0], triple: answers[1].trim(), extraFlags };
  }
  const cause = named.length > 0 ? `Cannot run the C compiler "${named.join(" ")}".` : "There is no C compiler.";
  throw new EinkornError(`${cause} ${REMEDY}`);
}

export function findCompiler(): Promise<Compiler> {
  const { CC, EINKORN_CFLAGS, PATH } = process.env;
  const key = JSON.stringify([CC, EINKORN_CFLAGS, PATH]);
  const compiler = probes.get(key) ?? probe(wordsOf(CC), wordsOf(EINKORN_CFLAGS));
  probes.set(key, compiler);
  compiler.catch(() => probes.delete(key));
  return compiler;
}

export async function inTemporaryFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), "einkorn-c-"));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const openMp = new Map<Compiler, Promise<boolean>>();

export function hasOpenMp(compiler: Compiler): Promise<boolean> {
  const attempt = async (folder: string): Promise<boolean> => {
    await writeFile(
      join(folder, "probe.c"),
      "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n",
    );
    const built = run([...compiler.command, "-fopenmp", "probe.c", ...compiler.extraFlags], folder);
    return built.then(() => true).catch(() => false);
  };
  const answer = openMp.get(compiler) ?? inTemporaryFolder(attempt);
  openMp.set(compiler, answer);
  return answer;
}

export function checkArchitecture({ triple, command }: Compiler, { target, instructions }: Platform): void {
  if (instructions.name === "portable" || triple.replace(/^arm64/, "aarch64").startsWith(target.architecture)) return;
  throw new EinkornError(
    `The target "${target.name}" is ${target.architecture}, but "${command[0]}" compiles for ${triple}. ` +
      `Name a cross-compiler in the variable CC, such as ${target.architecture}-linux-gnu-gcc.`,
  );
}

const C_FAILED = "The C compiler failed. Check CC and EINKORN_CFLAGS, or use GCC 12, Clang 14 or a later one.";

export async function runCompiler(words: readonly string[], folder: string, failure = C_FAILED): Promise<void> {
  try {
    await run(words, folder);
  } catch (error) {
    const lines = String((error as { stderr?: string }).stderr || error).split("\n");
    const errors = lines.filter((line) => /error|undefined/.test(line));
    const shown = (errors.length > 0 ? errors : lines).slice(0, 8).join("\n");
    throw new EinkornError(`${failure}\n${shown}`);
  }
}

/** The runtime is the same for many builds, so its objects are kept. Each is named by its own checksum. */
export async function keptObject(key: string, object: string, compile: () => Promise<void>): Promise<void> {
  const folder = kernelCacheFolder("c-runtime", key);
  for (const name of await readdir(folder).catch(() => [])) {
    const bytes = await readFile(join(folder, name)).catch(() => undefined);
    if (bytes && digest(bytes) === name) return writeFile(object, bytes);
  }
  await compile();
  const draft = join(folder, randomUUID());
  try {
    await mkdir(folder, { recursive: true });
    await copyFile(object, draft);
    await rename(draft, join(folder, digest(await readFile(object))));
  } catch {
    // A cache that cannot be written only makes the next build slower.
  }
}

export async function inParallel(jobs: readonly (() => Promise<void>)[]): Promise<void> {
  const waiting = [...jobs];
  const work = async (): Promise<void> => {
    for (let job = waiting.shift(); job; job = waiting.shift()) await job();
  };
  const results = await Promise.allSettled(Array.from({ length: availableParallelism() }, work));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

/** The C files of a printed folder, largest first, and a digest of the headers that the runtime's include. */
async function survey(folder: string): Promise<{ sources: string[]; headers: string }> {
  const paths = (await readdir(join(folder, SOURCES), { recursive: true })).map((path) => `${SOURCES}/${path}`).sort();
  const sized = paths
    .filter((path) => path.endsWith(".c"))
    .map(async (path) => ({ path, ...(await stat(join(folder, path))) }));
  const sources = (await Promise.all(sized)).sort((a, b) => b.size - a.size).map(({ path }) => path);
  const shipped = installPath("packages/backends/src/c/runtime");
  const headers = (await readdir(shipped)).filter((name) => name.endsWith(".h")).map((name) => join(shipped, name));
  const texts = await Promise.all([...headers, join(folder, RUNTIME, "ek_target.h")].map((path) => readFile(path)));
  return { sources, headers: digest(Buffer.concat(texts)) };
}

/** `linked` has further objects and flags for the linker. */
export async function buildFolder(
  folder: string,
  platform: Platform,
  python?: string,
  linked: readonly string[] = [],
): Promise<void> {
  const compiler = await findCompiler();
  checkArchitecture(compiler, platform);
  const { command, extraFlags } = compiler;
  const { sources, headers } = await survey(folder);
  // Kernels that the package compiles later link to the runtime in its extension module.
  const exported = python && existsSync(join(folder, python, DEFERRED)) ? ["-fvisibility=default"] : [];
  const threads = (await hasOpenMp(compiler)) ? ["-fopenmp"] : [];
  await inTemporaryFolder(async (objects) => {
    const objectOf = (source: string): string => join(objects, `${sources.indexOf(source)}.o`);
    const compileOne = async (source: string): Promise<void> => {
      const own = usesVectors(source) ? platform.instructions.flags : source === THREADS_SOURCE ? threads : [];
      const words = [
        ...command,
        ...COMPILE_FLAGS,
        ...own,
        ...(dirname(source) === RUNTIME ? exported : []),
        ...extraFlags,
        "-c",
        source,
      ];
      const compile = (): Promise<void> => runCompiler([...words, "-o", objectOf(source)], folder);
      if (dirname(source) !== RUNTIME) return compile();
      const text = await readFile(join(folder, source), "utf8");
      return keptObject(digest(JSON.stringify([compiler, words, headers, text])), objectOf(source), compile);
    };
    await inParallel(sources.map((source) => () => compileOne(source)));
    const link = (output: string, forPython: boolean): Promise<void> => {
      const inputs = sources.filter((source) => forPython || source !== PYTHON_SOURCE).map(objectOf);
      return runCompiler(
        [...command, "-o", output, ...inputs, ...linked, ...threads, ...linkFlags(forPython), ...extraFlags],
        folder,
      );
    };
    await link(LIBRARY, false);
    if (python) await link(join(python, "_native.abi3.so"), true);
  });
}
