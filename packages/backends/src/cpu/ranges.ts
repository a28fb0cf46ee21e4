/** Bounds on values, which show where 64-bit integers can be computed in 32-bit lanes. */

import { allStatements, type Statement, type Value, type Variable } from "@einkorn/compiler";
import { DTYPES, integerRange } from "@einkorn/spec";
import { isIntegerType } from "./values.ts";

/** Bounds on the values that are not NaN. Past 2^53 they are infinite. */
export type Range = readonly [low: number, high: number];

const ANY: Range = [-Infinity, Infinity];
const I32: Range = [-(2 ** 31), 2 ** 31 - 1];

function hull(...points: number[]): Range {
  const exact = points.every((point) => Math.abs(point) < 2 ** 53);
  return exact ? [Math.min(...points), Math.max(...points)] : ANY;
}

export class Ranges {
  private readonly known = new Map<Value, Range>();
  private readonly variables = new Map<Variable, Range>();

  /** The ranges hold where the kernel's indices are narrow. */
  constructor(body: readonly Statement[]) {
    for (const statement of allStatements(body)) this.learn(statement);
  }

  learn(statement: Statement): void {
    if (statement.kind !== "let" || statement.target.mutable) return;
    this.variables.set(statement.target, this.of(statement.value));
  }

  fits(value: Value): boolean {
    const [low, high] = this.of(value);
    return value.type === "index" || (value.type === "i64" && low >= I32[0] && high <= I32[1]);
  }

  of(value: Value): Range {
    const range = this.known.get(value) ?? this.derive(value);
    const bounded: Range = value.type === "index" ? [Math.max(range[0], I32[0]), Math.min(range[1], I32[1])] : range;
    this.known.set(value, bounded);
    return bounded;
  }

  private derive(value: Value): Range {
    switch (value.kind) {
      case "literal":
        return hull(Number(value.value));
      case "variable":
        return this.variables.get(value.variable) ?? ANY;
      case "load":
        return isIntegerType(value.type) ? hull(...integerRange(value.access.buffer.dtype).map(Number)) : ANY;
      case "toBits":
        return hull(0, 2 ** (8 * DTYPES[value.dtype].bytes) - 1);
      case "cast": {
        if (value.operand.type === "bool") return [0, 1];
        if (!isIntegerType(value.type)) return ANY;
        const range = this.of(value.operand);
        return isIntegerType(value.operand.type) ? range : hull(0, Math.floor(range[0]), Math.ceil(range[1]));
      }
      case "apply":
        return this.ofOperation(value);
      default:
        return ANY;
    }
  }

  private ofOperation(value: Value & { kind: "apply" }): Range {
    const [a, b = ANY, c = ANY] = value.operands.map((operand) => this.of(operand));
    if (value.op === "select") return [Math.min(b[0], c[0]), Math.max(b[1], c[1])];
    if (value.op === "min") return [Math.min(a[0], b[0]), Math.min(a[1], b[1])];
    if (value.op === "max") return [Math.max(a[0], b[0]), Math.max(a[1], b[1])];
    if (["round", "floor", "ceil"].includes(value.op)) return [Math.floor(a[0]), Math.ceil(a[1])];
    if (!isIntegerType(value.type)) return ANY;
    const size = (range: Range): number => Math.max(-range[0], range[1]);
    switch (value.op) {
      case "add":
        return hull(a[0] + b[0], a[1] + b[1]);
      case "sub":
        return hull(a[0] - b[1], a[1] - b[0]);
      case "mul":
        return hull(a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]);
      case "neg":
        return hull(-a[0], -a[1]);
      case "not":
        return hull(-a[0] - 1, -a[1] - 1);
      case "abs":
        return hull(0, size(a));
      case "quot":
        return b[0] > 0 ? hull(0, a[0], a[1]) : hull(-size(a), size(a));
      case "rem": {
        const most = Math.min(size(a), Math.max(size(b) - 1, 0));
        return hull(a[0] < 0 ? -most : 0, most);
      }
      case "shr":
        return hull(0, a[0], a[1]);
      case "shl":
        return hull(0, a[0] * 2 ** b[1], a[1] * 2 ** b[1]);
      case "and":
        if (a[0] >= 0 || b[0] >= 0) return hull(0, Math.min(a[0] >= 0 ? a[1] : Infinity, b[0] >= 0 ? b[1] : Infinity));
        return bitwise(a, b);
      case "or":
      case "xor":
        return bitwise(a, b);
      default:
        return ANY;
    }
  }
}

function bitwise(a: Range, b: Range): Range {
  const most = Math.max(-a[0], -b[0], a[1] + 1, b[1] + 1);
  let limit = 1;
  while (limit < most && limit < 2 ** 53) limit *= 2;
  return hull(a[0] < 0 || b[0] < 0 ? -limit : 0, limit < most ? Infinity : limit - 1);
}
