/** A spec file as data that fits the schema, with the place of each entry. */

import type { ErrorObject } from "ajv";
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, type Pair } from "yaml";
import type { OnnxGraph } from "../extras.ts";
import { LIMITS } from "../limits.ts";
import type { Span } from "../syntax/ast.ts";
import { nearestName, quoted, suggestion } from "../wording.ts";
import type { Snippet, Source } from "./source.ts";
import validate from "./validate.generated.ts";
import { parseYaml, spanOf } from "./yaml.ts";

type Entries<Value = string> = Readonly<Record<string, Value>>;
export type Path = readonly (string | number)[];

export interface WorkloadData {
  readonly name?: string;
  readonly device: "cpu" | "gpu";
  readonly sizes: Entries<number>;
  readonly types?: Entries;
  readonly params?: Entries<number | boolean>;
  readonly samplers?: Entries;
}

export interface SpecData {
  readonly name: string;
  readonly summary?: string;
  readonly types?: Entries<readonly string[]>;
  readonly inputs?: Entries;
  readonly inouts?: Entries;
  readonly params?: Entries;
  readonly outputs?: Entries;
  readonly locals?: Entries;
  readonly requires?: readonly string[];
  readonly compute: string;
  readonly layouts?: Entries;
  readonly view?: boolean;
  readonly workloads?: readonly WorkloadData[];
  readonly samplers?: Entries;
  readonly tolerance?: Entries<number>;
  readonly reference?: string;
  readonly onnx?: OnnxGraph;
}

/** A fault under one of these keys would show up again as faults in the statements, so checking stops there. */
const CORE_KEYS = ["types", "inputs", "inouts", "params", "outputs", "locals", "compute"];

export class SpecDocument {
  readonly source: Source;
  readonly data: SpecData;
  private readonly yaml: Document;
  private readonly pairs = new WeakMap<Node, Map<unknown, Pair>>();

  constructor(source: Source) {
    this.source = source;
    this.yaml = parseYaml(source);
    this.data = this.validated(this.toData());
    for (const key of ["compute", "reference"] as const) this.checkNotFolded(key);
  }

  private find(path: Path): { key?: Node; value?: Node } {
    let [key, value]: unknown[] = [undefined, this.yaml.contents];
    for (const step of path) {
      if (isSeq(value)) [key, value] = [undefined, value.items[Number(step)]];
      else if (isMap(value)) {
        const pairs = this.pairs.get(value) ?? new Map(value.items.map((pair) => [String(pair.key), pair]));
        this.pairs.set(value, pairs);
        [key, value] = [pairs.get(step)?.key, pairs.get(step)?.value];
      }
      if (isAlias(value)) value = value.resolve(this.yaml);
    }
    return { key: isNode(key) ? key : undefined, value: isNode(value) ? value : undefined };
  }

  keyAt(...path: Path): Span {
    const { key, value } = this.find(path);
    return spanOf(key ?? value);
  }

  valueAt(...path: Path): Span {
    const { key, value } = this.find(path);
    return spanOf(value && spanOf(value).end > spanOf(value).start ? value : key);
  }

  snippet(...path: Path): Snippet {
    const { value } = this.find(path);
    const { start, end } = spanOf(value);
    const isBlock = isScalar(value) && value.type?.startsWith("BLOCK");
    const afterHeader = isBlock ? start + this.source.text.slice(start, end).search(/\n|$/) : start;
    return this.source.snippet(isScalar(value) ? String(value.value) : "", { start: afterHeader, end });
  }

  private toData(): unknown {
    const summary = this.find(["summary"]).value;
    if (isScalar(summary) && summary.type === "PLAIN") summary.value = summary.source;
    try {
      const data: unknown = this.yaml.toJS({ maxAliasCount: 2 * LIMITS.yamlAliases });
      if (!isMap(this.yaml.contents)) return data;
      return Object.fromEntries(
        Object.entries(data as object).filter(([key, value]) => value !== null || !isKnown(key)),
      );
    } catch (error) {
      if (!(error instanceof ReferenceError)) throw error;
      const message = `The YAML aliases expand to more than ${2 * LIMITS.yamlAliases} copies. Write the entries out.`;
      throw this.source.error([{ at: { start: 0, end: 1 }, message }]);
    }
  }

  /** Reports what does not fit the schema, and drops it where the rest can be checked without it. */
  private validated(data: unknown): SpecData {
    if (validate(data)) return data as SpecData;
    const errors = (validate as unknown as { errors: ErrorObject[] }).errors;
    const spoiled = errors.map((error) => this.reportSchemaError(error));
    if (spoiled.some((key) => key === undefined || CORE_KEYS.includes(key))) this.source.stopOnFaults();
    const kept = Object.entries(data as object).filter(([key]) => !spoiled.includes(key));
    return { name: "", ...Object.fromEntries(kept) } as SpecData;
  }

  /** Gives the key of the file that the fault spoils. */
  private reportSchemaError({ keyword, instancePath, params, parentSchema }: ErrorObject): string | undefined {
    const path = instancePath.split("/").slice(1).map(unescapePointer);
    if (keyword === "additionalProperties") {
      const key: string = params.additionalProperty;
      const known = Object.keys(parentSchema?.properties);
      const hint = suggestion(key, known, `The keys are ${quoted(known)}.`);
      this.source.report(this.keyAt(...path, key), `Unknown key \`${key}\`.${hint}`);
      return path[0] ?? nearestName(key, known) ?? key;
    }
    if (keyword === "required") {
      this.source.report(this.keyAt(...path), `The key \`${params.missingProperty}\` is missing.`);
      return path[0] ?? params.missingProperty;
    }
    const subject = path.length === 0 ? "A spec" : `\`${path.join(".").replace(/\.(\d+)\b/g, "[$1]")}\``;
    this.source.report(this.valueAt(...path), `${subject} must be ${parentSchema?.description}.`);
    return path[0];
  }

  private checkNotFolded(key: "compute" | "reference"): void {
    const { value } = this.find([key]);
    if (!isScalar(value) || value.type === "BLOCK_LITERAL" || this.data[key] === undefined) return;
    const countLines = (text: string): number => text.split("\n").filter((line) => line.trim() !== "").length;
    const { start, end } = spanOf(value);
    const written = countLines(this.source.text.slice(start, end)) - Number(value.type === "BLOCK_FOLDED");
    if (countLines(String(value.value)) >= written) return;
    const cause = value.type === "BLOCK_FOLDED" ? "After `>`" : "Without `|`";
    this.source.report(this.valueAt(key), `${cause}, YAML joins these lines into one. Write \`${key}: |\`.`);
    this.source.stopOnFaults();
  }
}

function isKnown(key: string): boolean {
  return [
    ...CORE_KEYS,
    "name",
    "summary",
    "requires",
    "layouts",
    "view",
    "workloads",
    "samplers",
    "tolerance",
    "reference",
    "onnx",
  ].includes(key);
}

function unescapePointer(step: string): string {
  return step.replaceAll("~1", "/").replaceAll("~0", "~");
}
