/** Finding and installing the Mojo compiler. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { EinkornError } from "@einkorn/spec";
import { installIn } from "../python/environment.ts";
import { userCacheFolder } from "../user-cache.ts";

/** The language still changes from one release to the next. */
const RELEASE = "1.3";
const REMEDY = `Run \`npx einkorn setup mojo\`, or set EINKORN_MOJO to a compiler of Mojo ${RELEASE} or later.`;
/** The compiler would otherwise report to its makers. */
export const QUIET = { MODULAR_TELEMETRY_ENABLED: "false", MODULAR_CRASH_REPORTING_ENABLED: "false" };

export interface Mojo {
  readonly command: string;
  readonly version: string;
}

/** Written last, so that an interrupted setup is not taken for a whole one. */
const readyFile = (): string => userCacheFolder("mojo", `ready-${RELEASE}`);
const probes = new Map<string, Promise<Mojo>>();

async function probe(command: string): Promise<Mojo> {
  const answer = await promisify(execFile)(command, ["--version"], { env: { ...process.env, ...QUIET } }).catch(
    () => {},
  );
  const number = answer && /^Mojo (\d+\.\d+)/.exec(answer.stdout)?.[1];
  if (!answer || !number)
    throw new EinkornError(`Cannot run the Mojo compiler as ${JSON.stringify(command)}. ${REMEDY}`);
  if (number.localeCompare(RELEASE, "en", { numeric: true }) < 0) {
    throw new EinkornError(`${JSON.stringify(command)} is Mojo ${number}, which is too old. ${REMEDY}`);
  }
  return { command, version: answer.stdout.trim() };
}

/** `EINKORN_MOJO`, else the one that `setup` installed, else `mojo`. */
export function findMojo(): Promise<Mojo> {
  const named = process.env.EINKORN_MOJO;
  const installed = existsSync(readyFile()) ? userCacheFolder("mojo", "bin", "mojo") : "mojo";
  const command = (named?.includes("/") ? resolve(named) : named) || installed;
  const mojo = probes.get(command) ?? probe(command);
  probes.set(command, mojo);
  mojo.catch(() => probes.delete(command));
  return mojo;
}

/** Runs the compiler in a folder. Its own cache goes to `scratch`, since what it builds is kept anyway. */
export async function runMojo(words: readonly string[], folder: string, scratch: string): Promise<void> {
  const { command, version } = await findMojo();
  const env = { ...process.env, ...QUIET, MODULAR_CACHE_DIR: scratch };
  try {
    await promisify(execFile)(command, words, { cwd: folder, env, maxBuffer: 2 ** 26 });
  } catch (error) {
    const lines = String((error as { stderr?: string }).stderr || error).split("\n");
    const shown = lines.slice(0, 12).map((line) => line.slice(0, 300));
    throw new EinkornError(`${version} failed. The kernels are written for Mojo ${RELEASE}.\n${shown.join("\n")}`);
  }
}

/** Installs Modular's compiler from PyPI, unless `EINKORN_MOJO` names one, which is then only checked. */
export async function setupMojo(log: (line: string) => void): Promise<void> {
  if (!process.env.EINKORN_MOJO && !existsSync(readyFile())) {
    const folder = userCacheFolder("mojo");
    log(`Installing Mojo ${RELEASE} in ${folder}, under Modular's licence. It takes about 200 MB.`);
    await installIn("mojo", [`mojo-compiler==${RELEASE}.*`], log);
    await writeFile(readyFile(), "");
  }
  const { command, version } = await findMojo();
  log(`${command} is ${version}.`);
}
