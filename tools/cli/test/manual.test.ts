/** Follows the manual in a project that holds only the files that ship. */

import { execFileSync } from "node:child_process";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { findPython, hasPython } from "@einkorn/backends";
import { installPath, parseSpec } from "@einkorn/spec";
import { transformSync } from "esbuild";
import ts from "typescript";
import { beforeAll, describe, expect, test } from "vitest";
import { COMMANDS } from "../src/commands.ts";
import { bundledCli } from "./bundle.ts";

const { home, cli, at, einkorn } = bundledCli();
const PAGES = readdirSync(installPath("docs"))
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);
const read = (page: string) => readFileSync(installPath(page), "utf8");
const run = (command: string, words: string[], env = {}) =>
  execFileSync(command, words, { cwd: home, encoding: "utf8", stdio: "pipe", env: { ...process.env, ...env } });

function blocksOf(page: string, language: string) {
  const blocks = [...read(page).matchAll(/^```(\w+) ?([^\n]*)\n(.*?)^```/gms)];
  return blocks.filter((block) => block[1] === language).map(([, , note, code]) => ({ note, code }));
}

/** An example's last comment says what it prints. */
const printedBy = (code: string) => `${/(?:\/\/|#) (.*)\n$/.exec(code)?.[1]}\n`;

function runTypeScript(code: string, env = {}) {
  writeFileSync(at("example.mjs"), transformSync(code, { loader: "ts" }).code);
  return run(process.execPath, ["example.mjs"], env);
}

/** Checks the declarations too, in a project with no other types. */
function typeFaults(...programs: string[]) {
  const files = programs.map((_, number) => at(`typed${number}.mts`));
  for (const [number, file] of files.entries()) writeFileSync(file, programs[number]);
  const options = { strict: true, module: ts.ModuleKind.NodeNext, types: [], skipDefaultLibCheck: true };
  const faults = ts.getPreEmitDiagnostics(ts.createProgram(files, options));
  return faults.map(
    ({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`,
  );
}

beforeAll(() => {
  const installed = at("node_modules/einkorn");
  const [{ files }] = JSON.parse(run("npm", ["pack", installPath(), "--dry-run", "--json", "--ignore-scripts"]));
  for (const { path } of files) if (!path.startsWith("dist/")) cpSync(installPath(path), join(installed, path));
  cpSync(dirname(cli), join(installed, "dist"), { recursive: true });
  run(installPath("node_modules/.bin/tsx"), [installPath("tools/repo/src/declarations.ts"), join(installed, "dist")]);
  symlinkSync(installPath("node_modules/koffi"), at("node_modules/koffi"));
  mkdirSync(at("node_modules/.bin"));
  symlinkSync("../einkorn/dist/cli.js", at("node_modules/.bin/einkorn"));
  chmodSync(at("node_modules/.bin/einkorn"), 0o755);
  writeFileSync(at("package.json"), "{}");
});

describe("the tutorial", () => {
  const page = "docs/tutorial.md";

  test("has commands that work", () => {
    const [first, ...rest] = blocksOf(page, "sh").filter(({ note }) => note !== "skip");
    const shell = ({ code }) => run("sh", ["-ec", code.replaceAll("npx ", "node_modules/.bin/")]);
    shell(first);
    const schema = /^# yaml-language-server: \$schema=(node_modules.*)/.exec(readFileSync(at("cosine.yaml"), "utf8"));
    expect(JSON.parse(readFileSync(at(schema[1]), "utf8")).title).toBe("Einkorn operator");
    for (const { note, code } of blocksOf(page, "yaml")) writeFileSync(at(note.replace("file=", "")), code);
    expect(rest.map(shell).join("")).toMatch(/no fault.*1 of 1 operator passed.*report\.html.*Wrote/s);
  });

  test("calls the build from Node, whose types refuse a wrong call", () => {
    const [{ code }] = blocksOf(page, "ts");
    expect(runTypeScript(code)).toBe(printedBy(code));
    const mixed = code.replace('"f32", [2, 2], new Float32Array', '"bf16", [2, 2], new Uint16Array');
    const faults = typeFaults(
      code,
      mixed,
      code.replace("{ a, b }", "{ a }"),
      ...blocksOf("docs/node.md", "js").map((block) => block.code),
    );
    expect(faults).toEqual([expect.stringMatching(/typed1.*"bf16"/), expect.stringMatching(/typed2.*'b' is missing/)]);
  });

  test("calls the build from PyTorch", async ({ skip }) => {
    skip(!(await hasPython()), "Needs PyTorch");
    const [{ code }] = blocksOf(page, "python");
    expect(run((await findPython()).command, ["-c", code], { PYTHONPATH: "built" })).toBe(printedBy(code));
  });
});

test.each(blocksOf("docs/node.md", "js").map(({ code }, number) => [number + 1, code]))(
  "example %i of the Node API prints what it says",
  (_number, code) => expect(runTypeScript(code)).toBe(printedBy(code)),
);

test("a built Node module takes lists, and needs neither its callees' files nor a compiler", () => {
  mkdirSync(at("specs"));
  const head = "inputs:\n  x: f32[*N]\noutputs:\n  y: f32[*N]\n";
  writeFileSync(at("specs/twice.yaml"), `name: twice\n${head}compute: y[n] = 2 * x[n]`);
  writeFileSync(
    at("specs/delete.yaml"),
    `name: delete\nsummary: a */ b\n${head}layouts: {x: list}\ncompute: y = twice(x)`,
  );
  expect(einkorn(["build", "specs/delete.yaml", "--out", "lists"]).status).toBe(0);
  rmSync(at("specs"), { recursive: true });
  const code = `import { tensorFrom } from "einkorn";
    import * as ops from "./lists/node-ops/index.js";
    const { y } = await ops.delete({ x: [tensorFrom("f32", [1], [1]), tensorFrom("f32", [2], [2, 3])] });
    console.log(y.data.join());`;
  expect(typeFaults(code)).toEqual([]);
  expect(runTypeScript(code, { CC: "no-such-compiler" })).toBe("2,4,6\n");
});

test("the shipped files are enough to print for every provider, and to read the manual", () => {
  const shipped = (...words: string[]) => run(at("node_modules/.bin/einkorn"), words);
  const providers = /one of (.*?) \(default/s.exec(shipped("explain", "--help"))[1].split(/,\s+/);
  expect(providers).toContain("triton");
  for (const provider of providers) {
    expect(shipped("explain", "relu", "--provider", provider, "--stage", "source")).toContain("relu");
  }
  expect(shipped("build", "relu", "--provider", "triton", "--python", "ops", "--out", "gpu")).toContain("Wrote");
  for (const page of ["README.md", "LICENSE", ...PAGES])
    expect(existsSync(at(`node_modules/einkorn/${page}`))).toBe(true);
});

describe.each(["README.md", "CHANGELOG.md", ...PAGES])("%s", (page) => {
  const anchorsOf = (text: string) =>
    [...text.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

  test("has valid specs, and links that lead somewhere", () => {
    for (const { code } of blocksOf(page, "yaml")) {
      if (/^name:.*^compute:/ms.test(code)) expect(() => parseSpec(code)).not.toThrow();
    }
    const prose = read(page)
      .replace(/^```.*?^```/gms, "")
      .replace(/`[^`\n]*`/g, "");
    const broken = [...prose.matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(installPath(target)) || (anchor && !anchorsOf(read(target)).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});

test("the README lists every page", () => {
  expect(PAGES.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test.each(COMMANDS.map(([name]) => name))("the manual has the command %s, and each of its options", (name) => {
  expect(read("docs/cli.md")).toMatch(new RegExp(`^## .*\\b${name}\\b`, "m"));
  const options = einkorn([name, "--help"]).stdout.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm);
  const manual = PAGES.map(read).join();
  expect(options.filter((option) => !manual.includes(option))).toEqual([]);
});
