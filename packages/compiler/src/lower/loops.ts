/** Binds indices to scalars and to tiles, and opens the loops over them. */

import { add, floordiv, mul, sub } from "../expr/arithmetic.ts";
import type { Range } from "../expr/bounds.ts";
import { lt, select } from "../expr/logic.ts";
import { type Expr, type Index, int } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import type { Axis, Value } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, operate, read } from "./make-value.ts";
import { Scope } from "./scope.ts";

/** The index whose block and place among the axes another one takes. */
export function axisFor(lowering: Lowering, index: Index, scope: Scope): Axis | undefined {
  const { blocks } = lowering.schedule;
  const block = blocks.get(index);
  return (
    block && {
      name: lowering.names.fresh(describe(index)),
      block: lowering.value(block, scope),
      order: [...blocks.keys()].indexOf(index),
    }
  );
}

export interface Placement {
  readonly axis: Axis;
  readonly block: Expr;
  readonly start: Value;
  /** Where the live lanes stop. */
  readonly stop: Value;
  readonly whole?: boolean;
}

/** Binds an index in the scope to the tile that starts at `start`. */
export function bindTile(
  lowering: Lowering,
  index: Index,
  scope: Scope,
  { axis, block, start, stop, whole = false }: Placement,
): void {
  const type = lowering.typeOf(index, scope);
  const first = lowering.hold(`${axis.name}_start`, castTo(type, start), scope);
  scope.body.push({ kind: "axis", axis, start: first, stop: castTo(type, stop) });
  const known = (value: Value): Index => {
    const position = lowering.privateIndex(index.lo, index.hi);
    scope.bindings.set(position, { value });
    return position;
  };
  const end = operate("min", [operate("add", [first, castTo(type, axis.block)]), castTo(type, stop)]);
  const last = (): Value => lowering.hold(`${axis.name}_last`, operate("sub", [end, literal(type, 1n)]), scope);
  const tile = {
    axis,
    block,
    start: whole ? index.lo : known(first),
    end: whole ? index.hi : add(known(last()), int(1)),
    whole,
  };
  scope.bindings.set(index, { value: { kind: "lane", type, axes: [axis], axis }, tile });
}

export function bindScalar(lowering: Lowering, index: Index, scope: Scope, value: Value): void {
  const held = lowering.hold(describe(index), castTo(lowering.typeOf(index, scope), value), scope);
  if (held.kind === "variable") lowering.rename(held.variable, describe(index));
  scope.bindings.set(index, { value: held });
}

/** The ends of a range in the width of its index. Those of an empty range may not fit that, and are then 0. */
export function endsOf(lowering: Lowering, index: Index, { lo, hi }: Range, scope: Scope): [start: Value, stop: Value] {
  const type = lowering.typeOf(index, scope);
  const fit = type === "i64" || [lo, hi].every((end) => lowering.typeOf(end, scope) === type);
  const [start, stop] = [lo, hi].map((end) =>
    castTo(type, lowering.value(fit ? end : select(lt(lo, hi), end, int(0)), scope)),
  );
  return [start, stop];
}

export function bindWhole(lowering: Lowering, index: Index, scope: Scope): void {
  const [start, stop] = endsOf(lowering, index, index, scope);
  const [axis, block] = [axisFor(lowering, index, scope) as Axis, lowering.schedule.blocks.get(index) as Expr];
  bindTile(lowering, index, scope, { axis, block, start, stop, whole: true });
}

export interface LoopOptions {
  /** The axis and the block, if it is tiled. */
  readonly tiling?: { readonly axis: Axis; readonly block: Expr };
  /** Where the loop runs, if that is less than the index's range. */
  readonly ends?: readonly [start: Value, stop: Value];
  /** Where its lanes stop, if that is past the loop's own stop. */
  readonly stop?: Value;
  readonly descending?: boolean;
  /** Visits only so many blocks, each starting where `first` says. */
  readonly listed?: { readonly count: Expr; first(turn: Expr): Expr };
}

export function tilingOf(lowering: Lowering, index: Index, scope: Scope): LoopOptions["tiling"] {
  const axis = axisFor(lowering, index, scope);
  return axis && { axis, block: lowering.schedule.blocks.get(index) as Expr };
}

/** Adds a loop over the index to `outer`, with the body that `build` gives it. */
export function inLoop(
  lowering: Lowering,
  index: Index,
  outer: Scope,
  options: LoopOptions,
  build: (inner: Scope, turn: Index) => void,
): void {
  const { tiling, descending, listed } = options;
  const ends = options.ends ?? endsOf(lowering, index, index, outer);
  const turn = lowering.privateIndex(listed ? int(0) : index.lo, listed?.count ?? index.hi);
  const [start, stop] = listed ? endsOf(lowering, turn, turn, outer) : ends;
  const step = tiling && !listed ? tiling.block : int(1);
  const name = tiling ? `${tiling.axis.name}_start` : describe(index);
  const counter = lowering.variable(descending || listed ? `${name}_turn` : name, start.type, []);
  const inner = new Scope(outer);
  inner.bindings.set(turn, { value: read(counter) });
  let position = read(counter);
  if (listed) position = lowering.value(listed.first(turn), inner);
  if (descending) {
    const last = add(index.lo, mul(floordiv(sub(sub(index.hi, index.lo), int(1)), step), step));
    position = lowering.value(sub(add(index.lo, last), turn), inner);
  }
  if (tiling) bindTile(lowering, index, inner, { ...tiling, start: position, stop: options.stop ?? ends[1] });
  else bindScalar(lowering, index, inner, position);
  build(inner, turn);
  const { entered } = lowering.schedule;
  const least = entered?.index === index && !options.ends ? lowering.value(entered.least, outer) : undefined;
  outer.body.push({
    kind: "loop",
    counter,
    start,
    stop: least ? operate("max", [stop, castTo(stop.type, least)]) : stop,
    step: castTo(start.type, lowering.value(step, outer)),
    overlap: false,
    body: inner.body,
  });
}
