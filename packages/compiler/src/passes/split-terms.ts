/**
 * Sums the parts of a term apart, where that shows a matrix product.
 *
 *   sum(x[m, k] * a[n, k] + z[m, k] * b[n, k] for k)   →   sum(x[m, k] * a[n, k] for k) + sum(z[m, k] * b[n, k] for k)
 *   sum((x[m, k] - 3) * w[n, k] for k)                  →   sum(x[m, k] * w[n, k] for k) - 3 * sum(w[n, k] for k)
 */

import { add, bitwise, mul, product } from "../expr/arithmetic.ts";
import { convert } from "../expr/convert.ts";
import { fitsIn, intervalOfType } from "../expr/interval.ts";
import { dependsOn, type Expr, int, isOp, type Reduction } from "../expr/node.ts";
import { polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { reapply, reduce, rewriter } from "../expr/rewrite.ts";
import { isProduct, isProductNest } from "../expr/structure.ts";
import { mapEquations, type Pass } from "./pass.ts";

const MOST_PARTS = 4;

const isSum = (expr: Expr): expr is Expr & { kind: "apply" } => isOp(expr, "add") || isOp(expr, "sub");

function partsOf(term: Expr, depth = MOST_PARTS): Expr[] {
  return depth > 0 && isSum(term) ? term.args.flatMap((part) => partsOf(part, depth - 1)) : [term];
}

function splitSum(node: Reduction): Expr | undefined {
  const parts = partsOf(node.body);
  if (parts.length < 2 || parts.length > MOST_PARTS || isProduct(node)) return undefined;
  const sums = new Map(parts.map((part) => [part, reduce("sum", node.index, node.filter, part)]));
  const rebuilt = (term: Expr): Expr =>
    sums.get(term) ?? reapply(term as Expr & { kind: "apply" }, term.args.map(rebuilt));
  return [...sums.values()].some(isProductNest) ? rebuilt(node.body) : undefined;
}

/** A byte with no sign as a signed one plus 128, since the matrix unit takes those. */
function signed(atom: Expr): Expr {
  const isUnsigned = fitsIn(atom, intervalOfType("u8")) && !fitsIn(atom, intervalOfType("i8"));
  return isUnsigned ? add(convert(bitwise("xor", atom, int(128)), "i8"), int(128)) : atom;
}

/** Integers are exact, so their terms are multiplied out, and what a sum does not change leaves it. */
function splitIntegers(node: Reduction): Expr | undefined {
  const moves = (atom: Expr): boolean => dependsOn(atom, node.index);
  const terms = polynomialOf(node.body).map(({ coefficient, atoms }) =>
    product([int(coefficient), ...atoms.map((atom) => (moves(atom) && atom.readsData ? signed(atom) : atom))]),
  );
  const parts = polynomialOf(terms.reduce(add, int(0))).map(({ coefficient, atoms }) => ({
    factor: product([int(coefficient), ...atoms.filter((atom) => !moves(atom))]),
    sum: reduce("sum", node.index, node.filter, product(atoms.filter(moves))),
  }));
  const shows = !isProductNest(node) && parts.some(({ sum }) => isProductNest(sum));
  return shows ? parts.map(({ factor, sum }) => mul(factor, sum)).reduce(add) : undefined;
}

export const splitTerms: Pass = (equations, context) =>
  mapEquations(
    equations,
    rewriter((expr) => {
      const plain = expr.kind === "reduce" && expr.op === "sum" && expr.type !== "f64" && !expr.weight;
      const split = plain ? (expr.type === "i64" ? splitIntegers : splitSum)(expr) : undefined;
      if (split) context.note(`The parts of each term of ${describe(expr)} are summed apart, as matrix products.`);
      return split;
    }),
  );
