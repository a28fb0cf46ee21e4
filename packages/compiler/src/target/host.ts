/** Describes the processor that this process runs on. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { AVX2, AVX512, NEON, PORTABLE } from "./cpus.ts";
import type { CpuTarget } from "./target.ts";

/** What the system does not tell is taken from the processor's family. */
function orNothing(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

const readText = (path: string): string => orNothing(() => readFileSync(path, "utf8"));

function x86Features(): Set<string> {
  const keys = ["machdep.cpu.features", "machdep.cpu.leaf7_features"];
  const listed =
    process.platform === "darwin"
      ? orNothing(() => execFileSync("/usr/sbin/sysctl", ["-n", ...keys], { encoding: "utf8", stdio: "pipe" }))
      : (readText("/proc/cpuinfo").match(/^flags\s*:(.*)$/m)?.[1] ?? "");
  return new Set(listed.toLowerCase().split(/\s+/));
}

function family(): CpuTarget {
  if (process.arch === "arm64") return NEON;
  if (process.arch !== "x64") return PORTABLE;
  const present = x86Features();
  return [AVX512, AVX2].find(({ features }) => features.every((feature) => present.has(feature))) ?? PORTABLE;
}

function cacheBytes(level: number): number | undefined {
  for (let index = 0; index < 4; index++) {
    const entry = (name: string): string => readText(`/sys/devices/system/cpu/cpu0/cache/index${index}/${name}`);
    if (entry("level") !== String(level) || entry("type") === "Instruction") continue;
    return Number(entry("size").match(/^(\d+)K$/)?.[1]) * 1024 || undefined;
  }
  return undefined;
}

let host: CpuTarget | undefined;

export function detectHost(): CpuTarget {
  if (!host) {
    const like = family();
    host = { ...like, name: "host", l1Bytes: cacheBytes(1) ?? like.l1Bytes, l2Bytes: cacheBytes(2) ?? like.l2Bytes };
  }
  return host;
}
