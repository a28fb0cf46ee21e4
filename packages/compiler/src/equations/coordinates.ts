/**
 * Takes a row-major position apart with no division, where its terms show the coordinates.
 *
 *   (i + r) * W * C + (j + s) * C + c   in [H, W, C]   →   [i + r, j + s, c]
 */

import { add, floordiv, mod, sub } from "../expr/arithmetic.ts";
import { type Expr, int } from "../expr/node.ts";
import { divideTerms, fromPolynomial, minus, polynomialOf, times } from "../expr/polynomial.ts";
import { isNonNegative, meaningOf, provesAtMost } from "../expr/prove.ts";

/** A quotient and a remainder with no division in them, if the remainder can be proved to be one. */
function splitExactly(position: Expr, size: Expr): [Expr, Expr] | undefined {
  const dividend = polynomialOf(position);
  for (const divisor of [...new Set([size, meaningOf(size)])].map(polynomialOf)) {
    for (const leading of divisor) {
      const { quotient } = divideTerms(dividend, leading);
      const [whole, rest] = [quotient, minus(dividend, times(quotient, divisor))].map(fromPolynomial);
      // A remainder that counts down from the end has given one whole size to the quotient.
      const borrowed: [Expr, Expr] = [sub(whole, int(1)), add(rest, fromPolynomial(divisor))];
      const found = [[whole, rest] as [Expr, Expr], borrowed].find(
        ([, part]) => isNonNegative(part) && provesAtMost(part, fromPolynomial(divisor), 1n),
      );
      if (found) return found;
    }
  }
  return undefined;
}

/** Each coordinate of a row-major position. The first takes what is left, so it is out of range if the position is. */
export function coordinatesIn(position: Expr, sizes: readonly Expr[]): Expr[] {
  if (sizes.length <= 1) return sizes.map(() => position);
  const size = sizes[sizes.length - 1];
  const isSum = polynomialOf(position).length > 1;
  const [rest, last] = (isSum && splitExactly(position, size)) || [floordiv(position, size), mod(position, size)];
  return [...coordinatesIn(rest, sizes.slice(0, -1)), last];
}
