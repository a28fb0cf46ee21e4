import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findPython, hasPython, loadProvider, PYTHON_REMEDY } from "@einkorn/backends";
import { installPath } from "@einkorn/spec";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { checkedSpecs } from "../../backends/test/python/specs.ts";
import { type BuildOptions, build } from "../src/index.ts";

const folder = mkdtempSync(join(tmpdir(), "einkorn-test-"));
const specs = checkedSpecs();
const script = (name: string) => installPath("packages/backends/test/python", name);

async function python(from: string, args: string[], more = {}): Promise<string> {
  const env = {
    ...process.env,
    PYTHONPATH: from,
    EINKORN_BUILD_CACHE: join(folder, "cache"),
    OMP_NUM_THREADS: "1",
    ...more,
  };
  return (await promisify(execFile)((await findPython()).command, args, { env })).stdout.trim();
}

async function buildWindows(name: string, options: Partial<BuildOptions>): Promise<string> {
  const out = join(folder, name);
  await build(
    specs.filter((spec) => spec.name === "windows"),
    { out, python: "ops", ...options },
  );
  return out;
}

const BACKWARD = `import ops, torch
y = ops.windows(x := torch.tensor([1.0, 4, 2, 3], requires_grad=True), step=1, width=4)
try:
    y.backward(torch.ones(1))
    print(x.grad.tolist())
except RuntimeError as error:
    print(y.item(), error)`;

beforeAll(() => build(specs, { out: folder, python: "ops" }));
afterAll(() => rmSync(folder, { recursive: true }));
beforeEach(async (context) => {
  if (!(await hasPython())) context.skip(`Needs PyTorch and NumPy. ${PYTHON_REMEDY}`);
});

test("a package takes part in autograd, torch.library and torch.compile", async () => {
  const checks = ["gradients", "memory", "refusals", "statistics", "modes", "compiled", "opcheck"];
  expect(await python(folder, [script("torch_checks.py"), "cpu", ...checks])).toBe("passed");
});

test("two processes give the unsharded result, and move only what the rules say they must", async () => {
  const loopback = { GLOO_SOCKET_IFNAME: process.platform === "darwin" ? "lo0" : "lo" };
  const ranks = ["0", "1"].map((rank) =>
    python(folder, [script("sharded_checks.py"), rank, join(folder, "meeting")], loopback),
  );
  expect(await Promise.all(ranks)).toEqual(["passed", "passed"]);
});

test("with no C compiler, calls go on, and only prebuilt gradients can be had", async () => {
  const missing = { CC: "no-such-cc", EINKORN_BUILD_CACHE: join(folder, "empty") };
  expect(await python(folder, ["-c", BACKWARD], missing)).toMatch(
    /^4.0 Gradients are compiled at first use, and no-such-cc.*--prebuild-gradients/,
  );
  const prebuilt = await buildWindows("prebuilt", { prebuildGradients: true });
  expect(await python(prebuilt, ["-c", BACKWARD], missing)).toBe("[0.0, 1.0, 0.0, 0.0]");
});

test("a gradient that a provider cannot print does not stop the build", async () => {
  const provider = await loadProvider("c");
  const { print } = provider;
  const spy = vi.spyOn(provider, "print").mockImplementation((units, options) => {
    if (units.some(({ spec }) => spec.name.endsWith("__backward"))) throw new Error("No such instruction.");
    return print(units, options);
  });
  const out = await buildWindows("unprintable", {}).finally(() => spy.mockRestore());
  expect(existsSync(join(out, "ops/gradients"))).toBe(false);
  expect(await python(out, ["-c", BACKWARD])).toBe(
    "4.0 windows has no gradient, since its gradient could not be built: No such instruction.",
  );
});
