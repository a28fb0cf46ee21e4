/**
 * A system as YAML, both ways. What YAML has no word for is spelled as a call.
 *
 *   width: ui32(128)     →   "width" = 128 : ui32
 *   i32: mlir(unit)      →   i32 = unit
 *   string(i32): 4       →   "i32" = 4
 */

import { parseYaml, type Source, spanOf } from "@einkorn/spec";
import { Document, isAlias, isMap, isScalar, isSeq, type Node, parse, type Scalar, visit } from "yaml";
import { isMlirAttribute } from "./mlir-reader.ts";
import { type Attribute, type Entry, FLOAT_TYPE, INTEGER_TYPE, mapOf, type System } from "./system.ts";

const CALL = /^(string|mlir|index|[su]?i\d+|b?f\d+)\((.*)\)$/s;
const MOST_VALUES = 100_000;

const isScalarType = (key: string): boolean => INTEGER_TYPE.test(key) || FLOAT_TYPE.test(key);

/** The top mapping, that of the devices and each device's own take only strings as keys. */
const takesTypes = (path: readonly string[]): boolean => path.length > 0 && (path[0] !== "devices" || path.length > 2);

function readScalar(node: Scalar, source: Source): Attribute {
  const { value } = node;
  const at = spanOf(node);
  const written = String(node.source);
  if (typeof value === "boolean") return { kind: "bool", value, at };
  if (typeof value === "number") {
    if (/^([+-]?\d+|0[xo]\w+)$/.test(written)) return { kind: "integer", value: BigInt(written), type: "i64", at };
    return { kind: "float", value, type: "f64", at };
  }
  if (value === null) source.report(at, "A value is missing here.");
  const [, call, inner] = CALL.exec(String(value)) ?? [];
  if (!call || call === "string") return { kind: "string", value: inner ?? String(value), at };
  if (call === "mlir" && isMlirAttribute(inner)) return { kind: "mlir", value: inner, at };
  if (INTEGER_TYPE.test(call) && /^-?\d+$/.test(inner))
    return { kind: "integer", value: BigInt(inner), type: call, at };
  if (FLOAT_TYPE.test(call) && /\d/.test(inner)) return { kind: "float", value: Number(inner), type: call, at };
  source.report(at, `\`${inner}\` is no value of \`${call}\`. If this is text, write \`string(${value})\`.`);
  return { kind: "string", value: inner, at };
}

export function readTargetYaml(source: Source): Attribute {
  const document = parseYaml(source);
  let values = 0;
  const read = (given: unknown, path: readonly string[], parent: Node | null): Attribute => {
    const node = isAlias(given) ? given.resolve(document) : given;
    const at = spanOf((node as Node | null) ?? parent);
    if (++values > MOST_VALUES || path.length > 32) {
      throw source.error([{ at, message: `The YAML aliases expand past ${MOST_VALUES} values, or 32 levels.` }]);
    }
    if (isSeq(node)) return { kind: "list", items: node.items.map((item) => read(item, [...path, ""], node)), at };
    if (isScalar(node)) return readScalar(node, source);
    if (!isMap(node)) throw source.error([{ at, message: "A value is missing here." }]);
    const entries = node.items.map((pair): Entry => {
      const written = String((pair.key as Scalar).value);
      const [, call, inner] = /^(string|mlir)\((.*)\)$/s.exec(written) ?? [];
      const key = inner ?? written;
      const keyAt = spanOf(pair.key as Node);
      if (call === "mlir" && !isMlirAttribute(key)) source.report(keyAt, `\`${key}\` is no type of MLIR.`);
      const isType = call ? call === "mlir" : takesTypes(path) && isScalarType(key);
      return { key, isType, at: keyAt, value: read(pair.value, [...path, key], pair.key as Node) };
    });
    return mapOf(entries, at);
  };
  return read(document.contents, [], null);
}

function dataOf(attribute: Attribute, path: readonly string[]): unknown {
  switch (attribute.kind) {
    case "map": {
      const spelled = ({ key, isType }: Entry): string => {
        if (isType) return isScalarType(key) ? key : `mlir(${key})`;
        return CALL.test(key) || (takesTypes(path) && isScalarType(key)) ? `string(${key})` : key;
      };
      return new Map(attribute.entries.map((each) => [spelled(each), dataOf(each.value, [...path, each.key])]));
    }
    case "list":
      return attribute.items.map((item) => dataOf(item, [...path, ""]));
    case "integer":
    case "float": {
      const { kind, type, value } = attribute;
      const isBare = kind === "integer" ? type === "i64" : type === "f64" && !Number.isInteger(value);
      return isBare ? value : `${type}(${value})`;
    }
    case "mlir":
      return `mlir(${attribute.value})`;
    case "string":
      return CALL.test(attribute.value) ? `string(${attribute.value})` : attribute.value;
    case "bool":
      return attribute.value;
  }
}

export function printTargetYaml(system: System): string {
  const document = new Document(dataOf(system, []));
  visit(document, {
    Seq(_key, list) {
      list.flow = list.items.every(isScalar);
      for (const item of list.items) if (isMap(item)) item.flow = true;
    },
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
}

/** What the YAML holds, as plain objects. */
export const systemData = (system: System): object => parse(printTargetYaml(system));
