/** Everything that the provider writes: the headers, the operators, the runtime that they need, and a Python package. */

import { posix } from "node:path";
import type { Spec } from "@einkorn/spec";
import type { Files, PrintOptions, Unit } from "../provider.ts";
import { operatorModulePath, packageFiles, readAsset, renderTemplate } from "../python/package-files.ts";
import { pythonFunction } from "../python/signature.ts";
import { type Platform, platformOf } from "./instruction-sets.ts";
import { type KernelLanguage, kernelsInC, type RoutineCall } from "./print-launch.ts";
import { describeEntry, printOperator } from "./print-operator.ts";
import { STORED_AS } from "./spelling.ts";
import { COMPILE_FLAGS, LIBRARY, linkFlags, PYTHON_SOURCE, RUNTIME, SOURCES, usesVectors } from "./tree.ts";

const ALWAYS = [
  ...["ek_call.h", "ek_call.c", "ek_strides.c", "ek_threads.c"],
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
  if (op === "transpose") return [shipped("ek_transpose.c"), shipped("ek_rows.h")];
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

function pythonModule(spec: Spec, number: number): string {
  const { header, tensors, params, names } = pythonFunction(spec, "_Tensor");
  const call = names.fresh("_call");
  const invocation = `${call}(${[number, ...[...tensors, ...params].map(({ identifier }) => identifier)].join(", ")})`;
  const outputs = spec.tensors.filter(({ role }) => role === "output").length;
  const body = outputs === 0 ? invocation : `return ${invocation}${outputs === 1 ? "[0]" : ""}`;
  return renderTemplate("c/templates/operator.py.hbs", { call, header, body });
}

function pythonFiles(name: string, specs: readonly Spec[]): [string, string][] {
  const files = packageFiles({ name, specs, dependencies: [] });
  files.set("_runtime.py", readAsset("c/runtime/_runtime.py"));
  for (const [number, spec] of specs.entries()) files.set(operatorModulePath(spec), pythonModule(spec, number));
  return [
    shipped(posix.basename(PYTHON_SOURCE)),
    ...[...files].map(([path, text]): [string, string] => [`${name}/${path}`, text]),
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
  return printHost(units, options, platform, kernelsInC(platform.machine));
}

/** All that is in C or Python, whatever language the kernels are in. */
export function printHost(
  units: readonly Unit[],
  { python }: PrintOptions,
  platform: Platform,
  language: KernelLanguage,
): Files {
  const specs = units.map(({ spec }) => spec);
  const operators = units.map((unit) => printOperator(unit, language));
  const entries = { target: platform.instructions.name, operators: specs.map(describeEntry) };
  const files = new Map([
    ["einkorn_ops.h", renderTemplate("c/templates/einkorn_ops.h.hbs", entries)],
    [`${SOURCES}/entries.c`, renderTemplate("c/templates/entries.c.hbs", entries)],
    ...operators.map(({ source }, at): [string, string] => [operatorPath(specs[at]), source]),
    ...runtimeFiles(
      platform,
      operators.flatMap(({ routines }) => routines),
    ),
  ]);
  files.set("Makefile", makefile([...files.keys()], platform));
  return new Map([...files, ...(python ? pythonFiles(python, specs) : [])]);
}
