/** Folds a variable that is read once into its reader, and drops one that is never read. */

import { allStatements, mapValues, type Statement, valuesOf } from "../tile/program.ts";
import { type Buffer, mapOperands, operandsOf, type Value, type Variable, visitValues } from "../tile/value.ts";

export interface Folding {
  /** The most operations in one statement. */
  readonly longest: number;
  /** Whether a variable stays, where this statement reads it. */
  keeps(variable: Variable, value: Value, reader: Statement): boolean;
}

function countReads(body: readonly Statement[]): Map<Variable, number> {
  const reads = new Map<Variable, number>();
  const count = (value: Value): void => {
    if (value.kind === "variable") reads.set(value.variable, (reads.get(value.variable) ?? 0) + 1);
    operandsOf(value).forEach(count);
  };
  for (const statement of allStatements(body).reverse()) {
    const unread = statement.kind === "let" && !statement.target.mutable && !reads.has(statement.target);
    if (!unread) valuesOf(statement).forEach(count);
  }
  return reads;
}

function changedBy(statement: Statement): (Variable | Buffer)[] {
  return allStatements([statement]).flatMap((each): (Variable | Buffer)[] => {
    if (each.kind === "store") return [each.access.buffer];
    if (each.kind === "scan") return [each.carry];
    return "target" in each && each.target.mutable ? [each.target] : [];
  });
}

function inspect(value: Value): { size: number; sources: Set<Variable | Buffer> } {
  const found = { size: 0, sources: new Set<Variable | Buffer>() };
  visitValues([value], (each) => {
    if (operandsOf(each).length > 0) found.size++;
    if (each.kind === "variable") found.sources.add(each.variable);
    if (each.kind === "load") found.sources.add(each.access.buffer);
  });
  return found;
}

function foldBody(body: readonly Statement[], reads: ReadonlyMap<Variable, number>, folding: Folding): Statement[] {
  const result: (Statement | undefined)[] = [];
  const waiting = new Map<Variable, { at: number; value: Value; sources: Set<Variable | Buffer> }>();
  for (const original of body) {
    if (original.kind === "let" && !original.target.mutable && !reads.has(original.target)) continue;
    const fold = (value: Value): Value => {
      const found = value.kind === "variable" ? waiting.get(value.variable) : undefined;
      if (value.kind !== "variable" || !found) return mapOperands(value, fold);
      if (folding.keeps(value.variable, found.value, original)) return value;
      result[found.at] = undefined;
      return found.value;
    };
    let statement = original.kind === "loop" || original.kind === "axis" ? original : mapValues(original, fold);
    if ("body" in statement) statement = { ...statement, body: foldBody(statement.body, reads, folding) };
    const changed = changedBy(statement);
    for (const [variable, { sources }] of changed.length > 0 ? waiting : []) {
      if (changed.some((each) => sources.has(each))) waiting.delete(variable);
    }
    if (statement.kind === "let" && !statement.target.mutable && reads.get(statement.target) === 1) {
      const { size, sources } = inspect(statement.value);
      const sameAxes = statement.value.axes.length === statement.target.axes.length;
      if (sameAxes && size < folding.longest)
        waiting.set(statement.target, { at: result.length, value: statement.value, sources });
    }
    result.push(statement);
  }
  return result.filter((statement) => statement !== undefined);
}

export function inlineVariables(body: readonly Statement[], folding: Folding): Statement[] {
  return foldBody(body, countReads(body), folding);
}
