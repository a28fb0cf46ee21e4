/** Sorts statements into definitions, writes and calls, and finds what gives each name its value. */

import { isDType } from "../dtype.ts";
import type { SpecDocument } from "../file/document.ts";
import { LIMITS } from "../limits.ts";
import type { Quoted } from "../operator.ts";
import type { Spec } from "../spec.ts";
import {
  type CallSyntax,
  type Expression,
  type Name,
  type Span,
  type StatementSyntax,
  type Syntax,
  updatedName,
} from "../syntax/ast.ts";
import { parseStatements } from "../syntax/parse.ts";
import { counted, suggestion } from "../wording.ts";
import { type Declarations, describeBadName } from "./declarations.ts";
import { isFunctionName } from "./vocabulary.ts";

interface Written {
  readonly quoted: Quoted;
  readonly at: Span;
}

export interface DefinitionStatement extends Written {
  readonly kind: "definition";
  readonly target: Name;
  readonly indices: readonly string[];
  readonly value: Expression;
}

export interface WriteStatement extends Written {
  readonly kind: "write";
  readonly target: Name;
  readonly indices: readonly Expression[];
  readonly mode: "assign" | "add";
  readonly generator: Syntax<"generator">;
}

export interface CallStatement extends Written {
  readonly kind: "call";
  readonly results: readonly Name[];
  /** What is given for the callee's inouts. */
  readonly updated: readonly Name[];
  readonly call: CallSyntax;
  readonly callee: Spec;
  /** What is given for each tensor and param of the callee. */
  readonly given: ReadonlyMap<string, Expression>;
}

export type Producer = DefinitionStatement | CallStatement;

export interface Statements {
  readonly producers: ReadonlyMap<string, Producer>;
  readonly writes: readonly WriteStatement[];
  readonly calls: readonly CallStatement[];
}

/** The operators that a spec can call. */
export interface Library {
  /** Gives `"refused"` after reporting a callee that exists but cannot be used. */
  find(name: Name): Spec | "refused" | undefined;
  names(): string[];
}

class StatementSorter implements Statements {
  readonly producers = new Map<string, Producer>();
  readonly writes: WriteStatement[] = [];
  readonly calls: CallStatement[] = [];
  private readonly document: SpecDocument;
  private readonly declarations: Declarations;
  private readonly library: Library;

  constructor(document: SpecDocument, declarations: Declarations, library: Library) {
    this.document = document;
    this.declarations = declarations;
    this.library = library;
  }

  /** Gives false for a statement that was dropped for a fault. */
  add({ targets, op, value }: StatementSyntax, written: Written): boolean {
    if (op !== "+=" && value.kind === "call" && targets.every((target) => target.kind === "name")) {
      const callee = this.mayBeOperator(value) ? this.library.find(value.callee) : undefined;
      if (callee === "refused") return false;
      if (callee) return this.addCall(targets, value, callee, written);
      if (targets.length !== 1 && !isFunctionName(value.callee.name)) {
        const { name, at } = value.callee;
        const hint = suggestion(name, this.library.names(), "It must be in the same folder, or built in.");
        return this.refuse(at, `Unknown operator \`${name}\`.${hint}`);
      }
    }
    if (op === "") return this.refuse(written.at, "This statement defines nothing. Write `name[i] = …`.");
    if (targets.length !== 1) return this.refuse(written.at, "Only the call of an operator has several results.");
    const [left] = targets;
    const [target, indices] = left.kind === "subscript" ? [left.target, left.indices] : [left, []];
    if (target.kind !== "name")
      return this.refuse(left.at, "The left side must be a name, with or without subscripts.");
    if (value.kind === "generator") {
      const mode = op === "=" ? "assign" : "add";
      return this.addWrite({ kind: "write", target, indices, mode, generator: value, ...written });
    }
    if (op === "+=") {
      return this.refuse(value.at, "`+=` needs a generator on its right: `y[ids[s]] += (x[s] for s in range(S))`.");
    }
    return this.addDefinition(target, indices, value, written);
  }

  private refuse(at: Span, message: string): false {
    this.document.source.report(at, message);
    return false;
  }

  /** A built-in function gives way to an operator of its name only when it is given a whole tensor. */
  private mayBeOperator({ callee, args }: CallSyntax): boolean {
    if (callee.name === "new" || isDType(callee.name) || this.declarations.typeVariables.has(callee.name)) return false;
    const isWholeTensor = (arg: Expression): boolean =>
      arg.kind === "name" && (this.declarations.tensors.get(arg.name)?.syntax.shape.length ?? 0) > 0;
    return !isFunctionName(callee.name) || args.some(isWholeTensor);
  }

  private mayChange({ name, at }: Name): boolean {
    const fault = describeBadName(name);
    if (fault) return this.refuse(at, fault);
    if (this.declarations.params.has(name)) return this.refuse(at, `\`${name}\` is a param, so it cannot be defined.`);
    if (this.declarations.tensors.get(name)?.declared.role !== "input") return true;
    return this.refuse(at, `\`${name}\` is an input, which cannot change. Declare it under \`inouts\` to update it.`);
  }

  private claim(target: Name, producer: Producer): boolean {
    const earlier = this.producers.get(target.name);
    if (earlier) {
      const { line } = earlier.quoted.place;
      return this.refuse(target.at, `\`${target.name}\` is defined twice: it is defined on line ${line} too.`);
    }
    if (!this.mayChange(target)) return false;
    this.producers.set(target.name, producer);
    return true;
  }

  private hasRank({ name, at }: Name, count: number): boolean {
    const entry = this.declarations.tensors.get(name);
    if (count > LIMITS.rank) return this.refuse(at, `A definition has at most ${LIMITS.rank} indices.`);
    if (!entry || entry.syntax.shape.length === count) return true;
    return this.refuse(at, describeWrongRank(name, entry.syntax.shape.length, count));
  }

  private addDefinition(target: Name, left: readonly Expression[], value: Expression, written: Written): boolean {
    const indices: string[] = [];
    for (const index of left) {
      if (index.kind !== "name" || indices.includes(index.name)) {
        const remedy = "Use a conditional on the right, or make it a write: `y[2 * i] = (x[i] for i in range(N))`.";
        return this.refuse(index.at, `A definition has distinct bare indices on its left. ${remedy}`);
      }
      const fault = describeBadName(index.name);
      if (fault) return this.refuse(index.at, fault);
      indices.push(index.name);
    }
    const definition: DefinitionStatement = { kind: "definition", target, indices, value, ...written };
    return this.hasRank(target, indices.length) && this.claim(target, definition);
  }

  private addWrite(write: WriteStatement): boolean {
    const { name, at } = write.target;
    if (!this.mayChange(write.target) || !this.hasRank(write.target, write.indices.length)) return false;
    const { tensors, spoiled } = this.declarations;
    if (!tensors.has(name)) {
      if (spoiled.has(name)) return false;
      const hint = suggestion(name, tensors.keys(), "Declare it under `outputs` or `locals`.");
      return this.refuse(at, `A generator on the right makes this a write, and \`${name}\` is not declared.${hint}`);
    }
    this.writes.push(write);
    return true;
  }

  private matchArguments(call: CallSyntax, callee: Spec): Map<string, Expression> | undefined {
    const { faults } = this.document.source;
    const faultsBefore = faults.length;
    const tensors = callee.tensors.filter(({ role }) => role === "input" || role === "inout");
    const given = new Map(call.args.slice(0, tensors.length).map((arg, position) => [tensors[position].name, arg]));
    if (call.args.length > tensors.length) {
      const takes = `\`${callee.name}\` takes ${counted(tensors.length, "tensor")}`;
      this.refuse(call.args[tensors.length].at, `${takes}. Params go by name, as in \`eps=1e-5\`.`);
    }
    const names = [...tensors, ...callee.params].map(({ name }) => name);
    for (const { name: keyword, value } of call.keywords) {
      const { name, at } = keyword;
      if (given.has(name)) this.refuse(at, `\`${name}\` is given twice.`);
      else if (names.includes(name)) given.set(name, value);
      else this.refuse(at, `\`${callee.name}\` has no argument \`${name}\`.${suggestion(name, names)}`);
    }
    for (const { name, optional, text } of [...tensors, ...callee.params]) {
      if (!optional && !given.has(name)) this.refuse(call.callee.at, `\`${callee.name}\` needs \`${name}: ${text}\`.`);
    }
    return faults.length === faultsBefore ? given : undefined;
  }

  private addCall(results: readonly Name[], call: CallSyntax, callee: Spec, written: Written): boolean {
    const given = this.matchArguments(call, callee);
    const outputs = callee.tensors.filter(({ role }) => role === "output").length;
    if (results.length !== outputs) {
      return this.refuse(written.at, `\`${callee.name}\` gives ${counted(outputs, "result")}, not ${results.length}.`);
    }
    if (!given) return false;
    const updated: Name[] = [];
    for (const { name } of callee.tensors.filter(({ role }) => role === "inout")) {
      const arg = given.get(name) as Expression;
      const updates = `\`${callee.name}\` updates \`${name}\` in place`;
      if (arg.kind !== "name") {
        const cause = updatedName(arg) ? "Pass the inout without `new`." : "Pass a tensor by its bare name.";
        return this.refuse(arg.at, `${updates}. ${cause}`);
      }
      if (this.declarations.tensors.get(arg.name)?.declared.role === "input")
        return this.refuse(arg.at, `${updates}, and \`${arg.name}\` is an input. Declare it under \`inouts\`.`);
      if (updated.some((other) => other.name === arg.name))
        return this.refuse(arg.at, `${updates}, so it needs a tensor that the call does not update already.`);
      updated.push(arg);
    }
    const statement: CallStatement = { kind: "call", results, updated, call, callee, given, ...written };
    const claimed = results.filter((name) => this.claim(name, statement));
    if (claimed.length === results.length) return this.calls.push(statement) > 0;
    for (const { name } of claimed) this.producers.delete(name);
    return false;
  }
}

export function describeWrongRank(name: string, rank: number, count: number): string {
  if (rank === 0) return `\`${name}\` has no axes, so it takes no subscripts.`;
  const has = `\`${name}\` has ${counted(rank, "axis", "axes")}`;
  return count === 0
    ? `${has}, and needs a subscript for each.`
    : `${has}, but has ${counted(count, "subscript")} here.`;
}

export function readStatements(document: SpecDocument, declarations: Declarations, library: Library): Statements {
  const { source } = document;
  const sorter = new StatementSorter(document, declarations, library);
  const parsed = parseStatements(document.snippet("compute"), source.report);
  if (!parsed) throw source.error();
  for (const { text, at, syntax } of parsed) {
    if (syntax && sorter.add(syntax, { quoted: { text, place: source.place(at.start) }, at })) continue;
    const [left] = text.split("=");
    for (const word of left.replace(/\[[^[\]]*\]/g, "").match(/\w+/g) ?? []) declarations.spoiled.add(word);
  }
  return sorter;
}
