/** Prints the statements that work along an axis: reductions, dots, scans and sorts. */

import { type Axis, type Combiner, unionOfAxes } from "@einkorn/compiler";
import { call, infix } from "../python/expression.ts";
import type { StatementOf } from "./facts.ts";
import type { KernelScope, Tile } from "./scope.ts";
import { tile } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

function without(axes: readonly Axis[], axis: Axis): Axis[] {
  return axes.filter((other) => other !== axis);
}

/** The threads that share a row of a dot's result. A sum whose target has this axis keeps their parts apart. */
export const ROW_THREADS: Axis = {
  name: "thread",
  block: { kind: "literal", type: "index", axes: [], value: 4n },
  order: Infinity,
};

function merged(op: Combiner, left: Tile, right: Tile, scope: KernelScope): Tile {
  const { sign = "", pair = "" } = scope.dialect.spelling.combiners[op];
  return scope.tiles.combined([left, right], (a, b) => (sign ? infix(a, sign, b) : call(pair, a, b)));
}

/** Each function gives the new value of its statement's target. */
export function printReduce(statement: StatementOf<"reduce">, values: ValuePrinter): Tile {
  const { target, op, axis, value, accumulate } = statement;
  const terms = values.spread(values.print(value), value.axes, value.type);
  if (target.axes.includes(ROW_THREADS))
    return merged(op, values.scope.variable(target), tile(call("ek.sum_in_threads", terms), target.axes), values.scope);
  const { reduce } = values.scope.dialect.spelling.combiners[op];
  const result = tile(call(reduce, terms, String(value.axes.indexOf(axis))), without(value.axes, axis));
  return accumulate ? merged(op, values.scope.variable(target), result, values.scope) : result;
}

export function printDot(statement: StatementOf<"dot">, values: ValuePrinter): Tile {
  const { target, axis, operands, accumulate } = statement;
  const [rows, columns] = target.axes;
  const left = values.spread(values.narrowed(statement.left, operands), [rows, axis], target.type);
  const right = values.spread(values.narrowed(statement.right, operands), [axis, columns], target.type);
  const before = accumulate ? values.scope.variable(target) : undefined;
  return tile(values.scope.dialect.dot(statement, left, right, before, values), target.axes);
}

export function printScan(statement: StatementOf<"scan">, values: ValuePrinter): Tile {
  const { target, op, axis, value, factor, restart, carry, reverse } = statement;
  const { scope } = values;
  const { axes, type } = target;
  const where = [String(axes.indexOf(axis)), reverse ? "True" : "False"];
  const terms = values.spread(values.print(value), axes, type);
  const before = scope.variable(carry);
  let running: Tile;
  if (factor) {
    const factors = values.spread(values.print(factor), axes, type);
    const restarts = restart ? [values.spread(values.print(restart), axes, "bool")] : [];
    running = tile(
      call("ek.linear_scan", factors, terms, scope.tiles.aligned(before, axes), ...where, ...restarts),
      axes,
    );
  } else {
    running = merged(op, before, tile(scope.dialect.scan(op, terms, where[0], where[1]), axes), scope);
  }
  const result = scope.assign(target.name, running);
  const last = tile(call("ek.last_lane", result, ...where), without(axes, axis));
  scope.lines.push(`${before.text} = ${values.spread(last, carry.axes, type).text}`);
  return result;
}

export function printSort(statement: StatementOf<"sort">, values: ValuePrinter): Tile {
  const { target, axis, ranks, keys, narrowKeys } = statement;
  const others = without(unionOfAxes(keys.axes), axis);
  const rows = values.spread(values.print(keys), [...others, axis], keys.type);
  const lanes = call("ek.smallest_lanes", rows, values.print(ranks.block), narrowKeys ? "True" : "False");
  const { common, converted, joined } = values.scope.tiles;
  const shaped = tile(common("reshape", lanes, values.shape([...others, ranks])), [...others, ranks]);
  const found = converted(shaped, values.scope.dialect.spelling.numberTypes[target.type]);
  const { start } = values.scope.placed(axis);
  return start.text === "0" ? found : joined(start, "+", found);
}
