/** Adds gradients to the units of a Python package. One that cannot be had becomes a refusal, and the build goes on. */

import type { Unit } from "@einkorn/backends";
import { deriveGradient, type Plan, refusalOf, skipUnwanted } from "@einkorn/compiler";
import type { Spec } from "@einkorn/spec";

/** The unit with its gradient, followed by the units that the gradient runs. */
export async function withGradient(
  unit: Unit,
  plansOf: (spec: Spec) => Promise<Plan[]>,
  taken: readonly string[],
): Promise<Unit[]> {
  const gradient = deriveGradient(unit.spec);
  if (gradient.kind !== "derived") return [{ ...unit, gradient }];
  const { forward, backward } = gradient;
  const clash = taken.find((name) => name === forward?.name || name === backward.name);
  if (clash) return [{ ...unit, gradient: { kind: "refused", reason: `another operator is named ${clash}` } }];
  try {
    const derivedFrom = unit.spec.name;
    return [
      { ...unit, gradient },
      ...(forward ? [{ spec: forward, plans: await plansOf(forward), derivedFrom }] : []),
      { spec: backward, plans: (await plansOf(backward)).map(skipUnwanted), derivedFrom },
    ];
  } catch (error) {
    return [{ ...unit, gradient: refusalOf(error) }];
  }
}

/** The units without the gradients that `print` fails on. If it fails on none, `error` is blamed on them all. */
export function withoutFailedGradients(units: readonly Unit[], print: (unit: Unit) => unknown, error: unknown): Unit[] {
  const failures = new Map<string | undefined, unknown>();
  for (const unit of units.filter(({ derivedFrom }) => derivedFrom)) {
    try {
      print(unit);
    } catch (own) {
      failures.set(unit.derivedFrom, own);
    }
  }
  const causeFor = (name?: string): unknown => (failures.size > 0 ? failures.get(name) : error);
  return units
    .filter(({ derivedFrom }) => !derivedFrom || !causeFor(derivedFrom))
    .map((unit) => {
      const cause = unit.gradient?.kind === "derived" && causeFor(unit.spec.name);
      return cause ? { ...unit, gradient: refusalOf(cause) } : unit;
    });
}
