/** Builds ahead, for a provider whose toolchain is slow to start. */

import { type CompileOptions, compile, REFERENCE_PROVIDER } from "./compile.ts";
import { resolveProvider, resolveSpec, type SpecSource } from "./request.ts";

/** Puts every combination of types in the cache, if that saves time. What fails is left for its own call to report. */
export async function preload(sources: readonly SpecSource[], options: CompileOptions): Promise<void> {
  if (options.provider === REFERENCE_PROVIDER || !(await resolveProvider(options)).provider.buildsTogether) return;
  await Promise.allSettled(
    sources.map(resolveSpec).flatMap((spec) => spec.bindings().map((types) => compile(spec, options).load(types))),
  );
}
