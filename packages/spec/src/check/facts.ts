/** What ranges, guards and `requires` say about the integers at one place in a statement, as linear facts. */

import { DTYPES } from "../dtype.ts";
import type { Clause, Definition, Operator, TensorDeclaration, Term } from "../operator.ts";
import { subterms, type TermOf } from "../terms.ts";
import {
  atMost,
  below,
  constant,
  equal,
  type Formula,
  factorsKey,
  type Linear,
  plus,
  scaled,
  variable,
} from "./linear.ts";
import { apply, isPlaceholder, literal } from "./promotion.ts";

type Bindings = ReadonlyMap<string, Linear>;

const ZERO = constant(0n);
const ONE = constant(1n);
/** Terms that one place may translate, counting those of the definitions that it looks into. */
const MOST_TERMS = 400;

/** Visits each read with the ranges and guards around it, outermost first. */
export function forEachRead(
  term: Term,
  around: readonly Clause[],
  visit: (read: TermOf<"read">, around: readonly Clause[]) => void,
): void {
  if (term.kind === "select") {
    forEachRead(term.condition, around, visit);
    forEachRead(term.ifTrue, [...around, { kind: "if", condition: term.condition }], visit);
    forEachRead(term.ifFalse, [...around, { kind: "if", condition: apply("not", "bool", term.condition) }], visit);
  } else if (term.kind === "reduce" || term.kind === "argsort") {
    forEachReadInClauses(term.clauses, around, visit);
    forEachRead(term.body, [...around, ...term.clauses], visit);
    if (term.kind === "argsort") forEachRead(term.rank, around, visit);
  } else {
    if (term.kind === "read") visit(term, around);
    for (const part of subterms(term)) forEachRead(part, around, visit);
  }
}

export function forEachReadInClauses(
  clauses: readonly Clause[],
  around: readonly Clause[],
  visit: (read: TermOf<"read">, around: readonly Clause[]) => void,
): void {
  clauses.forEach((clause, position) => {
    const before = [...around, ...clauses.slice(0, position)];
    for (const part of clause.kind === "for" ? [clause.start, clause.stop] : [clause.condition]) {
      forEachRead(part, before, visit);
    }
  });
}

const tensorTables = new WeakMap<Operator, Map<string, TensorDeclaration>>();

export function tensorNamed(operator: Operator, name: string): TensorDeclaration | undefined {
  const table = tensorTables.get(operator) ?? new Map(operator.tensors.map((tensor) => [tensor.name, tensor]));
  tensorTables.set(operator, table);
  return table.get(name);
}

/** The ranges of a definition's own indices. An undeclared definition has none. */
export function ownClauses(operator: Operator, { name, indices }: Definition): Clause[] {
  const shape = tensorNamed(operator, name)?.shape ?? [];
  return shape.map((stop, axis) => ({ kind: "for", index: indices[axis], start: literal(0n), stop, step: 1n }));
}

export class Facts {
  /** Each index of a `for` around the place, outermost first, with its bounds. */
  readonly ranges: { readonly index: Linear; readonly start: Linear; readonly stop: Linear }[] = [];
  private readonly stated: Formula[] = [];
  /** What defines each variable that stands for a term which is not linear. */
  private readonly axioms: Formula[] = [];
  private readonly atoms = new Map<string, Linear>();
  private readonly bindings = new Map<string, Linear>();
  private readonly opened = new Set<string>();
  private readonly operator: Operator;
  private variables = 0;
  private translated = 0;

  constructor(operator: Operator, around: readonly Clause[]) {
    this.operator = operator;
    for (const clause of around) {
      if (clause.kind === "if") {
        this.stated.push(this.formula(clause.condition, true, this.bindings));
        continue;
      }
      const [start, stop] = [this.value(clause.start), this.value(clause.stop)];
      const index = clause.step === 1n ? this.fresh() : plus(start, this.fresh(), clause.step);
      this.stated.push(atMost(start, index), below(index, stop));
      this.bindings.set(clause.index, index);
      this.ranges.push({ index, start, stop });
    }
    for (const { condition } of operator.requires.slice(0, 32))
      this.stated.push(this.formula(condition, true, new Map()));
  }

  get all(): Formula[] {
    return [...this.stated, ...this.axioms];
  }

  /** An index that no clause binds, which is one of an undeclared definition. */
  freeIndex(name: string): Linear {
    return this.atom(`index ${name}`);
  }

  /** `term` is an `i64` at this place. */
  value(term: Term, bindings: Bindings = this.bindings): Linear {
    if (term.kind === "literal") return constant(BigInt(term.value));
    if (term.kind === "index") return bindings.get(term.name) ?? this.freeIndex(term.name);
    if (term.kind === "param") return this.atom(`param ${term.name}`);
    if (term.kind === "size" && !isPlaceholder(term)) return this.atom(`size ${term.name}`, (size) => size);
    if (++this.translated > MOST_TERMS) return this.fresh();
    if (term.kind === "apply") return this.applied(term, bindings);
    if (term.kind === "read") {
      return this.inside(term, bindings, (value, inner) => this.value(value, inner)) ?? this.element(term, bindings);
    }
    if (term.kind === "select") {
      return this.either(
        term.condition,
        this.value(term.ifTrue, bindings),
        this.value(term.ifFalse, bindings),
        bindings,
      );
    }
    const isFlag = term.kind === "convert" && term.operand.type === "bool";
    return isFlag ? this.either(term.operand, ONE, ZERO, bindings) : this.fresh();
  }

  private fresh(): Linear {
    return variable(this.variables++);
  }

  private atom(key: string, axiom?: (value: Linear) => Formula, operands: readonly Linear[] = []): Linear {
    const fullKey = [key, ...operands.map((operand) => `${factorsKey(operand)} ${operand.constant}`)].join("|");
    let value = this.atoms.get(fullKey);
    if (!value) {
      value = this.fresh();
      this.atoms.set(fullKey, value);
      if (axiom) this.axioms.push(axiom(value));
    }
    return value;
  }

  private either(condition: Term, ifTrue: Linear, ifFalse: Linear, bindings: Bindings): Linear {
    const value = this.fresh();
    const arms = [ifTrue, ifFalse].map((arm, n) => ({
      all: [this.formula(condition, n === 0, bindings), equal(value, arm)],
    }));
    this.axioms.push({ any: arms });
    return value;
  }

  /** Translates the value of an undeclared definition in place of a read of it. */
  private inside<Result>(
    read: TermOf<"read">,
    bindings: Bindings,
    translate: (value: Term, inner: Bindings) => Result,
  ): Result | undefined {
    const definition = this.operator.definitions.get(read.name);
    if (!definition || tensorNamed(this.operator, read.name) || this.opened.has(read.name)) return undefined;
    if (definition.value.kind === "reduce" || definition.value.type !== read.type) return undefined;
    const inner = new Map(definition.indices.map((index, axis) => [index, this.value(read.indices[axis], bindings)]));
    this.opened.add(read.name);
    const result = translate(definition.value, inner);
    this.opened.delete(read.name);
    return result;
  }

  private element({ name, indices, updated }: TermOf<"read">, bindings: Bindings): Linear {
    const { kind, bytes } = DTYPES[tensorNamed(this.operator, name)?.dtype ?? "i64"];
    const subscripts = indices.map((index) => this.value(index, bindings));
    return this.atom(
      `read ${name} ${updated}`,
      kind === "unsigned" && bytes < 8 ? (value) => value : undefined,
      subscripts,
    );
  }

  private applied({ op, operands }: TermOf<"apply">, bindings: Bindings): Linear {
    const [a, b = ZERO] = operands.map((operand) => this.value(operand, bindings));
    const known = b.factors.size === 0 ? b.constant : undefined;
    const atom = (axiom?: (value: Linear) => Formula): Linear => this.atom(op, axiom, [a, b]);
    const within = (value: Linear, top: Linear): Formula => ({ all: [value, atMost(value, top)] });
    const quotient = (divisor: bigint): Linear =>
      this.atom("quotient", (value) => within(plus(a, value, -divisor), constant(divisor - 1n)), [
        a,
        constant(divisor),
      ]);
    const isShift = known !== undefined && known >= 0n && known < 32n;
    const isDivisor = known !== undefined && known > 0n;
    const oneOf = (value: Linear, x: Linear, y: Linear): Formula => ({ any: [equal(value, x), equal(value, y)] });
    switch (op) {
      case "add":
        return plus(a, b);
      case "sub":
        return plus(a, b, -1n);
      case "neg":
        return scaled(a, -1n);
      case "mul":
        if (known !== undefined) return scaled(a, known);
        if (a.factors.size === 0) return scaled(b, a.constant);
        return atom((value) => ({ any: [below(a, ZERO), below(b, ZERO), value] }));
      case "shl":
        return isShift ? scaled(a, 1n << known) : atom();
      case "shr":
        return isShift ? quotient(1n << known) : atom();
      case "floordiv":
        return isDivisor
          ? quotient(known)
          : atom((value) => ({ any: [below(a, ZERO), below(b, ONE), within(value, a)] }));
      case "mod":
        if (isDivisor) return plus(a, quotient(known), -known);
        return atom((value) => ({ any: [below(b, ONE), within(value, plus(b, ONE, -1n))] }));
      case "bitand":
        return atom((value) => ({ all: [a, b].map((side) => ({ any: [below(side, ZERO), within(value, side)] })) }));
      case "min":
        return atom((value) => ({ all: [atMost(value, a), atMost(value, b), oneOf(value, a, b)] }));
      case "max":
        return atom((value) => ({ all: [atMost(a, value), atMost(b, value), oneOf(value, a, b)] }));
      case "abs":
        return atom((value) => ({ all: [value, oneOf(value, a, scaled(a, -1n))] }));
      default:
        return atom();
    }
  }

  /** What follows from the bool `term` having the value `truth`. */
  private formula(term: Term, truth: boolean, bindings: Bindings): Formula {
    const unknown: Formula = { all: [] };
    if (term.kind === "literal") return term.value === truth ? unknown : constant(-1n);
    if (++this.translated > MOST_TERMS) return unknown;
    const differ = (a: Linear, b: Linear, differs: boolean): Formula =>
      differs ? { any: [below(a, b), below(b, a)] } : equal(a, b);
    if (term.kind === "read") {
      return this.inside(term, bindings, (value, inner) => this.formula(value, truth, inner)) ?? unknown;
    }
    if (term.kind === "convert" && term.operand.type === "i64") {
      return differ(this.value(term.operand, bindings), ZERO, truth);
    }
    if (term.kind === "select") {
      const arms = [term.ifTrue, term.ifFalse].flatMap((arm, n): Formula[] => {
        if (arm.kind === "literal" && arm.value !== truth) return [];
        return [{ all: [this.formula(term.condition, n === 0, bindings), this.formula(arm, truth, bindings)] }];
      });
      return arms.length === 1 ? arms[0] : { any: arms };
    }
    if (term.kind !== "apply") return unknown;
    if (term.op === "not") return this.formula(term.operands[0], !truth, bindings);
    if (term.operands[0].type !== "i64") return unknown;
    const [a, b] = term.operands.map((operand) => this.value(operand, bindings));
    if (term.op === "lt") return truth ? below(a, b) : atMost(b, a);
    if (term.op === "le") return truth ? atMost(a, b) : below(b, a);
    return differ(a, b, truth === (term.op === "ne"));
  }
}
