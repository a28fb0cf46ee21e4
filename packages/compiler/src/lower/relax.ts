/**
 * Gives a whole tile one loop, where the range of a reduction differs from lane to lane.
 *
 *   for n in range(m + 1), with m a tile   →   for n in range(last m + 1), masked by n <= m on the edge blocks alone
 */

import { max, min } from "../expr/arithmetic.ts";
import { boundOf, type Side } from "../expr/bounds.ts";
import { and, le } from "../expr/logic.ts";
import { type Expr, freeOf, type Index, indexOver, int, nodesOf } from "../expr/node.ts";
import { identityOf } from "../expr/rewrite.ts";
import type { Value } from "../tile/value.ts";
import { endsOf, type LoopOptions } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, live, operate, read } from "./make-value.ts";
import type { Scope } from "./scope.ts";

export interface Relaxed {
  /** The index of the loop. Its range holds that of every lane. */
  readonly index: Index;
  readonly loop: Pick<LoopOptions, "ends" | "stop">;
  /** The ends of the range that differ between lanes. */
  readonly lo?: Value;
  readonly hi?: Value;
  /** Whether a block of the loop lies within every lane's range, if that can be told cheaply. */
  inside?(start: Expr, end: Expr): Expr;
}

/** The least or greatest of a tile's live lanes. */
function extremeLane(lowering: Lowering, op: "min" | "max", tile: Value, scope: Scope): Value {
  return tile.axes.reduce(
    (value, axis) => {
      const target = lowering.variable(
        op,
        "i64",
        value.axes.filter((other) => other !== axis),
      );
      const neutral = lowering.machine.padded
        ? operate("select", [live(axis), value, lowering.value(identityOf(op, "i64"), scope)])
        : value;
      scope.body.push({ kind: "reduce", target, op, axis, value: neutral, accumulate: false });
      return read(target);
    },
    castTo("i64", tile),
  );
}

export function relax(lowering: Lowering, index: Index, users: readonly Expr[], scope: Scope): Relaxed {
  const tiles = new Map(scope.tiled(freeOf(index.args)).map((each) => [each.index, each.tile]));
  if (tiles.size === 0) return { index, loop: {}, inside: (_, end) => le(end, index.hi) };
  const varies = (expr: Expr): boolean => expr.free.some((each) => tiles.has(each));
  const fromData = (end: Expr): boolean => nodesOf([end], varies).some((expr) => expr.kind === "load" || expr.heavy);
  const overTile = (end: Expr, side: Side): Expr | undefined =>
    fromData(end)
      ? undefined
      : boundOf(end, side, varies, (each) => ({
          lo: tiles.get(each)?.start ?? each.lo,
          hi: tiles.get(each)?.end ?? each.hi,
        }));

  const far = int(2n ** 61n);
  const wide = indexOver(
    boundOf(index.lo, "least", varies) ?? int(-(2n ** 61n)),
    boundOf(index.hi, "most", varies) ?? far,
    freeOf(users),
    index.label?.name,
  );
  const [lo, hi] = [index.lo, index.hi].map((end) => (varies(end) ? lowering.value(end, scope) : undefined));
  const [first, last] = [overTile(index.lo, "least"), overTile(index.hi, "most")];
  let ends: [Value, Value];
  if (first && last) ends = endsOf(lowering, wide, { lo: max(first, wide.lo), hi: min(last, wide.hi) }, scope);
  else {
    const [floor, ceiling] = endsOf(lowering, wide, wide, scope);
    const within = (value: Value): Value =>
      lowering.hold("edge", castTo(floor.type, operate("min", [operate("max", [value, floor]), ceiling])), scope);
    ends = [
      lo ? within(extremeLane(lowering, "min", lo, scope)) : floor,
      hi ? within(extremeLane(lowering, "max", hi, scope)) : ceiling,
    ];
  }
  // Lanes may run on to the end of a range that no data bounds: what is there belongs to other rows of the same sequence.
  const runsOn =
    lowering.machine.padded &&
    hi &&
    !wide.hi.readsData &&
    !index.hi.readsData &&
    wide.hi.free.length === 0 &&
    wide.hi !== far;
  const [latest, earliest] = [overTile(index.lo, "most"), overTile(index.hi, "least")];
  return {
    index: wide,
    loop: { ends, stop: runsOn ? endsOf(lowering, wide, wide, scope)[1] : undefined },
    lo,
    hi,
    inside: latest && earliest && ((start, end) => and(le(lo ? latest : start, start), le(end, earliest))),
  };
}
