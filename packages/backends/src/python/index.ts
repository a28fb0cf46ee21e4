export * from "./environment.ts";
export * from "./names.ts";
export { kernelModuleName } from "./operator-module.ts";
export * from "./package-files.ts";
export * from "./signature.ts";
export { pythonParams } from "./wire.ts";
export * from "./worker.ts";
