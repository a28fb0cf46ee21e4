/** Compile once, call many times. Nothing is built until a call shows which types it needs. */

import { DEFAULT_PROVIDER, type Loaded, providerNames } from "@einkorn/backends";
import { EinkornError, evaluate, type Operator, type Spec, type TypeBinding } from "@einkorn/spec";
import { cached } from "./cache.ts";
import { type Call, callerOf } from "./call.ts";
import { type Derivation, type DeriveOptions, derive } from "./derive.ts";
import { writeFiles } from "./files.ts";
import { type ProviderOptions, resolveProvider, resolveSpec, type SpecSource } from "./request.ts";

/** The evaluator, which runs the equations as they are written and has no kernels. */
export const REFERENCE_PROVIDER = "reference";

export interface CompileOptions extends ProviderOptions, DeriveOptions {}

/** What was made for one combination of types: the plan, the notes, the IR after each pass, and the source. */
export interface Artifact extends Derivation {
  /** The name of the generated file that holds the kernels. */
  readonly file: string;
  readonly source: string;
}

export interface Compiled {
  readonly spec: Spec;
  readonly provider: string;
  readonly call: Call;
  /** Builds one combination of types now, or takes it from the cache. A variable left out takes its first type. */
  load(types?: TypeBinding): Promise<Loaded>;
  /** Needs no toolchain and no device. */
  inspect(types?: TypeBinding): Promise<Artifact>;
}

/** Shares one result for each operator. A failure is not kept, so a call may succeed once its cause is mended. */
function perOperator<Result>(make: (operator: Operator) => Promise<Result>): (operator: Operator) => Promise<Result> {
  const results = new Map<Operator, Promise<Result>>();
  return (operator) => {
    let result = results.get(operator);
    if (!result) {
      result = make(operator);
      results.set(operator, result);
      result.catch(() => results.delete(operator));
    }
    return result;
  };
}

function compileReference(spec: Spec): Compiled {
  const load = async (): Promise<Loaded> => ({ call: async (input) => evaluate(spec, input) });
  return {
    spec,
    provider: REFERENCE_PROVIDER,
    call: callerOf(spec, load),
    load,
    inspect: async () => {
      throw new EinkornError(
        `The reference has no kernels. Choose one of the providers ${providerNames().join(", ")}.`,
      );
    },
  };
}

function compileKernels(spec: Spec, options: CompileOptions): Compiled {
  const print = perOperator(async (operator) => {
    const { provider, target } = await resolveProvider(options);
    const compilation = await derive(operator, provider.name, target, options);
    const unit = { spec, plans: [compilation.plan] };
    return { provider, target, compilation, unit, files: provider.print([unit], { target }) };
  });
  const load = perOperator(async (operator) => {
    const { provider, target, unit, files } = await print(operator);
    const folder = await cached([provider.name, await provider.toolchainKey(), target, [...files]], async (draft) => {
      await writeFiles(draft, files);
      await provider.build(draft, [unit], { target });
    });
    return provider.load(folder, unit, { target });
  });
  return {
    spec,
    provider: options.provider ?? DEFAULT_PROVIDER,
    load: async (types) => load(spec.bind(types)),
    call: callerOf(spec, load),
    async inspect(types) {
      const { provider, target, compilation, unit, files } = await print(spec.bind(types));
      const file = provider.kernelFile(unit, { target });
      return {
        ...compilation,
        printStage: (name) => compilation.printStage(name),
        file,
        source: files.get(file) ?? "",
      };
    },
  };
}

/** Every provider that `compile` takes. */
export function runnableProviders(): string[] {
  return [...providerNames(), REFERENCE_PROVIDER];
}

export function compile(source: SpecSource, options: CompileOptions = {}): Compiled {
  const { provider = DEFAULT_PROVIDER } = options;
  if (!runnableProviders().includes(provider)) {
    throw new EinkornError(`There is no provider "${provider}". Choose one of: ${runnableProviders().join(", ")}.`);
  }
  const spec = resolveSpec(source);
  return provider === REFERENCE_PROVIDER ? compileReference(spec) : compileKernels(spec, options);
}
