/** Everything that the provider writes: the headers, the operators, the runtime that they need, and a Python package. */

import { posix } from "node:path";
import type { Spec } from "@einkorn/spec";
import type { Files, PrintOptions, Unit } from "../provider.ts";
import { readAsset, renderTemplate } from "../python/package-files.ts";
import { type Platform, platformOf } from "./instruction-sets.ts";
import { type KernelLanguage, kernelsInC, type RoutineCall } from "./print-launch.ts";
import { describeEntry, printOperator } from "./print-operator.ts";
import { pythonFiles } from "./python-files.ts";
import { STORED_AS } from "./spelling.ts";
import { COMPILE_FLAGS, LIBRARY, linkFlags, PYTHON_SOURCE, RUNTIME, SOURCES, usesVectors } from "./tree.ts";

const ALWAYS = [
  ...["ek_call.h", "ek_call.c", "ek_lists.c", "ek_strides.c", "ek_threads.c"],
  ...["ek_kernel.h", "ek_lanes.h", "ek_scalar.h", "ek_vector.h", "ek_memory.h", "ek_scattered.h", "ek_math.h"],
];

export function operatorPath(spec: Spec): string {
  return `${SOURCES}/operators/${spec.name}.c`;
}

const shipped = (name: string): [string, string] => [`${RUNTIME}/${name}`, readAsset(`c/runtime/${name}`)];

/** The files that define a routine. Those that are written once for all types are compiled for each that is used. */
function routineFiles({ op, dtype }: RoutineCall): [string, string][] {
  if (op.startsWith("packWords")) return [shipped("ek_words.c"), shipped("ek_rows.h")];
  if (op === "draw") return [shipped("ek_draw.c")];
  if (op === "transpose") return [shipped("ek_transpose.c")];
  const stem = `ek_${op.replace(/^(pack|dot)/, "").toLowerCase()}`;
  const instance = `#define EK_TYPE ${dtype}\n#define EK_STORED ${STORED_AS[dtype]}\n#include "${stem}.h"\n`;
  return [
    [`${RUNTIME}/${stem}_${dtype}.c`, instance],
    shipped(`${stem}.h`),
    ...(op === "sort" ? [] : [shipped("ek_rows.h")]),
  ];
}

function runtimeFiles({ instructions, machine }: Platform, routines: readonly RoutineCall[]): [string, string][] {
  const { name, features, supported } = instructions;
  const target = renderTemplate("c/templates/ek_target.h.hbs", {
    isa: name,
    machine,
    features: features.join(", "),
    supported,
  });
  const distinct = new Map(routines.map((routine) => [`${routine.op} ${routine.dtype}`, routine]));
  return [
    ["einkorn.h", readAsset("c/runtime/einkorn.h")],
    [`${RUNTIME}/ek_target.h`, target],
    ...[...ALWAYS, `ek_isa_${name}.h`].map(shipped),
    ...[...distinct.values()].flatMap(routineFiles),
  ];
}

function makefile(paths: readonly string[], { instructions }: Platform): string {
  const sources = paths.filter((path) => path.endsWith(".c"));
  const objects = (vector: boolean): string[] =>
    sources.filter((path) => usesVectors(path) === vector).map((path) => path.replace(/c$/, "o"));
  return renderTemplate("c/templates/Makefile.hbs", {
    library: LIBRARY,
    flags: COMPILE_FLAGS.join(" "),
    vectorFlags: instructions.flags.join(" "),
    linkFlags: linkFlags(false).join(" "),
    plain: objects(false),
    vector: objects(true),
  });
}

export function printFiles(units: readonly Unit[], options: PrintOptions): Files {
  const platform = platformOf(options.target);
  const deferred = options.prebuildGradients ? [] : units.filter(({ derivedFrom }) => derivedFrom);
  return printHost(
    units.filter((unit) => !deferred.includes(unit)),
    options,
    platform,
    kernelsInC(platform.machine),
    deferred,
  );
}

/** All that is in C or Python, whatever language the kernels are in. The Python package compiles `deferred` itself. */
export function printHost(
  units: readonly Unit[],
  { python }: PrintOptions,
  platform: Platform,
  language: KernelLanguage,
  deferred: readonly Unit[] = [],
): Files {
  const specs = units.map(({ spec }) => spec);
  const operators = units.map((unit) => printOperator(unit, language));
  const later = deferred.map((unit) => unit.plans.map((plan) => printOperator({ ...unit, plans: [plan] }, language)));
  const entries = { target: platform.instructions.name, operators: specs.map(describeEntry) };
  const files = new Map([
    ["einkorn_ops.h", renderTemplate("c/templates/einkorn_ops.h.hbs", entries)],
    [`${SOURCES}/entries.c`, renderTemplate("c/templates/entries.c.hbs", entries)],
    ...operators.map(({ source }, at): [string, string] => [operatorPath(specs[at]), source]),
    ...runtimeFiles(
      platform,
      [...operators, ...later.flat()].flatMap(({ routines }) => routines),
    ),
  ]);
  files.set("Makefile", makefile([...files.keys()], platform));
  if (!python) return files;
  const sources = deferred.map((unit, at) => ({ unit, sources: later[at].map(({ source }) => source) }));
  for (const [path, text] of pythonFiles(python, units, sources, files, platform)) files.set(`${python}/${path}`, text);
  return files.set(...shipped(posix.basename(PYTHON_SOURCE)));
}
