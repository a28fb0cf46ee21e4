import { deriveGradient, requireGradient } from "@einkorn/compiler";
import type { Spec } from "@einkorn/spec";

/** The specs that have a gradient. It names the others on stderr, and fails if there are no more than those. */
export function differentiable(specs: readonly Spec[]): Spec[] {
  const kept = specs.filter((spec) => deriveGradient(spec).kind === "derived");
  if (kept.length === 0) specs.forEach(requireGradient);
  const others = specs.filter((spec) => !kept.includes(spec)).map(({ name }) => name);
  if (others.length > 0) console.error(`Left out, since they have no gradient: ${others.join(", ")}.`);
  return kept;
}
