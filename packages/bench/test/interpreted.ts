/** Verification through the compiler alone: its plans run in an interpreter, so no toolchain is needed. */

import { type CompileOptions, compile, namedTarget, type Plan } from "@einkorn/compiler";
import type { Operator, Spec } from "@einkorn/spec";
import { expect } from "vitest";
import { interpret } from "../../compiler/test/machine/interpret.ts";
import { describeVerification, verify } from "../src/verify/index.ts";

export async function verifyInterpreted(spec: Spec, targetName: string, options: CompileOptions): Promise<void> {
  const target = namedTarget(targetName);
  const plans = new Map<Operator, Plan>();
  const verification = await verify(
    spec,
    async (operator, input) => {
      plans.set(operator, plans.get(operator) ?? compile(operator, target, options).plan);
      return interpret(plans.get(operator) as Plan, target, input).results;
    },
    { effort: "emulated" },
  );
  expect(verification.passed, describeVerification(verification)).toBe(true);
  expect(verification.cases).toBeGreaterThan(4);
}
