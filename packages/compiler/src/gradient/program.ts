/** An operator without calls, to which the steps of differentiation add definitions, locals and writes. */

import {
  type Clause,
  clauseTerms,
  components,
  type Definition,
  type DType,
  EinkornError,
  forEachTerm,
  largest,
  mapSubterms,
  type Operator,
  type Requirement,
  type TensorDeclaration,
  type Term,
  type Write,
} from "@einkorn/spec";
import { minus } from "./integers.ts";
import {
  apply,
  contains,
  freeIn,
  freeInAll,
  index,
  isLoop,
  type Loop,
  loop,
  not,
  pairing,
  read,
  substitute,
  unusedName,
  whole,
} from "./terms.ts";

/** Says why an operator has no gradient. */
export class GradientRefusal extends EinkornError {}

export const UNPLACED = { text: "", place: { file: "", line: 0, column: 0 } };

export const writeTerms = ({ clauses, indices, value }: Write): Term[] => [...clauseTerms(clauses), ...indices, value];

export function namesIn(terms: readonly Term[]): string[] {
  const names = new Set<string>();
  for (const term of terms) forEachTerm(term, (part) => part.kind === "read" && names.add(part.name));
  return [...names];
}

export const reduces = (term: Term): boolean => term.kind === "reduce" || term.kind === "argsort";

export class Program {
  readonly tensors: Map<string, TensorDeclaration>;
  readonly definitions: Map<string, Definition>;
  readonly writes: Write[];
  readonly requires: Requirement[];
  private readonly taken: Set<string>;
  private readonly heavy = new Map<string, boolean>();

  constructor(readonly source: Operator) {
    this.tensors = new Map(source.tensors.map((tensor) => [tensor.name, tensor]));
    this.definitions = new Map(source.definitions);
    this.writes = [...source.writes];
    this.requires = [...source.requires];
    const scalars = [...source.sizes, ...source.params].map(({ name }) => name);
    this.taken = new Set([
      ...this.tensors.keys(),
      ...this.definitions.keys(),
      ...scalars,
      ...Object.keys(source.types),
    ]);
  }

  copy(): Program {
    return new Program(this.operator());
  }

  isTaken(name: string): boolean {
    return this.taken.has(name);
  }

  fresh(hint: string): string {
    const name = unusedName(hint, (each) => this.taken.has(each));
    this.taken.add(name);
    return name;
  }

  set(name: string, indices: readonly string[], value: Term): Term {
    this.definitions.set(name, { name, indices, value, ...UNPLACED });
    return read(name, value.type, indices.map(index));
  }

  /** Names a term as a function of its indices, which follow `order`. Gives the read that stands for it. */
  define(hint: string, value: Term, order: readonly string[]): Term {
    const indices = [...new Set([...order, ...freeIn(value)])].filter((name) => freeIn(value).has(name));
    return this.set(this.fresh(hint), indices, value);
  }

  declare(
    name: string,
    role: TensorDeclaration["role"],
    dtype: DType,
    like: Pick<TensorDeclaration, "shape" | "star">,
  ): void {
    this.tensors.set(name, { name, role, dtype, shape: like.shape, shapeText: [], star: like.star });
  }

  withRole(...roles: TensorDeclaration["role"][]): TensorDeclaration[] {
    return [...this.tensors.values()].filter(({ role }) => roles.includes(role));
  }

  writesTo(name: string): Write[] {
    return this.writes.filter(({ target }) => target === name);
  }

  /** The terms of the statements that give a name its value. */
  termsOf(name: string): Term[] {
    const definition = this.definitions.get(name);
    return [...(definition ? [definition.value] : []), ...this.writesTo(name).flatMap(writeTerms)];
  }

  /** The names that the roots need, each after those that it reads. What `stops` accepts is not looked into. */
  ordered(
    roots: readonly string[],
    stops: (name: string) => boolean = () => false,
  ): ReturnType<typeof components<string>> {
    return components(roots, (name) => (stops(name) ? [] : namesIn(this.termsOf(name))));
  }

  /** A loop for each axis of a declared tensor. */
  loopsOver(name: string, indices = this.definitions.get(name)?.indices ?? []): Loop[] {
    return (this.tensors.get(name)?.shape ?? []).map((size, axis) => loop(indices[axis], size));
  }

  /** The value of the undeclared definition that a term reads, if it reads one. */
  opened(term: Term): Term | undefined {
    const definition = term.kind === "read" && !this.tensors.has(term.name) && this.definitions.get(term.name);
    return definition ? substitute(definition.value, pairing(definition.indices, term.indices)) : undefined;
  }

  /** Whether a reduction or a recurrence goes into a term, other than through an argument or a result. */
  isHeavy(term: Term): boolean {
    return contains(term, (part) => reduces(part) || (part.kind === "read" && this.isHeavyName(part.name)));
  }

  isHeavyName(name: string): boolean {
    for (const { nodes, cyclic } of this.heavy.has(name) ? [] : this.ordered([name], (each) => this.heavy.has(each))) {
      for (const node of nodes.filter((each) => !this.heavy.has(each)))
        this.heavy.set(node, cyclic || this.termsOf(node).some((term) => this.isHeavy(term)));
    }
    return this.heavy.get(name) === true;
  }

  /** Whether a tensor's elements go into a term. */
  readsData(term: Term): boolean {
    return this.ordered(namesIn([term])).some(({ nodes }) => nodes.some((name) => this.tensors.has(name)));
  }

  /** An integer term with the arithmetic of the definitions that it reads written out, so that it can be solved. */
  expanded(term: Term, depth = 8): Term {
    const looks = depth > 0 && term.type === "i64" && freeIn(term).size > 0 && !this.isHeavy(term);
    if (!looks) return term;
    const value = this.opened(term);
    return value ? this.expanded(value, depth - 1) : mapSubterms(term, (part) => this.expanded(part, depth));
  }

  /** A number that the term cannot exceed inside the clauses. Only those that bear on its indices are looked at. */
  largest(around: readonly Clause[], term: Term): number {
    return largest(this.operator(), bearingOn(around, [term]), term);
  }

  proves(around: readonly Clause[], condition: Term): boolean {
    const clauses = [...bearingOn(around, [condition]), { kind: "if", condition: not(condition) } as const];
    return largest(this.operator(), clauses) === -Infinity;
  }

  readonly isNatural = (term: Term): boolean => {
    if (term.kind === "apply" && ["add", "mul", "floordiv"].includes(term.op) && term.operands.every(this.isNatural))
      return true;
    const scalar = term.kind === "read" && term.indices.length === 0 && !this.isHeavy(term) && this.opened(term);
    return scalar ? this.isNatural(scalar) : this.largest([], minus(whole(0), term)) <= 0;
  };

  isPositive(term: Term): boolean {
    return this.proves([], apply("lt", whole(0), term));
  }

  private operator(): Operator {
    const { definitions, writes, requires } = this;
    return { ...this.source, tensors: [...this.tensors.values()], definitions, writes, requires, calls: [] };
  }
}

/** The clauses that share an index with the terms or with each other, and those that have none. */
function bearingOn(clauses: readonly Clause[], terms: readonly Term[]): Clause[] {
  const reached = freeInAll(terms);
  const own = clauses.map((clause) => [...freeInAll(clauseTerms([clause])), ...(isLoop(clause) ? [clause.index] : [])]);
  const bears = (names: readonly string[]): boolean => names.length === 0 || names.some((name) => reached.has(name));
  for (let before = -1; before < reached.size; ) {
    before = reached.size;
    for (const name of own.filter(bears).flat()) reached.add(name);
  }
  return clauses.filter((_, at) => bears(own[at]));
}
