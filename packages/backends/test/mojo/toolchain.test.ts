import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { mojoProvider } from "../../src/mojo/index.ts";
import { buildLibrary, MOJO, testFolder } from "../c/programs.ts";
import { affine } from "../c/specs.ts";

afterEach(() => vi.unstubAllEnvs());

function mockCompiler(version: string): void {
  const path = join(testFolder(), "mojo");
  const script = `#!/bin/sh\n[ "$1" = --version ] && exec echo "Mojo ${version}"\necho "error: no such word" >&2; exit 1`;
  writeFileSync(path, script, { mode: 0o755 });
  vi.stubEnv("EINKORN_MOJO", path);
}

test("a compiler that is missing or too old is named, with the remedy", async () => {
  vi.stubEnv("EINKORN_MOJO", "no-such-mojo");
  const remedy = expect.stringMatching(/"no-such-mojo".*setup mojo/);
  expect(await mojoProvider.doctor()).toMatchObject({ runs: "unavailable", remedy });
  mockCompiler("1.2.0");
  expect((await mojoProvider.doctor()).remedy).toMatch(/Mojo 1.2, which is too old/);
});

test("a later compiler is tried, and what it says is shown", async () => {
  mockCompiler("1.10.0");
  await expect(buildLibrary([affine], MOJO)).rejects.toThrow(/Mojo 1.10.0 failed.*\nerror: no such word/);
});
