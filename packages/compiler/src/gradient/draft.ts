/** An operator that has been derived, and its text as a spec. */

import {
  clauseTerms,
  type Definition,
  type DType,
  forEachTerm,
  type ParamDeclaration,
  type TensorDeclaration,
  type Term,
} from "@einkorn/spec";
import { stringify } from "yaml";
import { Printer, printScalar } from "./print.ts";
import { namesIn, type Program } from "./program.ts";
import { index, indicesOf, unusedName } from "./terms.ts";

export interface Draft {
  readonly name: string;
  readonly summary: string;
  /** Holds its statements, among others. */
  readonly program: Program;
  /** Its arguments and results, in order. */
  readonly tensors: readonly TensorDeclaration[];
  readonly params: readonly ParamDeclaration[];
}

const LINE_WIDTH = 112;

/** The names whose statements the draft needs, each after those that it reads. */
function statementsOf({ program, tensors, params }: Draft): string[] {
  const isInput = (name: string): boolean => tensors.some((tensor) => tensor.name === name && tensor.role === "input");
  const reached = (roots: readonly string[]): string[] =>
    program.ordered(roots, isInput).flatMap(({ nodes }) => nodes.filter((name) => !isInput(name)));
  const computed = reached(tensors.map(({ name }) => name));
  const host = [
    ...[...tensors, ...computed.flatMap((name) => program.tensors.get(name) ?? [])].flatMap(({ shape }) => shape),
    ...params.flatMap(({ fallback }) => fallback ?? []),
    ...program.requires.map(({ condition }) => condition),
  ];
  return [...new Set([...reached(namesIn(host)), ...computed])];
}

/** An index hides any other name, so those that clash with one are renamed. */
function printerFor(program: Program, names: readonly string[]): Printer {
  const indices = new Set<string>();
  for (const name of names) {
    const clauses = program.writesTo(name).flatMap((write) => write.clauses);
    for (const each of [...(program.definitions.get(name)?.indices ?? []), ...indicesOf(clauses)]) indices.add(each);
    for (const term of [...program.termsOf(name), ...clauseTerms(clauses)]) {
      forEachTerm(term, (part) => {
        if (part.kind === "reduce" || part.kind === "argsort")
          for (const each of indicesOf(part.clauses)) indices.add(each);
      });
    }
  }
  const renamed = new Map<string, string>();
  for (const name of [...indices].filter((each) => program.isTaken(each) || each === "inf")) {
    renamed.set(
      name,
      unusedName(`${name}_`, (each) => indices.has(each) || program.isTaken(each)),
    );
    indices.add(renamed.get(name) as string);
  }
  return new Printer((name) => renamed.get(name) ?? name);
}

/** Breaks a long statement before a `for`, which is always inside brackets. */
function wrapped(statement: string): string {
  const at = statement.length > LINE_WIDTH ? statement.lastIndexOf(" for ", LINE_WIDTH) : -1;
  const first = at < 0 && statement.length > LINE_WIDTH ? statement.indexOf(" for ") : at;
  return first < 8 ? statement : `${statement.slice(0, first)}\n${wrapped(`   ${statement.slice(first)}`)}`;
}

/** `typeOf` spells the type of an argument, result or param: as a variable of `types`, where one stands for it. */
export function printDraft(
  draft: Draft,
  types: Readonly<Record<string, DType>>,
  typeOf: (name: string) => string,
): string {
  const { name, summary, program, tensors, params } = draft;
  const names = statementsOf(draft);
  const printer = printerFor(program, names);
  const text = (term: Term): string => printer.term(term);
  const declarations = (list: readonly TensorDeclaration[], isLocal = false): Map<string, string> =>
    new Map(
      list.map(({ name: tensor, dtype, shape, star, fallback }) => {
        const type = `${isLocal ? dtype : typeOf(tensor)}[${star && !isLocal ? "*" : ""}${shape.map(text).join(", ")}]`;
        return [tensor, fallback === undefined ? type : `${type} = ${printScalar(fallback)}`];
      }),
    );
  const locals = names.flatMap((each) =>
    tensors.some((tensor) => tensor.name === each) ? [] : (program.tensors.get(each) ?? []),
  );
  const define = ({ name: target, indices, value }: Definition): string =>
    `${printer.element(target, indices.map(index))} = ${text(value)}`;
  const statements = names.flatMap((each) => [
    ...[program.definitions.get(each) ?? []].flat().map(define),
    ...program
      .writesTo(each)
      .map(
        ({ target, indices, mode, value, clauses }) =>
          `${printer.element(target, indices)} ${mode === "add" ? "+=" : "="} ${printer.generator(value, clauses)}`,
      ),
  ]);
  const roles = [...new Set(tensors.map(({ role }) => role))];
  const sections: [string, Map<string, unknown> | string[]][] = [
    ["types", new Map(Object.entries(types).map(([variable, dtype]) => [variable, [dtype]]))],
    ...roles.map((role): [string, Map<string, string>] => [
      `${role}s`,
      declarations(tensors.filter((each) => each.role === role)),
    ]),
    [
      "params",
      new Map(
        params.map((param) => [
          param.name,
          `${typeOf(param.name)}${param.fallback ? ` = ${text(param.fallback)}` : ""}`,
        ]),
      ),
    ],
    ["locals", declarations(locals, true)],
    ["requires", [...new Set(program.requires.map(({ condition }) => text(condition)))]],
  ];
  const filled = sections.filter(([, entries]) => [...entries].length > 0);
  const compute = `${statements.map(wrapped).join("\n")}\n`;
  return stringify({ name, summary, ...Object.fromEntries(filled), compute }, { lineWidth: 0, blockQuote: "literal" });
}
