export * from "./environment.ts";
export * from "./names.ts";
export * from "./package-files.ts";
export * from "./signature.ts";
export { pythonParams } from "./wire.ts";
export * from "./worker.ts";
