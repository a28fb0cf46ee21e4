/** Lowers what programs do together: the exchanges of a team, and the column totals that each program keeps. */

import { unflatten } from "../equations/source.ts";
import { mul, sub } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { type Expr, type Index, int } from "../expr/node.ts";
import type { ColumnTotal, Team } from "../schedule/schedule.ts";
import type { Axis, Value, Variable } from "../tile/value.ts";
import { axisFor, bindTile, endsOf } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { castTo, literal, operate, read } from "./make-value.ts";
import type { Scope } from "./scope.ts";

/** The first slot counts the programs that have started, from -1. */
export function takeNumber(lowering: Lowering, { slots }: Team, scope: Scope): Variable {
  const access = { ...lowering.access(load(slots, [int(0)]), scope), shared: "counted" as const };
  const target = lowering.variable("number", "index", []);
  const before: Value = { kind: "load", type: "index", axes: [], access };
  scope.body.push({ kind: "let", target, value: operate("add", [before, literal("index", 1n)]) });
  return target;
}

/** Binds the member's run of the row as if it were the whole. */
export function bindRun(lowering: Lowering, { member, indices, counts, descending }: Team, scope: Scope): void {
  const places = unflatten(descending ? sub(sub(member.hi, int(1)), member) : member, counts);
  for (const [at, index] of indices.entries()) {
    const block = lowering.schedule.blocks.get(index) as Expr;
    const [start, stop] = [lowering.value(mul(places[at], block), scope), endsOf(lowering, index, index, scope)[1]];
    bindTile(lowering, index, scope, {
      axis: axisFor(lowering, index, scope) as Axis,
      block,
      start,
      stop,
      whole: true,
    });
  }
}

/** Each value is published before anything that waits for it is computed. */
export function publish(lowering: Lowering, { slots, published }: Team, scope: Scope): void {
  for (const { value, at } of published) {
    const [access, bits] = [lowering.access(load(slots, [at]), scope), lowering.value(value, scope)];
    scope.body.push({ kind: "store", access, axes: [], value: bits, op: "set", atomic: false });
  }
}

/** Declares the totals, and gives what adds a row to them and what stores them at the end. */
export function keepTotals(lowering: Lowering, totals: readonly ColumnTotal[], program: Variable, root: Scope) {
  const states = totals.map(({ tensor, column }) =>
    lowering.state(`${tensor.name}_sum`, literal("f32", 0), root.axesOf([column]), root),
  );
  return {
    addRow(scope: Scope): void {
      for (const [at, target] of states.entries())
        scope.body.push({
          kind: "set",
          target,
          value: operate("add", [read(target), lowering.value(totals[at].term, scope)]),
        });
    },
    store(): void {
      for (const [at, { tensor, column }] of totals.entries()) {
        const own: Index = lowering.privateIndex(int(0), tensor.shape[0]);
        root.bindings.set(own, { value: castTo(lowering.typeOf(own, root), read(program)) });
        const access = lowering.access(load(tensor, [own, column]), root);
        root.body.push({
          kind: "store",
          access,
          axes: states[at].axes,
          value: read(states[at]),
          op: "set",
          atomic: false,
        });
      }
    },
  };
}
