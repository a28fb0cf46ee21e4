/** Runs a command in a process of its own, so that it can be cancelled, and a crash leaves the server standing. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { userCacheFolder } from "@einkorn/backends";
import { attempt, makeFolder } from "@einkorn/runtime";
import { EinkornError } from "@einkorn/spec";
import type { Reply } from "./replies.ts";
import type { Workspace } from "./workspace.ts";

const SCRATCH = ".einkorn";

export interface Watcher {
  readonly signal: AbortSignal;
  onProgress(step: string): void;
}

/** Moves what the command and its toolchain write on the side into the workspace. Toolchains stay where they are. */
async function confinedEnvironment(workspace: Workspace): Promise<NodeJS.ProcessEnv> {
  const at = (name: string): string => join(workspace.root, workspace.inside(join(SCRATCH, name)));
  await attempt(`write in ${workspace.root}`, "Give the server a folder that it can write.", async () => {
    await makeFolder(at("tmp"));
    await writeFile(at(".gitignore"), "*\n");
  });
  return {
    ...process.env,
    EINKORN_CACHE: userCacheFolder(),
    EINKORN_BUILD_CACHE: at("builds"),
    TMPDIR: at("tmp"),
    XDG_CACHE_HOME: at("cache"),
    TRITON_CACHE_DIR: at("triton"),
    TORCHINDUCTOR_CACHE_DIR: at("inductor"),
    CUDA_CACHE_PATH: at("cuda"),
    PYTHONDONTWRITEBYTECODE: "1",
  };
}

/** `words` follow `einkorn --json`. */
export async function runCommand(workspace: Workspace, words: readonly string[], watcher: Watcher): Promise<Reply> {
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1], "--json", ...words], {
    cwd: workspace.root,
    env: await confinedEnvironment(workspace),
    stdio: ["ignore", "pipe", "pipe"],
    signal: watcher.signal,
  });
  let last = "";
  createInterface(child.stderr).on("line", (line) => {
    last = line;
    watcher.onProgress(line);
  });
  const [output, [status, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
  try {
    return JSON.parse(output);
  } catch {
    throw new EinkornError(
      `einkorn ${words[0]} ended with ${signal ?? `the status ${status}`} and no result. ${last}`.trim(),
    );
  }
}
