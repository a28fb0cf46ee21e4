/**
 * A rough count of the steps that evaluating the equations takes, if each definition is computed once for each
 * value of its indices. It only serves to keep chosen sizes within a budget.
 */

import { type Clause, elementCount, subterms, type Term } from "@einkorn/spec";
import { calleeScope, flatShape, isStatic, numberOf, type Scope } from "./scope.ts";
import { allTerms, declarationOf } from "./terms.ts";

/** How many values each index in scope takes. */
type Extents = ReadonlyMap<string, number>;

/** `written` counts every loop in full. `least` counts a prefix reduction, or one filtered on a key, as one pass. */
export type Costing = "written" | "least";

/** The outer index over all of whose values one pass can compute the reduction, if there is one. */
function sharedIndex(clauses: readonly Clause[], body: readonly Term[], outer: Extents): string | undefined {
  const indicesOf = (terms: readonly Term[]): string[] =>
    terms.flatMap(allTerms).flatMap((term) => (term.kind === "index" ? term.name : []));
  const bounds = clauses.flatMap((clause): readonly Term[] => {
    if (clause.kind === "for") return allTerms(clause.stop).some(({ kind }) => kind === "read") ? [] : [clause.stop];
    const { condition } = clause;
    return condition.kind === "apply" && condition.op === "eq"
      ? condition.operands.filter(({ kind }) => kind === "index")
      : [];
  });
  return indicesOf(bounds).find((index) => outer.has(index) && !indicesOf(body).includes(index));
}

class WorkCounter {
  /** For each definition that is read, how many values each of its indices takes. */
  readonly domains = new Map<string, number[]>();
  grew = false;

  constructor(
    private readonly scope: Scope,
    private readonly ceilings: ReadonlyMap<string, number>,
    private readonly costing: Costing,
  ) {}

  /** About the highest value of an integer term. */
  private highest(term: Term, extents: Extents): number {
    const { operator, sizes } = this.scope;
    if (isStatic(operator, term)) return Math.abs(numberOf(this.scope, term));
    if (term.kind === "index") return (extents.get(term.name) ?? 1) - 1;
    if (term.kind === "read") return this.ceilings.get(term.name) ?? Math.max(1, ...Object.values(sizes));
    const parts = subterms(term).map((child) => this.highest(child, extents));
    if (term.kind !== "apply") return Math.max(...parts);
    if (term.op === "add") return parts[0] + parts[1];
    if (term.op === "mul") return parts[0] * parts[1];
    if (term.op === "floordiv") return Math.floor(parts[0] / Math.max(parts[1], 1));
    return term.op === "mod" || term.op === "min" ? Math.min(...parts) : Math.max(...parts);
  }

  private reach(name: string, indices: readonly Term[], extents: Extents): void {
    const { operator } = this.scope;
    if (declarationOf(operator, name)) return;
    const known = this.domains.get(name);
    const domain = indices.map((index, axis) => Math.max(this.highest(index, extents) + 1, known?.[axis] ?? 0));
    if (!known || domain.some((extent, axis) => extent > known[axis])) this.grew = true;
    this.domains.set(name, domain);
  }

  loops(clauses: readonly Clause[], outer: Extents, body: readonly Term[]): number {
    const extents = new Map(outer);
    const terms = [...body];
    const shared = this.costing === "least" ? sharedIndex(clauses, body, outer) : undefined;
    let trips = 1 / Math.max(outer.get(shared ?? "") ?? 1, 1);
    for (const clause of clauses) {
      if (clause.kind === "if") {
        terms.push(clause.condition);
        continue;
      }
      const extent = this.highest(clause.stop, extents);
      // Runs between offsets share the range among them.
      const runs =
        clause.start.kind === "read" && clause.stop.kind === "read" ? clause.start.indices.at(-1) : undefined;
      trips *= runs ? extent / (this.highest(runs, extents) + 1) : extent / Number(clause.step);
      extents.set(clause.index, extent);
    }
    return 1 + trips * terms.reduce((total, term) => total + this.steps(term, extents), 0);
  }

  steps(term: Term, extents: Extents): number {
    if (term.kind === "reduce" || term.kind === "argsort") return this.loops(term.clauses, extents, [term.body]);
    if (term.kind === "read") this.reach(term.name, term.indices, extents);
    const own = term.kind === "read" || term.kind === "apply" ? 1 : 0;
    return subterms(term).reduce((total, child) => total + this.steps(child, extents), own);
  }

  /** Counts every statement once, and widens the domains of what they read. */
  pass(): number {
    const { operator } = this.scope;
    let total = 0;
    for (const write of operator.writes) total += this.loops(write.clauses, new Map(), [...write.indices, write.value]);
    for (const { name, indices, value } of [...operator.definitions.values()].reverse()) {
      const declared = declarationOf(operator, name);
      const domain = declared ? flatShape(this.scope, declared) : this.domains.get(name);
      if (!domain) continue;
      const extents = new Map(indices.map((index, axis) => [index, domain[axis]]));
      total += elementCount(domain) * (1 + this.steps(value, extents));
    }
    return total;
  }
}

/** Definitions mostly follow what they read, so a few passes from the last to the first reach them all. */
const PASSES = 4;

/** `ceilings` holds the highest value of each integer argument. */
export function estimateWork(
  scope: Scope,
  costing: Costing,
  ceilings: ReadonlyMap<string, number> = new Map(),
): number {
  const counter = new WorkCounter(scope, ceilings, costing);
  let total = counter.pass();
  for (let pass = 1; pass < PASSES && counter.grew; pass++) {
    counter.grew = false;
    total = counter.pass();
  }
  return scope.operator.calls.reduce((sum, call) => sum + estimateWork(calleeScope(scope, call), costing), total);
}
