/** Turns the words of a command line into specs, types and values. What does not fit is a usage error. */

import {
  ArgumentError,
  DTYPES,
  type DType,
  EinkornError,
  findSpecs,
  isDType,
  loadSpecs,
  nearestName,
  type Scalar,
  type Spec,
  SpecError,
} from "@einkorn/spec";
import { UsageError } from "./outcome.ts";

/** Runs a look-up of something that the user named. */
export async function named<Result>(lookUp: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await lookUp();
  } catch (error) {
    throw error instanceof EinkornError && !(error instanceof SpecError) ? new UsageError(error.message) : error;
  }
}

export function choice(what: string, given: string, known: readonly string[]): string {
  if (known.includes(given)) return given;
  const nearest = nearestName(given, known);
  const guess = nearest ? ` Did you mean ${nearest}?` : "";
  throw new UsageError(`There is no ${what} "${given}".${guess} Choose one of: ${known.join(", ")}.`);
}

export async function specsNamed(names: readonly string[]): Promise<Spec[]> {
  return loadSpecs(await named(() => findSpecs([...names])));
}

export async function specNamed(name: string): Promise<Spec> {
  const files = await named(() => findSpecs([name]));
  if (files.length !== 1) throw new UsageError(`${name} holds ${files.length} specs. This command takes one.`);
  return loadSpecs(files)[0];
}

export function parseDType(text: string | undefined): DType | undefined {
  return text === undefined ? undefined : (choice("type", text, Object.keys(DTYPES)) as DType);
}

/** Splits each `name=value` of a repeated option. */
export function parsePairs(option: string, pairs: readonly string[] = []): Map<string, string> {
  const values = new Map<string, string>();
  for (const pair of pairs) {
    const [, name, value] = /^(\w+)=(.+)$/s.exec(pair) ?? [];
    if (!name) throw new UsageError(`${option} takes name=value, not "${pair}".`);
    if (values.has(name)) throw new UsageError(`${option} gives ${name} twice. Keep one.`);
    values.set(name, value);
  }
  return values;
}

const WORDS = new Map<string, Scalar>([
  ["true", true],
  ["false", false],
  ["inf", Number.POSITIVE_INFINITY],
  ["-inf", Number.NEGATIVE_INFINITY],
  ["nan", Number.NaN],
]);

function parseScalar(text: string): Scalar | undefined {
  if (/^[+-]?\d+$/.test(text)) return BigInt(text);
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number(text);
  return WORDS.get(text.toLowerCase());
}

/** The values of `--set`, as the params of `spec`. */
export function parseParams(spec: Spec, pairs: ReadonlyMap<string, string>): Record<string, Scalar> {
  const entries = [...pairs].map(([name, text]): [string, Scalar] => {
    const param = spec.params.find((declared) => declared.name === name);
    if (!param) {
      const known = spec.params.map((declared) => declared.name).join(", ");
      throw new UsageError(`${spec.name} has no param "${name}". ${known ? `It has: ${known}.` : "It has none."}`);
    }
    const value = parseScalar(text);
    const kind = isDType(param.type) ? DTYPES[param.type].kind : undefined;
    const refuse = (wanted: string): never => {
      throw new UsageError(`The param ${name} takes ${wanted}, not "${text}".`);
    };
    if (kind === "bool") return [name, typeof value === "boolean" ? value : refuse("true or false")];
    if (value === undefined || (kind && typeof value === "boolean")) return refuse("a number");
    if (kind === "float") return [name, typeof value === "bigint" ? Number(text) : value];
    return [name, kind && typeof value !== "bigint" ? refuse("a whole number") : value];
  });
  return Object.fromEntries(entries);
}

/** For options that only a run's specs can show to be wrong, such as a workload that none of them has. */
export function refusedAsUsage(error: unknown): never {
  throw error instanceof ArgumentError ? new UsageError(error.message) : error;
}
