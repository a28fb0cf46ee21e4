/** An operator's file, with a plan for each binding of its types, and its part of the header. */

import type { Plan } from "@einkorn/compiler";
import type { DeclaredTensor, Spec } from "@einkorn/spec";
import { Names } from "../cpu/index.ts";
import type { Unit } from "../provider.ts";
import { renderTemplate } from "../python/package-files.ts";
import type { KernelLanguage, RoutineCall } from "./print-launch.ts";
import { printPlan } from "./print-plan.ts";
import { commentLines, cString, identifier } from "./text.ts";

/** The tensors of a call, in the order that the library takes them: arguments, then outputs. */
export function passedTensors({ tensors }: Spec): DeclaredTensor[] {
  const isArgument = ({ role }: DeclaredTensor): boolean => role === "input" || role === "inout";
  return [...tensors.filter(isArgument), ...tensors.filter(({ role }) => role === "output")];
}

function documentation(spec: Spec): string {
  const types = Object.entries(spec.typeVariables).map(([name, dtypes]) => `type ${name}: ${dtypes.join(", ")}`);
  const tensors = passedTensors(spec).map(({ role, name, text }) => `${role} ${name}: ${text}`);
  const params = spec.params.map(({ name, text }) => `param ${name}: ${text}`);
  const entries = [...types, ...tensors, ...params].map((entry) => `    ${entry}`);
  return commentLines([`${spec.name}: ${spec.summary}`, "", ...entries].join("\n")).join("\n");
}

function dtypesOf(plan: Plan): string {
  const buffers = [...plan.arguments, ...plan.outputs].map(({ buffer }) => buffer);
  return [...buffers, ...plan.params].map(({ dtype }) => `EINKORN_${dtype.toUpperCase()}`).join(", ");
}

export function printOperator(
  { spec, plans }: Unit,
  language: KernelLanguage,
): { source: string; routines: RoutineCall[] } {
  const variants = plans.map((plan) => {
    const suffix = Object.values(plan.operator.types).join("_") || "only";
    return { suffix, dtypes: dtypesOf(plan), ...printPlan(plan, suffix, language) };
  });
  const declared = passedTensors(spec);
  const tensors = declared.map(({ name, text, role, optional, shapeText, star, list }) => ({
    list: list ?? false,
    name: cString(name),
    text: cString(text),
    role: optional ? "EK_OPTIONAL" : `EK_${role.toUpperCase()}`,
    rank: shapeText.length,
    star: star === undefined ? 0 : declared.findIndex((other) => other.star === star) + 1,
  }));
  const source = renderTemplate("c/templates/operator.c.hbs", {
    name: spec.name,
    documentation: documentation(spec),
    deviceHeader: language.deviceHeader ?? "",
    argumentCount: plans[0].arguments.length,
    tensors,
    params: spec.params.map(({ name, optional }) => ({ name: cString(name), optional })),
    variants,
  });
  return { source, routines: variants.flatMap(({ routines }) => routines) };
}

/** What the templates of the header and of its functions need. */
export function describeEntry(spec: Spec): object {
  const names = new Names(identifier);
  const named = <Entry extends { name: string }>(entry: Entry, at: number): Entry & { at: number } => ({
    ...entry,
    name: names.fresh(entry.name, "i64").name,
    at,
  });
  const tensors = passedTensors(spec).map(named);
  const params = spec.params.map(named);
  const outputs = tensors.filter(({ role }) => role === "output");
  const parameters = [
    ...tensors.filter(({ role }) => role !== "output").map(({ name }) => `const einkorn_tensor *${name}`),
    ...params.map(({ name }) => `einkorn_scalar ${name}`),
    ...outputs.map(({ name }) => `einkorn_tensor *${name}`),
    "einkorn_error *error",
  ];
  return {
    name: spec.name,
    documentation: documentation(spec),
    parameters: parameters.join(", "),
    tensors: tensors.map(({ name }) => name),
    params: params.map(({ name }) => name),
    entries: [
      { verb: "shapes", filled: outputs },
      { verb: "run", filled: [] },
    ],
  };
}
