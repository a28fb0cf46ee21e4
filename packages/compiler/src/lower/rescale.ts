/** One turn of the running maximum that rescaled sums share. */

import { mul } from "../expr/arithmetic.ts";
import { and, le, lt, select } from "../expr/logic.ts";
import { constant, type Expr, isConstant, isHost, isOp, type Reduction, type Weight } from "../expr/node.ts";
import { narrowFloatOf } from "../expr/structure.ts";
import type { Value, Variable } from "../tile/value.ts";
import type { Lowering } from "./lowering.ts";
import { literal, operate, read } from "./make-value.ts";
import type { Scope } from "./scope.ts";
import { edgesOf, filtersOf, masked, maskedOnEdge, spread, type Turn } from "./terms.ts";

/** From here on, half a unit in the last place of an exponent is no longer small. */
const COARSE = 2 ** 24;
/** A product with either of these is exact. */
const [LOW_RATE, HIGH_RATE] = [1, 128];

export interface Scoring {
  /** The score is this times `scale`, which is positive. */
  readonly score: Expr;
  readonly scale: Expr;
  /** Whether each exponent is one multiply-add. */
  readonly fused: boolean;
}

/** Between 16-bit products the exponents take the time, so the maximum is taken before a positive scale is applied. */
export function scoringOf({ machine, schedule }: Lowering, sharing: readonly Reduction[]): Scoring {
  const { score, rate } = sharing[0].weight as Weight;
  const one = constant(score.type, 1);
  const usual = rate.kind === "constant" && Number(rate.value) > 0 && Number(rate.value) <= HIGH_RATE;
  const alike = sharing.every(({ weight }) => weight?.rate === rate);
  const fused = machine.padded && schedule.products === true && usual && alike && narrowFloatOf([score]) !== undefined;
  if (!fused || rate !== one || !isOp(score, "mul") || !isHost(score.args[1])) return { score, scale: one, fused };
  const [plain, scale] = score.args;
  const fits = and(lt(constant(score.type, 0), scale), le(scale, constant(score.type, HIGH_RATE)));
  const late = machine.host.markConstant(machine.host.define("SCALED_LATE", fits));
  return { score: mul(plain, select(late, one, scale)), scale: select(late, scale, one), fused };
}

export interface Rescaling {
  /** For a rate: the weight of each term, and the factor that brings the sums so far to the new maximum. */
  at(rate: Expr): { weights: Value; fade: Value };
  /** Records the new maximum, once the sums have used the old. */
  finish(): void;
}

/** `turn.score` is the scoring's, over the loop's index. */
export function advanceMaximum(
  lowering: Lowering,
  turn: Turn,
  { scale, fused }: Scoring,
  top: Variable,
  scope: Scope,
): Rescaling {
  const { value: lane, tile } = scope.lookup(turn.index) ?? {};
  const [lowest, zero] = [-Infinity, 0].map((value) => literal(top.type, value));
  const score = lowering.value(turn.score as Expr, scope);
  const filtered = masked(filtersOf(lowering, turn, scope), tile && lane ? spread(score, lane) : score, lowest);
  const scores = maskedOnEdge(lowering, turn, "scores", edgesOf(lowering, turn, scope), [filtered, lowest], scope);
  let peak = scores;
  if (tile) {
    const { axis } = tile;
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
  const weigh = (value: Value, rate: Expr): Value => {
    const gap = operate("sub", [value, shift]);
    const weight = operate("exp2", [isConstant(rate, 1) ? gap : operate("mul", [gap, lowering.value(rate, scope)])]);
    const rising = fused || (rate.kind === "constant" && Number(rate.value) > 0);
    return rising ? weight : operate("select", [operate("eq", [value, lowest]), zero, weight]);
  };
  // A multiply-add rounds the shift's product and not the score's. Where that could matter, the rate is one that is exact.
  const weighFused = (given: Expr): Value => {
    const [low, high, middle] = [LOW_RATE, HIGH_RATE, 2 * LOW_RATE].map((value) => constant(given.type, value));
    const [rate, exact] = [given, select(le(given, middle), low, high)].map((each) => lowering.value(each, scope));
    const fine = operate("lt", [operate("abs", [operate("mul", [shift, rate])]), literal(top.type, COARSE)]);
    const own = lowering.hold("rate", operate("select", [fine, rate, exact]), scope);
    return operate("exp2", [operate("sub", [operate("mul", [scores, own]), operate("mul", [shift, own])])]);
  };
  const known = new Map<Expr, { weights: Value; fade: Value }>();
  return {
    at(given) {
      const rate = mul(given, scale);
      const weights = (): Value => (fused ? weighFused(rate) : weigh(scores, rate));
      const found = known.get(rate) ?? {
        weights: lowering.hold("weights", weights(), scope),
        fade: lowering.hold("fade", weigh(read(top), rate), scope),
      };
      known.set(rate, found);
      return found;
    },
    finish: () => void scope.body.push({ kind: "set", target: top, value: higher }),
  };
}
