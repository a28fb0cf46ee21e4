/** Walking and rebuilding terms. */

import type { Clause, Term } from "./operator.ts";

export type TermOf<Kind extends Term["kind"]> = Extract<Term, { kind: Kind }>;

export function clauseTerms(clauses: readonly Clause[]): Term[] {
  return clauses.flatMap((clause) => (clause.kind === "for" ? [clause.start, clause.stop] : [clause.condition]));
}

export function subterms(term: Term): readonly Term[] {
  switch (term.kind) {
    case "literal":
    case "index":
    case "size":
    case "param":
      return [];
    case "read":
      return term.indices;
    case "apply":
      return term.operands;
    case "select":
      return [term.condition, term.ifTrue, term.ifFalse];
    case "convert":
    case "bitcast":
      return [term.operand];
    case "reduce":
      return [...clauseTerms(term.clauses), term.body];
    case "argsort":
      return [...clauseTerms(term.clauses), term.body, term.rank];
  }
}

export function forEachTerm(term: Term, visit: (term: Term) => void): void {
  visit(term);
  for (const part of subterms(term)) forEachTerm(part, visit);
}

/** `term` with `change` applied to each term directly under it. */
export function mapSubterms(term: Term, change: (part: Term) => Term): Term {
  const changeClause = (clause: Clause): Clause =>
    clause.kind === "for"
      ? { ...clause, start: change(clause.start), stop: change(clause.stop) }
      : { ...clause, condition: change(clause.condition) };
  switch (term.kind) {
    case "literal":
    case "index":
    case "size":
    case "param":
      return term;
    case "read":
      return { ...term, indices: term.indices.map((part) => change(part)) };
    case "apply":
      return { ...term, operands: term.operands.map((part) => change(part)) };
    case "select":
      return { ...term, condition: change(term.condition), ifTrue: change(term.ifTrue), ifFalse: change(term.ifFalse) };
    case "convert":
    case "bitcast":
      return { ...term, operand: change(term.operand) };
    case "reduce":
      return { ...term, clauses: term.clauses.map(changeClause), body: change(term.body) };
    case "argsort":
      return { ...term, clauses: term.clauses.map(changeClause), body: change(term.body), rank: change(term.rank) };
  }
}
