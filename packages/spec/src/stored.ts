/** A spec with its callees as plain data, for generated code that must stand without the files. */

import { checkSpec } from "./check/spec.ts";
import { SpecDocument } from "./file/document.ts";
import { Source } from "./file/source.ts";
import type { Spec } from "./spec.ts";

export interface StoredSpec {
  readonly name: string;
  readonly source: string;
  readonly callees: readonly StoredSpec[];
}

export function storeSpec({ name, source, callees }: Spec): StoredSpec {
  return { name, source, callees: callees.map(storeSpec) };
}

export function restoreSpec(stored: StoredSpec): Spec {
  const callees = new Map(stored.callees.map((callee) => [callee.name, restoreSpec(callee)]));
  return checkSpec(new SpecDocument(new Source(stored.source, `${stored.name}.yaml`)), {
    find: ({ name }) => callees.get(name),
    names: () => [...callees.keys()],
  });
}
