/**
 * Makes a product dense whose filter keeps every s-th term, as that of a transposed convolution does.
 *
 *   y[t] = sum(x[(t - r) // s] * w[r] for r if (t - r) % s == 0)   →   y[s * q + p] = sum(x[q - k] * w[s * k + p] for k)
 */

import { type Assign, changeDomain, exprsOf, mapEquation } from "../equations/equation.ts";
import { add, ceildiv, floordiv, min, mul, sub } from "../expr/arithmetic.ts";
import { and, conjuncts, le, lt, slackOfCondition } from "../expr/logic.ts";
import {
  countsFromZero,
  dependsOn,
  type Expr,
  type Index,
  indexOver,
  int,
  isConstant,
  isHost,
  isOp,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { byAtom, divideTerms, fromPolynomial, numberOf, polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { isPositive } from "../expr/prove.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { armsOf, hasProduct } from "../expr/structure.ts";
import type { Pass, PassContext } from "./pass.ts";

/** A reduction keeps the terms whose index leaves the same remainder by `step` as `residue` does. */
interface Stepped {
  readonly step: Expr;
  readonly residue: Expr;
  /** The ends of its range that the host knows. */
  readonly lo: Expr;
  readonly hi: Expr;
}

function steppedOf(node: Expr): Stepped | undefined {
  if (node.kind !== "reduce" || node.op === "any" || node.weight) return undefined;
  const { index } = node;
  const [lo, hi] = [armsOf(index.lo, "max").find(isHost), armsOf(index.hi, "min").find(isHost)];
  for (const term of conjuncts(node.filter)) {
    const [remainder, zero] = isOp(term, "eq") || isOp(term, "le") ? term.args : [];
    if (!lo || !hi || !zero || !isConstant(zero, 0n) || !isOp(remainder, "mod")) continue;
    const [dividend, step] = remainder.args;
    const { quotient, rest } = byAtom(polynomialOf(dividend), index);
    const sign = numberOf(quotient);
    if ((sign !== 1n && sign !== -1n) || !isHost(step) || !isPositive(step, [])) continue;
    const [factor, ...others] = polynomialOf(step);
    const residue = mul(int(-sign), fromPolynomial(others.length === 0 ? divideTerms(rest, factor).rest : rest));
    if (!dependsOn(residue, index) && !residue.readsData) return { step, residue, lo, hi };
  }
  return undefined;
}

/** The reduction over the terms that it keeps. Its bounds are in whole steps, so that the edges of a window show. */
function dense(node: Reduction, { step, residue, lo, hi }: Stepped): Expr {
  const { index } = node;
  const turn = indexOver(int(0), ceildiv(sub(hi, lo), step), [...node.free, index], describe(index));
  const position = add(residue, mul(step, sub(turn, floordiv(sub(residue, lo), step))));
  const at = substitution([[index, position]]);
  const inSteps = (bound: Expr): Expr => {
    const slack = slackOfCondition(bound);
    return slack ? le(int(0), floordiv(fromPolynomial(slack), step)) : bound;
  };
  const bounds = [
    ...armsOf(index.lo, "max").flatMap((end) => (end === lo ? [] : inSteps(le(end, position)))),
    ...armsOf(index.hi, "min").map((end) => (end === hi ? lt(position, end) : inSteps(lt(position, end)))),
  ];
  return labelled(reduce(node.op, turn, and(at(node.filter), ...bounds), at(node.body)), node.label);
}

function inPhases(equation: Assign, context: PassContext): Assign {
  const nodes = nodesOf(exprsOf(equation));
  const multiplies = hasProduct(exprsOf(equation));
  const isPosition = (index: Index, residue: Expr): boolean =>
    countsFromZero(index) &&
    residue.free.length === 1 &&
    numberOf(byAtom(polynomialOf(residue), index).quotient) !== undefined &&
    polynomialOf(residue).every(({ atoms }) => atoms.every((atom) => atom === index || isHost(atom))) &&
    dependsOn(residue, index) &&
    equation.domain.every((other) => other === index || !dependsOn(other, index));
  for (const { step, residue } of multiplies ? nodes.flatMap((node) => steppedOf(node) ?? []) : []) {
    const index = equation.domain.find((each) => isPosition(each, residue));
    if (!index) continue;
    const name = describe(index);
    let [phase, position]: Expr[] = [];
    const split = changeDomain(equation, (each, { hi }, addIndex) => {
      if (each !== index) return undefined;
      phase = addIndex(int(0), step.kind === "constant" ? step : min(step, hi), `${name}_phase`);
      position = add(mul(step, addIndex(int(0), ceildiv(hi, step), name)), phase);
      return position;
    });
    const thinned = mapEquation(
      { ...split, guard: and(split.guard, lt(position, index.hi)) },
      rewriter((node) => {
        const stepped = steppedOf(node);
        return stepped?.residue.free.every((each) => each === phase) ? dense(node as Reduction, stepped) : undefined;
      }),
    );
    const left = (each: Assign): number => nodesOf(exprsOf(each)).filter(steppedOf).length;
    if (left(thinned) >= left(equation)) continue;
    context.note(`The index ${name} is split by its remainder by ${describe(step)}, so that no term is skipped.`);
    return inPhases(thinned, context);
  }
  return equation;
}

export const splitPhases: Pass = (equations, context) =>
  equations.map((equation) => (equation.kind === "assign" ? inPhases(equation, context) : equation));
