/** Terms as the text that the checker reads. Equal text also serves as the test for equal terms. */

import type { Clause, Primitive, Scalar, Term } from "@einkorn/spec";
import { isFloat, isLiteral } from "./terms.ts";

/** Python's precedence, loosest first. */
const LEVELS = ["if", "or", "and", "not", "<", "|", "^", "&", "<<", "+", "*", "sign", "**", "atom"] as const;
type Level = (typeof LEVELS)[number];

interface Text {
  readonly text: string;
  readonly level: Level;
}

const INFIX: Partial<Record<Primitive, readonly [sign: string, level: Level]>> = {
  add: ["+", "+"],
  sub: ["-", "+"],
  mul: ["*", "*"],
  div: ["/", "*"],
  floordiv: ["//", "*"],
  mod: ["%", "*"],
  pow: ["**", "**"],
  powi: ["**", "**"],
  bitand: ["&", "&"],
  bitor: ["|", "|"],
  bitxor: ["^", "^"],
  shl: ["<<", "<<"],
  shr: [">>", "<<"],
  lt: ["<", "<"],
  le: ["<=", "<"],
  eq: ["==", "<"],
  ne: ["!=", "<"],
};
const PREFIX: Partial<Record<Primitive, readonly [sign: string, level: Level]>> = {
  neg: ["-", "sign"],
  bitnot: ["~", "sign"],
  not: ["not ", "not"],
};

const atom = (text: string): Text => ({ text, level: text.startsWith("-") ? "sign" : "atom" });

/** `single` asks for the fewest digits that give the same `f32`. */
export function printScalar(value: Scalar, single = false): string {
  if (typeof value !== "number") return String(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "(inf - inf)" : value > 0 ? "inf" : "-inf";
  const candidates = single ? [6, 7, 8, 9].map((digits) => Number(value.toPrecision(digits))) : [];
  const text = Object.is(value, -0) ? "-0" : String(candidates.find((each) => Math.fround(each) === value) ?? value);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

const isPromotion = (term: Term): boolean => term.kind === "convert" && term.to === "f32" && !isFloat(term.operand);

/** Leaves out the conversions that the checker writes again by itself. */
function plainOperands(op: Primitive, operands: readonly Term[]): readonly Term[] {
  const promotes =
    op === "div" || op === "sqrt" || operands.some((operand) => isFloat(operand) && !isPromotion(operand));
  return operands.map((operand) =>
    promotes && operand.kind === "convert" && isPromotion(operand) ? operand.operand : operand,
  );
}

export class Printer {
  private readonly known = new WeakMap<Term, Text>();

  constructor(readonly indexName: (name: string) => string = (name) => name) {}

  term(term: Term, least: Level = "if", strictly = false): string {
    const printed = this.known.get(term) ?? this.print(term);
    this.known.set(term, printed);
    const fits = LEVELS.indexOf(printed.level) >= LEVELS.indexOf(least) + Number(strictly);
    return fits ? printed.text : `(${printed.text})`;
  }

  element(name: string, subscripts: readonly Term[]): string {
    return subscripts.length === 0 ? name : `${name}[${this.list(subscripts)}]`;
  }

  clause(clause: Clause): string {
    if (clause.kind === "if") return `if ${this.term(clause.condition, "or")}`;
    const { index, start, stop, step } = clause;
    const ends = this.list(step === 1n && isLiteral(start, 0) ? [stop] : [start, stop]);
    return `for ${this.indexName(index)} in range(${ends}${step === 1n ? "" : `, ${step}`})`;
  }

  generator(body: Term, clauses: readonly Clause[]): string {
    return `(${[this.term(body, "or"), ...clauses.map((clause) => this.clause(clause))].join(" ")})`;
  }

  private list(terms: readonly Term[]): string {
    return terms.map((term) => this.term(term)).join(", ");
  }

  private application(op: Primitive, operands: readonly Term[]): Text {
    const [[a, b], infix, prefix] = [operands, INFIX[op], PREFIX[op]];
    if (prefix) return { text: `${prefix[0]}${this.term(a, prefix[1], true)}`, level: prefix[1] };
    if (!infix) return atom(`${op}(${this.list(operands)})`);
    const [sign, level] = infix;
    const chains = level !== "<" && level !== "**";
    return { text: `${this.term(a, level, !chains)} ${sign} ${this.term(b, level, true)}`, level };
  }

  private conditional(condition: Term, ifTrue: Term, ifFalse: Term): Text {
    if (isLiteral(ifFalse, false))
      return { text: `${this.term(condition, "and")} and ${this.term(ifTrue, "and")}`, level: "and" };
    if (isLiteral(ifTrue, true))
      return { text: `${this.term(condition, "or")} or ${this.term(ifFalse, "or")}`, level: "or" };
    return {
      text: `${this.term(ifTrue, "or")} if ${this.term(condition, "or")} else ${this.term(ifFalse)}`,
      level: "if",
    };
  }

  private print(term: Term): Text {
    switch (term.kind) {
      case "literal":
        return atom(printScalar(term.value, term.type === "f32"));
      case "index":
        return atom(this.indexName(term.name));
      case "size":
      case "param":
        return atom(term.name);
      case "read":
        return atom(this.element(term.updated ? `new(${term.name})` : term.name, term.indices));
      case "apply":
        return this.application(term.op, plainOperands(term.op, term.operands));
      case "select":
        return this.conditional(term.condition, term.ifTrue, term.ifFalse);
      case "convert":
        return atom(`${term.to}(${this.term(term.operand)})`);
      case "bitcast": {
        const operand = this.term(term.operand);
        const converted = term.operand.kind === "convert" && term.operand.to === term.from;
        return atom(`bitcast(${term.to}, ${converted ? operand : `${term.from}(${operand})`})`);
      }
      case "reduce":
        return atom(`${term.op}${this.generator(term.body, term.clauses)}`);
      case "argsort": {
        const values = this.generator(term.body, term.clauses);
        return atom(this.element(`argsort${term.descending ? `(${values}, descending=true)` : values}`, [term.rank]));
      }
    }
  }
}

/** An index is marked, since it may have the name of a size. */
const keys = new Printer((name) => `$${name}`);

export const keyOf = (term: Term): string => keys.term(term);
export const clauseKey = (clause: Clause): string => keys.clause(clause);
export const same = (a: Term, b: Term): boolean => keyOf(a) === keyOf(b);

export function distinctBy<Item>(items: readonly Item[], key: (item: Item) => string): Item[] {
  return groupBy(items, key).map(([first]) => first);
}

export function groupBy<Item>(items: readonly Item[], key: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const name = key(item);
    groups.set(name, [...(groups.get(name) ?? []), item]);
  }
  return [...groups.values()];
}
