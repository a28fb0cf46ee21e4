/** Pairs of calls of one operator, the second of which is larger. */

import type { Spec } from "@einkorn/spec";
import type { Case } from "../../src/inputs/case.ts";
import { Random } from "../../src/inputs/random.ts";
import { fitSizes, pointOf, type Search, smallCase } from "../../src/inputs/sizes.ts";
import { usualTypes } from "../../src/inputs/workloads.ts";

function searchFrom(spec: Spec, { operator }: Pick<Case, "operator">, params: Search["params"] = {}): Search {
  return { spec, operator, params, drawsDefaults: false, seed: 0, pinned: [] };
}

/** The case with some sizes multiplied, and others changed only where `requires` asks for it. */
export function scaled(spec: Spec, from: Case, names: readonly string[], factor: number): Case | undefined {
  const flags = Object.entries(from.params).filter(([, value]) => typeof value === "boolean");
  const search = { ...searchFrom(spec, from, Object.fromEntries(flags)), pinned: names.length === 1 ? names : [] };
  const point = pointOf(search, from);
  return fitSizes(search, { ...point, ...Object.fromEntries(names.map((name) => [name, factor * point[name]])) });
}

/** A case whose sizes are all about `size`. */
export function evenCase(spec: Spec, size: number): Case {
  const search = searchFrom(spec, { operator: spec.bind(usualTypes(spec, "cpu")) });
  const small = smallCase(search, new Random(spec.name));
  const wish = Object.keys(pointOf(search, small)).map((name) => [name, size]);
  return fitSizes(search, Object.fromEntries(wish)) ?? small;
}
