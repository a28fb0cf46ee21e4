import { homedir } from "node:os";
import { join, resolve } from "node:path";

function systemCacheFolder(): string {
  if (process.env.XDG_CACHE_HOME) return process.env.XDG_CACHE_HOME;
  return process.platform === "darwin" ? join(homedir(), "Library", "Caches") : join(homedir(), ".cache");
}

/** A path in the folder where Einkorn keeps what it can make again. `EINKORN_CACHE` moves that folder. */
export function userCacheFolder(...parts: string[]): string {
  return resolve(process.env.EINKORN_CACHE || join(systemCacheFolder(), "einkorn"), ...parts);
}

/** `EINKORN_BUILD_CACHE` moves what builds leave behind, and not the toolchains. */
export function buildCacheFolder(...parts: string[]): string {
  return resolve(process.env.EINKORN_BUILD_CACHE || userCacheFolder(), ...parts);
}

/** For what a provider shares between its builds, such as objects. It is cleared with the kernels. */
export function kernelCacheFolder(...parts: string[]): string {
  return buildCacheFolder("kernel-parts", ...parts);
}
