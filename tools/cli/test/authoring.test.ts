import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { findPython, hasPython } from "@einkorn/backends";
import { readNpy, writeNpy } from "@einkorn/runtime";
import { tensorFrom, tensorValues } from "@einkorn/spec";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { bundledCli } from "./bundle.ts";

const { home, cli, at, einkorn, einkornJson } = bundledCli();
const textOf = (path: string) => readFileSync(at(path), "utf8");

describe("new", () => {
  test("writes a spec that passes, and never replaces a file", () => {
    expect(einkornJson("new", "ops/first")).toMatchObject({ status: 0, name: "first", file: "ops/first.yaml" });
    expect(einkorn(["verify", "ops/first.yaml", "--quick"]).status).toBe(0);
    const before = textOf("ops/first.yaml");
    const again = einkorn(["new", "ops/first.yaml", "--from", "softmax"]);
    expect(again).toMatchObject({ status: 1, stderr: expect.stringContaining("in the way") });
    expect(textOf("ops/first.yaml")).toBe(before);
  });

  test("gives it a PyTorch reference that agrees", async ({ skip }) => {
    skip(!(await hasPython()), "Needs PyTorch");
    einkorn(["new", "second"]);
    expect(einkorn(["verify", "second.yaml", "--provider", "reference", "--torch", "--quick"]).status).toBe(0);
  });

  test("copies an operator under the new name", () => {
    einkorn(["new", "windowed.yml", "--from", "attention"]);
    expect(einkornJson("check", "windowed.yml")).toMatchObject({ status: 0, specs: [{ name: "windowed" }] });
    expect(textOf("windowed.yml")).toContain("causal");
  });

  test.each(["my-op", "2x", "null"])("refuses the name %s", (name) => {
    expect(einkorn(["new", name]).status).toBe(2);
    expect(existsSync(at(`${name}.yaml`))).toBe(false);
  });
});

test("verify --watch outlives a fault, and sees a save by renaming", async () => {
  einkorn(["new", "watched/op"]);
  const good = textOf("watched/op.yaml");
  const words = ["verify", "watched/op.yaml", "--watch", "--quick", "--provider", "reference"];
  const child = spawn(process.execPath, [cli, ...words], { cwd: home });
  onTestFinished(() => void child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const saveAfter = async (awaited: string, text: string) => {
    await vi.waitFor(() => expect(output).toContain(awaited), { timeout: 60_000 });
    writeFileSync(at("watched/draft"), text);
    renameSync(at("watched/draft"), at("watched/op.yaml"));
  };
  await saveAfter("ok   op:", good.replace("= sum(", "= summ("));
  await saveAfter("Did you mean `sum`?", good.replace("name: op", "name: mended"));
  await saveAfter("ok   mended:", good);
});

describe("run with .npy files", () => {
  const valuesOf = async (path: string) => tensorValues(await readNpy(at(path)));
  const run = (spec: string, ...words: string[]) => einkorn(["run", spec, "--provider", "reference", ...words]);

  beforeAll(async () => {
    mkdirSync(at("pair"));
    await writeNpy(at("pair/a.npy"), tensorFrom("f32", [1, 2], [1, -2]));
    await writeNpy(at("pair/b.npy"), tensorFrom("f32", [2, 1], [3, 4]));
  });

  test.each([
    ["matmul", "--inputs pair --outputs out/", "out/c.npy", [-5]],
    ["matmul", "--inputs pair/a.npy --inputs pair/b.npy --outputs product.npy", "product.npy", [-5]],
    ["matmul", "--inputs b=pair/a.npy --inputs a=pair/b.npy --outputs c=outer.npy", "outer.npy", [3, -6, 4, -8]],
    ["relu", "--inputs pair/a.npy --outputs positive.npy", "positive.npy", [1, 0]],
  ])("%s %s", async (spec, words, file, expected) => {
    expect(run(spec, ...words.split(" ")).status).toBe(0);
    expect(await valuesOf(file)).toEqual(expected);
  });

  test.each([
    ["--inputs pair --inputs pair/a.npy --outputs o.npy", "gives a twice"],
    ["--inputs left.npy --outputs o.npy", "--inputs NAME=left.npy"],
    ["--inputs both.npz --outputs o.npy", "numpy.save"],
    ["--inputs pair --outputs d=o.npy", "names none of c"],
  ])("matmul %s is a usage error", (words, message) => {
    expect(run("matmul", ...words.split(" "))).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  });

  test("agrees with NumPy in both directions, in Fortran order too", async ({ skip }) => {
    skip(!(await hasPython()), "Needs NumPy");
    const { command } = await findPython();
    const python = (code: string) =>
      execFileSync(command, ["-c", `import numpy as np; ${code}`], { cwd: home }).toString();
    python("np.save('columns.npy', np.asfortranarray(np.arange(-2, 4, dtype=np.float16).reshape(2, 3)))");
    expect(run("relu", "--inputs", "columns.npy", "--outputs", "rows.npy").status).toBe(0);
    expect(python("y = np.load('rows.npy'); print(y.dtype, y.tolist())")).toBe(
      "float16 [[0.0, 0.0, 0.0], [1.0, 2.0, 3.0]]\n",
    );
  });
});

test("cache counts the builds, and clears them", async () => {
  const env = { EINKORN_BUILD_CACHE: at("cache") };
  await writeNpy(at("x.npy"), tensorFrom("f32", [1], [1]));
  einkorn(["run", "relu", "--inputs", "x.npy", "--outputs", "y.npy"], env);
  expect(einkorn(["cache", "--clear"], env).stdout).toContain("Removed 1 build,");
  expect(einkorn(["cache"], env).stdout).toContain("0 builds, 0 MiB of at most 1024 MiB");
});
