// Generates the statement parser and the schema validator, so that neither is compiled when a spec is loaded.

import { readFileSync, writeFileSync } from "node:fs";
import Ajv from "ajv";
import standalone from "ajv/dist/standalone/index.js";
import peggy from "peggy";

const inPackage = (path) => new URL(`../${path}`, import.meta.url);
const write = (path, code) => writeFileSync(inPackage(path), `// @ts-nocheck\n${code}\n`);

const grammar = readFileSync(inPackage("src/syntax/grammar.peggy"), "utf8");
const allowedStartRules = ["Statement", "Condition", "Tensor", "Param"];
write("src/syntax/parser.generated.ts", peggy.generate(grammar, { output: "source", format: "es", allowedStartRules }));

const ajv = new Ajv({ allErrors: true, verbose: true, allowUnionTypes: true, code: { source: true, esm: true } });
const schema = JSON.parse(readFileSync(inPackage("schema/operator.schema.json"), "utf8"));
write("src/file/validate.generated.ts", standalone(ajv, ajv.compile(schema)));
