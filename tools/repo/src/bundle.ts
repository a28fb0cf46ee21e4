/** Generates sources, then bundles the CLI and the API into `dist/`, or into the folder that is named. */

import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { licencesOf } from "./licences.ts";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const outdir = resolve(root, process.argv[2] ?? "dist");

/** Every `packages/NAME/scripts/generate-*.mjs`. */
function generators(): string[] {
  return readdirSync(join(root, "packages"), { recursive: true, encoding: "utf8" })
    .filter((path) => /^[^/]+\/scripts\/generate-[^/]+\.mjs$/.test(path))
    .map((path) => join(root, "packages", path));
}

for (const generator of generators()) execFileSync(process.execPath, [generator], { cwd: root, stdio: "inherit" });

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: "tools/cli/src/main.ts",
    index: "tools/cli/src/api.ts",
    "chunks/child-main": "packages/bench/src/lanes/child-main.ts",
  },
  outdir,
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  metafile: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // koffi is native. Vega looks for canvas, and prints SVG without it.
  external: ["koffi", "canvas"],
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
  logLevel: "warning",
});

const inputs = Object.keys(metafile.inputs).map((path) => resolve(root, path));
writeFileSync(join(outdir, "bundled-licences.txt"), licencesOf(inputs));

const written = new Set(Object.keys(metafile.outputs).map((path) => resolve(root, path)));
const chunks = join(outdir, "chunks");
mkdirSync(chunks, { recursive: true });
for (const name of readdirSync(chunks)) if (!written.has(join(chunks, name))) rmSync(join(chunks, name));
