/** Builds libraries, and C programs that use them, for this machine or another. */

import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { compile, namedTarget, type Plan, type Step, type Target } from "@einkorn/compiler";
import type { Operator, Spec, TypeBinding } from "@einkorn/spec";
import { onTestFinished, type TestContext, vi } from "vitest";
import { platformOf } from "../../src/c/instruction-sets.ts";
import { COMPILE_FLAGS } from "../../src/c/tree.ts";
import { loadProvider } from "../../src/registry.ts";

export interface Toolchain {
  /** Another provider that has the host side of `c`. */
  readonly provider?: string;
  readonly target: string;
  /** Features beyond the target's. */
  readonly features?: readonly string[];
  readonly compiler: string;
  readonly flags?: readonly string[];
  /** What runs its programs, if this machine cannot. */
  readonly emulator?: readonly string[];
  /** Whether kernels take the form that they have for indices past 32 bits. */
  readonly general?: boolean;
}

export const HOST: Toolchain = { target: "host", compiler: "cc" };
export const SANITIZED: Toolchain = {
  ...HOST,
  flags: ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"],
};
export const GENERAL: Toolchain = { ...HOST, general: true };
export const PORTABLE: Toolchain = { target: "portable", compiler: "cc" };
export const AVX2: Toolchain = { target: "avx2", compiler: "cc" };
export const CLANG: Toolchain = { target: "host", compiler: "clang" };
export const NEON: Toolchain = {
  target: "neon",
  compiler: "aarch64-linux-gnu-gcc",
  emulator: ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"],
};

export const NEON_DOT: Toolchain = { ...NEON, features: ["asimddp"] };

export function skipWithout({ compiler, emulator = [] }: Toolchain, context: TestContext): void {
  const missing = [compiler, ...emulator.slice(0, 1)].filter((program) => spawnSync(program, ["--version"]).error);
  if (missing.length === 0) return;
  context.skip(
    `Needs ${missing.join(" and ")}: apt install clang qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross`,
  );
}

export const MOJO: Toolchain = { ...HOST, provider: "mojo" };
export const BANGC: Toolchain = { ...HOST, provider: "bangc", target: "mlu370" };

export async function skipWithoutProvider({ provider = "c" }: Toolchain, context: TestContext): Promise<void> {
  const { runs, remedy } = await (await loadProvider(provider)).doctor();
  if (runs === "unavailable") context.skip(`Needs the provider ${provider}: ${remedy}`);
}

export function testFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "einkorn-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

function widened(steps: readonly Step[]): Step[] {
  return steps.map((step) => {
    if (step.kind === "branch") return { ...step, ifTrue: widened(step.ifTrue), ifFalse: widened(step.ifFalse) };
    if (step.kind !== "launch") return step;
    return { ...step, kernel: { ...step.kernel, narrow: { kind: "literal", type: "bool", value: false, axes: [] } } };
  });
}

function targetOf({ target, features = [] }: Toolchain): Target {
  const named = namedTarget(target);
  return named.kind === "cpu" ? { ...named, features: [...named.features, ...features] } : named;
}

function planOf(operator: Operator, toolchain: Toolchain): Plan {
  const { plan } = compile(operator, targetOf(toolchain));
  return toolchain.general ? { ...plan, steps: widened(plan.steps) } : plan;
}

interface LibraryOptions {
  readonly python?: string;
  readonly bindings?: (spec: Spec) => TypeBinding[];
  readonly sourceOnly?: boolean;
}

/** Gives the folder, which lasts to the end of the test. */
export async function buildLibrary(specs: Spec[], toolchain: Toolchain, library: LibraryOptions = {}): Promise<string> {
  const { python, bindings = (spec) => spec.bindings(), sourceOnly } = library;
  const folder = testFolder();
  const provider = await loadProvider(toolchain.provider ?? "c");
  const options = { target: targetOf(toolchain), python };
  const units = specs.map((spec) => ({
    spec,
    plans: bindings(spec).map((types) => planOf(spec.bind(types), toolchain)),
  }));
  for (const [path, text] of provider.print(units, options)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  vi.stubEnv("CC", toolchain.compiler).stubEnv("EINKORN_CFLAGS", toolchain.flags?.join(" "));
  try {
    if (!sourceOnly) await provider.build(folder, units, options);
  } finally {
    vi.unstubAllEnvs();
  }
  return folder;
}

export type Program = (words: string[], input?: Buffer) => Buffer;

/** Compiles a C file of this folder of tests in a library's folder. */
export function buildProgram(source: string, folder: string, toolchain: Toolchain, extra: string[]): Program {
  const { compiler, flags = [], emulator = [] } = toolchain;
  const path = join(import.meta.dirname, source);
  execFileSync(compiler, [path, "-o", "program", "-I.", ...extra, ...flags], { cwd: folder });
  return (words, input) => {
    const [command, ...rest] = [...emulator, "./program", ...words];
    // OpenMP's threads are still running at the exit, which the leak checker cannot always follow.
    const env = { ...process.env, LD_LIBRARY_PATH: folder, ASAN_OPTIONS: "detect_leaks=0" };
    return execFileSync(command, rest, { cwd: folder, env, input, maxBuffer: 2 ** 28 });
  };
}

export function vectorFlags(toolchain: Toolchain): string[] {
  return [...COMPILE_FLAGS, ...platformOf(targetOf(toolchain)).instructions.flags];
}
