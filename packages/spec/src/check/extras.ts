/** Checks the optional keys: workloads, samplers and tolerances. */

import { DTYPES } from "../dtype.ts";
import { DRAWS, type Draw, type Extras, type Sampler, type Workload } from "../extras.ts";
import type { Path, WorkloadData } from "../file/document.ts";
import type { Term, TypeBinding } from "../operator.ts";
import type { Expression } from "../syntax/ast.ts";
import { parseAs } from "../syntax/parse.ts";
import { counted, quoted, suggestion } from "../wording.ts";
import { checkExpression } from "./expression.ts";
import { checkReadsNoData } from "./host-values.ts";
import type { Scope } from "./scope.ts";

const SAMPLER_POSITION = { indices: ["column"] };

/** Keeps the entries whose keys are among `known`, and reports the rest. */
function knownEntries<Value>(
  scope: Scope,
  path: Path,
  entries: Readonly<Record<string, Value>> | undefined,
  known: readonly string[],
  kind: string,
): [string, Value][] {
  return Object.entries(entries ?? {}).filter(([name]) => {
    if (known.includes(name)) return true;
    if (scope.outline.spoiled.has(name)) return false;
    const hint = suggestion(name, known, known.length > 0 ? `Use ${quoted(known.slice(0, 20), "or")}.` : "");
    scope.refuse(scope.outline.document.keyAt(...path, name), `\`${name}\` is not ${kind} of this operator.${hint}`);
    return false;
  });
}

function tensorNames({ outline }: Scope, ...roles: string[]): string[] {
  return [...outline.tensors].filter(([, { declared }]) => roles.includes(declared.role)).map(([name]) => name);
}

function checkSampler(scope: Scope, path: Path, text: string): Sampler | undefined {
  const call = parseAs("Condition", scope.outline.document.snippet(...path), scope.report);
  if (!call) return undefined;
  if (call.kind !== "call" || !Object.hasOwn(DRAWS, call.callee.name)) {
    const draws = Object.keys(DRAWS);
    const hint = suggestion(call.kind === "call" ? call.callee.name : "", draws, `The draws are ${quoted(draws)}.`);
    scope.refuse(call.at, `A sampler is a draw, such as \`normal(0, 1)\`.${hint}`);
    return undefined;
  }
  const draw = call.callee.name as Draw;
  if (call.args.length !== DRAWS[draw].length) {
    const form = `${draw}(${DRAWS[draw].join(", ")})`;
    scope.refuse(call.at, `\`${form}\` takes ${counted(DRAWS[draw].length, "argument")}, not ${call.args.length}.`);
  }
  const checkValue = (node: Expression): Term => {
    checkReadsNoData(scope, node, "A sampler", SAMPLER_POSITION.indices);
    return checkExpression(scope, node, SAMPLER_POSITION).term;
  };
  const options: { special?: Term; share?: Term } = {};
  for (const { name, value } of call.keywords) {
    if (name.name === "special" || name.name === "share") options[name.name] = checkValue(value);
    else scope.refuse(name.at, "The options of a draw are `special` and `share`.");
  }
  return { draw, arguments: call.args.map(checkValue), ...options, text };
}

function checkSamplers(scope: Scope, path: Path, entries: WorkloadData["samplers"]): Map<string, Sampler> {
  const known = [...tensorNames(scope, "input", "inout"), ...scope.outline.params.keys()];
  const samplers = new Map<string, Sampler>();
  for (const [name, text] of knownEntries(scope, path, entries, known, "an input, inout or param")) {
    const sampler = checkSampler(scope, [...path, name], text);
    if (sampler) samplers.set(name, sampler);
  }
  return samplers;
}

function checkWorkload(scope: Scope, workload: WorkloadData, path: Path): Workload {
  const { document, sizes, params, typeVariables } = scope.outline;
  knownEntries(scope, [...path, "sizes"], workload.sizes, [...sizes.keys()], "a size name");
  const missing = [...sizes.keys()].filter((name) => !Object.hasOwn(workload.sizes, name));
  if (missing.length > 0)
    scope.refuse(document.keyAt(...path, "sizes"), `This workload must also give ${quoted(missing)}.`);

  const variables = [...typeVariables.keys()];
  for (const [name, type] of knownEntries(scope, [...path, "types"], workload.types, variables, "a type variable")) {
    const allowed: readonly string[] = typeVariables.get(name) ?? [];
    if (allowed.includes(type)) continue;
    scope.refuse(
      document.valueAt(...path, "types", name),
      `\`${name}\` may be ${quoted(allowed, "or")}, not \`${type}\`.`,
    );
  }
  for (const [name, value] of knownEntries(
    scope,
    [...path, "params"],
    workload.params,
    [...params.keys()],
    "a param",
  )) {
    const { kind } = DTYPES[scope.dtypeOf(params.get(name)?.declared.type ?? "f32")];
    const fits =
      kind === "bool"
        ? typeof value === "boolean"
        : kind === "float"
          ? typeof value === "number"
          : Number.isInteger(value);
    const wanted = kind === "bool" ? "`true` or `false`" : kind === "float" ? "a number" : "a whole number";
    if (!fits) scope.refuse(document.valueAt(...path, "params", name), `\`${name}\` must be ${wanted}.`);
  }
  const samplers = checkSamplers(scope, [...path, "samplers"], workload.samplers);
  return { ...workload, types: (workload.types ?? {}) as TypeBinding, params: workload.params ?? {}, samplers };
}

export function checkExtras(scope: Scope): Extras {
  const { workloads = [], samplers, tolerance, reference, onnx } = scope.outline.document.data;
  const results = tensorNames(scope, "output", "inout");
  return {
    workloads: workloads.map((workload, index) => checkWorkload(scope, workload, ["workloads", index])),
    samplers: checkSamplers(scope, ["samplers"], samplers),
    tolerance: Object.fromEntries(knownEntries(scope, ["tolerance"], tolerance, results, "an output or inout")),
    ...(reference === undefined ? {} : { reference }),
    ...(onnx === undefined ? {} : { onnx }),
  };
}
