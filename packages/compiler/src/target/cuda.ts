/** Asks NVIDIA's driver about the GPUs of this machine. It makes no context on them. */

import { createRequire } from "node:module";
import type { GpuTarget } from "./target.ts";

export type DetectedGpu = Pick<
  GpuTarget,
  "name" | "capability" | "multiprocessors" | "sharedMemoryBytes" | "registers" | "l2Bytes"
>;

/** The values of `CUdevice_attribute`. */
const ATTRIBUTES = { multiprocessors: 16, l2Bytes: 38, major: 75, minor: 76, registers: 82, sharedMemoryBytes: 97 };

export function detectGpus(): DetectedGpu[] {
  let driver: ReturnType<typeof import("koffi").load>;
  try {
    driver = createRequire(import.meta.url)("koffi").load("libcuda.so.1");
  } catch {
    return [];
  }
  const ask = (name: string, ...numbers: number[]): number => {
    const result = new Int32Array(1);
    return driver.func(name, "int", ["void *", ...numbers.map(() => "int")])(result, ...numbers) === 0 ? result[0] : 0;
  };
  if (driver.func("int cuInit(unsigned int)")(0) !== 0) return [];
  return Array.from({ length: ask("cuDeviceGetCount") }, (_, ordinal) => {
    const device = ask("cuDeviceGet", ordinal);
    const attribute = (name: keyof typeof ATTRIBUTES): number => ask("cuDeviceGetAttribute", ATTRIBUTES[name], device);
    const name = Buffer.alloc(256);
    driver.func("int cuDeviceGetName(void *, int, int)")(name, name.length - 1, device);
    return {
      name: name.toString("utf8", 0, name.indexOf(0)),
      capability: 10 * attribute("major") + attribute("minor"),
      multiprocessors: attribute("multiprocessors"),
      sharedMemoryBytes: attribute("sharedMemoryBytes"),
      registers: attribute("registers"),
      l2Bytes: attribute("l2Bytes"),
    };
  });
}
