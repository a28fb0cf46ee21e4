import { readFileSync } from "node:fs";
import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";
import { installPath } from "@einkorn/spec";

/** The hardware and versions that every run depends on, by label. */
export function describeMachine(): Record<string, string> {
  const { version } = JSON.parse(readFileSync(installPath("package.json"), "utf8"));
  return {
    Processor: `${cpus()[0]?.model.trim() ?? machine()}, ${availableParallelism()} threads`,
    Memory: `${(totalmem() / 2 ** 30).toFixed(0)} GiB`,
    System: `${type()} ${release()} ${machine()}`,
    Einkorn: version,
    Node: process.version,
  };
}
