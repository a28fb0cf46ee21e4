import { library } from "./library.ts";

await library("c", "cpu");
