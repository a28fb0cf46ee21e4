/**
 * Keeps fewer tiles, since each costs a store for every vector, and room in the first cache.
 *
 *     let faded = a * state; ...; let next = faded + k; ...; state = next   →   ...; state = a * state + k; ...
 */

import {
  allStatements,
  mapValues,
  type Statement,
  type Value,
  type Variable,
  valuesOf,
  visitValues,
} from "@einkorn/compiler";
import { isCostly } from "./prefetch.ts";
import { inlineLets, mapStatements, readVariable, substituter, targetsOf, variablesIn } from "./values.ts";

const MOST_OPERATIONS = 2;

const reads = (statement: Statement, variable: Variable): boolean =>
  variablesIn(allStatements([statement]).flatMap(valuesOf)).includes(variable);
const changes = (statement: Statement, variable: Variable): boolean =>
  allStatements([statement]).some((each) => targetsOf(each).includes(variable));

/** The tile that a value is a few quick operations on, if it reads no other as large. */
function soleSource(value: Value): Variable | undefined {
  const isWhole = ({ axes }: Value): boolean => axes.length === value.axes.length;
  const parts: Value[] = [];
  visitValues([value], (each) => void (isWhole(each) && parts.push(each)));
  const [source, ...operations] = parts;
  const quick = operations.every((each) => each.kind === "apply" && !isCostly({ ...each, operands: [] }));
  return source?.kind === "variable" && quick && operations.length <= MOST_OPERATIONS ? source.variable : undefined;
}

/** The `let`s of a body that are as quick to compute again as to read, and would give the same each time. */
function repeatable(body: readonly Statement[]): Variable[] {
  return body.flatMap((statement, at) => {
    if ("body" in statement) return repeatable(statement.body);
    if (statement.kind !== "let" || statement.target.type !== "f32" || statement.target.axes.length < 2) return [];
    const { target, value } = statement;
    if (!soleSource(value)?.mutable) return [];
    const span = body.slice(at + 1, body.findLastIndex((each) => reads(each, target)) + 1);
    const sources = variablesIn([value]);
    const spoils = (each: Statement): boolean => sources.some((source) => changes(each, source));
    const plain = allStatements(span).every(({ kind }) => kind !== "dot" && kind !== "store");
    return plain && !span.some(spoils) ? target : [];
  });
}

/** A tile that ends up as a state's new value is computed into that state, if nothing still needs the old one. */
function inPlace(original: readonly Statement[]): Statement[] {
  let body: Statement[] = original.map((each) => ("body" in each ? { ...each, body: inPlace(each.body) } : each));
  for (const update of original) {
    if (update.kind !== "set" || update.value.kind !== "variable") continue;
    const [state, next] = [update.target, update.value.variable];
    const [from, to] = [body.findIndex((each) => each.kind === "let" && each.target === next), body.indexOf(update)];
    const first = body[from];
    if (first?.kind !== "let" || to < 0 || next.mutable || next.axes.length < 2 || next.axes.length < state.axes.length)
      continue;
    const needsOld = body.slice(from + 1, to).some((each) => reads(each, state) || changes(each, state));
    if (needsOld || body.slice(to + 1).some((each) => reads(each, next))) continue;
    const rewrite = substituter(new Map([[next, readVariable(state)]]));
    const between = mapStatements(body.slice(from + 1, to), (each) => [mapValues(each, rewrite)]);
    body = [
      ...body.slice(0, from),
      { kind: "set", target: state, value: first.value },
      ...between,
      ...body.slice(to + 1),
    ];
  }
  return body;
}

export function fewerTiles(body: readonly Statement[]): Statement[] {
  const again = new Set(repeatable(body));
  return inPlace(inlineLets(body, (_, target) => again.has(target)));
}
