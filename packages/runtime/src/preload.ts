/** Builds ahead, for a provider whose toolchain is slow to start. */

import type { Spec } from "@einkorn/spec";
import { type CompileOptions, compile, REFERENCE_PROVIDER } from "./compile.ts";
import { resolveProvider } from "./request.ts";

/** Puts every combination of types in the cache, if that saves time. What fails is left for its own call to report. */
export async function preload(specs: readonly Spec[], options: CompileOptions): Promise<void> {
  if (options.provider === REFERENCE_PROVIDER || !(await resolveProvider(options)).provider.buildsTogether) return;
  await Promise.allSettled(specs.flatMap((spec) => spec.bindings().map((types) => compile(spec, options).load(types))));
}
