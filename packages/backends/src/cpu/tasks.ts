/**
 * Gives each statement an order of loops, with the axis of its vectors last.
 *
 * What would have to be gathered along that axis, but is contiguous along another, is first transposed into a tile.
 */

import { type Axis, mapValues, type Statement, slope, type Value, valuesOf, visitValues } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { runOfDraws } from "./lane-rewrites.ts";
import { hasShortStep, type Layouts } from "./layouts.ts";
import { isCostly } from "./prefetch.ts";
import { applyValue, axesOf, extract, literalValue, readVariable, rewriter } from "./values.ts";
import { isWindow } from "./windows.ts";

export interface Task {
  readonly statement: Statement;
  /** The loops that it still needs, outermost first. A product, a sort and a transposition have their own too. */
  readonly order: readonly Axis[];
  /** Whether the last loop may be one over vectors. */
  readonly vector: boolean;
  readonly comments: readonly string[];
  /** For a loop or a branch. */
  readonly body?: readonly Task[];
  /** For a `let` or a store that transposes: the axis that its value is contiguous along. */
  readonly transposedFrom?: Axis;
  /** Whether it is a `let` of a run of random numbers. */
  readonly draws?: boolean;
  /** For a loop over the lanes of another axis, inside one over vectors: that axis. Its statement does nothing. */
  readonly sweeps?: Axis;
  /** For a branch: whether it is one of two ways to do the same, and so shares no loop with its neighbours. */
  readonly alternative?: boolean;
}

/** The task and all those inside it. */
export function withNested(task: Task): Task[] {
  return [task, ...(task.body?.flatMap(withNested) ?? [])];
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
  if ("body" in statement) {
    const body = tasksOf(statement.body, layouts);
    return [{ ...task, body, vector: isWindow(statement) && sharesLoops(body) }];
  }
  const axes = axesOf(statement);
  if (axes.length === 0 || (statement.kind === "dot" && !layouts)) return [task];
  if (statement.kind === "dot") {
    const parts = extract(
      statement,
      "shared",
      (value) => value.type === "f32" && value.axes.length === 1 && isCostly(value),
    );
    const dot = parts.pop() as Statement;
    return [...parts.flatMap((each) => plan(each, layouts)), { ...task, statement: dot }];
  }
  if (statement.kind === "sort") {
    return [{ ...task, order: axes.filter((axis) => axis !== statement.axis && axis !== statement.ranks) }];
  }
  if (!layouts) return [{ ...task, order: axes }];
  if (statement.kind === "let" && runOfDraws(statement.value) === axes.at(-1))
    return [{ ...task, order: axes.slice(0, -1), draws: true }];
  const results =
    statement.kind === "store" ? [statement.access] : "target" in statement ? [readVariable(statement.target)] : [];
  const inner = layouts.bestAxis(axes, valuesOf(statement), results);
  const pairs = !layouts.steady && pairwiseCondition(statement, inner, layouts.lanes);
  if (!pairs) return planAlong(statement, inner, layouts);
  const branch = (condition: Value, along: Axis): Task => ({
    ...task,
    statement: { kind: "branch", condition, body: [statement] },
    body: planAlong(statement, along, layouts),
    alternative: true,
  });
  return [
    branch(pairs, results.flatMap((result) => ("axes" in result ? result.axes : [])).at(-1) ?? inner),
    branch(applyValue("not", pairs), inner),
  ];
}

/** Whether all the tasks, nested ones too, run on vectors in the same loops. */
function sharesLoops(tasks: readonly Task[]): boolean {
  const all = tasks.flatMap(withNested).filter(({ body }) => !body);
  const alike = ({ order }: Task): boolean =>
    order.length === all[0].order.length && order.every((axis, at) => axis === all[0].order[at]);
  return tasks.every(({ vector }) => vector) && all.length > 0 && all.every(alike);
}

/**
 * A reduction of each row of one operand with each row of another is like a matrix product: where both have many,
 * one is worth transposing, so that no vector has to be summed across. This is the condition for that.
 */
function pairwiseCondition(statement: Statement, inner: Axis, lanes: number): Value | undefined {
  if (statement.kind !== "reduce" || statement.axis !== inner || statement.target.axes.length !== 2) return undefined;
  const { axes } = statement.target;
  let pairwise = statement.target.type === "f32";
  visitValues([statement.value], (value) => {
    const isSource = value.kind === "load" || value.kind === "variable";
    if (isSource && [...axes, inner].every((axis) => value.axes.includes(axis))) pairwise = false;
  });
  const [rows, columns] = axes.map(
    ({ block }): Value => ({ ...applyValue("le", literalValue(block.type, BigInt(lanes)), block), type: "bool" }),
  );
  return pairwise ? applyValue("and", rows, columns) : undefined;
}

function planAlong(whole: Statement, inner: Axis, layouts: Layouts): Task[] {
  const axes = axesOf(whole);
  const rows = axes.filter((axis) => axis !== inner);
  // What takes long, and is the same for several rows, is computed once.
  const isRepeated = (value: Value): boolean =>
    value.type === "f32" && rows.some((axis) => !value.axes.includes(axis)) && isCostly(value);
  const shared = extract(whole, "shared", isRepeated);
  const statement = shared.pop() as Statement;
  return [...shared.flatMap((each) => plan(each, layouts)), ...inOrder(statement, rows, inner, layouts)];
}

function inOrder(statement: Statement, rows: readonly Axis[], inner: Axis, layouts: Layouts): Task[] {
  const task = { statement, vector: false, comments: [] };
  // The loop of a reduction across rows is the last before the vectors.
  const across = rows.filter((axis) => statement.kind === "reduce" && axis === statement.axis);
  const order = [...rows.filter((axis) => !across.includes(axis)), ...across, inner];
  const serial = statement.kind === "scan" && statement.axis === inner && !scansInRegisters(statement);
  if (serial) {
    // Only the running result has to be found lane by lane.
    const steps = extract(statement, "term", (value) => value.kind === "apply" && value.axes.includes(inner));
    const scan = steps.pop() as Statement;
    return [...steps.flatMap((each) => plan(each, layouts)), { ...task, statement: scan, order }];
  }
  const transposes: Task[] = [];
  const turned = mapValues(
    statement,
    rewriter((value) => transposed(value, inner, layouts, transposes)),
  );
  const [only] = transposes;
  if (transposes.length === 1 && isPlainCopy(statement, [only.transposedFrom as Axis, inner], layouts))
    return [{ ...only, statement }];
  return [...transposes, { ...task, statement: turned, order, vector: true }];
}

/** Whether a store only moves a matrix of words, so that a transposition can write it where it goes. */
function isPlainCopy(statement: Statement, [rows, columns]: readonly Axis[], layouts: Layouts): boolean {
  if (statement.kind !== "store" || statement.op !== "set" || statement.value.kind !== "load") return false;
  const { access, value, axes } = statement;
  const steps = access.indices.map((index) => slope(index, rows)).filter((step) => step !== 0n);
  return (
    access.buffer.dtype === "f32" &&
    value.access.buffer.dtype === "f32" &&
    value.access.buffer !== access.buffer &&
    axes.every((axis) => value.axes.includes(axis)) &&
    !access.mask &&
    !access.checked.includes(true) &&
    layouts.isContiguous(access, columns) &&
    !access.indices.at(-1)?.axes.includes(rows) &&
    steps.length === 1 &&
    steps[0] === 1n
  );
}

function scansInRegisters(scan: Statement & { kind: "scan" }): boolean {
  return !scan.reverse && (scan.target.type === "f32" || scan.target.type === "index");
}

function transposed(value: Value, inner: Axis, layouts: Layouts, transposes: Task[]): Value {
  if (!layouts.isScattered(value, inner)) return value;
  const dtype = value.kind === "load" ? value.access.buffer.dtype : undefined;
  const small = value.type === "i64" && dtype !== undefined && dtype !== "u32" && DTYPES[dtype].bytes < 8;
  if (value.type !== "f32" && value.type !== "index" && !small) return value;
  const from = value.axes.findLast((axis) =>
    value.kind === "load" ? layouts.isContiguous(value.access, axis) : !layouts.isScattered(value, axis),
  );
  if (!from || layouts.isShort(from) || (value.kind === "load" && hasShortStep(value.access, inner))) return value;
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
