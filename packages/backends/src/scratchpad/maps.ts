/** Gives a variable its value: by one vector instruction or move where there is one, and else in scalar loops. */

import { operandsOf, type Statement, type Value } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { writeScalar } from "../cpu/scalars.ts";
import type { Tile } from "../cpu/scope.ts";
import type { Block } from "./block.ts";
import { formOf } from "./instructions.ts";
import { sameAxes } from "./split.ts";

/** Whether a move gave the result the source's elements, under the result's axes. */
function rearrange(block: Block, result: Tile, source: Tile): boolean {
  const [to, from] = [result.axes, source.axes];
  const same = to.findIndex((axis, at) => axis !== from[at]);
  const [outer, rest] = [to.slice(0, same), to.slice(same)];
  const move = (name: "repeat" | "turn", ...groups: (typeof to)[]): void =>
    block.routine(name, result.pointer, source.pointer, ...[outer, ...groups].map((axes) => block.countOf(axes)));
  const cut = from.slice(same).indexOf(rest[0]);
  const [rows, columns] = [from.slice(same, same + cut), from.slice(same + cut)];
  if (same < 0) block.routine("move", result.pointer, source.pointer, block.countOf(to));
  else if (sameAxes(rest.slice(1), from.slice(same))) move("repeat", [rest[0]], rest.slice(1));
  else if (cut > 0 && sameAxes(rest, [...columns, ...rows])) move("turn", rows, columns);
  else return false;
  return true;
}

/** Whether the vector unit gave the result its value. */
function vectorise(block: Block, result: Tile, value: Value): boolean {
  const { ranges, instructions } = block.lowering;
  const source = block.tileOf(value);
  if (DTYPES[result.dtype].bytes !== 4) return false;
  if (source) return source.dtype === result.dtype && rearrange(block, result, source);
  if (value.axes.length === 0) {
    block.routine("fill", result.pointer, block.scalar(value), block.paddedCountOf(result.axes));
    return true;
  }
  if (value.kind === "lane" && result.axes.length === 1) {
    block.routine("count", result.pointer, block.scope.placement(value.axis).start, block.paddedCountOf(result.axes));
    return true;
  }
  const form = formOf(value, ranges, instructions);
  const operands = operandsOf(value);
  const last = operands.at(-1);
  const scalar = form?.withScalar && last?.axes.length === 0 ? last : undefined;
  const tiles = operands.slice(0, scalar ? -1 : undefined).map((operand) => block.tileOf(operand));
  const pointers = tiles.flatMap((tile) => (tile && sameAxes(tile.axes, result.axes) ? tile.pointer : []));
  if (!form || pointers.length < tiles.length) return false;
  if (scalar && form.withScalar) block.vector({ callee: form.withScalar }, result, [...pointers, block.scalar(scalar)]);
  else block.vector(form, result, pointers);
  return true;
}

export function assign(block: Block, { kind, target, value }: Statement & { kind: "let" | "set" }): void {
  if (target.axes.length === 0) {
    writeScalar(block.scope, target, block.scalar(value), kind === "set");
    return;
  }
  const result = kind === "let" ? block.allocate(target) : (block.scope.frame.homes.get(target) as Tile);
  if (block.lowering.vectors && vectorise(block, result, value)) return;
  block.forEachLane(target.axes, (lane) => writeScalar(lane.scope, target, lane.scalar(value), true));
}
