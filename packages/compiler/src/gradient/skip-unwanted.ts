/**
 * Makes a backward plan launch only the kernels that a wanted gradient needs. The others' outputs stay unwritten.
 *
 *   launch grad_x;  launch grad_weight   →   if want_x: launch grad_x;  if want_weight: launch grad_weight
 */

import { allSteps, type Plan, type Step } from "../plan/plan.ts";
import { allStatements, valuesOf } from "../tile/program.ts";
import { type Buffer, type Value, visitValues } from "../tile/value.ts";

/** For each buffer, the numbers of the outputs that its present contents go into. */
type Needs = Map<Buffer, ReadonlySet<number>>;

/** The plan's last params are one bool for each output. */
export function skipUnwanted(plan: Plan): Plan {
  const wants = plan.params
    .slice(-plan.outputs.length)
    .map(({ symbol }): Value => ({ kind: "symbol", type: "bool", axes: [], name: symbol }));
  const sources = new Map(
    allSteps(plan.steps).flatMap((step) => (step.kind === "view" ? [[step.buffer, step.source] as const] : [])),
  );
  const memoryOf = (buffer: Buffer): Buffer => (sources.has(buffer) ? memoryOf(sources.get(buffer) as Buffer) : buffer);
  const needs: Needs = new Map(plan.outputs.map(({ buffer }, at) => [buffer, new Set([at])]));

  const guard = (step: Step): Step => {
    if (step.kind === "branch") return { ...step, ifFalse: guardAll(step.ifFalse), ifTrue: guardAll(step.ifTrue) };
    if (step.kind !== "launch") return step;
    const written = allStatements(step.kernel.body).flatMap((each) =>
      each.kind === "store" ? each.access.buffer : [],
    );
    const read: Buffer[] = [];
    visitValues(
      allStatements(step.kernel.body).flatMap(valuesOf),
      (value) => value.kind === "load" && read.push(value.access.buffer),
    );
    const served = new Set(written.flatMap((buffer) => [...(needs.get(memoryOf(buffer)) ?? [])]));
    // A kernel that writes nothing checks subscripts, for all the others.
    if (written.length === 0) for (const at of wants.keys()) served.add(at);
    for (const buffer of read.map(memoryOf)) needs.set(buffer, new Set([...(needs.get(buffer) ?? []), ...served]));
    if (served.size === wants.length || served.size === 0) return step;
    const condition = [...served]
      .map((at) => wants[at])
      .reduce((a, b): Value => ({ kind: "apply", type: "bool", axes: [], op: "or", operands: [a, b] }));
    return { kind: "branch", condition, ifTrue: [step], ifFalse: [] };
  };
  const guardAll = (steps: readonly Step[]): Step[] => steps.toReversed().map(guard).reverse();
  return { ...plan, steps: guardAll(plan.steps) };
}
