/** The magnitude that a gradient's error is held against. */

import type { Spec, Tensor } from "@einkorn/spec";
import { denseValues } from "../verify/compare.ts";
import { gradientNames, isStep } from "./step.ts";

/** A gradient that is this small beside another of the same call is what cancellation has left. */
const CANCELLED = 1e-6;

function rootMeanSquare(tensor: Tensor): number {
  const values = Array.from(denseValues(tensor)).filter(Number.isFinite);
  return Math.sqrt(values.reduce((sum, value) => sum + value * value, 0) / Math.max(values.length, 1));
}

/**
 * A row of a gradient may cancel to 0, as that of a query with one key does, so the whole tensor sets the scale.
 * Gives nothing for a result that is no gradient.
 */
export function gradientScale(
  spec: Spec,
  expected: Readonly<Record<string, Tensor>>,
  name: string,
): number | undefined {
  if (!isStep(spec)) return undefined;
  const names = gradientNames(spec);
  if (!names.includes(name)) return undefined;
  const [own, largest] = [
    rootMeanSquare(expected[name]),
    Math.max(...names.map((each) => rootMeanSquare(expected[each]))),
  ];
  return own < CANCELLED * largest ? largest : own;
}
