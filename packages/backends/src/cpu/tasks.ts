/**
 * Gives each statement an order of loops, with the axis of its vectors last.
 *
 * What would have to be gathered along that axis, but is contiguous along another, is first transposed into a tile.
 */

import { type Axis, mapValues, type Statement, type Value, valuesOf } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { runOfDraws } from "./lane-rewrites.ts";
import type { Layouts } from "./layouts.ts";
import { axesOf, readVariable, rewriter } from "./values.ts";

export interface Task {
  readonly statement: Statement;
  /** The loops that it still needs, outermost first. A product, a sort and a transposition have their own too. */
  readonly order: readonly Axis[];
  /** Whether the last loop may be one over vectors. */
  readonly vector: boolean;
  readonly comments: readonly string[];
  /** For a loop or a branch. */
  readonly body?: readonly Task[];
  /** For a `let` that transposes: the axis that its value is contiguous along. */
  readonly transposedFrom?: Axis;
  /** Whether it is a `let` of a run of random numbers. */
  readonly draws?: boolean;
}

/** With no `layouts`, every loop is scalar. */
export function tasksOf(body: readonly Statement[], layouts?: Layouts): Task[] {
  let comments: string[] = [];
  return body.flatMap((statement) => {
    if (statement.kind === "barrier") return [];
    if (statement.kind === "comment") {
      comments.push(statement.text);
      return [];
    }
    const [first, ...rest] = plan(statement, layouts);
    const commented = { ...first, comments };
    comments = [];
    return [commented, ...rest];
  });
}

function plan(statement: Statement, layouts?: Layouts): Task[] {
  const task = { statement, order: [], vector: false, comments: [] };
  if ("body" in statement) return [{ ...task, body: tasksOf(statement.body, layouts) }];
  const axes = axesOf(statement);
  if (statement.kind === "dot" || axes.length === 0) return [task];
  if (statement.kind === "sort") {
    return [{ ...task, order: axes.filter((axis) => axis !== statement.axis && axis !== statement.ranks) }];
  }
  if (!layouts) return [{ ...task, order: axes }];
  if (statement.kind === "let" && runOfDraws(statement.value) === axes.at(-1))
    return [{ ...task, order: axes.slice(0, -1), draws: true }];
  const results =
    statement.kind === "store" ? [statement.access] : "target" in statement ? [readVariable(statement.target)] : [];
  const inner = layouts.bestAxis(axes, valuesOf(statement), results);
  const order = [...axes.filter((axis) => axis !== inner), inner];
  const serial = statement.kind === "scan" && statement.axis === inner && !scansInRegisters(statement);
  if (serial) return [{ ...task, order }];
  const transposes: Task[] = [];
  const turned = mapValues(
    statement,
    rewriter((value) => transposed(value, inner, layouts, transposes)),
  );
  return [...transposes, { ...task, statement: turned, order, vector: true }];
}

function scansInRegisters(scan: Statement & { kind: "scan" }): boolean {
  return !scan.reverse && !scan.factor && (scan.target.type === "f32" || scan.target.type === "index");
}

function transposed(value: Value, inner: Axis, layouts: Layouts, transposes: Task[]): Value {
  if (!layouts.isScattered(value, inner)) return value;
  const dtype = value.kind === "load" ? value.access.buffer.dtype : undefined;
  const small = value.type === "i64" && dtype !== undefined && dtype !== "u32" && DTYPES[dtype].bytes < 8;
  if (value.type !== "f32" && value.type !== "index" && !small) return value;
  const from = value.axes.findLast((axis) =>
    value.kind === "load" ? layouts.isContiguous(value.access, axis) : !layouts.isScattered(value, axis),
  );
  if (!from) return value;
  const name = value.kind === "load" ? value.access.buffer.name : value.kind === "variable" ? value.variable.name : "";
  const target = {
    name: `${name}_turned`,
    type: small ? ("index" as const) : value.type,
    axes: value.axes,
    mutable: false,
  };
  layouts.turned.set(target, inner);
  transposes.push({
    statement: { kind: "let", target, value: small ? { ...value, type: "index" } : value },
    order: value.axes.filter((axis) => axis !== inner && axis !== from),
    vector: false,
    comments: [],
    transposedFrom: from,
  });
  const read = readVariable(target);
  return small ? { kind: "cast", operand: read, type: "i64", axes: read.axes } : read;
}
