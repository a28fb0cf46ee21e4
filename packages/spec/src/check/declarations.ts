/** The keys that declare type variables, tensors and params, parsed. */

import { DTYPES, type DType, isDType } from "../dtype.ts";
import type { Path, SpecDocument } from "../file/document.ts";
import { LIMITS } from "../limits.ts";
import type { DeclaredParam, DeclaredTensor } from "../spec.ts";
import { BOOLEANS, KEYWORDS, type Name, type ParamSyntax, type Span, type TensorSyntax } from "../syntax/ast.ts";
import { parseAs } from "../syntax/parse.ts";
import { quoted, suggestion } from "../wording.ts";
import { isFunctionName, respelling } from "./vocabulary.ts";

export interface TensorEntry {
  readonly declared: DeclaredTensor;
  readonly syntax: TensorSyntax;
  readonly at: Span;
}

export interface ParamEntry {
  readonly declared: DeclaredParam;
  readonly syntax: ParamSyntax;
  readonly at: Span;
}

export interface Declarations {
  readonly typeVariables: ReadonlyMap<string, readonly DType[]>;
  readonly tensors: ReadonlyMap<string, TensorEntry>;
  readonly params: ReadonlyMap<string, ParamEntry>;
  /** The words of entries that have a fault. Their uses are not reported as further faults. */
  readonly spoiled: Set<string>;
}

const ROLES = { inputs: "input", inouts: "inout", outputs: "output", locals: "local" } as const;

export function describeUnknownType(name: string, typeVariables: Iterable<string>): string {
  const known = [...Object.keys(DTYPES), ...typeVariables];
  const otherwise = `Declare it under \`types\`, or use one of ${quoted(Object.keys(DTYPES), "or")}.`;
  return `Unknown type \`${name}\`.${respelling(name) ?? suggestion(name, known, otherwise)}`;
}

/** Why `name` cannot name anything, if it cannot. */
export function describeBadName(name: string): string | undefined {
  if (KEYWORDS.has(name) || BOOLEANS.has(name) || name === "__proto__") {
    return `\`${name}\` is a reserved word. Choose another name.`;
  }
  if (/^[A-Za-z_]\w*$/.test(name)) return undefined;
  return `\`${name}\` is not a name. Use ASCII letters, digits and \`_\`, with no digit first.`;
}

function readTypeVariables(document: SpecDocument): Map<string, DType[]> {
  const { report } = document.source;
  const variables = new Map<string, DType[]>();
  let combinations = 1;
  for (const [name, types] of Object.entries(document.data.types ?? {})) {
    const isTaken = isDType(name) || isFunctionName(name);
    const fault = isTaken ? `\`${name}\` already names a type or a function.` : describeBadName(name);
    if (fault) report(document.keyAt("types", name), fault);
    types.forEach((type, index) => {
      if (!isDType(type)) report(document.valueAt("types", name, index), describeUnknownType(type, []));
    });
    const known = [...new Set(types.filter(isDType))];
    if (!fault) variables.set(name, known.length > 0 ? known : ["f32"]);
    combinations *= Math.max(known.length, 1);
  }
  if (combinations > LIMITS.typeBindings) {
    report(document.keyAt("types"), `The type variables have more than ${LIMITS.typeBindings} combinations.`);
    document.source.stopOnFaults();
  }
  return variables;
}

class DeclarationReader implements Declarations {
  readonly typeVariables: Map<string, DType[]>;
  readonly tensors = new Map<string, TensorEntry>();
  readonly params = new Map<string, ParamEntry>();
  readonly spoiled = new Set<string>();
  private readonly document: SpecDocument;

  constructor(document: SpecDocument) {
    this.document = document;
    this.typeVariables = readTypeVariables(document);
  }

  read(key: keyof typeof ROLES | "params", name: string, text: string): void {
    const { source } = this.document;
    const at = this.document.keyAt(key, name);
    const earlier = this.tensors.get(name) ?? this.params.get(name);
    const fault = earlier
      ? `\`${name}\` is declared twice: it is on line ${earlier.declared.place.line} too.`
      : describeBadName(name);
    if (fault) source.report(at, fault);
    const common = { name, text: text.trim(), place: source.place(at.start) };
    const isRead = !fault && (key === "params" ? this.readParam(common, at) : this.readTensor(key, common, at));
    if (!isRead) for (const word of [name, ...(text.match(/\w+/g) ?? [])]) this.spoiled.add(word);
  }

  private isKnownType({ name, at }: Name): boolean {
    if (isDType(name) || this.typeVariables.has(name)) return true;
    this.document.source.report(at, describeUnknownType(name, this.typeVariables.keys()));
    return false;
  }

  private refuse(path: Path, message: string): false {
    this.document.source.report(this.document.valueAt(...path), message);
    return false;
  }

  private readParam(common: Pick<DeclaredParam, "name" | "text" | "place">, at: Span): boolean {
    const path = ["params", common.name];
    if (/^\w+\s*\[/.test(common.text)) {
      return this.refuse(path, "A param is a scalar, with no shape. Declare a tensor under `inputs`.");
    }
    const syntax = parseAs("Param", this.document.snippet(...path), this.document.source.report);
    if (!syntax || !this.isKnownType(syntax.type)) return false;
    const declared = { ...common, type: syntax.type.name, optional: syntax.fallback !== null };
    this.params.set(common.name, { declared, syntax, at });
    return true;
  }

  private readTensor(
    key: keyof typeof ROLES,
    common: Pick<DeclaredTensor, "name" | "text" | "place">,
    at: Span,
  ): boolean {
    const { source } = this.document;
    const path = [key, common.name];
    if (/^\w+$/.test(common.text)) {
      return this.refuse(
        path,
        `A tensor needs a shape: \`${common.text}[M, N]\`, or \`${common.text}[]\` for no axes.`,
      );
    }
    const syntax = parseAs("Tensor", this.document.snippet(...path), source.report);
    if (!syntax || !this.isKnownType(syntax.type)) return false;
    if (syntax.shape.length > LIMITS.rank) return this.refuse(path, `A tensor has at most ${LIMITS.rank} axes.`);
    const [first] = syntax.shape;
    if (syntax.starred && first.kind !== "name") return this.refuse(path, "A star takes a bare size name, as in `*M`.");
    if (syntax.fallback && key !== "inputs") source.report(syntax.fallback.at, "Only an input can be optional.");
    const declared: DeclaredTensor = {
      ...common,
      role: ROLES[key],
      type: syntax.type.name,
      shapeText: syntax.shape.map((size) => source.quote(size.at)),
      ...(syntax.starred && first.kind === "name" ? { star: first.name } : {}),
      optional: syntax.fallback !== null && key === "inputs",
    };
    this.tensors.set(common.name, { declared, syntax, at });
    return true;
  }
}

export function readDeclarations(document: SpecDocument): Declarations {
  const { data, source } = document;
  const reader = new DeclarationReader(document);
  const keys = Object.keys(data).filter((key) => key === "params" || Object.hasOwn(ROLES, key));
  let count = 0;
  for (const key of keys as (keyof typeof ROLES | "params")[]) {
    for (const [name, text] of Object.entries(data[key] ?? {})) {
      if (++count > LIMITS.declarations) {
        source.report(document.keyAt(key, name), `There are more than ${LIMITS.declarations} tensors and params.`);
        source.stopOnFaults();
      }
      reader.read(key, name, text);
    }
  }
  if (Object.keys({ ...data.outputs, ...data.inouts }).length === 0) {
    source.report(document.keyAt(), "The operator has no result. Declare a tensor under `outputs` or `inouts`.");
  }
  const badName = data.name === "" ? undefined : describeBadName(data.name);
  if (badName) source.report(document.valueAt("name"), badName);
  return reader;
}
