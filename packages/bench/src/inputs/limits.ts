/**
 * Finds which values an integer argument may hold, from the subscripts that it reaches. A bound travels inwards:
 * in `cache[table[b, n // P]] for n in range(lengths[b])`, the axis of `cache` bounds `table`, the axis of `table`
 * bounds `n // P` and so `n`, and that bounds `lengths`.
 */

import { type Clause, clauseTerms, subterms, type Term } from "@einkorn/spec";
import { flatShape, isStatic, numberOf, type Scope } from "./scope.ts";
import { declarationOf } from "./terms.ts";

export interface IntegerUse {
  /** Every value must be less. */
  limit: number;
  /** It starts a range, or ends one. A tensor that does both holds offsets. */
  starts: boolean;
  stops: boolean;
  /** It says where a `=` write stores, so equal values would leave the result open. */
  assigns: boolean;
}

/** For each index in scope, what it must stay below. */
type IndexLimits = Map<string, number>;
type Role = "starts" | "stops" | "assigns";

class LimitFinder {
  readonly uses = new Map<string, IntegerUse>();
  private readonly ofDefinition = new Map<string, number[]>();
  private readonly followed = new Map<string, IndexLimits>();

  constructor(private readonly scope: Scope) {}

  /** What each index of a definition or tensor must stay below. */
  axisLimits(name: string): number[] {
    const declared = declarationOf(this.scope.operator, name);
    return declared ? flatShape(this.scope, declared) : this.visitDefinition(name);
  }

  visitDefinition(name: string): number[] {
    const definition = this.scope.operator.definitions.get(name);
    if (definition && !this.ofDefinition.has(name)) {
      this.ofDefinition.set(name, []);
      const limits: IndexLimits = new Map();
      this.visit(definition.value, limits);
      this.ofDefinition.set(
        name,
        definition.indices.map((index) => limits.get(index) ?? Infinity),
      );
    }
    return this.ofDefinition.get(name) ?? [];
  }

  visit(term: Term, limits: IndexLimits): void {
    if (term.kind === "reduce" || term.kind === "argsort") {
      this.visitLoops(term.clauses, limits, () => this.visit(term.body, limits));
      return;
    }
    if (term.kind === "read") this.subscripts(term.name, term.indices, limits);
    else for (const child of subterms(term)) this.visit(child, limits);
  }

  subscripts(name: string, indices: readonly Term[], limits: IndexLimits, role?: Role): void {
    const axes = this.axisLimits(name);
    indices.forEach((index, axis) => {
      this.bound(index, axes[axis] ?? Infinity, limits, role);
      this.visit(index, limits);
    });
  }

  visitLoops(clauses: readonly Clause[], limits: IndexLimits, visitBody: () => void): void {
    if (clauses.length === 0) return void visitBody();
    const [clause, ...inner] = clauses;
    if (clause.kind === "for") {
      const hidden = limits.get(clause.index) ?? Infinity;
      limits.delete(clause.index);
      this.visitLoops(inner, limits, visitBody);
      const limit = limits.get(clause.index) ?? Infinity;
      limits.set(clause.index, hidden);
      this.bound(clause.start, limit + 1, limits, "starts");
      this.bound(clause.stop, limit + 1, limits, "stops");
    } else {
      this.visitLoops(inner, limits, visitBody);
    }
    for (const term of clauseTerms([clause])) this.visit(term, limits);
  }

  /** Records what must hold for `term` to stay below `limit`. */
  private bound(term: Term, limit: number, limits: IndexLimits, role?: Role): void {
    const pass = (inner: Term, innerLimit: number): void => this.bound(inner, innerLimit, limits, role);
    if (term.kind === "index") limits.set(term.name, Math.min(limits.get(term.name) ?? Infinity, limit));
    else if (term.kind === "read") this.boundRead(term, limit, limits, role);
    else if (term.kind === "convert") pass(term.operand, limit);
    else if (term.kind === "select") for (const arm of [term.ifTrue, term.ifFalse]) pass(arm, limit);
    else if (term.kind === "apply") {
      const { operator } = this.scope;
      const varying = term.operands.filter((operand) => !isStatic(operator, operand));
      const fixed = term.operands.find((operand) => isStatic(operator, operand));
      const constant = fixed && varying.length > 0 ? numberOf(this.scope, fixed) : undefined;
      for (const operand of varying) {
        const inner = operandLimit(term.op, limit, constant, operand === term.operands[0]);
        if (inner !== undefined) pass(operand, inner);
      }
    }
  }

  private boundRead(read: Term & { kind: "read" }, limit: number, limits: IndexLimits, role?: Role): void {
    const { operator } = this.scope;
    const declared = declarationOf(operator, read.name);
    if (declared?.role === "input" || declared?.role === "inout") {
      const use = this.uses.get(read.name) ?? { limit, starts: false, stops: false, assigns: false };
      use.limit = Math.min(use.limit, limit);
      if (role) use[role] = true;
      this.uses.set(read.name, use);
      return;
    }
    const definition = operator.definitions.get(read.name);
    const recurs = operator.recurrences.some(({ members }) => members.some(({ name }) => name === read.name));
    if (!definition || recurs) return;
    const key = [read.name, limit, role].join();
    let inner = this.followed.get(key);
    if (!inner) {
      inner = new Map();
      this.followed.set(key, inner);
      this.bound(definition.value, limit, inner, role);
    }
    for (const [axis, index] of definition.indices.entries()) {
      if (inner.has(index)) this.bound(read.indices[axis], inner.get(index) ?? Infinity, limits);
    }
  }
}

/** What one operand must stay below for the result to stay below `limit`. `constant` is the other, where known. */
function operandLimit(op: string, limit: number, constant: number | undefined, isFirst: boolean): number | undefined {
  if (op === "add") return constant === undefined ? Math.ceil(limit / 2) : limit - Math.max(constant, 0);
  if (op === "sub") return isFirst ? limit + Math.min(constant ?? 0, 1) : undefined;
  if (op === "max" || op === "abs") return limit;
  if (op === "min") return constant === undefined || constant >= limit ? limit : constant + 2;
  if (constant === undefined || constant <= 0) return undefined;
  if (op === "mul") return Math.ceil(limit / constant);
  return op === "floordiv" && isFirst ? limit * constant : undefined;
}

/** The integer arguments that reach a subscript or a range, by name. */
export function integerUses(scope: Scope): ReadonlyMap<string, IntegerUse> {
  const finder = new LimitFinder(scope);
  for (const name of scope.operator.definitions.keys()) finder.visitDefinition(name);
  for (const write of scope.operator.writes) {
    const limits: IndexLimits = new Map();
    finder.visitLoops(write.clauses, limits, () => {
      finder.subscripts(write.target, write.indices, limits, write.mode === "assign" ? "assigns" : undefined);
      finder.visit(write.value, limits);
    });
  }
  return finder.uses;
}
