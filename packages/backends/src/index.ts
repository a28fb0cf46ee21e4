export * from "./provider.ts";
export * from "./python/index.ts";
export * from "./registry.ts";
export * from "./user-cache.ts";
