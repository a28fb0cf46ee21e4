/** The module through which Node calls a built library: a typed function for each operator. */

import { type Files, renderTemplate } from "@einkorn/backends";
import { type DeclaredTensor, DTYPES, type DType, isDType, type Spec, storeSpec } from "@einkorn/spec";

/** No Python package can have this name. */
const FOLDER = "node-ops";
const TEMPLATES = "../../runtime/src/node-module";
export const MODULE_FORMAT = 1;

interface Member {
  readonly name: string;
  readonly optional: boolean;
  readonly comment: string;
  readonly type: string;
}

function comment(text: string): string {
  return `/** ${text.replace(/\s+/g, " ").replaceAll("*/", "*\\/").trim()} */`;
}

function scalarType(dtypes: readonly DType[]): string {
  const types = dtypes.map((dtype) => (DTYPES[dtype].kind === "bool" ? "boolean" : "number | bigint"));
  return [...new Set(types)].join(" | ");
}

/** What the template of declarations needs. `$` and a last `_` keep a spec's names apart from TypeScript's words. */
function describeOperator(spec: Spec): object {
  const passed = spec.tensors.filter(({ role }) => role === "input" || role === "inout");
  const member = (tensor: DeclaredTensor): Member => {
    const { name, type, optional, text } = tensor;
    const binds = passed.find((other) => other.type === type && !other.optional) ?? tensor;
    const dtype = isDType(type) ? `"${type}"` : binds === tensor ? `$${type}` : `NoInfer<$${type}>`;
    return { name, optional, comment: comment(text), type: `TensorOf<${dtype}>` };
  };
  const argument = (tensor: DeclaredTensor): Member => {
    const plain = member(tensor);
    return tensor.list ? { ...plain, type: `${plain.type} | readonly ${plain.type}[]` } : plain;
  };
  // A list that is updated is not among the results.
  const result = (tensor: DeclaredTensor): Member => ({ ...member(tensor), optional: tensor.list === true });
  const params = spec.params.map(({ name, type, optional, text }) => {
    const dtypes = isDType(type) ? [type] : spec.typeVariables[type];
    return { name, optional, comment: comment(text), type: scalarType(dtypes) };
  });
  const variables = Object.entries(spec.typeVariables).map(
    ([name, dtypes]) => `$${name} extends ${dtypes.map((dtype) => `"${dtype}"`).join(" | ")} = "${dtypes[0]}"`,
  );
  return {
    name: spec.name,
    comment: comment(spec.summary || spec.name),
    variables: variables.length > 0 ? `<${variables.join(", ")}>` : "",
    arguments: [...passed.map(argument), ...params],
    outputs: spec.tensors.filter(({ role }) => role === "output").map(member),
    results: spec.tensors.filter(({ role }) => role === "output" || role === "inout").map(result),
    stored: JSON.stringify(storeSpec(spec)),
  };
}

export function printNodeModule(specs: readonly Spec[], provider: string): Files {
  const values = { format: MODULE_FORMAT, provider, operators: specs.map(describeOperator) };
  const names = ["package.json", "index.js", "index.d.ts"];
  return new Map(names.map((name) => [`${FOLDER}/${name}`, renderTemplate(`${TEMPLATES}/${name}.hbs`, values)]));
}
