export * from "./instructions.ts";
export * from "./lower.ts";
