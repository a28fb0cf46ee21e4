/** Describes the machine that this process runs on. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { type DetectedGpu, detectGpus } from "./cuda.ts";
import { KEYS } from "./devices.ts";
import { firstDevice, shippedSystem } from "./files.ts";
import {
  type Entry,
  entriesOf,
  entry,
  integer,
  lookUp,
  mapOf,
  NOWHERE,
  overlay,
  plain,
  type System,
  text,
} from "./system.ts";

/** What the system does not tell is taken from the processor's family. */
function orNothing(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

const readText = (path: string): string => orNothing(() => readFileSync(path, "utf8"));

function listedFeatures(): Set<string> {
  const keys = ["machdep.cpu.features", "machdep.cpu.leaf7_features"];
  const listed =
    process.platform === "darwin"
      ? orNothing(() => execFileSync("/usr/sbin/sysctl", ["-n", ...keys], { encoding: "utf8", stdio: "pipe" }))
      : (readText("/proc/cpuinfo").match(/^(?:flags|Features)\s*:(.*)$/m)?.[1] ?? "");
  return new Set(listed.toLowerCase().split(/\s+/));
}

const featuresOf = (family: string): string[] =>
  plain(lookUp(firstDevice(shippedSystem(family)).value, KEYS.cpu.features) ?? mapOf([])) as string[];

/** The dot-product instructions that only some members of a family have, as Linux names them. */
const OPTIONAL: Partial<Record<string, string[]>> = { avx512: ["avx512_vnni", "avx512_bf16"], neon: ["asimddp"] };

function features(family: string): Entry {
  const present = listedFeatures();
  // Processors that have matrix tiles for bf16 run its vector products slower than those of f32.
  if (present.has("amx_bf16")) present.delete("avx512_bf16");
  const all = [...featuresOf(family), ...(OPTIONAL[family] ?? []).filter((feature) => present.has(feature))];
  return entry(KEYS.cpu.features, { kind: "list", items: all.map((feature) => text(feature)), at: NOWHERE });
}

function family(): string {
  if (process.arch === "arm64") return "neon";
  if (process.arch === "riscv64" && /^isa\s*:\s*rv64[a-z]*v/m.test(readText("/proc/cpuinfo"))) return "rvv";
  if (process.arch !== "x64") return "portable";
  const present = listedFeatures();
  return ["avx512", "avx2"].find((name) => featuresOf(name).every((feature) => present.has(feature))) ?? "portable";
}

function cacheBytes(level: number): number | undefined {
  for (let index = 0; index < 4; index++) {
    const entry = (name: string): string => readText(`/sys/devices/system/cpu/cpu0/cache/index${index}/${name}`);
    if (entry("level") !== String(level) || entry("type") === "Instruction") continue;
    return Number(entry("size").match(/^(\d+)K$/)?.[1]) * 1024 || undefined;
  }
  return undefined;
}

function gpuDevice({ name, ...numbers }: DetectedGpu, ordinal: number): Entry {
  const entries = [
    entry("kind", text("gpu")),
    entry("model", text(name)),
    ...Object.entries(numbers).map(([field, value]) => entry(KEYS.gpu[field as keyof typeof numbers], integer(value))),
    entry(KEYS.gpu.tensorCopy, { kind: "bool", value: numbers.capability >= 90, at: NOWHERE }),
  ];
  return entry(`gpu${ordinal}`, mapOf(entries));
}

function describe(withGpus: boolean): System {
  const like = shippedSystem(family());
  const caches = [KEYS.cpu.l1Bytes, KEYS.cpu.l2Bytes].flatMap((key, at) => {
    const bytes = cacheBytes(at + 1);
    return bytes ? entry(key, integer(bytes)) : [];
  });
  const cpu = entry("cpu0", mapOf(overlay(entriesOf(firstDevice(like).value), [features(family()), ...caches])));
  const devices = mapOf([cpu, ...(withGpus ? detectGpus().map(gpuDevice) : [])]);
  const own = [
    entry("name", text("host")),
    entry("summary", text("The machine that this ran on")),
    entry("devices", devices),
  ];
  return mapOf(overlay(like.entries, own));
}

const detected = new Map<boolean, System>();

/** A GPU's driver is slow to start, so it is asked only `withGpus`. */
export function detectHost(withGpus: boolean): System {
  if (!detected.has(withGpus)) detected.set(withGpus, describe(withGpus));
  return detected.get(withGpus) as System;
}
