export * from "./dtu/machine.ts";
export * from "./scanner.ts";
