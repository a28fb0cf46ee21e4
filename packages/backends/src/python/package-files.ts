/** The files that make a folder of generated modules an importable, installable package. */

import { readFileSync } from "node:fs";
import { EinkornError, installPath, type Spec } from "@einkorn/spec";
import Handlebars from "handlebars";
import type { Unit } from "../provider.ts";
import { checkPackageName, publicName, pythonString } from "./names.ts";
import { describeOperatorModule, kernelModuleName } from "./operator-module.ts";
import { asCalled, describeTunable, TUNING_MODULES } from "./tunable.ts";

const templates = new Map<string, Handlebars.TemplateDelegate>();

/** A file that ships under `packages/backends/src`. */
export function readAsset(path: string): string {
  return readFileSync(installPath("packages/backends/src", path), "utf8");
}

/** Fills in a template that ships under `packages/backends/src`. Values are inserted as they are. */
export function renderTemplate(path: string, values: object): string {
  const template = templates.get(path) ?? Handlebars.compile(readAsset(path), { noEscape: true, strict: true });
  templates.set(path, template);
  return template(values);
}

/** Where an operator's module lies in its package. It cannot share its function's name, which it would hide. */
function operatorModulePath(spec: Spec): string {
  return `_op_${spec.name}.py`;
}

const tunableModuleName = ({ spec }: Unit): string => `_tunable_${spec.name}`;

function describeModule(unit: Unit, needsTorch: boolean): object {
  const values = describeOperatorModule(asCalled(unit), needsTorch);
  return unit.tuning
    ? { ...values, runner: tunableModuleName(unit) }
    : { ...values, runner: kernelModuleName(unit.spec) };
}

export interface PackageOptions {
  readonly name: string;
  readonly units: readonly Unit[];
  /** Whether the kernels take only PyTorch's tensors. */
  readonly needsTorch: boolean;
  /** Requirements, as pip reads them. */
  readonly dependencies: readonly string[];
}

const SHARED_MODULES = ["_autograd", "_dispatch", "_folders", "_library", "_sharding", "_sizes"];

/**
 * All of a package but its kernels, by path in its folder. `__init__.py` imports an operator's module when its function
 * is first asked for. That imports the provider's, which `kernelModuleName` names.
 */
export function packageFiles({ name, units, dependencies, needsTorch }: PackageOptions): Map<string, string> {
  checkPackageName(name);
  const specs = units.flatMap(({ spec, derivedFrom }) => (derivedFrom ? [] : spec));
  const operators = specs.map((spec) => ({
    function: publicName(spec.name),
    module: operatorModulePath(spec).replace(/\.py$/, ""),
  }));
  const tunable = units.filter(({ tuning }) => tuning);
  if (tunable.length > 0) operators.push({ function: "tune", module: "_tuning" });
  const clash = operators.find((operator, at) => operators.findIndex((o) => o.function === operator.function) < at);
  if (clash) throw new EinkornError(`Two operators would be the Python function ${clash.function}. Rename one.`);
  const values = { name, operators, dependencies: dependencies.map(pythonString).join(", ") };
  return new Map([
    ["__init__.py", renderTemplate("python/templates/init.py.hbs", values)],
    ["py.typed", ""],
    ...SHARED_MODULES.map((module) => [`${module}.py`, readAsset(`python/package/${module}.py`)] as const),
    ...units.map(
      (unit) =>
        [
          operatorModulePath(unit.spec),
          renderTemplate("python/templates/operator.py.hbs", describeModule(unit, needsTorch)),
        ] as const,
    ),
    ...Object.entries(tunable.length > 0 ? TUNING_MODULES : {}).map(
      ([module, file]) => [`${module}.py`, readAsset(`python/${file}.py`)] as const,
    ),
    ...tunable.map(
      (unit) =>
        [
          `${tunableModuleName(unit)}.py`,
          renderTemplate("python/templates/tunable.py.hbs", describeTunable(unit, needsTorch)),
        ] as const,
    ),
    ["pyproject.toml", renderTemplate("python/templates/pyproject.toml.hbs", values)],
  ]);
}
