/** Rewrites of single statements that pay only where loops run over vectors. */

import { type Axis, mapValues, type Statement, slope, type Value, type Variable } from "@einkorn/compiler";
import { applyValue, castValue, identityOf, literalValue, readVariable, rewriter } from "./values.ts";

const MOST_UNROLLED = 9;

/** A short loop that only updates tiles is written out, so that its turns share one pass over them. */
export function unrollUpdates(loop: Statement): Statement[] {
  if (loop.kind !== "loop" || !loop.body.every(({ kind }) => kind === "set" || kind === "comment")) return [loop];
  const [start, stop, step] = [loop.start, loop.stop, loop.step].map((each) =>
    each.kind === "literal" ? Number(each.value) : Number.NaN,
  );
  const turns = Math.ceil((stop - start) / step);
  if (!(turns <= MOST_UNROLLED && Math.abs(start) < 2 ** 30 && step < 2 ** 30)) return [loop];
  return Array.from({ length: turns }).flatMap((_, turn) => {
    const counter = literalValue(loop.counter.type, BigInt(start + turn * step));
    const rewrite = rewriter((value) =>
      value.kind === "variable" && value.variable === loop.counter ? counter : value,
    );
    return loop.body.filter(({ kind }) => turn === 0 || kind === "set").map((update) => mapValues(update, rewrite));
  });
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
  const draws: Statement[] = [];
  const rewrite = rewriter((value) => {
    if (!runOfDraws(value)) return value;
    const target: Variable = { name: "drawn", type: "f32", axes: value.axes, mutable: false };
    draws.push({ kind: "let", target, value });
    return readVariable(target);
  });
  const rest = mapValues(statement, rewrite);
  return [...draws, rest];
}
