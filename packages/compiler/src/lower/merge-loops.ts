/**
 * Merges a perfect nest of loops around a matrix product into one, so that loads run ahead across all its turns.
 *
 *   for r in range(R): for c in range(0, C, 64): …   →   for turn in range(R * ceil(C / 64)): r = …; c = …; …
 */

import { allStatements, type Statement, valuesOf } from "../tile/program.ts";
import { type Value, visitValues } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { literal, operate, read } from "./make-value.ts";

type Loop = Statement & { readonly kind: "loop" };

const [ZERO, ONE] = [literal("index", 0n), literal("index", 1n)];

function turnsOf({ start, stop, step }: Loop): Value {
  const length = operate("max", [operate("sub", [stop, start]), ZERO]);
  return operate("quot", [operate("add", [length, operate("sub", [step, ONE])]), step]);
}

/** Whether the loop only prepares values for its last statement, a loop of products whose bounds it does not change. */
function innerLoopOf(outer: Loop): Loop | undefined {
  const inner = outer.body.at(-1);
  const before = outer.body.slice(0, -1);
  if (inner?.kind !== "loop" || outer.overlap || [outer, inner].some((loop) => loop.counter.type !== "index"))
    return undefined;
  if (
    !before.every(
      (each) =>
        each.kind === "comment" || (each.kind === "let" && !each.target.mutable && each.target.axes.length <= 1),
    )
  )
    return undefined;
  const local = new Set([outer.counter, ...before.flatMap((each) => ("target" in each ? each.target : []))]);
  let varies = false;
  visitValues(valuesOf(inner), (value) => {
    varies ||= value.kind === "variable" && local.has(value.variable);
  });
  return !varies && allStatements(inner.body).some((each) => each.kind === "dot") ? inner : undefined;
}

export function mergeLoops(lowering: Lowering, body: readonly Statement[]): Statement[] {
  return body.flatMap((statement): Statement[] => {
    if (statement.kind !== "loop") return [statement];
    const inner = innerLoopOf(statement);
    if (!inner) return [{ ...statement, body: mergeLoops(lowering, statement.body) }];
    const [count, counter] = [`${inner.counter.name}_turns`, "turn"].map((name) =>
      lowering.variable(name, "index", []),
    );
    const at = (loop: Loop, op: "quot" | "rem"): Statement => {
      const turn = operate(op, [read(counter), operate("max", [read(count), ONE])]);
      return {
        kind: "let",
        target: loop.counter,
        value: operate("add", [loop.start, operate("mul", [turn, loop.step])]),
      };
    };
    const merged: Loop = {
      ...statement,
      counter,
      start: ZERO,
      stop: operate("mul", [turnsOf(statement), read(count)]),
      step: ONE,
      body: [at(statement, "quot"), at(inner, "rem"), ...statement.body.slice(0, -1), ...inner.body],
    };
    return [{ kind: "let", target: count, value: turnsOf(inner) }, ...mergeLoops(lowering, [merged])];
  });
}
