/** Tile programs as text. `x{m, n}` is a tile with those axes, and a `?` marks a subscript that is checked. */

import { atom, type Printed, printOperation, printScalar } from "../expr/print.ts";
import { type Kernel, type Statement, valuesOf } from "./program.ts";
import type { Access, Value, Variable } from "./value.ts";

function printAccess({ buffer, indices, checked, mask }: Access): string {
  const subscripts = indices.map((index, axis) => printValue(index) + (checked[axis] ? "?" : ""));
  return `${buffer.name}[${subscripts.join(", ")}${mask ? ` if ${printValue(mask)}` : ""}]`;
}

function spell(value: Value): Printed {
  switch (value.kind) {
    case "literal":
      return atom(printScalar(value.value));
    case "symbol":
      return atom(value.name);
    case "variable":
      return atom(value.variable.name);
    case "lane":
      return atom(value.axis.name);
    case "live":
      return atom(`live(${value.axis.name})`);
    case "load":
      return atom(printAccess(value.access));
    case "apply":
      return printOperation(value.op, value.operands.map(spell));
    case "cast":
      return printOperation(value.type, [spell(value.operand)]);
    case "rounded":
    case "toBits":
    case "fromBits":
      return printOperation(`${value.kind}_${value.dtype}`, [spell(value.operand)]);
    case "extent":
    case "stride":
      return atom(`${value.kind}(${value.buffer.name}, ${value.axis})`);
    case "workers":
      return atom("workers()");
  }
}

export const printValue = (value: Value): string => spell(value).text;
export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

function declared({ name, type, axes }: Variable): string {
  return `${name}: ${type}${axes.length > 0 ? `{${axes.map((axis) => axis.name).join(", ")}}` : ""} =`;
}

function printStatement(statement: Statement): string[] {
  const block = (head: string, body: readonly Statement[]): string[] => [
    `${head}:`,
    ...indented(body.flatMap(printStatement)),
  ];
  const result = (into: { target: Variable; accumulate: boolean }, op: string): string =>
    into.accumulate ? `${into.target.name} ${op}=` : declared(into.target);
  switch (statement.kind) {
    case "axis":
      return [
        `axis ${statement.axis.name} = ${printValue(statement.axis.block)} from ${printValue(statement.start)} before ${printValue(statement.stop)}`,
      ];
    case "let":
      return [`${declared(statement.target)} ${printValue(statement.value)}`];
    case "set":
      return [`${statement.target.name} = ${printValue(statement.value)}`];
    case "reduce":
      return [
        `${result(statement, statement.op)} ${statement.op}(${printValue(statement.value)}, along ${statement.axis.name})`,
      ];
    case "dot":
      return [
        `${result(statement, "+")} dot_${statement.operands}(${printValue(statement.left)}, ${printValue(statement.right)}, along ${statement.axis.name})`,
      ];
    case "scan":
      return [
        `${declared(statement.target)} running_${statement.op}(${valuesOf(statement)
          .map((value) => printValue(value))
          .join(", ")}, ${statement.reverse ? "down" : "up"} ${statement.axis.name}, from ${statement.carry.name})`,
      ];
    case "sort":
      return [`${declared(statement.target)} argsort(${printValue(statement.keys)}, along ${statement.axis.name})`];
    case "store":
      return [
        `${statement.atomic ? "atomic " : ""}${printAccess(statement.access)} ${statement.op === "set" ? "" : statement.op}= ${printValue(statement.value)}`,
      ];
    case "check":
      return [`fail if ${printValue(statement.failed)}: ${JSON.stringify(statement.message)}`];
    case "loop":
      return block(
        `for ${statement.counter.name} in range(${[statement.start, statement.stop, statement.step].map(printValue).join(", ")})`,
        statement.body,
      );
    case "branch":
      return block(`if ${printValue(statement.condition)}`, statement.body);
    case "barrier":
      return ["barrier"];
    case "comment":
      return [`# ${statement.text.replace(/\s+/g, " ")}`];
  }
}

export function printKernel(kernel: Kernel): string {
  const head = `kernel ${kernel.name}(${[...kernel.buffers, ...kernel.scalars].map((each) => each.name).join(", ")}):`;
  return `${[head, ...indented(kernel.body.flatMap(printStatement))].join("\n")}\n`;
}
