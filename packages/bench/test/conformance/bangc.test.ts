import { builtFunctions } from "./built-functions.ts";
import { subjectFor } from "./harness.ts";
import { conformance } from "./suite.ts";

await conformance("bangc");
builtFunctions(await subjectFor("bangc"));
