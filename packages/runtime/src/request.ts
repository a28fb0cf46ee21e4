/** Turns what a caller names (a spec, a provider, a target) into the things themselves. */

import { DEFAULT_PROVIDER, type Health, loadProvider, type Provider } from "@einkorn/backends";
import { defaultTarget, namedTarget, type Target } from "@einkorn/compiler";
import { EinkornError, loadSpecs, type Spec } from "@einkorn/spec";

/** A checked spec, the path of a YAML file, or the name of a built-in operator. */
export type SpecSource = Spec | string;

export interface ProviderOptions {
  /** `c` if left out. */
  readonly provider?: string;
  /** The hardware to compile for, by name or as the path of a target file. The provider's own default if left out. */
  readonly target?: string | Target;
}

export function resolveSpec(source: SpecSource): Spec {
  if (typeof source !== "string") return source;
  const specs = loadSpecs([source]);
  if (specs.length !== 1) throw new EinkornError(`${source} holds ${specs.length} specs. Name one of them.`);
  return specs[0];
}

const KINDS = { cpu: "CPU", gpu: "GPU", scratchpad: "scratchpad" };

export async function resolveProvider(options: ProviderOptions): Promise<{ provider: Provider; target: Target }> {
  const provider = await loadProvider(options.provider ?? DEFAULT_PROVIDER);
  const usual = namedTarget(provider.defaultTarget);
  const given = options.target ?? defaultTarget(usual);
  const target = typeof given === "string" ? namedTarget(given, usual.kind) : given;
  if (target.kind !== usual.kind) {
    throw new EinkornError(
      `The provider ${provider.name} writes ${KINDS[usual.kind]} kernels, but the target ${target.name} is a ` +
        `${KINDS[target.kind]}. Choose a target such as ${provider.defaultTarget}, or another provider.`,
    );
  }
  return { provider, target };
}

/** Throws, with the remedy, unless the provider's kernels can run here, on hardware or in an emulator. */
export async function requireHealthy(provider: Provider): Promise<Health> {
  const health = await provider.doctor();
  if (health.runs !== "unavailable") return health;
  throw new EinkornError(`The provider ${provider.name} cannot run here. ${health.remedy ?? ""}`.trim());
}
