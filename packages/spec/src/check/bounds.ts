/** Finds subscripts that are out of range for every size at which they are read. */

import type { Clause, Operator, Term } from "../operator.ts";
import { clauseTerms, forEachTerm } from "../terms.ts";
import { Facts, forEachRead, forEachReadInClauses, ownClauses, tensorNamed } from "./facts.ts";
import { below, constant, equal, type Formula, type Linear, plus, upperBound } from "./linear.ts";
import type { Scope } from "./scope.ts";

/** Whether every combination of the indices is visited, so that each can be put at its end by itself. */
function isRectangular(around: readonly Clause[]): boolean {
  let usesIndex = false;
  for (const bound of clauseTerms(around)) {
    forEachTerm(bound, ({ kind }) => {
      usesIndex ||= kind === "index";
    });
  }
  return !usesIndex && around.every((clause) => clause.kind === "for" && clause.step === 1n);
}

/** Puts each index at the end of its range that makes `margin` least. */
function worstIndices({ ranges }: Facts, margin: Linear): Formula[] {
  return ranges.flatMap(({ index, start, stop }) => {
    const factor = margin.factors.get([...index.factors.keys()][0]);
    return factor === undefined ? [] : [equal(index, factor > 0n ? start : plus(stop, constant(-1n)))];
  });
}

/** The common cases, which need no proof: a bare index that runs over the axis, or over nothing known. */
function isPlain(subscript: Term, extent: Term, around: readonly Clause[]): boolean {
  if (subscript.kind !== "index") return false;
  const clause = around.findLast((candidate) => candidate.kind === "for" && candidate.index === subscript.name);
  if (clause?.kind !== "for") return true;
  const { start, stop } = clause;
  const isWholeAxis = stop === extent || (stop.kind === "size" && extent.kind === "size");
  return isWholeAxis && start.kind === "literal" && start.value === 0n;
}

export function checkBounds(operator: Operator, scope: Scope): void {
  const check = (name: string, subscripts: readonly Term[], around: readonly Clause[]): void => {
    const tensor = tensorNamed(operator, name);
    tensor?.shape.forEach((extent, axis) => {
      const at = scope.spans.get(subscripts[axis]);
      if (!at || isPlain(subscripts[axis], extent, around)) return;
      const facts = new Facts(operator, around);
      const subscript = facts.value(subscripts[axis]);
      const [isNegative, isPastEnd] = [subscript, below(subscript, facts.value(extent))].map((margin) => {
        const most = upperBound(margin, [...facts.all, ...(isRectangular(around) ? worstIndices(facts, margin) : [])]);
        return typeof most === "bigint" && most < 0n;
      });
      if (!isNegative && !isPastEnd) return;
      const cause = isNegative
        ? "goes below 0, and no index wraps"
        : `goes past the end of axis ${axis}, of size \`${tensor.shapeText[axis]}\``;
      scope.refuse(
        at,
        `This subscript of \`${name}\` is out of range for every size: it ${cause}. Change it, or guard the read.`,
      );
    });
  };
  const visit: Parameters<typeof forEachRead>[2] = (read, around) => check(read.name, read.indices, around);
  for (const definition of operator.definitions.values()) {
    forEachRead(definition.value, ownClauses(operator, definition), visit);
  }
  for (const { target, clauses, indices, value } of operator.writes) {
    forEachReadInClauses(clauses, [], visit);
    for (const term of [value, ...indices]) forEachRead(term, clauses, visit);
    check(target, indices, clauses);
  }
}
