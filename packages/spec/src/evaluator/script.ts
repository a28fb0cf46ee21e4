/**
 * Writes terms as JavaScript, which runs many times faster than a walk over them.
 * No text of the spec enters the script: variables are numbered, and all else is passed in as a constant.
 */

import type { ValueType } from "../dtype.ts";
import { bitcastScalar } from "../element.ts";
import { RunError } from "../errors.ts";
import type { Clause, Primitive, Reducer, Term } from "../operator.ts";
import type { TermOf } from "../terms.ts";
import * as floats from "./floats.ts";
import * as integers from "./integers.ts";
import { uniform } from "./philox.ts";
import { converter, fromScalar, toScalar, type Value } from "./values.ts";

export interface Context {
  /** The variable of each index. */
  readonly indices: ReadonlyMap<string, string>;
  /** Collects the variables that are used. */
  readonly used: Set<string>;
  /** The definition or tensor that is being computed, for messages. */
  readonly owner: string;
  /** Writes a size, param or read, given the code of its subscripts. */
  named(term: TermOf<"size" | "param" | "read" | "index">, subscripts: readonly string[]): string;
  /** Rounds after each `f32` operation, as a host does with sizes and defaults. */
  readonly singlePrecision?: boolean;
}

const COMPARISONS: Partial<Record<Primitive, string>> = { lt: "<", le: "<=", eq: "===", ne: "!==" };
const FLOAT_OPERATORS: Partial<Record<Primitive, string>> = { add: "+", sub: "-", mul: "*", div: "/" };

function identityOf(op: Reducer, type: ValueType): Value {
  const [lowest, highest] = type === "i64" ? [-(2n ** 63n), 2n ** 63n - 1n] : [-Infinity, Infinity];
  return { sum: 0, prod: 1, max: lowest, min: highest, any: false, all: true, argmax: -1, argmin: -1 }[op];
}

/** Stable, with NaN as the largest value. */
function sortedIndices(entries: [value: integers.Int, index: integers.Int][], descending: boolean): integers.Int[] {
  const compare = (a: integers.Int, b: integers.Int): number =>
    a < b ? -1 : a > b ? 1 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  return entries.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b))).map(([, index]) => index);
}

export class Script {
  private readonly constants = new Map<unknown, string>();
  private readonly declarations: string[] = [];
  private names = 0;

  fresh(prefix: string): string {
    return `${prefix}${this.names++}`;
  }

  constant(value: unknown): string {
    if (typeof value === "boolean") return String(value);
    if (typeof value === "number") return Object.is(value, -0) ? "(-0)" : `(${value})`;
    const name = this.constants.get(value) ?? this.fresh("c");
    this.constants.set(value, name);
    return name;
  }

  call(target: unknown, ...args: string[]): string {
    return `${this.constant(target)}(${args})`;
  }

  declare(code: string): void {
    this.declarations.push(code);
  }

  /** Gives a function that evaluates `result`, each time with empty memory. In the script, its argument is `given`. */
  compile<Result, Given = void>(result: string): (given: Given) => Result {
    const constants = Array.from(
      this.constants.values(),
      (name, position) => `const ${name} = constants[${position}];`,
    );
    const body = ['"use strict";', ...constants, ...this.declarations, `return ${result};`].join("\n");
    return new Function("constants", "given", body).bind(undefined, [...this.constants.keys()]);
  }

  /** Statements that return what `compute` gave for these keys before, or else keep what it gives now in `slot`. */
  remembered(keys: readonly string[], compute: (slot: string) => string): string {
    const table = this.fresh("table");
    this.declare(`const ${table} = [];`);
    const row = keys.slice(0, -1).reduce((outer, key) => `(${outer}[${key}] ??= [])`, table);
    const slot = `row[${keys.at(-1) ?? 0}]`;
    return `const row = ${row}; return ${slot} ?? ${compute(slot)};`;
  }

  /** Loops and filters around the statements that `inside` writes. */
  loops(clauses: readonly Clause[], context: Context, inside: (inner: Context) => string): string {
    const [clause, ...rest] = clauses;
    if (!clause) return inside(context);
    if (clause.kind === "if")
      return `if (${this.term(clause.condition, context)}) { ${this.loops(rest, context, inside)} }`;
    const [index, stop] = [this.fresh("i"), this.fresh("stop")];
    const bounds = `${index} = ${this.term(clause.start, context)}, ${stop} = ${this.term(clause.stop, context)}`;
    const body = this.loops(rest, { ...context, indices: new Map(context.indices).set(clause.index, index) }, inside);
    return `for (let ${bounds}; ${index} < ${stop}; ${this.step(index, clause.step)}) { ${body} }`;
  }

  term(term: Term, context: Context): string {
    const code = (part: Term): string => this.term(part, context);
    switch (term.kind) {
      case "literal":
        return this.constant(fromScalar(term.value));
      case "index": {
        const variable = context.indices.get(term.name);
        if (variable) context.used.add(variable);
        return variable ?? context.named(term, []);
      }
      case "size":
      case "param":
        return context.named(term, []);
      case "read":
        return context.named(term, term.indices.map(code));
      case "apply": {
        const exact = this.operation(term.op, term.operands[0].type, term.operands.map(code), context);
        return context.singlePrecision && term.type === "f32" ? `Math.fround(${exact})` : exact;
      }
      case "select":
        return `(${code(term.condition)} ? ${code(term.ifTrue)} : ${code(term.ifFalse)})`;
      case "convert":
        return this.call(converter(term.operand.type, term.to), code(term.operand));
      case "bitcast": {
        const bitcast = (value: Value): Value =>
          fromScalar(bitcastScalar(term.from, term.to, toScalar(term.operand.type, value)));
        return this.call(bitcast, code(term.operand));
      }
      case "reduce":
        return this.reduction(term, context);
      case "argsort":
        return this.argsort(term, context);
    }
  }

  /** `type` is that of the operands. */
  operation(op: Primitive, type: ValueType, operands: readonly string[], { owner }: Context): string {
    const [a, b] = operands;
    const infix = COMPARISONS[op] ?? (type === "i64" ? undefined : FLOAT_OPERATORS[op]);
    if (infix) return `(${a} ${infix} ${b})`;
    if (op === "not") return `(!${a})`;
    if (op === "isnan") return `Number.isNaN(${a})`;
    if (op === "uniform") return this.call(uniform, a, b);
    if (type !== "i64")
      return op === "neg" ? `(-${a})` : this.call(({ ...floats } as Record<string, unknown>)[op], ...operands);
    const refuse = (): never => {
      throw new RunError(`An integer is divided by zero in \`${owner}\`.`);
    };
    const checked = op === "floordiv" || op === "mod" ? [a, `(${b} || ${this.call(refuse)})`] : operands;
    return this.call(({ ...integers } as Record<string, unknown>)[op], ...checked);
  }

  private step(index: string, step: bigint): string {
    return `${index} = ${this.call(integers.add, index, this.constant(integers.toInt(step)))}`;
  }

  /** The variables of `outer` that were used inside it, which then count as used there too. */
  private captured(used: ReadonlySet<string>, outer: Context): string[] {
    const variables = [...outer.indices.values()].filter((variable) => used.has(variable));
    for (const variable of variables) outer.used.add(variable);
    return variables;
  }

  private accumulate({ op, body }: TermOf<"reduce">, index: string, context: Context): string {
    const value = this.term(body, context);
    if (op === "any" || op === "all") return `total = ${value} ${op === "any" ? "||" : "&&"} total;`;
    if (op === "argmax" || op === "argmin") {
      const isBetter = `value ${op === "argmax" ? ">" : "<"} best || (value !== value && best === best)`;
      return `const value = ${value}; if (best === undefined || ${isBetter}) { best = value; total = ${index}; }`;
    }
    const primitive = op === "sum" ? "add" : op === "prod" ? "mul" : op;
    return `total = ${this.operation(primitive, body.type, ["total", value], context)};`;
  }

  /** Goes on from the last evaluation where only the end of the range has grown, so a prefix reduction is one pass. */
  private reduction(term: TermOf<"reduce">, outer: Context): string {
    const [first, ...rest] = term.clauses as [Extract<Clause, { kind: "for" }>, ...Clause[]];
    const [name, index] = [this.fresh("reduce"), this.fresh("i")];
    const context = { ...outer, used: new Set<string>() };
    const start = this.term(first.start, context);
    const inside = { ...context, indices: new Map(outer.indices).set(first.index, index) };
    const body = this.loops(rest, inside, (inner) => this.accumulate(term, index, inner));
    const keys = this.captured(context.used, outer);
    const state = [index, "total", "best"];
    const saved = [...keys, "stop", ...state];
    this.declare(`let ${saved.map((variable) => `${name}_${variable}`)};
      function ${name}(${[...keys, "stop"]}) {
        let ${state};
        if (${[`stop >= ${name}_stop`, ...keys.map((key) => `${key} === ${name}_${key}`)].join(" && ")}) {
          ${state.map((variable) => `${variable} = ${name}_${variable};`).join(" ")}
        } else { ${index} = ${start}; total = ${this.constant(identityOf(term.op, term.type))}; }
        for (; ${index} < stop; ${this.step(index, first.step)}) { ${body} }
        ${saved.map((variable) => `${name}_${variable} = ${variable};`).join(" ")}
        return total;
      }`);
    return `${name}(${[...keys, this.term(first.stop, outer)]})`;
  }

  private argsort({ clauses, body, descending, rank }: TermOf<"argsort">, outer: Context): string {
    const name = this.fresh("argsort");
    const context = { ...outer, used: new Set<string>() };
    const { index } = clauses[0] as Extract<Clause, { kind: "for" }>;
    const collect = this.loops(
      clauses,
      context,
      (inner) => `entries.push([${this.term(body, inner)}, ${inner.indices.get(index)}]);`,
    );
    const keys = this.captured(context.used, outer);
    const sorted = this.call(sortedIndices, "entries", String(descending));
    this.declare(`function ${name}_sort(${keys}) { const entries = []; ${collect} return ${sorted}; }
      function ${name}(${keys}) { ${this.remembered(keys, (slot) => `(${slot} = ${name}_sort(${keys}))`)} }`);
    const pick = (order: readonly integers.Int[], wanted: integers.Int): integers.Int => {
      if (wanted >= 0 && wanted < order.length) return order[Number(wanted)];
      throw new RunError(
        `The rank ${wanted} is out of range in \`${outer.owner}\`, which sorts ${order.length} values.`,
      );
    };
    return this.call(pick, `${name}(${keys})`, this.term(rank, outer));
  }
}
