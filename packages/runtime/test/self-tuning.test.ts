import { execFileSync } from "node:child_process";
import { findPython, hasPython, PYTHON_REMEDY } from "@einkorn/backends";
import { installPath, parseSpec } from "@einkorn/spec";
import { beforeEach, expect, test } from "vitest";
import { build, compile } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

const spec = parseSpec(`name: accumulate
types:
  T: [f32, f64]
inputs:
  x: T[*M, K]
  w: T[K, N]
inouts:
  total: T[*M, N]
params:
  negate: bool = false
compute: |
  total[m, n] += ((-1 if negate else 1) * sum(x[m, k] * w[k, n] for k in range(K)) for m in range(M) for n in range(N))
`);

beforeEach(async (context) => {
  if (!(await hasPython(["torch", "triton", "numpy"]))) context.skip(`Needs PyTorch and Triton. ${PYTHON_REMEDY}`);
});

async function builtPackage(provider: string, tunable: boolean) {
  const [out, records, { command }] = [scratchFolder(), scratchFolder(), await findPython()];
  await build([spec], { provider, out, python: "ops", tunable, records });
  const env = { ...process.env, PYTHONPATH: out, EINKORN_RECORDS: records, TRITON_INTERPRET: "1" };
  return {
    records,
    python: (...words: string[]) => execFileSync(command, words, { env, encoding: "utf8", stdio: "pipe" }),
  };
}

test("a package tunes itself on copies, and its records serve later processes and Node", async () => {
  const { records, python } = await builtPackage("c", true);
  for (const step of ["tune", "reuse"]) {
    expect(python(installPath("packages/runtime/test/self_tuning.py"), step)).toContain("x must be a PyTorch tensor");
  }
  expect((await compile(spec, { records }).inspect()).notes.join()).toContain("product.depth ÷2");
});

test("one for a GPU takes its knobs, and is not tuned in an emulator", async () => {
  const { python } = await builtPackage("triton", true);
  const program = `import ops, torch
from ops._kernels_accumulate import run
x, w, total = torch.ones(40, 20), torch.ones(20, 40), torch.zeros(40, 40)
run((x, w, total), (None, 6))
try:
    ops.tune(ops.accumulate, x, w, total)
except RuntimeError as error:
    print(total.unique().tolist(), error)`;
  expect(python("-c", program)).toContain("[40.0] accumulate runs in an emulator");
});

test("any other package says how to get one that can", async () => {
  const { python } = await builtPackage("triton", false);
  expect(() => python("-c", "import ops; ops.tune")).toThrow("Build it again with --tunable");
});
