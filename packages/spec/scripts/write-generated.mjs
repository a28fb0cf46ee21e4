import { readFileSync, writeFileSync } from "node:fs";
import Ajv from "ajv";
import standalone from "ajv/dist/standalone/index.js";

export const writeGenerated = (file, code) => writeFileSync(file, `// @ts-nocheck\n${code}\n`);

export function writeValidator(schemaFile, file) {
  const ajv = new Ajv({ allErrors: true, verbose: true, allowUnionTypes: true, code: { source: true, esm: true } });
  writeGenerated(file, standalone(ajv, ajv.compile(JSON.parse(readFileSync(schemaFile, "utf8")))));
}
