export { closeProviders, type Loaded } from "@einkorn/backends";
export * from "./build.ts";
export { cacheFolder, clearCache } from "./cache.ts";
export * from "./compile.ts";
export { attempt, makeFolder, replaceFile } from "./files.ts";
export * from "./request.ts";
export * from "./safetensors.ts";
