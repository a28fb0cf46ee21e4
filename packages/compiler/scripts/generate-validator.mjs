// Generates the validator of target files, so that no schema is compiled when one is loaded.

import { writeValidator } from "../../spec/scripts/write-generated.mjs";

const inPackage = (path) => new URL(`../${path}`, import.meta.url);
writeValidator(inPackage("schema/target.schema.json"), inPackage("src/target/validate.generated.ts"));
