/** Target files: those that ship, and a user's own. */

import { readdirSync } from "node:fs";
import { basename, extname } from "node:path";
import { installPath, nearestName, quoted, readSpecText, Source } from "@einkorn/spec";
import { checkSystem } from "./check.ts";
import { readDlti } from "./dlti.ts";
import {
  type Entry,
  entriesOf,
  entry,
  FORMAT_VERSION,
  integer,
  lookUp,
  mapOf,
  NOWHERE,
  overlay,
  plain,
  type System,
  text,
} from "./system.ts";
import { readTargetYaml } from "./yaml.ts";

const MOST_BYTES = 256 * 1024;
const MLIR = /^\s*(\/\/|#dlti\.|[#!][\w$]+ *= *[#!a-z]|(builtin\.)?module\s|"builtin\.module")/;

export function shippedNames(): string[] {
  return readdirSync(installPath("targets"))
    .map((file) => basename(file, ".yaml"))
    .sort();
}

const shipped = new Map<string, System>();

export function shippedSystem(name: string): System {
  if (!shipped.has(name)) shipped.set(name, loadSystem(installPath("targets", `${name}.yaml`)));
  return shipped.get(name) as System;
}

export const firstDevice = (system: System): Entry => entriesOf(lookUp(system, "devices"))[0];

/** A device with `like: NAME` takes what it does not say from the shipped one. */
function completed(device: Entry, source: Source): Entry {
  const like = lookUp(device.value, "like");
  if (!like) return device;
  const name = String(plain(like));
  if (!shippedNames().includes(name)) {
    throw source.error([{ at: like.at, message: `\`like\` takes ${quoted(shippedNames(), "or")}.` }]);
  }
  const own = entriesOf(device.value).filter(({ key }) => key !== "like");
  const base = entriesOf(firstDevice(shippedSystem(name)).value);
  const inherited = base.map(({ key }) => key).filter((key) => !lookUp(device.value, key));
  for (const { key, at } of own.filter((each) => !base.some(({ key }) => key === each.key))) {
    const near = nearestName(key, inherited);
    if (near) source.report(at, `\`${key}\` would be ignored. Write \`${near}\`, or move it into a map of your own.`);
  }
  return { ...device, value: mapOf(overlay(base, own), device.value.at) };
}

/** Reads YAML or MLIR, or throws a `SpecError` with every fault. A system with no name takes the file's. */
export function parseSystem(contents: string, file = "<target>"): System {
  const source = new Source(contents.slice(0, MOST_BYTES), file);
  if (contents.length > MOST_BYTES)
    throw source.error([{ at: NOWHERE, message: `A target may have ${MOST_BYTES} bytes.` }]);
  const written = extname(file) === ".mlir" || MLIR.test(source.text) ? readDlti(source) : readTargetYaml(source);
  checkSystem(written, source);
  const devices = entriesOf(lookUp(written, "devices")).map((device) => completed(device, source));
  const name = basename(file, extname(file))
    .replace(/[^\w.-]/g, "_")
    .replace(/^[.-]/, "_");
  const stated = overlay([entry("version", integer(FORMAT_VERSION)), entry("name", text(name))], entriesOf(written));
  const system = mapOf(overlay(stated, [entry("devices", mapOf(devices))]));
  checkSystem(system, source);
  return system;
}

export const loadSystem = (file: string): System => parseSystem(readSpecText(file), file);
