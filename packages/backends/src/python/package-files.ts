/** The files that make a folder of generated modules an importable, installable package. */

import { readFileSync } from "node:fs";
import { EinkornError, installPath, type Spec } from "@einkorn/spec";
import Handlebars from "handlebars";
import { checkPackageName, publicName, pythonString } from "./names.ts";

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
export function operatorModulePath(spec: Spec): string {
  return `_op_${spec.name}.py`;
}

export interface PackageOptions {
  readonly name: string;
  readonly specs: readonly Spec[];
  /** Requirements, as pip reads them. */
  readonly dependencies: readonly string[];
}

/**
 * `__init__.py`, `py.typed` and `pyproject.toml`, by their paths in the package's folder. The first imports an
 * operator's module, at `operatorModulePath`, when its function is first asked for.
 */
export function packageFiles({ name, specs, dependencies }: PackageOptions): Map<string, string> {
  checkPackageName(name);
  const operators = specs.map((spec) => ({
    function: publicName(spec.name),
    module: operatorModulePath(spec).replace(/\.py$/, ""),
  }));
  const clash = operators.find((operator, at) => operators.findIndex((o) => o.function === operator.function) < at);
  if (clash) throw new EinkornError(`Two operators would be the Python function ${clash.function}. Rename one.`);
  const values = { name, operators, dependencies: dependencies.map(pythonString).join(", ") };
  return new Map([
    ["__init__.py", renderTemplate("python/templates/init.py.hbs", values)],
    ["py.typed", ""],
    ["pyproject.toml", renderTemplate("python/templates/pyproject.toml.hbs", values)],
  ]);
}
