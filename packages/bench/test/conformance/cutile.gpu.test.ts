import { describe } from "vitest";
import { library } from "./library.ts";
import { conformance } from "./suite.ts";

// The provider takes the GPU by itself where there is one.
describe("conformance", () => conformance("cutile"));
describe("library", () => library("cutile", "gpu"));
