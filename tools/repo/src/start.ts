/** The tour that `npm start` gives: builds, verifies and benchmarks six operators. Other words go to `bench`. */

import { spawnSync } from "node:child_process";
import { hasPython } from "@einkorn/backends";
import { installPath } from "@einkorn/spec";

const OPERATORS = ["softmax", "add_rms_norm", "swiglu", "matmul", "attention", "paged_decode"];

function einkorn(...words: string[]): void {
  const { status } = spawnSync(process.execPath, [installPath("dist/cli.js"), ...words], { stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

// These specs are the built-in ones, so their Python may run.
const peers = (await hasPython()) ? ["--torch"] : [];
if (peers.length === 0)
  console.error("PyTorch was not found, so it is left out. `npx einkorn setup triton` installs it.");
einkorn("build", ...OPERATORS, "--out", "build/start/kernels");
einkorn("bench", ...OPERATORS, "--out", "build/start", ...peers, ...process.argv.slice(2));
