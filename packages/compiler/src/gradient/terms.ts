/** Building, searching and renaming terms. Only whether a type is a float matters: the checker types the result again. */

import {
  type Clause,
  clauseTerms,
  mapSubterms,
  type Primitive,
  type Reducer,
  subterms,
  type Term,
  type ValueType,
} from "@einkorn/spec";

export type Loop = Extract<Clause, { kind: "for" }>;

export const isFloat = ({ type }: Term): boolean => type === "f32" || type === "f64";
export const isLoop = (clause: Clause): clause is Loop => clause.kind === "for";

export const whole = (value: bigint | number): Term => ({ kind: "literal", type: "i64", value: BigInt(value) });
export const real = (value: number): Term => ({ kind: "literal", type: "f64", value });
export const truth = (value: boolean): Term => ({ kind: "literal", type: "bool", value });
export const index = (name: string): Term => ({ kind: "index", type: "i64", name });

export function read(name: string, type: ValueType, indices: readonly Term[]): Term {
  return { kind: "read", type, name, indices, updated: false };
}

export function apply(op: Primitive, ...operands: Term[]): Term {
  const compares = ["lt", "le", "eq", "ne", "not"].includes(op);
  const typed = operands.find((operand) => operand.kind !== "literal") ?? operands[0];
  return { kind: "apply", type: compares ? "bool" : typed.type, op, operands };
}

export function select(condition: Term, ifTrue: Term, ifFalse: Term): Term {
  return { kind: "select", type: (ifTrue.kind === "literal" ? ifFalse : ifTrue).type, condition, ifTrue, ifFalse };
}

export const isLiteral = (term: Term, value: number | boolean): boolean =>
  term.kind === "literal" && (typeof value === "boolean" ? term.value : Number(term.value)) === value;

export function not(condition: Term): Term {
  if (condition.kind !== "apply") return apply("not", condition);
  const { op, operands } = condition;
  if (op === "not") return operands[0];
  if (op === "eq" || op === "ne") return apply(op === "eq" ? "ne" : "eq", ...operands);
  const ordered = (op === "lt" || op === "le") && !isFloat(operands[0]);
  return ordered ? apply(op === "lt" ? "le" : "lt", operands[1], operands[0]) : apply("not", condition);
}

export const allOf = (conditions: readonly Term[]): Term =>
  conditions.length === 0 ? truth(true) : conditions.reduce((a, b) => select(a, b, truth(false)));
export const anyOf = (conditions: readonly Term[]): Term => conditions.reduce((a, b) => select(a, truth(true), b));

/** A filter for each condition that this one is the conjunction of. */
export function filters(condition: Term): Clause[] {
  if (isLiteral(condition, true)) return [];
  if (condition.kind === "select" && isLiteral(condition.ifFalse, false))
    return [...filters(condition.condition), ...filters(condition.ifTrue)];
  const denied = condition.kind === "apply" && condition.op === "not" ? condition.operands[0] : undefined;
  if (denied?.kind === "select" && isLiteral(denied.ifTrue, true))
    return [...filters(not(denied.condition)), ...filters(not(denied.ifFalse))];
  return [{ kind: "if", condition }];
}

export function loop(name: string, stop: Term, start = whole(0)): Loop {
  return { kind: "for", index: name, start, stop, step: 1n };
}

export const conditionsOf = (clauses: readonly Clause[]): Term[] =>
  clauses.flatMap((clause) => (clause.kind === "if" ? clause.condition : []));
export const indicesOf = (clauses: readonly Clause[]): string[] => clauses.filter(isLoop).map((each) => each.index);

/** A reduction over clauses that may start with filters, or have no loop at all. `empty` is its value over nothing. */
export function reduce(op: Reducer, clauses: readonly Clause[], body: Term, empty: Term = real(0)): Term {
  const first = clauses.some(isLoop) ? clauses.findIndex(isLoop) : clauses.length;
  const type = op.startsWith("arg") ? "i64" : body.type;
  const inner: Term = first < clauses.length ? { kind: "reduce", type, op, clauses: clauses.slice(first), body } : body;
  return first === 0 ? inner : select(allOf(conditionsOf(clauses.slice(0, first))), inner, empty);
}

const freeSets = new WeakMap<Term, ReadonlySet<string>>();

/** The indices that a term uses and does not bind, in order of appearance. */
export function freeIn(term: Term): ReadonlySet<string> {
  const known = freeSets.get(term);
  if (known) return known;
  const free = new Set<string>(term.kind === "index" ? [term.name] : []);
  const bound = new Set<string>();
  const collect = (part: Term): void => {
    for (const name of freeIn(part)) if (!bound.has(name)) free.add(name);
  };
  if (term.kind === "reduce" || term.kind === "argsort") {
    if (term.kind === "argsort") collect(term.rank);
    for (const clause of term.clauses) {
      clauseTerms([clause]).forEach(collect);
      if (isLoop(clause)) bound.add(clause.index);
    }
    collect(term.body);
  } else subterms(term).forEach(collect);
  freeSets.set(term, free);
  return free;
}

export const freeInAll = (terms: readonly Term[]): Set<string> => new Set(terms.flatMap((term) => [...freeIn(term)]));

export function mentions(term: Term, names: Iterable<string>): boolean {
  return [...names].some((name) => freeIn(term).has(name));
}

export function contains(term: Term, test: (part: Term) => boolean): boolean {
  return test(term) || subterms(term).some((part) => contains(part, test));
}

export function unusedName(hint: string, isTaken: (name: string) => boolean): string {
  let name = hint;
  for (let count = 2; isTaken(name); count++) name = `${hint}${count}`;
  return name;
}

export type Substitution = ReadonlyMap<string, Term>;

export const pairing = (names: readonly string[], values: readonly Term[]): Substitution =>
  new Map(names.map((name, at) => [name, values[at]]));

export function mapClause(clause: Clause, change: (term: Term) => Term): Clause {
  return isLoop(clause)
    ? { ...clause, start: change(clause.start), stop: change(clause.stop) }
    : { ...clause, condition: change(clause.condition) };
}

/** Substitutes in clauses, and renames those of their indices that are `taken`. Gives what to substitute inside them. */
export function substituteClauses(
  clauses: readonly Clause[],
  outer: Substitution,
  taken: Iterable<string>,
): { clauses: Clause[]; inner: Substitution } {
  const [inner, used, own] = [new Map(outer), new Set(taken), indicesOf(clauses)];
  const changed = clauses.map((original) => {
    const clause = mapClause(original, (term) => substitute(term, inner));
    if (!isLoop(clause)) return clause;
    const name = unusedName(clause.index, (each) => used.has(each) || (each !== clause.index && own.includes(each)));
    used.add(name);
    inner.set(clause.index, index(name));
    return { ...clause, index: name };
  });
  return { clauses: changed, inner };
}

/** Puts terms in place of indices, all at once, without letting a generator capture one. */
export function substitute(term: Term, values: Substitution): Term {
  if (!mentions(term, values.keys())) return term;
  if (term.kind === "index") return values.get(term.name) ?? term;
  if (term.kind !== "reduce" && term.kind !== "argsort") return mapSubterms(term, (part) => substitute(part, values));
  const visible = freeInAll([...freeIn(term)].map((name) => values.get(name) ?? index(name)));
  const { clauses, inner } = substituteClauses(term.clauses, values, visible);
  const body = substitute(term.body, inner);
  return term.kind === "reduce"
    ? { ...term, clauses, body }
    : { ...term, clauses, body, rank: substitute(term.rank, values) };
}
