/**
 * For a target whose indices have 32 bits: keeps only the narrow form of each kernel, and refuses a call that would
 * need the other. The tests all come first, so that a refused call has changed nothing.
 *
 *   launch a, narrow where P        if true: require P; require Q
 *   launch b, narrow where Q   →    launch a; launch b
 */

import { literal } from "../lower/make-value.ts";
import type { Step } from "./plan.ts";

const ALWAYS = literal("bool", true);

function mapSteps(steps: readonly Step[], change: (step: Step) => Step[]): Step[] {
  return steps.flatMap((step) => {
    if (step.kind === "loop") return { ...step, body: mapSteps(step.body, change) };
    return step.kind === "branch"
      ? { ...step, ifTrue: mapSteps(step.ifTrue, change), ifFalse: mapSteps(step.ifFalse, change) }
      : change(step);
  });
}

export function narrowOnly(steps: readonly Step[], target: string): Step[] {
  const message = [`The sizes need indices of more than 32 bits, which the target ${target} lacks.`];
  const tests = mapSteps(steps, (step) => {
    if (step.kind === "launch") return [{ kind: "require", condition: step.kernel.narrow, message }];
    return step.kind === "let" ? [step] : [];
  });
  const launches = mapSteps(steps, (step) => [
    step.kind === "launch" ? { ...step, kernel: { ...step.kernel, narrow: ALWAYS } } : step,
  ]);
  return [{ kind: "branch", condition: ALWAYS, ifTrue: tests, ifFalse: [] }, ...launches];
}
