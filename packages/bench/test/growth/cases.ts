/** Pairs of calls of one operator, the second of which is larger, and what each should cost. */

import type { Plan, Target } from "@einkorn/compiler";
import { DTYPES, elementCount, type Spec } from "@einkorn/spec";
import { survey } from "../../../compiler/test/machine/interpret.ts";
import { type Case, footprint } from "../../src/inputs/case.ts";
import { Random } from "../../src/inputs/random.ts";
import { flatShape } from "../../src/inputs/scope.ts";
import { fitSizes, freeNames, pointOf, type Search, smallCase } from "../../src/inputs/sizes.ts";
import { usualTypes } from "../../src/inputs/workloads.ts";

function searchFrom(spec: Spec, { operator }: Pick<Case, "operator">, params: Search["params"] = {}): Search {
  return { spec, operator, params, drawsDefaults: false, seed: 0, pinned: [] };
}

/** A case for each size, with that one ten times as large, and others changed only where the spec asks for it. */
export function tenfold(spec: Spec, usual: Case): Case[] {
  const free = freeNames(searchFrom(spec, usual));
  const kept = Object.entries(usual.params).filter(([name]) => !free.includes(name));
  const search = searchFrom(spec, usual, Object.fromEntries(kept));
  const point = pointOf(search, usual);
  return Object.entries(point)
    .sort(([, a], [, b]) => b - a)
    .flatMap(([name, size]) => fitSizes({ ...search, pinned: [name] }, { ...point, [name]: 10 * size }) ?? []);
}

/** A case whose sizes are all about `size`. */
export function evenCase(spec: Spec, size: number): Case {
  const search = searchFrom(spec, { operator: spec.bind(usualTypes(spec, "cpu")) });
  const small = smallCase(search, new Random(spec.name));
  const wish = Object.keys(pointOf(search, small)).map((name) => [name, size]);
  return fitSizes(search, Object.fromEntries(wish)) ?? small;
}

/** The factors by which the equations' work and their tensors grow. Neither is taken as less than a size's own. */
export function neededGrowth(from: Case, to: Case): { work: number; memory: number } {
  const [before, after] = [footprint(from, "least"), footprint(to, "least")];
  const sizes = Object.entries(to.sizes).map(([name, size]) => size / from.sizes[name]);
  const memory = Math.max(after.elements / before.elements, ...sizes);
  return { work: Math.max(after.work / before.work, memory), memory };
}

/** The work that the plan counts for a call, and the bytes of its tensors and its scratch. */
export function planned(plan: Plan, target: Target, call: Case): { work: number; bytes: number } {
  const tensors = call.operator.tensors.filter(({ role }) => role !== "local");
  const extents = Object.fromEntries(tensors.map((tensor) => [tensor.name, flatShape(call, tensor)]));
  const { work, scratchBytes } = survey(plan, target, extents, call.params);
  const bytes = tensors.map(({ name, dtype }) => elementCount(extents[name]) * DTYPES[dtype].bytes);
  return { work, bytes: bytes.reduce((a, b) => a + b, scratchBytes) };
}
