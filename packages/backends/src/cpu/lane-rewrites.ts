/** Rewrites of single statements that pay only where loops run over vectors. */

import {
  type Axis,
  allStatements,
  type Statement,
  slope,
  type Value,
  type Variable,
  valuesOf,
} from "@einkorn/compiler";
import { clampAlong } from "./interior.ts";
import { divisionAlong } from "./quotients.ts";
import {
  applyValue,
  castValue,
  extract,
  identityOf,
  inlineLets,
  loadsIn,
  readVariable,
  variablesIn,
} from "./values.ts";

/**
 * Inlines two kinds of variable. A term that only the next reduction reads then takes that one's loops, and a quotient
 * of a position by a literal, or a clamped one, shows how it steps.
 */
export function inlineTerms(body: readonly Statement[]): Statement[] {
  const statements = allStatements(body).filter(({ kind }) => kind !== "comment");
  const readers = new Map<Variable, Statement[]>();
  for (const statement of statements) {
    for (const variable of variablesIn(valuesOf(statement)))
      readers.set(variable, [...(readers.get(variable) ?? []), statement]);
  }
  const terms = new Set(
    statements.flatMap((term, at) => {
      const next = statements[at + 1];
      if (term.kind !== "let" || next?.kind !== "reduce" || term.target.axes.length < next.value.axes.length) return [];
      return readers.get(term.target)?.every((reader) => reader === next) ? term.target : [];
    }),
  );
  const isClamp = (value: Value, axis: Axis): boolean =>
    clampAlong(value, axis) !== undefined ||
    (value.kind === "apply" && ["min", "max"].includes(value.op) && value.operands.some((each) => isClamp(each, axis)));
  const isQuotient = (value: Value): boolean =>
    value.axes.length === 1 &&
    (divisionAlong(value, value.axes[0])?.divisor.kind === "literal" || isClamp(value, value.axes[0])) &&
    loadsIn([value]).length === 0 &&
    variablesIn([value]).every(({ mutable }) => !mutable);
  return inlineLets(body, (value, target) => terms.has(target) || isQuotient(value));
}

/** The first position where a condition holds is sought in 32 bits, though "none" needs 64. */
export function narrowSearch(search: Statement): Statement[] {
  if (search.kind !== "reduce" || search.op !== "min" || search.target.type !== "i64") return [search];
  const { value, target, accumulate } = search;
  if (value.kind !== "apply" || value.op !== "select") return [search];
  const [condition, position, none] = value.operands;
  const isNone = none.kind === "literal" && none.value === 2n ** 63n - 1n;
  if (!isNone || position.kind !== "cast" || position.operand.kind !== "lane") return [search];
  const choose = (test: Value, a: Value, b: Value): Value => ({ ...applyValue("select", test, a, b), type: a.type });
  const highest = identityOf("min", "index", true);
  const first: Variable = { name: `${target.name}_lane`, type: "index", axes: target.axes, mutable: false };
  const isFound: Value = { ...applyValue("lt", readVariable(first), highest), type: "bool" };
  const found = choose(isFound, castValue("i64", readVariable(first)), none);
  return [
    { ...search, target: first, value: choose(condition, position.operand, highest), accumulate: false },
    accumulate
      ? { kind: "set", target, value: applyValue("min", readVariable(target), found) }
      : { kind: "let", target, value: found },
  ];
}

/** The last axis of a draw of random numbers, if its positions are consecutive along that. */
export function runOfDraws(value: Value): Axis | undefined {
  if (value.kind !== "apply" || value.op !== "uniform") return undefined;
  const [seed, position] = value.operands;
  const axis = value.axes.at(-1);
  return axis && !seed.axes.includes(axis) && slope(position, axis) === 1n ? axis : undefined;
}

/** Four consecutive random numbers come from one counter, so a run of them is drawn at once, into a tile. */
export function drawRuns(statement: Statement): Statement[] {
  return extract(statement, "drawn", (value) => runOfDraws(value) !== undefined);
}
