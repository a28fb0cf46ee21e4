/** Plans as text. */

import { indented, printKernel, printValue } from "../tile/print.ts";
import { kernelsOf, type Plan, type Step } from "./plan.ts";

function printStep(step: Step): string[] {
  switch (step.kind) {
    case "let":
      return [`${step.name} = ${printValue(step.value)}`];
    case "default":
      return [`${step.param.symbol} = ${printValue(step.value)} unless given`];
    case "require":
      return [`require ${printValue(step.condition)}`];
    case "allocate":
      return [`allocate ${step.buffer.name}: ${step.buffer.dtype}[${step.buffer.shape.map(printValue).join(", ")}]`];
    case "view":
      return [
        `view ${step.buffer.name} of ${step.source.name} with strides ${step.strides.map(printValue).join(", ")}`,
      ];
    case "launch":
      return [`launch ${step.kernel.name} on ${printValue(step.kernel.programs)} programs`];
    case "loop":
      return [`for ${step.name} in range(${printValue(step.count)}):`, ...indented(step.body.flatMap(printStep))];
    case "branch":
      return [
        `if ${printValue(step.condition)}:`,
        ...indented(step.ifTrue.flatMap(printStep)),
        "else:",
        ...indented(step.ifFalse.flatMap(printStep)),
      ];
  }
}

/** The host's steps alone. */
export function printSteps(plan: Plan): string {
  return `${[...plan.binding, ...plan.steps].flatMap(printStep).join("\n")}\n`;
}

export function printKernels(plan: Plan): string {
  return kernelsOf(plan).map(printKernel).join("\n");
}

export function printPlan(plan: Plan): string {
  return `${printKernels(plan)}\n${printSteps(plan)}`;
}
