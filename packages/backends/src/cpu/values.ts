/** Making, rewriting and inspecting the values and statements of a tile program. */

import {
  type Access,
  type Axis,
  axesOfAccess,
  type Combiner,
  mapOperands,
  mapValues,
  type NumberType,
  type Operation,
  operandsOf,
  type Statement,
  unionOfAxes,
  type Value,
  type Variable,
  valuesOf,
  visitValues,
} from "@einkorn/compiler";
import type { Scalar } from "@einkorn/spec";

export function literalValue(type: NumberType, value: Scalar): Value {
  return { kind: "literal", type, value, axes: [] };
}

export function readVariable(variable: Variable): Value {
  return { kind: "variable", variable, type: variable.type, axes: variable.axes };
}

export function applyValue(op: Operation, ...operands: Value[]): Value {
  const axes = unionOfAxes(...operands.map((operand) => operand.axes));
  return { kind: "apply", op, operands, type: operands[0].type, axes };
}

export function castValue(type: NumberType, operand: Value): Value {
  return operand.type === type ? operand : { kind: "cast", operand, type, axes: operand.axes };
}

export function isIntegerType(type: NumberType): boolean {
  return type === "index" || type === "i64";
}

export const COMBINE = { sum: "add", prod: "mul", max: "max", min: "min", any: "or", all: "and" } as const;

/** What a reduction over nothing gives. `narrow` says that an `index` has 32 bits. */
export function identityOf(op: Combiner, type: NumberType, narrow: boolean): Value {
  if (type === "bool") return literalValue(type, op === "all" || op === "min" || op === "prod");
  if (!isIntegerType(type)) {
    return literalValue(type, op === "max" ? -Infinity : op === "min" ? Infinity : op === "prod" ? 1 : 0);
  }
  const limit = type === "index" && narrow ? 1n << 31n : 1n << 63n;
  return literalValue(type, op === "max" ? -limit : op === "min" ? limit - 1n : op === "prod" ? 1n : 0n);
}

/** A function that applies `rule` throughout a value, operands first. What was shared stays shared. */
export function rewriter(rule: (value: Value) => Value): (value: Value) => Value {
  const done = new Map<Value, Value>();
  const rewrite = (value: Value): Value => {
    const known = done.get(value);
    if (known) return known;
    let rebuilt = value;
    if (operandsOf(value).some((operand) => rewrite(operand) !== operand)) {
      rebuilt = mapOperands(value, rewrite);
      rebuilt = { ...rebuilt, axes: unionOfAxes(...operandsOf(rebuilt).map((operand) => operand.axes)) };
    }
    const result = rule(rebuilt);
    done.set(value, result);
    return result;
  };
  return rewrite;
}

/** The values under the roots that are used more than once. */
export function sharedValues(roots: readonly Value[]): Set<Value> {
  const seen = new Set<Value>();
  const shared = new Set<Value>();
  const use = (value: Value): void => void (seen.has(value) ? shared : seen).add(value);
  roots.forEach(use);
  visitValues(roots, (value) => operandsOf(value).forEach(use));
  return shared;
}

export function variablesIn(roots: readonly Value[]): Variable[] {
  const variables: Variable[] = [];
  visitValues(roots, (value) => value.kind === "variable" && variables.push(value.variable));
  return variables;
}

export function loadsIn(roots: readonly Value[]): Access[] {
  const loads: Access[] = [];
  visitValues(roots, (value) => value.kind === "load" && loads.push(value.access));
  return loads;
}

/** The variables that a statement itself declares or changes. */
export function targetsOf(statement: Statement): Variable[] {
  if (statement.kind === "scan") return [statement.target, statement.carry];
  return "target" in statement ? [statement.target] : [];
}

/** Every axis that a statement itself runs over. */
export function axesOf(statement: Statement): Axis[] {
  const own = statement.kind === "store" ? [statement.axes, axesOfAccess(statement.access)] : [];
  const along = "axis" in statement && statement.kind !== "axis" ? [statement.axis] : [];
  const parts = [...valuesOf(statement), ...targetsOf(statement)];
  return unionOfAxes(...own, along, ...parts.map((part) => part.axes));
}

/** Whether two values are written alike, as far as a look of bounded depth can tell. */
export function sameValue(a: Value, b: Value, depth = 8): boolean {
  if (a === b) return true;
  if (depth === 0 || a.kind !== b.kind || labelOf(a) !== labelOf(b)) return false;
  const [left, right] = [operandsOf(a), operandsOf(b)];
  return left.length === right.length && left.every((operand, at) => sameValue(operand, right[at], depth - 1));
}

function labelOf(value: Value): unknown {
  switch (value.kind) {
    case "literal":
      return value.value;
    case "symbol":
      return value.name;
    case "variable":
      return value.variable;
    case "lane":
      return value.axis;
    case "load":
      return value.access.buffer;
    case "apply":
      return value.op;
    case "cast":
      return value.type;
    default:
      return value;
  }
}

/** The statement with each outermost value that `accepts` read from a variable, after the `let`s of those. */
export function extract(statement: Statement, name: string, accepts: (value: Value) => boolean): Statement[] {
  const lets: Statement[] = [];
  const done = new Map<Value, Value>();
  const rewrite = (value: Value): Value => {
    let result = done.get(value);
    if (!result && accepts(value)) {
      const target: Variable = { name, type: value.type, axes: value.axes, mutable: false };
      lets.push({ kind: "let", target, value });
      result = readVariable(target);
    }
    result ??= operandsOf(value).some((operand) => rewrite(operand) !== operand) ? mapOperands(value, rewrite) : value;
    done.set(value, result);
    return result;
  };
  const rest = mapValues(statement, rewrite);
  return [...lets, rest];
}

/** A function that puts values in the place of variables. The map may grow, before a variable is first met. */
export function substituter(values: ReadonlyMap<Variable, Value>): (value: Value) => Value {
  return rewriter((value) => (value.kind === "variable" && values.get(value.variable)) || value);
}

export function mapStatements(body: readonly Statement[], replace: (statement: Statement) => Statement[]): Statement[] {
  return body.flatMap(replace).map((statement) => {
    return "body" in statement ? { ...statement, body: mapStatements(statement.body, replace) } : statement;
  });
}

/** The body without the immutable `let`s that `accepts`, whose values stand where they were read. */
export function inlineLets(
  body: readonly Statement[],
  accepts: (value: Value, target: Variable) => boolean,
): Statement[] {
  const values = new Map<Variable, Value>();
  const rewrite = substituter(values);
  const inline = (statements: readonly Statement[]): Statement[] =>
    statements.flatMap((original): Statement[] => {
      const statement = mapValues(original, rewrite);
      if ("body" in statement) return [{ ...statement, body: inline(statement.body) }];
      if (statement.kind !== "let" || statement.target.mutable) return [statement];
      const { target, value } = statement;
      if (value.axes.length < target.axes.length || !accepts(value, target)) return [statement];
      values.set(target, value);
      return [];
    });
  return inline(body);
}
