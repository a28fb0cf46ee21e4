/** Applies the rules of the source tree to every package, tests apart. */

import { readdirSync, readFileSync, statSync } from "node:fs";
import { findSpecs, installPath, loadSpecs } from "@einkorn/spec";
import layers from "../layers.json";
import { importFaults, operatorNameFaults } from "./rules.ts";

const operators = loadSpecs(findSpecs([installPath("operators")])).map((spec) => spec.name);
const files = readdirSync(installPath("packages"), { recursive: true, encoding: "utf8" })
  .map((path) => `packages/${path}`)
  .filter((path) => /^packages\/[^/]+\/src\//.test(path) && !/\.generated\.|__pycache__/.test(path))
  .filter((path) => statSync(installPath(path)).isFile())
  .map((path) => ({ path, text: readFileSync(installPath(path), "utf8") }));

const faults = files.flatMap((file) => [...importFaults(file, layers), ...operatorNameFaults(file, operators)]);
console.log(faults.length > 0 ? faults.join("\n") : `${files.length} files import one way and name no operator.`);
process.exitCode = faults.length > 0 ? 1 : 0;
