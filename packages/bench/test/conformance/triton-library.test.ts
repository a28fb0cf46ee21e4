import { library } from "./library.ts";

await library("triton", "gpu");
