/** A system as the attributes of an MLIR module, both ways. */

import type { Source } from "@einkorn/spec";
import { MlirReader } from "./mlir-reader.ts";
import { type Attribute, DATA_LAYOUT, type Entry, entry, mapOf, type System } from "./system.ts";

/** The attribute of the module that holds each key of a system. */
const ATTRIBUTES: Readonly<Record<string, string>> = {
  version: "einkorn.version",
  name: "einkorn.name",
  summary: "einkorn.summary",
  devices: "dlti.target_system_spec",
  [DATA_LAYOUT]: "dlti.dl_spec",
  properties: "dlti.map",
};

function readModule(reader: MlirReader): Entry[] {
  reader.readAliases();
  if (reader.peek("#dlti.target_system_spec")) {
    const devices = reader.attribute();
    reader.expectEnd();
    return [entry("devices", devices)];
  }
  if (reader.take('"builtin.module"')) {
    while (reader.peek(/[(<]/y)) reader.skipBrackets();
  } else {
    reader.expect(/(builtin\.)?module\b/y, "`module` or `#dlti.target_system_spec`");
    reader.take(/@[\w$.]+/y);
    reader.expect("attributes");
  }
  reader.expect("{");
  const found = reader.list("}", () => ({ name: reader.name(), value: reader.take("=") && reader.attribute() }));
  // The module's body, and its other attributes, say nothing of the hardware.
  return Object.entries(ATTRIBUTES).flatMap(([key, wanted]) =>
    found.flatMap(({ name, value }) => (name === wanted && value ? entry(key, value) : [])),
  );
}

export function readDlti(source: Source): Attribute {
  return source.locating(() => mapOf(readModule(new MlirReader(source.text))));
}

function quote(value: string): string {
  const hex = (character: string): string =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "\\$&");
  return `"${value.replace(/["\\\p{Cc}]/gu, hex)}"`;
}

function formAt(path: readonly string[]): string {
  if (path[0] === "devices" && path.length <= 2) return path.length === 1 ? "target_system_spec" : "target_device_spec";
  return path.at(-1) === DATA_LAYOUT && path.length === (path[0] === "devices" ? 3 : 1) ? "dl_spec" : "map";
}

function printValue({ key, isType, value }: Entry, path: readonly string[]): string {
  const isAlignment = (item: Attribute): boolean => item.kind === "integer" && item.type === "i64" && item.value >= 0n;
  const printed = printAttribute(value, [...path, key]);
  const isDense = isType && formAt(path) === "dl_spec" && value.kind === "list" && value.items.every(isAlignment);
  return isDense && value.items.length > 0 ? `dense<${printed}> : vector<${value.items.length}xi64>` : printed;
}

function printAttribute(attribute: Attribute, path: readonly string[]): string {
  switch (attribute.kind) {
    case "integer":
      return attribute.type === "i64" ? `${attribute.value}` : `${attribute.value} : ${attribute.type}`;
    case "float":
      return `${attribute.value.toExponential().replace(/^(-?\d)e/, "$1.0e")} : ${attribute.type}`;
    case "string":
      return quote(attribute.value);
    case "list":
      return `[${attribute.items.map((item) => printAttribute(item, [...path, ""])).join(", ")}]`;
    case "map": {
      const pairs = attribute.entries.map(
        (each) => `${each.isType ? each.key : quote(each.key)} = ${printValue(each, path)}`,
      );
      const margin = path.includes("") ? "" : `\n${"  ".repeat(path.length + 1)}`;
      return `#dlti.${formAt(path)}<${pairs.map((pair) => margin + pair).join(margin ? "," : ", ")}>`;
    }
    default:
      return String(attribute.value);
  }
}

export function printDlti(system: System): string {
  const lines = system.entries.map((each) => `  ${ATTRIBUTES[each.key]} = ${printValue(each, [])}`);
  return `module attributes {\n${lines.join(",\n")}\n} {\n}\n`;
}
