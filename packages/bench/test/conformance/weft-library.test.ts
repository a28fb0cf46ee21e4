import { library } from "./library.ts";

await library("weft", "cpu");
