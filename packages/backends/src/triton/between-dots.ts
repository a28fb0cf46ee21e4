/**
 * Shortens the wait between the two dots of a loop, for Hopper's matrix unit.
 *
 *   total[m] += sum(weights[m, n] along n)   →   each of a row's four threads keeps a total, and they meet after the loop
 */

import {
  allStatements,
  type Kernel,
  type Statement,
  type Value,
  type Variable,
  valuesOf,
  visitValues,
} from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { boxOf } from "../tile-machine/boxes.ts";
import { ROW_THREADS } from "../tile-machine/collectives.ts";
import type { StatementOf } from "../tile-machine/facts.ts";
import type { KernelScope } from "../tile-machine/scope.ts";

const read = (variable: Variable): Value => ({ kind: "variable", type: variable.type, axes: variable.axes, variable });

function reads(statement: Statement, variable: Variable): boolean {
  let found = false;
  visitValues(valuesOf(statement), (value) => {
    found ||= value.kind === "variable" && value.variable === variable;
  });
  return found;
}

/** The factor, if the statement only multiplies the variable by it. */
function scaleOf(statement: Statement, variable: Variable): Value | undefined {
  if (statement.kind !== "set" || statement.target !== variable || statement.value.kind !== "apply") return undefined;
  const [first, factor] = statement.value.operands;
  return statement.value.op === "mul" && first.kind === "variable" && first.variable === variable ? factor : undefined;
}

const isNarrowPair = (dots: readonly StatementOf<"dot">[]): boolean =>
  dots.length === 2 && dots.every(({ operands }) => DTYPES[operands].bytes === 2);

/** Whether the dot is the first of a pair, and its left operand a box that was loaded before their loop. */
export function staysInRegisters(dot: StatementOf<"dot">, scope: KernelScope): boolean {
  const { statements } = scope.facts;
  const dots = statements.filter((each) => each.kind === "dot");
  const loop = statements.findLast((each) => each.kind === "loop" && each.body.includes(dot));
  const declared = dot.left.kind === "variable" ? scope.definition(dot.left.variable) : undefined;
  if (
    !scope.options.tensorCopy ||
    !isNarrowPair(dots) ||
    dot !== dots[0] ||
    loop?.kind !== "loop" ||
    declared?.kind !== "let"
  )
    return false;
  const inLoop = loop.body.some((each) => "target" in each && each.target === declared.target);
  return !inLoop && declared.value.kind === "load" && boxOf(declared.value.access, scope) !== undefined;
}

function inThreads(loop: Statement & { kind: "loop" }): Statement[] {
  const dots = loop.body.filter((each) => each.kind === "dot");
  const sum = loop.body.find((each) => each.kind === "reduce" && each.op === "sum" && each.accumulate);
  if (
    !isNarrowPair(dots) ||
    sum?.kind !== "reduce" ||
    sum.axis !== dots[1].axis ||
    sum.value.axes[1] !== sum.axis ||
    sum.target.axes.length !== 1
  )
    return [loop];
  const { target } = sum;
  const uses = allStatements(loop.body).filter(
    (each) => each !== sum && (reads(each, target) || ("target" in each && each.target === target)),
  );
  if (uses.length !== 1 || !scaleOf(uses[0], target) || !loop.body.includes(uses[0])) return [loop];

  const parts: Variable = { ...target, name: `${target.name}_parts`, axes: [...target.axes, ROW_THREADS] };
  const body = loop.body.map((each): Statement => {
    const factor = scaleOf(each, target);
    if (factor)
      return {
        kind: "set",
        target: parts,
        value: { kind: "apply", op: "mul", type: parts.type, axes: parts.axes, operands: [read(parts), factor] },
      };
    return each === sum ? { ...sum, target: parts } : each;
  });
  return [
    { kind: "let", target: parts, value: { kind: "literal", type: parts.type, axes: [], value: 0 } },
    { ...loop, body },
    { kind: "reduce", target, op: "sum", axis: ROW_THREADS, value: read(parts), accumulate: true },
  ];
}

/** It takes a total that starts at 0 just before its loop, as every sum's does. */
export function withTotalsInThreads(kernel: Kernel): Kernel {
  const change = (body: readonly Statement[]): Statement[] =>
    body.flatMap((each) => (each.kind === "loop" ? inThreads({ ...each, body: change(each.body) }) : each));
  return { ...kernel, body: change(kernel.body) };
}
