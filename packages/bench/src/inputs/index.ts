export { type Case, describeSizes, sampleArguments } from "./case.ts";
export { inLayout, LAYOUTS, type Layout, placeAt } from "./views.ts";
export { usualTypes, workloadsFor } from "./workloads.ts";
