/** What a generated `node-ops/index.js` imports. Builds that users keep call this, so it only ever gains formats. */

import { fileURLToPath } from "node:url";
import { type LaunchOptions, type Loaded, loadProvider } from "@einkorn/backends";
import { EinkornError, restoreSpec, type Scalar, type Spec, type StoredSpec, type Tensor } from "@einkorn/spec";
import { type Call, callerOf } from "../call.ts";
import { MODULE_FORMAT } from "./print.ts";

export interface BuiltFolder {
  readonly format: number;
  readonly provider: string;
  readonly folder: URL;
}

/** Takes the tensors and the params in one object. */
export type BuiltOperator = (
  input: Readonly<Record<string, Tensor | readonly Tensor[] | Scalar | undefined>>,
  options?: LaunchOptions,
) => Promise<Record<string, Tensor>>;

async function loadFrom({ provider: name, folder }: BuiltFolder, spec: Spec): Promise<Loaded> {
  const provider = await loadProvider(name);
  if (!provider.loadBuilt) throw new EinkornError(`Node cannot call a build of the provider ${name}.`);
  return provider.loadBuilt(fileURLToPath(folder), spec);
}

function openOperator(built: BuiltFolder, stored: StoredSpec): BuiltOperator {
  const spec = restoreSpec(stored);
  const paramNames = new Set(spec.params.map(({ name }) => name));
  let loaded: Loaded | undefined;
  const call: Call = callerOf(spec, async () => {
    loaded ??= await loadFrom(built, spec);
    return loaded;
  });
  return (input, options) => {
    const tensors: Record<string, Tensor> = {};
    const params: Record<string, Scalar> = {};
    let lists: Record<string, Tensor[]> | undefined;
    for (const name in input) {
      if (input[name] === undefined) continue;
      if (paramNames.has(name)) params[name] = input[name] as Scalar;
      else if (Array.isArray(input[name])) lists = { ...lists, [name]: input[name] };
      else tensors[name] = input[name] as Tensor;
    }
    return call({ tensors, lists, params, outputs: options?.outputs, background: options?.background });
  };
}

/** An operator's spec is checked, and the library loaded, at its first call. */
export function openBuilt(built: BuiltFolder): (stored: StoredSpec) => BuiltOperator {
  if (built.format > MODULE_FORMAT) {
    throw new EinkornError(`${fileURLToPath(built.folder)} was built by a later Einkorn. Update, or build it again.`);
  }
  return (stored) => {
    let operator: BuiltOperator | undefined;
    return (input, options) => {
      operator ??= openOperator(built, stored);
      return operator(input, options);
    };
  };
}
