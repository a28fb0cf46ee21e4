import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { hasPython } from "@einkorn/backends";
import { installPath } from "@einkorn/spec";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { bundledCli } from "../../cli/test/bundle.ts";

const SPEC = `name: energy
inputs:
  x: f32[M, N]
outputs:
  y: f32[M]
compute: |
  y[m] = sum(x[m, n] ** 2 for n in range(N))
workloads:
  - {device: cpu, sizes: {M: 8, N: 100}}
reference: |
  open("python-ran", "w").close()

  def reference(x):
      return (x * x).sum(-1)
`;

const { cli, at, einkorn } = bundledCli();

async function connect(folder: string, flags: string[] = [], env: Record<string, string> = {}) {
  mkdirSync(at(folder), { recursive: true });
  const client = new Client({ name: "test", version: "0" });
  const args = [cli, "mcp", at(folder), ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { ...process.env, ...env } }));
  onTestFinished(() => client.close());
  const tools = (await client.listTools()).tools.map(({ name }) => name);
  const call = async (name: string, input: object = {}, options = {}) => {
    const result = await client.callTool({ name, arguments: input }, undefined, { timeout: 120_000, ...options });
    expect(result.isError).toBe(!result.structuredContent.ok);
    return result.structuredContent;
  };
  return { tools, call };
}

test("a client writes a faulty spec, mends it, and verifies, benchmarks and builds it, all inside the folder", async () => {
  mkdirSync(at("elsewhere"));
  const elsewhere = Object.fromEntries(["HOME", "TMPDIR", "EINKORN_CACHE"].map((name) => [name, at("elsewhere")]));
  const { call } = await connect("work", [], elsewhere);
  const specs = ["ops/energy.yaml"];

  const faulty = await call("write_spec", { path: specs[0], text: SPEC.replace("= sum(", "= summ(") });
  const diagnostic = { file: specs[0], line: 7, column: 10, message: expect.stringContaining("Did you mean `sum`?") };
  expect(faulty).toMatchObject({ ok: false, specs: [{ diagnostics: [diagnostic] }] });
  expect(await call("verify", { specs })).toMatchObject({ ok: false, error: { diagnostics: [diagnostic] } });
  expect(await call("write_spec", { path: specs[0], text: SPEC })).toMatchObject({ ok: true });

  expect(await call("verify", { specs })).toMatchObject({ ok: true, operators: [{ passed: true }] });
  const steps = [];
  const timed = await call("bench", { specs }, { onprogress: ({ message }) => steps.push(message) });
  expect(timed.operators[0].workloads[0].time.seconds).toBeGreaterThan(0);
  expect(steps.join()).toContain("energy");
  expect((await call("read_file", { path: timed.files.results })).text).toContain('"energy"');

  const { files } = await call("build", { specs, out: "built", python: "ops" });
  expect(files).toContain("ops/__init__.py");
  expect(await call("doctor", { providers: ["c"] })).toMatchObject({ providers: { c: { runs: "hardware" } } });
  expect(readdirSync(at("elsewhere"))).toEqual([]);
  expect(existsSync(at("work/python-ran"))).toBe(false);
});

test("generated source comes in pages that join up", async () => {
  const { call } = await connect("pages");
  const pages = [await call("explain", { spec: "attention", stage: "source" })];
  while (pages.at(-1).nextOffset) {
    pages.push(await call("explain", { spec: "attention", stage: "source", offset: pages.at(-1).nextOffset }));
  }
  expect(pages.length).toBeGreaterThan(1);
  const whole = einkorn(["explain", "attention", "--stage", "source"]).stdout;
  expect(
    pages
      .map(({ text }) => text)
      .join("")
      .trimEnd(),
  ).toBe(whole.trimEnd());
});

test("paths that lead outside the folder, hidden ones and other people's files are refused", async () => {
  for (const folder of ["guarded/out", "outside"]) mkdirSync(at(folder), { recursive: true });
  writeFileSync(at("outside/kept.yaml"), SPEC);
  writeFileSync(at("guarded/compose.yml"), "services: {}\n");
  symlinkSync(at("outside"), at("guarded/door"));
  symlinkSync(at("outside/new.yaml"), at("guarded/broken.yaml"));
  symlinkSync(at("outside/kept.yaml"), at("guarded/out/Makefile"));
  const { call } = await connect("guarded");
  const refusal = async (name: string, input: object) => (await call(name, input)).error?.message;

  for (const path of [
    "../outside/new.yaml",
    at("outside/new.yaml"),
    "door/new.yaml",
    "door/kept.yaml",
    "broken.yaml",
  ]) {
    expect(await refusal("write_spec", { path, text: "" })).toContain("leads outside");
  }
  expect(await refusal("write_spec", { path: ".github/ci.yml", text: "" })).toContain("is hidden");
  expect(await refusal("write_spec", { path: "run.sh", text: "" })).toContain("must end in .yaml");
  expect(await refusal("write_spec", { path: "compose.yml", text: "" })).toContain("is not a spec");
  expect(await refusal("write_spec", { path: "compose.yml/a.yaml", text: "" })).toContain("Cannot write");
  expect(await refusal("read_file", { path: "door/kept.yaml" })).toContain("leads outside");
  expect(await refusal("check", { specs: ["../outside"] })).toContain("leads outside");
  expect(await refusal("bench", { specs: ["softmax"], out: "door" })).toContain("leads outside");
  expect(await refusal("build", { specs: ["softmax"], out: "out" })).toContain("holds the link");
  expect(readdirSync(at("outside"))).toEqual(["kept.yaml"]);
  expect(readFileSync(at("outside/kept.yaml"), "utf8")).toBe(SPEC);
});

test("a spec's Python does not run without permission", async () => {
  const { call } = await connect("careful");
  await call("write_spec", { path: "energy.yaml", text: SPEC });
  for (const tool of ["verify", "bench"]) {
    expect((await call(tool, { specs: ["energy.yaml"], torch: true })).error.message).toContain("--allow-python");
  }
  expect((await call("verify", { specs: ["energy.yaml", "--torch"] })).error.message).toContain("no file");
  expect(existsSync(at("careful/python-ran"))).toBe(false);
});

test("it runs with permission", async ({ skip }) => {
  skip(!(await hasPython()), "Needs PyTorch");
  const { call } = await connect("trusting", ["--allow-python"]);
  await call("write_spec", { path: "energy.yaml", text: SPEC });
  expect(await call("verify", { specs: ["energy.yaml"], torch: true, quick: true })).toMatchObject({ ok: true });
  expect(existsSync(at("trusting/python-ran"))).toBe(true);
});

test("read-only offers the manual and the library alone", async () => {
  const { tools, call } = await connect("reading", ["--read-only"]);
  expect(tools).toEqual(["search_manual", "read_manual"]);
  const [best] = (await call("search_manual", { query: "recurrences" })).results;
  expect(best).toMatchObject({ page: "language", heading: "Recurrences" });
  expect((await call("read_manual", { page: best.page, offset: best.offset })).text).toMatch(/^#+ Recurrences/);
  expect((await call("search_manual", { query: "layer norm" })).results[0].page).toBe("operators/layer_norm");
  const source = readFileSync(installPath("operators/normalization/softmax.yaml"), "utf8");
  expect(await call("read_manual", { page: "softmax" })).toMatchObject({ page: "operators/softmax", text: source });
  expect((await call("read_manual")).pages).toContain("mcp");
  expect((await call("read_manual", { page: "langauge" })).error.message).toContain('Did you mean "language"?');
  expect(readdirSync(at("reading"))).toEqual([]);
});
