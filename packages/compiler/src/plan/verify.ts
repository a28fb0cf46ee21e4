/** Throws if a plan uses a name or a buffer before it has one, or launches a malformed kernel. */

import { type Buffer, type Value, visitValues } from "../tile/value.ts";
import { verifyKernel } from "../tile/verify.ts";
import type { Plan, Step } from "./plan.ts";

function verifySteps(steps: readonly Step[], outer: Iterable<string | Buffer>): void {
  const known = new Set(outer);
  const need = (used: string | Buffer): void => {
    if (!known.has(used))
      throw new Error(`The plan uses ${typeof used === "string" ? used : used.name} before it has it.`);
  };
  const reads = (...values: readonly Value[]): void =>
    visitValues(values, (value) => void (value.kind === "symbol" && need(value.name)));
  for (const step of steps) {
    if (step.kind === "launch") {
      const { programs, narrow, work, warps, stages, buffers, scalars } = step.kernel;
      reads(programs, narrow, work, warps, stages);
      [...buffers, ...scalars.map((scalar) => scalar.name)].forEach(need);
      verifyKernel(step.kernel);
    } else if (step.kind === "allocate" || step.kind === "view") {
      reads(...step.buffer.shape);
      known.add(step.buffer);
    } else if (step.kind === "loop") {
      reads(step.count);
      verifySteps(step.body, [...known, step.name]);
    } else reads("value" in step ? step.value : step.condition);
    if (step.kind === "let") known.add(step.name);
    if (step.kind === "branch") for (const arm of [step.ifTrue, step.ifFalse]) verifySteps(arm, known);
  }
}

export function verifyPlan(plan: Plan): void {
  const tensors = [...plan.arguments, ...plan.outputs].flatMap(({ buffer, presence, table }) =>
    [buffer, presence ?? [], table ?? []].flat(),
  );
  verifySteps([...plan.binding, ...plan.steps], [...tensors, ...plan.params.map((param) => param.symbol)]);
}
