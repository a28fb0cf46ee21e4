import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { installPath } from "@einkorn/spec";
import { afterAll, beforeAll, expect } from "vitest";

/** Bundles the CLI for one test file, and gives it an empty folder outside the checkout to run in. */
export function bundledCli() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "einkorn-cli-")));
  const bundle = installPath("build", basename(home));
  const cli = join(bundle, "cli.js");
  beforeAll(
    () => void execFileSync(installPath("node_modules/.bin/tsx"), [installPath("tools/repo/src/bundle.ts"), bundle]),
  );
  afterAll(() => {
    for (const folder of [home, bundle]) rmSync(folder, { recursive: true, force: true });
  });

  function einkorn(words: string[], env: Record<string, string> = {}) {
    const run = spawnSync(process.execPath, [cli, ...words], {
      cwd: home,
      encoding: "utf8",
      env: { ...process.env, ...env },
    });
    expect(run.stderr + run.stdout).not.toMatch(/^\s+at .*:\d+|Internal error/m);
    return run;
  }

  function einkornJson(...words: string[]) {
    const { stdout, status } = einkorn([...words, "--json"]);
    return { status, ...JSON.parse(stdout) };
  }

  return { home, cli, at: (path: string) => join(home, path), einkorn, einkornJson };
}
