/** Equations as text. A `?` marks a subscript that is checked at run time. */

import { isConstant } from "../expr/node.ts";
import { ExprPrinter } from "../expr/print.ts";
import { type Equation, exprsOf, type Simple } from "./equation.ts";

const ASSIGNS = { set: "=", sum: "+=", max: "max=", min: "min=" };

function printSimple(equation: Simple): string[] {
  const printer = new ExprPrinter(exprsOf(equation));
  const clauses = equation.domain.map((index) => printer.clause(index));
  let last: string;
  if (equation.kind === "check") last = `fail if ${printer.text(equation.failed)}: ${JSON.stringify(equation.message)}`;
  else {
    const target = `${equation.tensor.name}[${equation.indices.map((index) => printer.text(index)).join(", ")}]`;
    const guard = isConstant(equation.guard, true) ? "" : ` if ${printer.text(equation.guard)}`;
    last = `${target} ${ASSIGNS[equation.op]} ${printer.spelled(equation.value)}${guard}`;
  }
  return [`${clauses.join(" ") || "once"}:`, ...[...printer.lines, last].map((line) => `  ${line}`)];
}

function printEquation(equation: Equation): string[] {
  if (equation.kind !== "sequence") return printSimple(equation);
  const order = equation.times.map(({ index, descending }) => `${index.label?.name} ${descending ? "down" : "up"}`);
  return [`in order of ${order.join(", ")}:`, ...equation.members.flatMap(printSimple).map((line) => `  ${line}`)];
}

export function printEquations(equations: readonly Equation[]): string {
  return `${equations.flatMap(printEquation).join("\n")}\n`;
}
