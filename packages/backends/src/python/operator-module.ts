/** An operator's module: its function, and what PyTorch needs to know of it. It is the same for every provider. */

import { createHash } from "node:crypto";
import { deriveShardings, type Sharding } from "@einkorn/compiler";
import type { DeclaredTensor, Spec } from "@einkorn/spec";
import type { Unit } from "../provider.ts";
import { wrapped } from "./expression.ts";
import { indent, pythonString, pythonTuple } from "./names.ts";
import { printOutputLayouts } from "./output-layouts.ts";
import { type PythonFunction, pythonFunction, scalarType } from "./signature.ts";

/** The module that a provider writes for each operator. It has `run(tensors, params)`, which gives what a call returns. */
export function kernelModuleName(spec: Spec): string {
  return `_kernels_${spec.name}`;
}

const argumentsOf = (spec: Spec): DeclaredTensor[] =>
  spec.tensors.filter(({ role }) => role === "input" || role === "inout");
const outputsOf = (spec: Spec): DeclaredTensor[] => spec.tensors.filter(({ role }) => role === "output");

/** The signature, as torch.library reads it. */
function schemaOf(spec: Spec, { tensors, params }: PythonFunction): string {
  const passed = argumentsOf(spec);
  const tensorEntries = passed.map(({ role, optional }, at) => {
    const type = role === "inout" ? `Tensor(a${at}!)` : optional ? "Tensor?" : "Tensor";
    return `${type} ${tensors[at].identifier}${passed.slice(at).every((each) => each.optional) ? "=None" : ""}`;
  });
  const paramEntries = spec.params.map(({ type, optional }, at) => {
    const scalar = scalarType(spec, type).replace("int", "SymInt");
    return optional ? `${scalar}? ${params[at].identifier}=None` : `${scalar} ${params[at].identifier}`;
  });
  const results = outputsOf(spec).map(() => "Tensor");
  const returns = results.length === 1 ? results[0] : `(${results.join(", ")})`;
  return `(${[...tensorEntries, "*", ...paramEntries, 'str spec_digest=""'].join(", ")}) -> ${returns}`;
}

function declared({ name, shapeText, star, optional, role }: DeclaredTensor): string {
  const flags = Object.entries({ starred: star !== undefined, optional, inout: role === "inout" });
  const items = [pythonString(name), shapeText.length, ...flags.flatMap(([flag, on]) => (on ? `${flag}=True` : []))];
  return `_dispatch.Declared(${items.join(", ")})`;
}

function printSharding({ spec, plans }: Unit, { sizes, placements }: Sharding): string {
  const places = [...argumentsOf(spec), ...outputsOf(spec)].map(({ name }) => JSON.stringify(placements[name]));
  const even = plans[0].operator.sizes.find(({ name }) => name === sizes[1]);
  const position = argumentsOf(spec).findIndex(({ name }) => name === even?.tensor);
  return `_dispatch.Sharding(${pythonTuple(places)}${even ? `, even=(${position}, ${even.axis})` : ""})`;
}

function printGradient({ spec, gradient, derivedFrom }: Unit): string {
  const refusal = (reason: string): string => pythonString(`${spec.name} has no gradient, since ${reason}.`);
  if (derivedFrom) return pythonString(`${derivedFrom} has no second derivative.`);
  if (!gradient) return refusal("its package was built without gradients");
  if (gradient.kind !== "derived") return gradient.kind === "none" ? "None" : refusal(gradient.reason);
  const names = [...argumentsOf(spec), ...outputsOf(gradient.forward ?? spec)].map(({ name }) => name);
  const items = [
    gradient.forward ? pythonString(gradient.forward.name) : "None",
    pythonString(gradient.backward.name),
    pythonTuple(gradient.inputs.map(({ kind, name }) => `("${kind}", ${names.indexOf(name)})`)),
    pythonTuple(gradient.differentiated.map(({ name, output }) => `(${names.indexOf(name)}, ${output})`)),
  ];
  return `_dispatch.Gradient(${items.join(", ")})`;
}

/** The ways to cut the operator that hold for every binding of its types. */
function shardingsOf({ plans }: Unit): Sharding[] {
  const [first, ...others] = plans.map(({ operator }) => deriveShardings(operator));
  return first.filter((rule) =>
    others.every((rules) => rules.some((each) => JSON.stringify(each) === JSON.stringify(rule))),
  );
}

/** The values of the template operator.py.hbs. `needsTorch` says that the kernels take only PyTorch's tensors. */
export function describeOperatorModule(unit: Unit, needsTorch: boolean): object {
  const { spec, plans } = unit;
  const signature = pythonFunction(spec, needsTorch ? "torch.Tensor" : "_Tensor");
  const { header, tensors, params, names } = signature;
  names.fresh(signature.name);
  const [run, operator, isPlain, updated] = ["_run", "_operator", "_is_plain", "_updated"].map((hint) =>
    names.fresh(hint),
  );
  const layouts = printOutputLayouts(
    spec,
    plans.map((plan) => plan.operator),
  );
  const list = (key: string, items: readonly string[]): string[] =>
    wrapped(`${key}=(`, items, items.length === 1 ? ",)," : "),").map((line) => line.replace(/^,\),$/, "),"));
  const facts = [
    `schema=${pythonString(schemaOf(spec, signature))},`,
    `run=${run},`,
    ...list("arguments", argumentsOf(spec).map(declared)),
    ...list(
      "params",
      params.map(({ identifier }) => pythonString(identifier)),
    ),
    ...list("outputs", outputsOf(spec).map(declared)),
    "layouts=_layouts,",
    ...list(
      "shardings",
      shardingsOf(unit).map((rule) => printSharding(unit, rule)),
    ),
    `gradient=${printGradient(unit)},`,
  ];
  const derived =
    unit.gradient?.kind === "derived" ? [unit.gradient.forward?.source, unit.gradient.backward.source] : [];
  const digest = createHash("sha256")
    .update(JSON.stringify([facts, layouts, derived]))
    .digest("hex")
    .slice(0, 12);

  const identifiers = tensors.map(({ identifier }) => identifier);
  const given = `(${pythonTuple(identifiers)}, ${pythonTuple(params.map(({ identifier }) => identifier))})`;
  const inouts = identifiers.filter((_, at) => argumentsOf(spec)[at].role === "inout");
  const body = [
    ...(spec.tensors.some(({ list }) => list)
      ? [`if ${operator}.has_lists(${identifiers.join(", ")}):`, `    return ${operator}.call_on_lists${given}`]
      : []),
    `if ${isPlain}(${identifiers.join(", ")}):`,
    `    return ${inouts.length > 0 ? `${updated}(${[run + given, ...inouts].join(", ")})` : run + given}`,
    `return ${operator}.call${given}`,
  ];
  return {
    kernels: kernelModuleName(spec),
    needsTorch,
    run,
    operator,
    isPlain,
    updated,
    layouts: indent(layouts).join("\n"),
    description: indent([`name=${pythonString(spec.name)},`, `digest="${digest}",`, ...facts]).join("\n"),
    header: unit.derivedFrom ? "" : header,
    body: indent(body).join("\n"),
  };
}
