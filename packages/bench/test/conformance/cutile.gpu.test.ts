import { describe } from "vitest";
import { builtFunctions } from "./built-functions.ts";
import { subjectFor } from "./harness.ts";
import { library } from "./library.ts";
import { conformance } from "./suite.ts";

// The provider takes the GPU by itself where there is one.
describe("conformance", () => conformance("cutile"));
describe("library", () => library("cutile", "gpu"));
describe("built functions", async () => builtFunctions(await subjectFor("cutile")));
