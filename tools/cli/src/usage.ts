/** What the commands share in declaring their arguments and options. This file loads nothing heavy. */

import { InvalidArgumentError } from "commander";
import { type Outcome, printOutcome } from "./outcome.ts";

export const SPEC = "a YAML file, a folder, or the name of a built-in operator";
export const RUNS_PYTHON = "This runs the Python in the spec, so use it only on specs that you trust";
export const WORKLOAD =
  "only the workload of this number (from 1), or those with this in their name; OPERATOR:PICK picks in one operator; may be repeated";
export const DTYPE = "the type for every type variable that takes it";

export const wantsJson = process.argv.includes("--json");

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError("Give a whole number of up to nine digits.");
  return Number(value);
}

/** An action that prints what a command gives, and sets the exit status. */
export function reporting<Words extends unknown[]>(
  command: (...words: Words) => Promise<Outcome>,
): (...words: Words) => Promise<void> {
  return async (...words) => {
    process.exitCode = printOutcome(await command(...words), wantsJson);
  };
}

/** Parses an option that takes a whole number from 1 to `most`. */
export function countOf(most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}
