/** A verification in words. */

import { describeSizes } from "../inputs/case.ts";
import type { Failure, Verification } from "./verify.ts";

function describeFailure(failure: Failure): string {
  const types = Object.entries(failure.types).map(([name, dtype]) => `${name}=${dtype}`);
  const call = [...types, describeSizes(failure.sizes), failure.params].filter(Boolean).join(" ");
  const omitted = failure.omitted.length > 0 ? `, without ${failure.omitted.join(" and ")}` : "";
  return [
    `  ${failure.subject === "torch" ? "In the PyTorch reference, " : ""}${failure.message}`,
    `    smallest failing call: ${call}, ${failure.layout} arguments${omitted}`,
    `    first found at: ${failure.foundAt}`,
  ].join("\n");
}

/** One line for an operator that passed, and three more for each failure. */
export function describeVerification(verification: Verification): string {
  const { operator, passed, cases, torchCases, skipped, worst, failures } = verification;
  const facts = [`${cases} calls`, `largest error ${worst === 0 ? 0 : worst.toExponential(1)}`];
  if (torchCases > 0) facts.push(`${torchCases} calls of PyTorch`);
  if (skipped > 0) facts.push(`${skipped} cases skipped, as their drawn inputs were out of range`);
  return [`${passed ? "ok  " : "FAIL"} ${operator}: ${facts.join(", ")}`, ...failures.map(describeFailure)].join("\n");
}
