import { describe } from "vitest";
import { specFaults } from "./faults.ts";
import { conformance } from "./suite.ts";

describe("faulty specs", specFaults);
await conformance("reference");
