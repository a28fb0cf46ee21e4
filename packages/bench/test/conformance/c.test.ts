import { conformance } from "./suite.ts";

await conformance("c");
