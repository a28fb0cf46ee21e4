/** The Python package around the C library, with the source of the gradients that it compiles at first use. */

import { posix } from "node:path";
import { DTYPES } from "@einkorn/spec";
import type { Files, Unit } from "../provider.ts";
import { pythonString, pythonTuple } from "../python/names.ts";
import { kernelModuleName } from "../python/operator-module.ts";
import { packageFiles, readAsset, renderTemplate } from "../python/package-files.ts";
import type { Platform } from "./instruction-sets.ts";
import { COMPILE_FLAGS, DEFERRED, linkFlags } from "./tree.ts";

/** A unit that is left out of the library, with a file's text for each of its plans. */
export interface Deferred {
  readonly unit: Unit;
  readonly sources: readonly string[];
}

/** `library` holds the other files of the build. The paths that this gives lie in the package's folder. */
export function pythonFiles(
  name: string,
  built: readonly Unit[],
  deferred: readonly Deferred[],
  library: Files,
  platform: Platform,
): Files {
  const files = packageFiles({
    name,
    units: [...built, ...deferred.map(({ unit }) => unit)],
    dependencies: [],
    needsTorch: false,
  });
  const addModule = ({ spec }: Unit, values: object): void =>
    void files.set(
      `${kernelModuleName(spec)}.py`,
      renderTemplate("c/templates/kernels.py.hbs", { name: spec.name, ...values }),
    );
  files.set("_runtime.py", readAsset("c/runtime/_runtime.py"));
  for (const [number, unit] of built.entries()) addModule(unit, { number, variants: undefined });
  if (deferred.length === 0) return files;

  const flags = [
    ...COMPILE_FLAGS.filter((flag) => !flag.startsWith("-I")),
    ...platform.instructions.flags,
    ...linkFlags(false),
  ];
  files.set("_deferred.py", readAsset("c/runtime/_deferred.py"));
  for (const [path, text] of library)
    if (path.endsWith(".h") && path !== "einkorn_ops.h") files.set(`${DEFERRED}/${posix.basename(path)}`, text);
  for (const { unit, sources } of deferred) {
    const variants = unit.plans.map((plan) =>
      pythonTuple(plan.arguments.map(({ buffer }) => String(Object.keys(DTYPES).indexOf(buffer.dtype)))),
    );
    addModule(unit, { variants, flags: pythonTuple(flags.map(pythonString)) });
    for (const [at, source] of sources.entries()) files.set(`${DEFERRED}/${unit.spec.name}.${at}.c`, source);
  }
  return files;
}
