/** The programs that check us from outside: Python packages, and MLIR's own tools. */

import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";

const CI_PYTHON = fileURLToPath(new URL("../../../build/linters/bin/python", import.meta.url));
const PYTHON = existsSync(CI_PYTHON) ? CI_PYTHON : (process.env.EINKORN_PYTHON ?? "python3");

export function pipe(program: string, words: string[], input = ""): string {
  return execFileSync(program, words, { input, encoding: "utf8", maxBuffer: 2 ** 28, stdio: "pipe" });
}

/** Skips the test unless Python has the module. */
export function pythonWith(module: string, context: TestContext) {
  const probe = `import importlib.util, sys; sys.exit(not importlib.util.find_spec("${module}"))`;
  if (spawnSync(PYTHON, ["-c", probe]).status !== 0) {
    context.skip(`${PYTHON} lacks ${module}. Install .ci/requirements.txt.`);
  }
  return (words: string[], input?: string) => pipe(PYTHON, words, input);
}
