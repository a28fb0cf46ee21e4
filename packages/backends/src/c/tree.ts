/** Where things lie in a built folder, and the flags that build them. */

/** No Python package can have this name. */
export const SOURCES = "c-source";
export const RUNTIME = `${SOURCES}/runtime`;
export const PYTHON_SOURCE = `${RUNTIME}/ek_python.c`;
export const THREADS_SOURCE = `${RUNTIME}/ek_threads.c`;

/** In a Python package, the source that it compiles at first use. */
export const DEFERRED = "gradients";

const IS_MAC = process.platform === "darwin";
export const LIBRARY = `libeinkorn_ops.${IS_MAC ? "dylib" : "so"}`;

/** Integers wrap and products fuse with sums. Nothing else about arithmetic is relaxed. */
export const COMPILE_FLAGS: readonly string[] = [
  ...["-std=gnu11", "-O2", "-fPIC", "-fvisibility=hidden", "-I.", `-I${RUNTIME}`],
  ...["-fno-strict-overflow", "-fno-strict-aliasing", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"],
];

/** OpenMP's threads outlive any unloading, so the library must stay mapped. */
export function linkFlags(forPython: boolean): string[] {
  const system = IS_MAC ? (forPython ? ["-undefined", "dynamic_lookup"] : []) : ["-Wl,-z,nodelete", "-Wl,-Bsymbolic"];
  return ["-shared", ...system, "-lm", "-pthread"];
}

const PLAIN = [
  `${SOURCES}/entries.c`,
  `${RUNTIME}/ek_call.c`,
  `${RUNTIME}/ek_lists.c`,
  `${RUNTIME}/ek_strides.c`,
  THREADS_SOURCE,
  PYTHON_SOURCE,
];

/** What runs before the processor is checked is built with no more than the architecture's base. */
export function usesVectors(source: string): boolean {
  return !PLAIN.includes(source);
}
