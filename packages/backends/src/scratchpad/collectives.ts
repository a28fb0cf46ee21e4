/** Reductions, scans, matrix products and sorts. */

import type { Axis, Statement, Value } from "@einkorn/compiler";
import { apply, convert, type Expression, integer, less, minus, offset, plus, roundUp, truth } from "../cpu/code.ts";
import { read, readScalar, scalarType, writeScalar } from "../cpu/scalars.ts";
import type { Tile } from "../cpu/scope.ts";
import { COMBINE, identityOf } from "../cpu/values.ts";
import type { Block } from "./block.ts";
import type { Step } from "./split.ts";

/** A sum of this many products of two `i8` is exact in `f32`. */
const EXACT_DEPTH = 1024;

type Combining = Step & { kind: "reduce" | "scan" };

function tileOf(block: Block, value: Value): Tile {
  const tile = block.tileOf(value);
  if (!tile) throw new Error("An operand was left without a tile.");
  return tile;
}

function identity(block: Block, { op, target }: Combining): Expression {
  return block.scalar(identityOf(op, target.type, block.lowering.vectors));
}

/** The lanes before an axis of a tile, along it and after it. */
function around(block: Block, { axes }: Tile, axis: Axis): Expression[] {
  const at = axes.indexOf(axis);
  return [axes.slice(0, at), [axis], axes.slice(at + 1)].map((part) => block.countOf(part));
}

export function reduce(block: Block, step: Step & { kind: "reduce" }): void {
  const { target, op, axis, value, accumulate } = step;
  const type = scalarType(target.type);
  const result = accumulate || target.axes.length === 0 ? undefined : block.allocate(target);
  if (step.whole) {
    const source = tileOf(block, value);
    const halved = source.axes.map((each) =>
      each === axis ? apply("quot", "i64", plus(block.blockOf(axis), integer(1)), integer(2)) : block.blockOf(each),
    );
    const halves = [0, 1, 2].map(() => block.spare(source.dtype, halved));
    block.routine(`${op}Fold`, ...halves, source.pointer, ...around(block, source, axis), identity(block, step));
    if (result) block.routine("move", result.pointer, halves[0], block.countOf(target.axes));
    else writeScalar(block.scope, target, convert(type, read(halves[0])), false);
    return;
  }
  block.forEachLane(target.axes, (lane) => {
    const total = lane.scope.declare(`${target.name}_total`, identity(lane, step));
    lane.forEachLane([axis], (inner) =>
      inner.scope.add({ kind: "assign", name: total, value: apply(COMBINE[op], type, total, inner.scalar(value)) }),
    );
    const combined = accumulate ? apply(COMBINE[op], type, total, readScalar(lane.scope, target)) : total;
    writeScalar(lane.scope, target, combined, accumulate);
  });
}

export function scan(block: Block, step: Step & { kind: "scan" }): void {
  const { target, op, axis, value, carry, reverse } = step;
  const result = block.allocate(target);
  if (step.whole) {
    const spare = block.spareTile(result.dtype, result.axes);
    const tiles = [result, spare, tileOf(block, value)].map(({ pointer }) => pointer);
    block.routine(`${op}Scan`, ...tiles, ...around(block, result, axis), identity(block, step), truth(reverse));
    return;
  }
  const type = scalarType(target.type);
  const { count } = block.scope.placement(axis);
  block.forEachLane(
    target.axes.filter((each) => each !== axis),
    (row) => {
      const running = row.scope.declare("running", convert(type, readScalar(row.scope, carry)));
      row.scope.repeat(`${axis.name}_at`, count, 1, (inner, at) => {
        inner.moveTo(axis, reverse ? minus(minus(count, integer(1)), at) : at);
        const lane = row.within(inner);
        inner.add({ kind: "assign", name: running, value: apply(COMBINE[op], type, running, lane.scalar(value)) });
        writeScalar(inner, target, running, true);
      });
      writeScalar(row.scope, carry, running, true);
    },
  );
}

/** The matrix unit takes padded operands, the right one from the memory for weights. */
export function dot(block: Block, { target, axis, left, right, operands }: Statement & { kind: "dot" }): void {
  const { target: machine, weights, conditions } = block.lowering;
  const axes = [target.axes[0], axis, target.axes[1]];
  const [height, deepest, widest] = axes.map((each) => block.blockOf(each));
  const [depth, width] = [roundUp(deepest, machine.alignmentBytes / 4), roundUp(widest, machine.matrixColumns)];
  if (operands === "i8") conditions.push(apply("le", "bool", deepest, integer(EXACT_DEPTH)));
  const result = block.allocate(target);
  const shapes = [
    [height, depth],
    [width, depth],
    [width, depth],
    [height, width],
  ];
  block.routine(
    "multiply",
    result.pointer,
    ...[left, right].map((operand) => tileOf(block, operand).pointer),
    ...axes.map((each) => block.countOf([each])),
    ...shapes.map((shape) => block.spare("f32", shape)),
    block.spare("f32", [width, depth], weights),
  );
}

export function sort(block: Block, { target, axis, ranks, keys }: Statement & { kind: "sort" }): void {
  block.allocate(target);
  const [order, spare] = [0, 1].map(() => block.spareTile(block.lowering.vectors ? "i32" : "i64", [axis]).pointer);
  const { start, count } = block.scope.placement(axis);
  block.forEachLane(
    target.axes.filter((each) => each !== ranks),
    (row) => {
      row.routine("sort", order, spare, row.scope.elementOf(tileOf(block, keys)), count);
      row.forEachLane([ranks], ({ scope }) => {
        const { at } = scope.placement(ranks);
        writeScalar(
          scope,
          target,
          plus(start, apply("when", "i64", less(at, count), read(offset(order, at)), integer(0))),
          true,
        );
      });
    },
  );
}
