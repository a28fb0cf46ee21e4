import { library } from "./library.ts";

await library("cutile", "gpu");
