/**
 * Infers the workspace's projects: one for each package and tool, and `operators`, which has a cached
 * `build-P`, `verify-P` and `bench-P` for each provider P. Neither a new spec nor a new provider needs any setting.
 */

import { readFileSync } from "node:fs";
import { join } from "node:path";

const CLI = "node dist/cli.js";
const SOURCES = [
  "{workspaceRoot}/{targets,views}/*",
  "{workspaceRoot}/packages/*/{src,scripts,schema}/**/*",
  "{workspaceRoot}/tools/{cli,mcp,repo}/src/**/*",
  "{workspaceRoot}/package-lock.json",
];

/** A provider is a folder of the backends package whose index exports `NAMEProvider`. */
function providersAmong(files, read) {
  return files.flatMap((file) => {
    const name = /^packages\/backends\/src\/(\w+)\/index\.ts$/.exec(file)?.[1];
    return name && read(file).includes(`${name}Provider`) ? name : [];
  });
}

function providerTargets(provider) {
  // What the provider says of its toolchain and device, so that a result is not replayed on other hardware.
  const machine = { runtime: `${CLI} doctor ${provider} --json || true` };
  const target = (command, out) => [
    `${command}-${provider}`,
    {
      command: `${CLI} ${command} operators --provider ${provider}${out ? ` --out ${out}` : ""}`,
      dependsOn: ["cli:bundle"],
      cache: true,
      inputs: ["{projectRoot}/**/*", ...SOURCES, machine],
      outputs: out ? [`{workspaceRoot}/${out}`] : [],
      parallelism: command !== "bench",
    },
  ];
  return [target("build", `build/${provider}`), target("verify"), target("bench", `build/bench-${provider}`)];
}

function codeProject(root, dependencies, targets = {}) {
  const project = {
    name: root.split("/")[1],
    implicitDependencies: dependencies,
    targets: { lint: { command: `biome ci ${root}` }, test: { command: `vitest run ${root}/` }, ...targets },
  };
  return [root, project];
}

function projectsOf(files, workspaceRoot) {
  const read = (file) => readFileSync(join(workspaceRoot, file), "utf8");
  const layers = JSON.parse(read("tools/repo/layers.json"));
  const bundle = { command: "npm run --silent build", cache: true, inputs: SOURCES, outputs: ["{workspaceRoot}/dist"] };
  const targets = Object.fromEntries(providersAmong(files, read).flatMap(providerTargets));
  return Object.fromEntries([
    ...layers.map((name, index) => codeProject(`packages/${name}`, layers.slice(0, index))),
    codeProject("tools/cli", layers, { bundle }),
    codeProject("tools/mcp", layers),
    codeProject("tools/repo", layers),
    ["operators", { name: "operators", implicitDependencies: ["cli"], targets }],
  ]);
}

export const createNodes = [
  "{tools/repo/layers.json,packages/backends/src/*/index.ts}",
  (files, _options, { workspaceRoot }) => [["tools/repo/layers.json", { projects: projectsOf(files, workspaceRoot) }]],
];
