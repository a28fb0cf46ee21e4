/** The checker's prover, for those that derive one operator from another. */

import type { Clause, Operator, Term } from "../operator.ts";
import { Facts } from "./facts.ts";
import { constant, upperBound } from "./linear.ts";

/** A number that the integer `term` cannot exceed inside the clauses. `-Infinity` where nothing is inside them. */
export function largest(operator: Operator, around: readonly Clause[], term?: Term): number {
  const facts = new Facts(operator, around);
  const value = term ? facts.value(term) : constant(0n);
  return Number(upperBound(value, facts.all));
}
