/**
 * Carries a gradient from the top of one term down to the reads in it.
 *
 *   sum(w[n] / total * v[n] for n), as `y`, with the gradient dy
 *     →   w[n] gets dy * v[n] / total,  v[n] gets dy * w[n] / total,  and total gets -dy * y / total
 *
 * The last share needs no sum over `n`, since the divisor is the same in every term.
 */

import type { Clause, Term } from "@einkorn/spec";
import { DERIVATIVES, generalPowerDerivatives, powerDerivative } from "./derivatives.ts";
import { enter, type Flow } from "./flow.ts";
import { constant, type Factor, factorise, fromFactors, multiply, type Product, product } from "./products.ts";
import { type Program, reduces } from "./program.ts";
import {
  apply,
  filters,
  freeIn,
  index,
  indicesOf,
  isFloat,
  isLoop,
  mentions,
  not,
  real,
  reduce,
  select,
  substitute,
  truth,
  whole,
} from "./terms.ts";

type Of<Kind extends Term["kind"]> = Extract<Term, { kind: Kind }>;

/** A read that gives the value of the term at hand. An output's is `rounded`, and is worth reading only to save a sum. */
export interface Own {
  readonly read: Term;
  readonly rounded: boolean;
}

export class ChainRule {
  /** For each definition that divides, the name of its inverse. */
  readonly inverses = new Map<string, string>();

  constructor(
    private readonly program: Program,
    private readonly varies: (name: string) => boolean,
    private readonly arrive: (name: string, flow: Flow) => void,
  ) {}

  /** Whether a gradient can flow through the term to an input. */
  isActive(term: Term): boolean {
    if (!isFloat(term)) return false;
    if (term.kind === "read") return this.varies(term.name);
    if (term.kind === "select") return this.isActive(term.ifTrue) || this.isActive(term.ifFalse);
    if (term.kind === "reduce") return this.isActive(term.body);
    if (term.kind === "convert") return this.isActive(term.operand);
    const steps = term.kind !== "apply" || ["floor", "ceil", "round", "floordiv"].includes(term.op);
    return !steps && term.operands.some((operand) => this.isActive(operand));
  }

  back(term: Term, clauses: readonly Clause[], value: Product, own?: Own): void {
    if (!this.isActive(term) || value.coefficient === 0) return;
    if (term.kind === "read") this.arrive(term.name, { clauses, at: term.indices, value });
    else if (term.kind === "convert") this.back(term.operand, clauses, value, own && { ...own, rounded: true });
    else if (term.kind === "apply") this.application(term, clauses, value, own);
    else if (term.kind === "reduce") this.reduction(term, clauses, value, own);
    else if (term.kind === "select") {
      this.back(term.ifTrue, [...clauses, ...filters(term.condition)], value, own);
      this.back(term.ifFalse, [...clauses, ...filters(not(term.condition))], value, own);
    }
  }

  /** A row's divisor becomes a factor, whose one division is done, and perhaps saved, for the row. */
  private inverted(factor: Factor, mayBeUnused = false): Factor {
    const { term, divides } = factor;
    const { program } = this;
    const definition = term.kind === "read" && !program.tensors.has(term.name) && program.definitions.get(term.name);
    if (!divides || !definition || !program.isHeavy(term) || program.ordered([term.name]).at(-1)?.cyclic) return factor;
    const name = this.inverses.get(term.name) ?? program.fresh(`inverse_${term.name}`);
    const divisor = { ...term, indices: definition.indices.map(index) };
    const inverse = apply("div", real(1), divisor);
    if (mayBeUnused) program.set(name, definition.indices, select(apply("ne", divisor, real(0)), inverse, real(0)));
    else if (!this.inverses.has(term.name)) program.set(name, definition.indices, inverse);
    this.inverses.set(term.name, name);
    return { term: { ...term, name }, divides: false };
  }

  private scaled(value: Product, by: Product): Product {
    return multiply(value, { ...by, factors: by.factors.map((factor) => this.inverted(factor)) });
  }

  private application(term: Of<"apply">, clauses: readonly Clause[], value: Product, own?: Own): void {
    const { op, operands } = term;
    const [a, b] = operands;
    const result = own && !own.rounded ? own.read : term;
    const each = (...derivatives: Product[]): void => {
      for (const [at, by] of derivatives.entries()) this.back(operands[at], clauses, this.scaled(value, by));
    };
    if (op === "add" || op === "sub") each(constant(1), constant(op === "add" ? 1 : -1));
    else if (op === "mul" || op === "div" || op === "neg") {
      const parts = factorise(term);
      const width = own ? freeIn(own.read).size : Infinity;
      const isSum = ({ term: part, divides }: Factor): boolean =>
        !divides && freeIn(part).size >= width && reduces(this.program.opened(part) ?? part);
      this.factors(parts, clauses, value, () => true, parts.factors.some(isSum) ? own?.read : undefined);
    } else if (op === "mod") each(constant(1), product(real(-1), apply("floordiv", a, b)));
    else if (op === "pow") each(...generalPowerDerivatives(a, b, result));
    else if (op === "powi") each(powerDerivative(a, BigInt((b as Of<"literal">).value)));
    else if (op === "max" || op === "min") this.larger(op, operands, clauses, value);
    else {
      const name = (hint: string, part: Term): Term => this.program.define(hint, part, indicesOf(clauses));
      const derivative = DERIVATIVES[op as keyof typeof DERIVATIVES];
      if (derivative) each(derivative(a, result, name));
    }
  }

  /** The product rule, for the factors that `chosen` accepts. `whole` is the value of the product, if it is at hand. */
  private factors(
    { coefficient, factors }: Product,
    clauses: readonly Clause[],
    value: Product,
    chosen: (factor: Factor) => boolean,
    whole?: Term,
  ): void {
    for (const [at, factor] of factors.entries()) {
      if (!chosen(factor) || !this.isActive(factor.term)) continue;
      const all = whole ? product(whole) : { coefficient, factors };
      const by = factor.divides
        ? multiply(constant(-1), all, fromFactors([factor]))
        : { coefficient, factors: factors.toSpliced(at, 1) };
      this.back(factor.term, clauses, this.scaled(value, by));
    }
  }

  /** Equal operands share the gradient. One that equals a constant gets none, as a rectifier's does not at 0. */
  private larger(op: "max" | "min", operands: readonly Term[], clauses: readonly Clause[], value: Product): void {
    for (const [at, operand] of operands.entries()) {
      const other = operands[1 - at];
      const [low, high] = op === "max" ? [other, operand] : [operand, other];
      const shares = this.isActive(other);
      const wins = not(apply(shares ? "lt" : "le", high, low));
      const share = shares ? [select(apply("eq", low, high), real(0.5), real(1))] : [];
      this.back(operand, [...clauses, ...filters(wins)], multiply(value, product(...share)));
    }
  }

  private reduction(term: Of<"reduce">, around: readonly Clause[], value: Product, own?: Own): void {
    const { clauses, inner } = enter(around, term.clauses);
    const [added, body] = [clauses.slice(around.length), substitute(term.body, inner)];
    const name = (hint: string, part: Term): Term => this.program.define(hint, part, indicesOf(clauses));
    if (term.op === "sum") {
      const parts = factorise(body);
      const isShared = (factor: Factor): boolean =>
        own !== undefined &&
        factor.divides &&
        factor.term.kind === "read" &&
        !mentions(factor.term, indicesOf(added)) &&
        this.inverted(factor, true) !== factor;
      this.factors(parts, around, value, isShared, own?.read);
      this.factors(parts, clauses, value, (factor) => !isShared(factor));
    } else if (term.op === "prod") {
      const isZero = apply("eq", body, real(0));
      const zeros = name("zeros", reduce("sum", added, select(isZero, whole(1), whole(0))));
      const rest = name("nonzero_product", reduce("prod", added, select(isZero, real(1), body)));
      const where = (condition: Term, count: number): Clause[] => [
        ...clauses,
        ...[condition, apply("eq", zeros, whole(count))].flatMap(filters),
      ];
      this.back(body, where(not(isZero), 0), multiply(value, product(apply("div", rest, body))));
      this.back(body, where(isZero, 1), multiply(value, product(rest)));
    } else if (this.isExact(body)) {
      const ties = filters(apply("eq", body, own && !own.rounded ? own.read : term));
      const count = name("ties", reduce("sum", [...added, ...ties], real(1)));
      this.back(body, [...clauses, ...ties], multiply(value, fromFactors([{ term: count, divides: true }])));
    } else this.back(body, [...around, ...this.winner(term.op === "max", added, body, name)], value);
  }

  /** Whether every kernel computes the same bits for the term, so that it can be compared with its own maximum. */
  private isExact(term: Term): boolean {
    if (term.kind === "literal") return true;
    if (term.kind === "select") return this.isExact(term.ifTrue) && this.isExact(term.ifFalse);
    if (term.kind === "apply") return (term.op === "abs" || term.op === "neg") && this.isExact(term.operands[0]);
    if (term.kind !== "read" || this.program.isHeavy(term)) return false;
    const value = this.program.opened(term);
    return value ? this.isExact(value) : this.program.tensors.get(term.name)?.role === "input";
  }

  /** The clauses, narrowed to the first point at which the body is largest, or smallest. */
  private winner(
    largest: boolean,
    clauses: readonly Clause[],
    body: Term,
    name: (hint: string, part: Term) => Term,
  ): Clause[] {
    const [first] = clauses;
    if (!first || !isLoop(first)) return [];
    const next = clauses.findIndex((clause, at) => at > 0 && isLoop(clause));
    const [own, rest] = next < 0 ? [clauses, []] : [clauses.slice(0, next), clauses.slice(next)];
    const filled = rest.length > 0 ? filters(reduce("any", rest, truth(true))) : [];
    const best = reduce(
      largest ? "argmax" : "argmin",
      [...own, ...filled],
      reduce(largest ? "max" : "min", rest, body),
    );
    const chosen = filters(apply("eq", index(first.index), name("winner", best)));
    return [...own, ...chosen, ...this.winner(largest, rest, body, name)];
  }
}
