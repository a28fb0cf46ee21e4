/** The function that a generated package offers for an operator. */

import { DTYPES, type DType, isDType, type Spec } from "@einkorn/spec";
import { docstringLines, indent, PythonNames, publicName } from "./names.ts";

export interface PythonArgument {
  /** The spec's name. */
  readonly name: string;
  readonly identifier: string;
}

export interface PythonFunction {
  readonly name: string;
  /** The `def` and its docstring. The body follows, indented by four spaces. */
  readonly header: string;
  /** Inputs and inouts, in the order of the call. One that follows an optional input may be `None` by mistake. */
  readonly tensors: readonly PythonArgument[];
  /** `None` asks for the default. */
  readonly params: readonly PythonArgument[];
  /** Gives the body identifiers that no argument hides. */
  readonly names: PythonNames;
}

/** Tensors go by position or by name, and params by name. `tensorType` is the annotation of a tensor. */
export function pythonFunction(spec: Spec, tensorType: string): PythonFunction {
  const names = new PythonNames();
  const passed = spec.tensors.filter(({ role }) => role === "input" || role === "inout");
  const firstOptional = passed.findIndex(({ optional }) => optional);
  const declare = (name: string, type: string, optional: boolean): string =>
    `${names.of(name)}: ${type}${optional ? " | None = None" : ""}`;
  const parameters = [
    ...passed.map(({ name, list }, at) =>
      declare(
        name,
        list ? `${tensorType} | list[${tensorType}]` : tensorType,
        firstOptional >= 0 && at >= firstOptional,
      ),
    ),
    ...(spec.params.length > 0 ? ["*"] : []),
    ...spec.params.map(({ name, type, optional }) => declare(name, scalarType(spec, type), optional)),
  ];
  const results = spec.tensors.filter(({ role }) => role === "output").map(() => tensorType);
  const returns = results.length > 1 ? `tuple[${results.join(", ")}]` : (results[0] ?? "None");
  const name = publicName(spec.name);
  const header = [
    `def ${name}(`,
    ...indent(parameters.map((parameter) => `${parameter},`)),
    `) -> ${returns}:`,
    ...indent(docstringLines(describe(spec))),
  ];
  const argument = (declared: { name: string }): PythonArgument => ({
    name: declared.name,
    identifier: names.of(declared.name),
  });
  return { name, header: header.join("\n"), tensors: passed.map(argument), params: spec.params.map(argument), names };
}

export function scalarType(spec: Spec, type: string): string {
  const dtypes: readonly DType[] = isDType(type) ? [type] : spec.typeVariables[type];
  const kinds = dtypes.map((dtype) => DTYPES[dtype].kind);
  return kinds.includes("float") ? "float" : kinds.every((kind) => kind === "bool") ? "bool" : "int";
}

function describe(spec: Spec): string {
  const entry = ({ name, text }: { name: string; text: string }): string => `${name}: ${text}`;
  const withRole = (role: string): string[] => spec.tensors.filter((tensor) => tensor.role === role).map(entry);
  const sections: [string, string[]][] = [
    ["Types", Object.entries(spec.typeVariables).map(([name, dtypes]) => `${name}: ${dtypes.join(", ")}`)],
    ["Inputs", withRole("input")],
    ["Updated in place", withRole("inout")],
    ["Params", spec.params.map(entry)],
    ["Returns", withRole("output")],
  ];
  const paragraphs = sections
    .filter(([, entries]) => entries.length > 0)
    .map(([title, entries]) => [`${title}:`, ...indent(entries)].join("\n"));
  return [spec.summary || spec.name, ...paragraphs].join("\n\n");
}
