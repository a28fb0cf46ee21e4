/**
 * Frees a sum from waiting for a maximum over the same range, so that both take one pass.
 *
 *   top = max(s[n] for n in R)
 *   sum(exp(s[n] - top) * v[n] for n in R)   →   rescaled_sum(v[n] for n in R, score=s[n])
 *
 * A rescaled sum carries the maximum so far, and multiplies its total by `exp(old - new)` when that grows.
 */

import { add, div, mul, neg } from "../expr/arithmetic.ts";
import { and, eq, select } from "../expr/logic.ts";
import {
  constant,
  dependsOn,
  type Expr,
  type Index,
  isConstant,
  isOp,
  labelled,
  nodesOf,
  type Reduction,
  raw,
  type Weight,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter } from "../expr/rewrite.ts";
import { type Factor, factorsOf, productOf } from "../expr/structure.ts";
import { hasTerms } from "./factor-sums.ts";
import { mapEquations, type Pass, type PassContext } from "./pass.ts";

interface Rescaling extends PassContext {
  /** For the maximum of scores that have been scaled, the same from the one that the sum carries. */
  readonly maxima: Map<Expr, Expr>;
}

interface Term {
  readonly expr: Expr;
  readonly scale: Expr;
  readonly negative: boolean;
}

/** An expression as a sum of terms, each times a scale that `index` does not change. */
function termsOf(root: Expr, index: Index, isLeaf: (expr: Expr) => boolean): Term[] {
  let steps = 32;
  const walk = (term: Term): Term[] => {
    const { expr, scale, negative } = term;
    if (isLeaf(expr) || expr.kind !== "apply" || steps-- <= 0) return [term];
    const [a, b] = expr.args;
    const scales = (by: Expr, other: Expr): boolean => !dependsOn(by, index) && (!by.heavy || dependsOn(other, index));
    if (expr.op === "add" || expr.op === "sub")
      return [...walk({ ...term, expr: a }), ...walk({ expr: b, scale, negative: negative !== (expr.op === "sub") })];
    if (expr.op === "neg") return walk({ expr: a, scale, negative: !negative });
    if (expr.op === "mul" && scales(b, a)) return walk({ ...term, expr: a, scale: mul(scale, b) });
    if (expr.op === "mul" && scales(a, b)) return walk({ ...term, expr: b, scale: mul(scale, a) });
    return expr.op === "div" && scales(b, a) ? walk({ ...term, expr: a, scale: div(scale, b) }) : [term];
  };
  return walk({ expr: root, scale: constant(root.type, 1), negative: false });
}

const signed = ({ scale, negative }: Term): Expr => (negative ? neg(scale) : scale);

/** Where the score is a scaled reduction, the scale and the change of base become one multiplication. */
function weightOf(score: Expr, rate: Expr, index: Index): Weight {
  const factors = factorsOf(score, (expr) => !dependsOn(expr, index));
  const fixed = factors.filter((factor) => !dependsOn(factor.expr, index));
  if (!score.heavy || fixed.length === 0 || rate.kind !== "constant" || Number(rate.value) <= 0) return { score, rate };
  const scale = productOf([{ expr: rate, divides: false }, ...fixed], score.type);
  const varying = productOf(
    factors.filter((factor) => !fixed.includes(factor)),
    score.type,
  );
  return { score: labelled(mul(varying, scale), score.label), rate: constant(score.type, 1) };
}

/** Where there are `terms` and every score is -inf, the spec subtracts -inf from itself, so the result is NaN. */
function rescale(
  node: Reduction,
  power: Factor,
  others: readonly Factor[],
  terms: Expr,
  context: Rescaling,
): Expr | undefined {
  const { index, filter, type } = node;
  const exponent = power.expr.args[0];
  const maxima = nodesOf([exponent], (expr) => expr.heavy).filter(
    (expr): expr is Reduction =>
      expr.kind === "reduce" && expr.op === "max" && expr.index === index && expr.filter === filter,
  );
  for (const top of maxima.reverse()) {
    const parts = termsOf(exponent, index, (expr) => expr === top || expr === top.body);
    const [score, ...strays] = parts.filter((term) => dependsOn(term.expr, index));
    const shift = parts.find(
      (term) => term.expr === top && term.scale === score?.scale && term.negative !== score.negative,
    );
    if (!shift || strays.length > 0 || score.expr !== top.body) continue;

    const base = constant(type, isOp(power.expr, "exp") ? Math.LOG2E : 1);
    const rate = mul(signed(score), base);
    const weight = weightOf(top.body, rate, index);
    const sum = labelled(reduce("sum", index, filter, productOf(others, type), weight), node.label);
    const rest = parts.filter((term) => term !== score && term !== shift).map((term) => mul(term.expr, signed(term)));
    const factor = (): Expr => raw(isOp(power.expr, "exp") ? "exp" : "exp2", type, [rest.reduce(add)]);
    const value = rest.length === 0 ? sum : select(hasTerms(node), mul(sum, factor()), constant(type, 0));
    const peak = labelled(reduce("max", index, filter, weight.score), top.label);
    if (weight.score !== top.body && rate.kind === "constant") context.maxima.set(top, div(peak, rate));
    context.note(
      `The sum of ${describe(node)} is taken in the same pass as the maximum ${describe(top)}, and is rescaled when that grows.`,
    );
    return select(and(terms, eq(peak, constant(type, -Infinity))), constant(type, Number.NaN), value);
  }
  return undefined;
}

/** A score of -inf weighs nothing, so its mask is a filter of the sum, as it is of the maximum. */
function unmask(node: Reduction, power: Factor, others: readonly Factor[], context: Rescaling): Expr | undefined {
  const isMasked = (expr: Expr): boolean => isOp(expr, "select") && isConstant(expr.args[2], -Infinity);
  const terms = termsOf(power.expr.args[0], node.index, (expr) => isMasked(expr) || expr.kind === "reduce");
  const masked = terms.find(
    (term) => isMasked(term.expr) && !term.negative && term.scale.kind === "constant" && Number(term.scale.value) > 0,
  );
  if (!masked) return undefined;
  const [condition, score] = masked.expr.args;
  const top = reduce("max", node.index, node.filter, masked.expr);
  if (!terms.some((term) => term.expr === top)) return undefined;
  const open = rewriter(
    () => undefined,
    (expr) => (expr === masked.expr ? score : expr === top ? top : undefined),
  )(power.expr);
  const filtered = reduce(
    "sum",
    node.index,
    and(node.filter, condition),
    productOf([{ expr: open, divides: false }, ...others], node.type),
  );
  return filtered.kind === "reduce" ? rescaleSum(labelled(filtered, node.label), context, hasTerms(node)) : undefined;
}

function rescaleSum(node: Reduction, context: Rescaling, terms?: Expr): Expr | undefined {
  if (node.op !== "sum" || node.weight || node.type === "i64") return undefined;
  const factors = factorsOf(node.body);
  for (const power of factors.filter(
    ({ expr, divides }) => !divides && expr.heavy && (isOp(expr, "exp") || isOp(expr, "exp2")),
  )) {
    const others = factors.filter((factor) => factor !== power);
    const result =
      rescale(node, power, others, terms ?? hasTerms(node), context) ?? unmask(node, power, others, context);
    if (result) return result;
  }
  return undefined;
}

/** The total of the weights is at least 1, so its inverse is safe to take once and multiply by. */
function invertTotal(expr: Expr): Expr | undefined {
  if (!isOp(expr, "div") || expr.args[0].free.length <= expr.args[1].free.length) return undefined;
  let total = expr.args[1];
  while (isOp(total, "select")) {
    const [arm, other] = total.args.slice(1).sort((a, b) => Number(b.heavy) - Number(a.heavy));
    if (other.kind !== "constant" || !Number.isNaN(other.value)) return undefined;
    total = arm;
  }
  const isTotal =
    total.kind === "reduce" && total.weight && isConstant(total.body, 1) && total.weight.rate.kind === "constant";
  return isTotal
    ? mul(expr.args[0], labelled(div(constant(expr.type, 1), expr.args[1]), { name: "inverse" }))
    : undefined;
}

export const rescaleSums: Pass = (equations, outer) => {
  const context: Rescaling = { ...outer, maxima: new Map() };
  const rescaled = mapEquations(
    equations,
    rewriter((expr) => (expr.kind === "reduce" ? rescaleSum(expr, context) : invertTotal(expr))),
  );
  // It may differ in the last place, so a maximum that is compared, or read by a reduction, stays as it was.
  const carried = rewriter(
    () => undefined,
    (expr) => context.maxima.get(expr) ?? (expr.kind === "apply" && expr.type !== "bool" ? undefined : expr),
  );
  return context.maxima.size === 0 ? rescaled : mapEquations(rescaled, carried);
};
