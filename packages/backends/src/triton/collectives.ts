/** Prints the statements that work along an axis: reductions, dots, scans and sorts. */

import { type Axis, type Combiner, unionOfAxes } from "@einkorn/compiler";
import { atom, call, infix } from "../python/expression.ts";
import type { StatementOf } from "../tile-machine/facts.ts";
import type { Tile } from "./scope.ts";
import { COMBINERS, NUMBER_TYPES } from "./spelling.ts";
import { aligned, combined, joined, tile } from "./tiles.ts";
import type { ValuePrinter } from "./values.ts";

function without(axes: readonly Axis[], axis: Axis): Axis[] {
  return axes.filter((other) => other !== axis);
}

function merged(op: Combiner, left: Tile, right: Tile): Tile {
  const { sign = "", pair = "" } = COMBINERS[op];
  return combined([left, right], (a, b) => (sign ? infix(a, sign, b) : call(pair, a, b)));
}

/** Each function gives the new value of its statement's target. */
export function printReduce(statement: StatementOf<"reduce">, values: ValuePrinter): Tile {
  const { target, op, axis, value, accumulate } = statement;
  const terms = values.spread(values.print(value), value.axes, value.type);
  const result = tile(call(COMBINERS[op].reduce, terms, String(value.axes.indexOf(axis))), without(value.axes, axis));
  return accumulate ? merged(op, values.scope.variable(target), result) : result;
}

export function printDot(statement: StatementOf<"dot">, values: ValuePrinter): Tile {
  const { target, axis, operands, accumulate } = statement;
  const [rows, columns] = target.axes;
  const left = values.spread(values.narrowed(statement.left, operands), [rows, axis], target.type);
  const right = values.spread(values.narrowed(statement.right, operands), [axis, columns], target.type);
  const before = accumulate ? [values.scope.variable(target)] : [];
  if (operands === "bf16" || operands === "f16" || operands === "f32") {
    const precision = operands === "f32" ? ['input_precision="ieee"'] : [];
    return tile(call("tl.dot", left, right, ...before, ...precision), target.axes);
  }
  const start = before[0] ?? call("tl.zeros", values.shape(target.axes), NUMBER_TYPES[target.type]);
  return tile(call("ek.dot", left, right, start), target.axes);
}

export function printScan(statement: StatementOf<"scan">, values: ValuePrinter): Tile {
  const { target, op, axis, value, factor, carry, reverse } = statement;
  const { scope } = values;
  const { axes, type } = target;
  const where = [String(axes.indexOf(axis)), reverse ? "True" : "False"];
  const terms = values.spread(values.print(value), axes, type);
  const before = scope.variable(carry);
  let running: Tile;
  if (factor) {
    const factors = values.spread(values.print(factor), axes, type);
    running = tile(call("ek.linear_scan", factors, terms, aligned(before, axes), ...where), axes);
  } else {
    const { pair } = COMBINERS[op];
    const local = pair
      ? call("tl.associative_scan", terms, where[0], pair, where[1])
      : call("tl.cumsum", terms, ...where);
    running = merged(op, before, tile(local, axes));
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
  const shaped = call("tl.reshape", lanes, values.shape([...others, ranks]));
  const found = tile(atom(`${shaped.text}.to(${NUMBER_TYPES[target.type]})`), [...others, ranks]);
  const { start } = values.scope.placed(axis);
  return start.text === "0" ? found : joined(start, "+", found);
}
