// Generates the statement parser and the schema validator, so that neither is compiled when a spec is loaded.

import { readFileSync } from "node:fs";
import peggy from "peggy";
import { writeGenerated, writeValidator } from "./write-generated.mjs";

const inPackage = (path) => new URL(`../${path}`, import.meta.url);

const grammar = readFileSync(inPackage("src/syntax/grammar.peggy"), "utf8");
const allowedStartRules = ["Statement", "Condition", "Tensor", "Param"];
const parser = peggy.generate(grammar, { output: "source", format: "es", allowedStartRules });
writeGenerated(inPackage("src/syntax/parser.generated.ts"), parser);
writeValidator(inPackage("schema/operator.schema.json"), inPackage("src/file/validate.generated.ts"));
