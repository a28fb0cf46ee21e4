import { library } from "./library.ts";

await library("bangc", "gpu");
