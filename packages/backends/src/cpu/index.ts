export * from "./code.ts";
export * from "./lower.ts";
export * from "./machine.ts";
export { Scalars, scalarType, WORKERS } from "./scalars.ts";
export * from "./scope.ts";
