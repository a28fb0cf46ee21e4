export * from "./benchmark.ts";
export * from "./inputs/index.ts";
export { Torch } from "./peers/torch.ts";
export * from "./results.ts";
export * from "./save.ts";
export * from "./summary.ts";
export * from "./units.ts";
export * from "./verify/index.ts";
