/** All that can be known of a spec before its type variables are bound: names, sizes and the order of statements. */

import type { SpecDocument } from "../file/document.ts";
import type { Report } from "../file/source.ts";
import { type Component, components } from "../graph.ts";
import type { Quoted, SizeBinding } from "../operator.ts";
import { type Expression, forEachFreeName, type Name } from "../syntax/ast.ts";
import { parseAs } from "../syntax/parse.ts";
import { nearestName } from "../wording.ts";
import { type Declarations, readDeclarations } from "./declarations.ts";
import { bindSizeNames } from "./sizes.ts";
import { type Library, type Producer, readStatements, type Statements, type WriteStatement } from "./statements.ts";

export interface Outline extends Declarations, Statements {
  readonly document: SpecDocument;
  readonly library: Library;
  readonly sizes: ReadonlyMap<string, SizeBinding>;
  readonly requires: readonly { readonly quoted: Quoted; readonly condition: Expression }[];
  /** Definitions and calls, each after those that it reads. */
  readonly order: readonly Component<Producer>[];
  /** The definitions without indices that read no data, each with the params that it depends on. */
  readonly scalars: ReadonlyMap<string, ReadonlySet<string>>;
}

type Program = Declarations & Statements;
type Statement = Producer | WriteStatement;

/** The names whose final values a statement reads. An inout without `new` is the value that came in. */
function namesRead(statement: Statement, { tensors }: Declarations): string[] {
  const names = new Set<string>();
  const collect = (node: Expression, hidden: readonly string[]): void =>
    forEachFreeName(node, hidden, ({ name }, updated) => {
      if (updated || tensors.get(name)?.declared.role !== "inout") names.add(name);
    });
  if (statement.kind === "definition") collect(statement.value, statement.indices);
  else if (statement.kind === "call") {
    for (const arg of statement.given.values()) if (!statement.updated.includes(arg as Name)) collect(arg, []);
  } else {
    const { generator, indices, at } = statement;
    collect({ ...generator, body: { kind: "tuple", items: [generator.body, ...indices], at } }, []);
  }
  return [...names];
}

function namesUpdated(statement: Statement): string[] {
  if (statement.kind === "definition") return [];
  return statement.kind === "write" ? [statement.target.name] : statement.updated.map(({ name }) => name);
}

/** A write or a call needs the last update of what it reads, and the update before its own of what it changes. */
function checkUpdatesAreAcyclic(program: Program, order: readonly Component<Producer>[], report: Report): void {
  const updates = [...program.writes, ...program.calls].sort((a, b) => a.at.start - b.at.start);
  const last = new Map<string, Statement>(program.producers);
  const previous = new Map<Statement, Statement[]>();
  for (const update of updates) {
    previous.set(
      update,
      namesUpdated(update).flatMap((name) => last.get(name) ?? []),
    );
    for (const name of namesUpdated(update)) last.set(name, update);
  }
  const together = (found: readonly Component<Statement>[]): ((a: Statement, b?: Statement) => boolean) => {
    const cycles = new Map(found.flatMap((each) => (each.cyclic ? each.nodes.map((node) => [node, each]) : [])));
    return (a, b) => b !== undefined && cycles.has(a) && cycles.get(a) === cycles.get(b);
  };
  const inRecurrence = together(order);
  const source = (reader: Statement, name: string): Statement | undefined =>
    reader.kind === "definition" && inRecurrence(reader, program.producers.get(name))
      ? program.producers.get(name)
      : last.get(name);
  const inCycle = together(
    components<Statement>(updates, (statement) => [
      ...(previous.get(statement) ?? []),
      ...namesRead(statement, program).flatMap((name) => source(statement, name) ?? []),
    ]),
  );
  for (const update of updates) {
    const through = namesRead(update, program).find((name) => inCycle(update, last.get(name)));
    if (update.kind === "call") {
      if (through !== undefined || inRecurrence(update, update))
        report(update.at, "This call depends on its own result.");
    } else if (through !== undefined) {
      const { name, at } = update.target;
      const path = through === name ? "" : `, through \`${through}\``;
      report(at, `This write depends on the final value of its own target \`${name}\`${path}. Use a recurrence.`);
    }
  }
}

function findScalars(program: Program, order: readonly Component<Producer>[]): Map<string, Set<string>> {
  const scalars = new Map<string, Set<string>>();
  for (const { nodes, cyclic } of order) {
    const [statement] = nodes;
    if (cyclic || statement.kind !== "definition" || statement.indices.length > 0) continue;
    let readsData = program.tensors.has(statement.target.name);
    const params = new Set<string>();
    forEachFreeName(statement.value, [], ({ name }) => {
      if (program.params.has(name)) params.add(name);
      for (const param of scalars.get(name) ?? []) params.add(param);
      readsData ||= program.tensors.has(name) || (program.producers.has(name) && !scalars.has(name));
    });
    if (!readsData) scalars.set(statement.target.name, params);
  }
  return scalars;
}

function checkEveryResultIsDefined({ tensors, producers, writes, calls, spoiled }: Program, report: Report): void {
  const written = new Set([...writes, ...calls].flatMap(namesUpdated));
  const undeclared = [...producers.keys()].filter((name) => !tensors.has(name));
  for (const [name, { declared, at }] of tensors) {
    if (declared.role === "input" || declared.role === "inout") continue;
    if (producers.has(name) || written.has(name) || spoiled.has(name)) continue;
    const nearest = nearestName(name, undeclared);
    const hint = nearest ? `\`compute\` defines \`${nearest}\`.` : "Give it a definition or a write in `compute`.";
    report(at, `The ${declared.role} \`${name}\` is never defined. ${hint}`);
  }
}

/** A type variable with a choice of types must be the type of an argument, or no call could bind it. */
function checkTypeVariables({ typeVariables, tensors, params, spoiled }: Declarations, document: SpecDocument): void {
  const declared = [...tensors.values(), ...params.values()].map((entry) => entry.declared);
  for (const [name, types] of typeVariables) {
    const users = declared.filter(({ type }) => type === name);
    const isBound = users.some((user) => "role" in user && (user.role === "input" || user.role === "inout"));
    if (isBound || types.length === 1 || users.length === 0 || spoiled.has(name)) continue;
    const message = `No input or inout has the type \`${name}\`, so a call cannot bind it. Use one type in its place.`;
    document.source.report(document.keyAt("types", name), message);
  }
}

export function readOutline(document: SpecDocument, library: Library): Outline {
  const { source } = document;
  const declarations = readDeclarations(document);
  const { typeVariables, tensors, params, spoiled } = declarations;
  const { producers, writes, calls } = readStatements(document, declarations, library);
  const program = { typeVariables, tensors, params, spoiled, producers, writes, calls };

  const requires = (document.data.requires ?? []).flatMap((text, index) => {
    const condition = parseAs("Condition", document.snippet("requires", index), source.report);
    const quoted = { text: text.trim().replace(/\s+/g, " "), place: source.place(condition?.at.start ?? 0) };
    return condition ? [{ quoted, condition }] : [];
  });
  const sizes = bindSizeNames(declarations, (name) => producers.has(name), source.report);
  // Only a call's undeclared results take their shapes from another statement.
  const shaped = (producer: Producer): string[] => namesUpdated(producer).filter((name) => !tensors.has(name));
  const order = components([...producers.values(), ...calls], (producer) =>
    [...namesRead(producer, program), ...shaped(producer)].flatMap((name) => producers.get(name) ?? []),
  );
  checkUpdatesAreAcyclic(program, order, source.report);
  checkEveryResultIsDefined(program, source.report);
  checkTypeVariables(declarations, document);
  const scalars = findScalars(program, order);
  return {
    ...program,
    document,
    library,
    requires,
    order,
    scalars,
    sizes: new Map(sizes.map((size) => [size.name, size])),
  };
}
