/** The one suite that every provider must pass. */

import { describe } from "vitest";
import { layoutEdges, maskEdges, precisionEdges, textEdges } from "./edges.ts";
import { callFaults, runFaults } from "./faults.ts";
import { subjectFor } from "./harness.ts";
import { numberRules } from "./numbers.ts";
import { statementForms } from "./statements.ts";

export async function conformance(provider: string): Promise<void> {
  const subject = await subjectFor(provider);
  describe("layouts", () => layoutEdges(subject));
  describe("masks", () => maskEdges(subject));
  describe("precision", () => precisionEdges(subject));
  describe("text", () => textEdges(subject));
  describe("numbers", () => numberRules(subject));
  describe("statements", () => statementForms(subject));
  describe("refused calls", () => callFaults(subject));
  describe("faults at run time", () => runFaults(subject));
}
