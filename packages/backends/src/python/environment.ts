/** Finding Python, and making the private environment. */

import { execFile, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { EinkornError } from "@einkorn/spec";
import { userCacheFolder } from "../user-cache.ts";

export const pythonRemedy = (provider: string): string =>
  `Run \`npx einkorn setup ${provider}\`, or set EINKORN_PYTHON to a Python that has torch, triton and numpy.`;

export const PYTHON_REMEDY = pythonRemedy("triton");

export const PYTHON_REQUIREMENTS = ["torch>=2.11", "triton>=3.6", "numpy"];

export interface Python {
  readonly command: string;
  /** The version of `python`, and of each package that some provider needs, if it has it. */
  readonly versions: Readonly<Record<string, string>>;
}

/** Reads versions from package metadata, since importing PyTorch takes seconds. */
const PROBE = `
import importlib.metadata, importlib.util, json, platform
versions = {"python": platform.python_version()}
for name in ("torch", "triton", "numpy"):
    if importlib.util.find_spec(name):
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            versions[name] = importlib.import_module(name).__version__
for name in ("cuda-tile", "nvidia-cuda-tileiras", "ml_dtypes"):
    for found in importlib.metadata.distributions(name=name):
        versions.setdefault(name, found.version)
print(json.dumps(versions))
`;

/** Workers write no bytecode, and pip is told to write none. This writes it for the few modules that they import. */
const WARM_UP = `
import sys
sys.dont_write_bytecode = False
import numpy, torch, torch._inductor.compile_fx, triton.runtime.interpreter
`;

const privatePython = (): string => userCacheFolder("python", "bin", "python");
/** Written last, so that an interrupted setup is not taken for a whole one. */
const readyFile = (): string => userCacheFolder("python", "ready");

const probed = new Map<string, Python>();

async function probe(command: string): Promise<Python> {
  try {
    const { stdout } = await promisify(execFile)(command, ["-c", PROBE], { cwd: "/" });
    return { command, versions: JSON.parse(stdout) };
  } catch {
    throw new EinkornError(`Cannot run Python as ${JSON.stringify(command)}. ${PYTHON_REMEDY}`);
  }
}

/** `EINKORN_PYTHON`, else the private environment, else `python3`. Throws unless it has the packages. */
export async function findPython(packages: readonly string[] = ["torch", "numpy"]): Promise<Python> {
  const named = process.env.EINKORN_PYTHON;
  const absolute = named?.includes("/") ? resolve(named) : named;
  const command = absolute || (existsSync(readyFile()) ? privatePython() : "python3");
  const python = probed.get(command) ?? (await probe(command));
  probed.set(command, python);
  const missing = packages.filter((name) => !(name in python.versions));
  if (missing.length > 0) {
    throw new EinkornError(`The Python at ${JSON.stringify(command)} lacks ${missing.join(" and ")}. ${PYTHON_REMEDY}`);
  }
  return python;
}

/** The versions of Python and of these packages, all of which it must have, and of the `optional` ones that it has. */
export async function versionsOf(
  packages: readonly string[],
  optional: readonly string[] = [],
): Promise<Record<string, string>> {
  const { versions } = await findPython(packages);
  return Object.fromEntries(
    Object.entries(versions).filter(([name]) => ["python", ...packages, ...optional].includes(name)),
  );
}

export async function hasPython(packages?: readonly string[]): Promise<boolean> {
  return findPython(packages).then(
    () => true,
    () => false,
  );
}

function runLogged(command: string, args: string[], log: (line: string) => void, failure: string): Promise<void> {
  return new Promise((done, fail) => {
    const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] });
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", log);
    child.on("error", () => fail(new EinkornError(failure)));
    child.on("close", (code) => (code === 0 ? done() : fail(new EinkornError(failure))));
  });
}

/** Installs into the environment of that name in the cache, which is made if it is not there. */
export async function installIn(
  name: string,
  requirements: readonly string[],
  log: (line: string) => void,
): Promise<void> {
  const noVenv = "Cannot make a Python environment. Install Python 3.10 or later with its venv module.";
  const bin = userCacheFolder(name, "bin");
  if (!existsSync(join(bin, "pip"))) await runLogged("python3", ["-m", "venv", userCacheFolder(name)], log, noVenv);
  const args = ["-m", "pip", "install", "--no-compile", "--progress-bar", "off", ...requirements];
  await runLogged(join(bin, "python"), args, log, "pip failed, for the cause above. Mend that and run setup again.");
  probed.clear();
}

/**
 * Makes the private environment that all providers share, and adds `more` requirements to it. If `EINKORN_PYTHON`
 * names another, that is only checked.
 */
export async function setupPython(log: (line: string) => void, more: readonly string[] = []): Promise<void> {
  if (!process.env.EINKORN_PYTHON && !existsSync(readyFile())) {
    const folder = userCacheFolder("python");
    log(`Making a Python environment in ${folder}. It takes about 6 GB.`);
    await installIn("python", PYTHON_REQUIREMENTS, log);
    await runLogged(privatePython(), ["-c", WARM_UP], log, "PyTorch or Triton does not load, for the cause above.");
    await writeFile(readyFile(), "");
  }
  if (!process.env.EINKORN_PYTHON && more.length > 0) await installIn("python", more, log);
  const { command, versions } = await findPython(["torch", "triton", "numpy"]);
  log(`${command} has PyTorch ${versions.torch} and Triton ${versions.triton}.`);
}
