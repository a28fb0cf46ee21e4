/** The providers by name. Each is imported when it is first asked for. */

import { EinkornError } from "@einkorn/spec";
import type { Provider } from "./provider.ts";

const IMPORTS = new Map<string, () => Promise<Provider>>([
  ["c", async () => (await import("./c/index.ts")).cProvider],
  ["triton", async () => (await import("./triton/index.ts")).tritonProvider],
  ["bangc", async () => (await import("./bangc/index.ts")).bangcProvider],
  ["mojo", async () => (await import("./mojo/index.ts")).mojoProvider],
  ["cutile", async () => (await import("./cutile/index.ts")).cutileProvider],
  ["weft", async () => (await import("./weft/index.ts")).weftProvider],
]);

const loaded = new Set<Provider>();

export const DEFAULT_PROVIDER = "c";

export function providerNames(): string[] {
  return [...IMPORTS.keys()];
}

export async function loadProvider(name: string): Promise<Provider> {
  const importProvider = IMPORTS.get(name);
  if (!importProvider) {
    throw new EinkornError(`"${name}" is not a provider of kernels. Choose one of: ${providerNames().join(", ")}.`);
  }
  const provider = await importProvider();
  loaded.add(provider);
  return provider;
}

/** Ends the processes that providers have started. */
export async function closeProviders(): Promise<void> {
  await Promise.all([...loaded].map((provider) => provider.close()));
}
