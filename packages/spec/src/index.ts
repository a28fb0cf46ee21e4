export * from "./dtype.ts";
export * from "./errors.ts";
export * from "./install-path.ts";
export * from "./operator.ts";
