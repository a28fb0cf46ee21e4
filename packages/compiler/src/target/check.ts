/** Reports where a system breaks DLTI's rules, or does not fit the schema. */

import { nearestName, quoted, type Source, suggestion } from "@einkorn/spec";
import type { ErrorObject } from "ajv";
import { type Attribute, DATA_LAYOUT, entriesOf, lookUp, plain } from "./system.ts";
import validate from "./validate.generated.ts";

/** The keys of a data layout that MLIR knows. It refuses any other that starts with `dlti.`. */
const DLTI_KEYS = [
  "endianness",
  "stack_alignment",
  "mangling_mode",
  "default_memory_space",
  "alloca_memory_space",
  "program_memory_space",
  "global_memory_space",
  "function_pointer_alignment",
  "legal_int_widths",
].map((key) => `dlti.${key}`);

function fitsType(value: bigint, type: string): boolean {
  const bits = type === "index" ? 64 : Number(type.replace(/\D/g, ""));
  const [signed, unsigned] = [BigInt.asIntN(bits, value) === value, BigInt.asUintN(bits, value) === value];
  return type.startsWith("ui") ? unsigned : type.startsWith("si") || type === "index" ? signed : signed || unsigned;
}

function checkValues(attribute: Attribute, source: Source): void {
  if (attribute.kind === "integer" && !fitsType(attribute.value, attribute.type)) {
    source.report(attribute.at, `${attribute.value} does not fit \`${attribute.type}\`.`);
  }
  if (attribute.kind === "float" && !Number.isFinite(attribute.value))
    source.report(attribute.at, "This is not a finite number.");
  if (attribute.kind === "list") for (const item of attribute.items) checkValues(item, source);
  const seen = new Set<string>();
  for (const { key, isType, at, value } of entriesOf(attribute)) {
    const reported = (): boolean => source.faults.some((fault) => fault.at.start === at.start);
    if (key === "") source.report(at, "A key may not be empty.");
    else if (seen.has(`${isType} ${key}`) && !reported()) source.report(at, `The key \`${key}\` is repeated.`);
    seen.add(`${isType} ${key}`);
    checkValues(value, source);
  }
}

function checkDataLayout(layout: Attribute | undefined, source: Source): void {
  for (const { key, isType, at, value } of entriesOf(layout)) {
    if (key.startsWith("dlti.") && !DLTI_KEYS.includes(key)) {
      source.report(at, `DLTI has no key \`${key}\`.${suggestion(key, DLTI_KEYS)}`);
    }
    const [required, preferred] = isType && /^\w+\d$/.test(key) && value.kind === "list" ? value.items : [];
    if (preferred && Number(plain(preferred)) < Number(plain(required))) {
      source.report(value.at, "The preferred alignment may not be less than the required one.");
    }
  }
}

function reportSchemaError(system: Attribute, error: ErrorObject, source: Source): void {
  const { keyword, instancePath, params, parentSchema } = error;
  const path = instancePath
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const faulty = path.reduce(
    (outer, step) => (outer.kind === "list" ? outer.items[Number(step)] : lookUp(outer, step)) ?? outer,
    system,
  );
  const known = Object.keys(parentSchema?.properties ?? {});
  const keyAt = (key: string | undefined) => entriesOf(faulty).find((entry) => entry.key === key)?.at ?? faulty.at;
  if (keyword === "additionalProperties") {
    const key: string = params.additionalProperty;
    source.report(keyAt(key), `Unknown key \`${key}\`.${suggestion(key, known, `The keys are ${quoted(known)}.`)}`);
  } else if (keyword === "required") {
    const strangers = entriesOf(faulty).flatMap(({ key }) => (known.includes(key) ? [] : key));
    const near = nearestName(params.missingProperty, strangers);
    source.report(
      keyAt(near),
      `The key \`${params.missingProperty}\` is missing.${near ? ` Is \`${near}\` meant to be it?` : ""}`,
    );
  } else if (keyword !== "if") {
    const subject = path.length === 0 ? "A target" : `\`${path.join(".")}\``;
    source.report(faulty.at, `${subject} must be ${parentSchema?.description ?? "a mapping"}.`);
  }
}

export function checkSystem(system: Attribute, source: Source): void {
  checkValues(system, source);
  const devices = lookUp(system, "devices");
  const owners = entriesOf(devices).map(({ value }) => value);
  for (const { key, isType, at } of [system, devices, ...owners].flatMap(entriesOf)) {
    if (isType) source.report(at, `A system and its devices take only strings as keys, and \`${key}\` is a type.`);
  }
  for (const owner of [system, ...owners]) checkDataLayout(lookUp(owner, DATA_LAYOUT), source);
  if (!validate(plain(system))) {
    for (const error of (validate as unknown as { errors: ErrorObject[] }).errors)
      reportSchemaError(system, error, source);
  }
  source.stopOnFaults();
}
