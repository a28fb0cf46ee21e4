/** One turn of the running maximum that rescaled sums share. */

import { add } from "../expr/arithmetic.ts";
import { not } from "../expr/logic.ts";
import { type Expr, isConstant } from "../expr/node.ts";
import { unionOfAxes, type Value, type Variable } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { literal, operate, read } from "./make-value.ts";
import type { Relaxed } from "./relax.ts";
import type { Scope } from "./scope.ts";
import { filtersOf, masked, paddingOf, spread, type Turn } from "./terms.ts";

/** The scores, with -inf for the terms that are left out. Between products, blocks that are wholly inside skip the mask. */
function maskedScores(lowering: Lowering, turn: Turn, relaxed: Relaxed, scope: Scope): Value {
  const { value: lane, tile } = scope.lookup(turn.index) ?? {};
  const score = lowering.value(turn.score as Expr, scope);
  const lowest = literal(score.type, -Infinity);
  const edges = [...turn.bounds, ...(turn.boundsPadding ? [] : paddingOf(lowering, turn.index, scope))];
  const filtered = masked(filtersOf(lowering, turn, scope), tile && lane ? spread(score, lane) : score, lowest);
  if (!tile || edges.length === 0 || !relaxed.inside || !lowering.schedule.products)
    return lowering.hold("scores", masked(edges, filtered, lowest), scope);

  const onEdge = lowering.value(
    not(relaxed.inside(tile.start, lowering.machine.padded ? add(tile.start, tile.block) : tile.end)),
    scope,
  );
  const target = lowering.state(
    "scores",
    filtered,
    unionOfAxes(filtered.axes, ...edges.map((edge) => edge.axes)),
    scope,
  );
  scope.body.push({
    kind: "branch",
    condition: onEdge,
    body: [{ kind: "set", target, value: masked(edges, read(target), lowest) }],
  });
  return read(target);
}

export interface Rescaling {
  /** For a rate: the weight of each term, and the factor that brings the sums so far to the new maximum. */
  at(rate: Expr): { weights: Value; fade: Value };
  /** Records the new maximum, once the sums have used the old. */
  finish(): void;
}

export function advanceMaximum(
  lowering: Lowering,
  turn: Turn,
  relaxed: Relaxed,
  top: Variable,
  scope: Scope,
): Rescaling {
  const scores = maskedScores(lowering, turn, relaxed, scope);
  const axis = scope.lookup(turn.index)?.tile?.axis;
  const [lowest, zero] = [literal(top.type, -Infinity), literal(top.type, 0)];
  let peak = scores;
  if (axis) {
    const target = lowering.variable(
      "peak",
      top.type,
      scores.axes.filter((other) => other !== axis),
    );
    scope.body.push({ kind: "reduce", target, op: "max", axis, value: scores, accumulate: false });
    peak = read(target);
  }
  const higher = lowering.hold(`new_${top.name}`, operate("max", [read(top), peak]), scope);
  const shift = lowering.hold("shift", operate("select", [operate("eq", [higher, lowest]), zero, higher]), scope);
  const known = new Map<Expr, { weights: Value; fade: Value }>();
  const weigh = (name: string, value: Value, rate: Expr): Value => {
    const gap = operate("sub", [value, shift]);
    const weight = operate("exp2", [isConstant(rate, 1) ? gap : operate("mul", [gap, lowering.value(rate, scope)])]);
    const rising = rate.kind === "constant" && Number(rate.value) > 0;
    return lowering.hold(
      name,
      rising ? weight : operate("select", [operate("eq", [value, lowest]), zero, weight]),
      scope,
    );
  };
  return {
    at(rate) {
      if (!known.has(rate))
        known.set(rate, { weights: weigh("weights", scores, rate), fade: weigh("fade", read(top), rate) });
      return known.get(rate) as { weights: Value; fade: Value };
    },
    finish: () => void scope.body.push({ kind: "set", target: top, value: higher }),
  };
}
