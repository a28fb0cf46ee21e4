/** Solves a subscript for one of its indices: `t = s * l + r` gives `l = (t - r) // s`, where that leaves no remainder. */

import { floordiv, mod, neg, sub } from "./arithmetic.ts";
import { mayWrap } from "./interval.ts";
import { and, eq, le, lt } from "./logic.ts";
import { dependsOn, type Expr, type Index, int, isHost } from "./node.ts";
import { byAtom, fromPolynomial, polynomialOf } from "./polynomial.ts";
import { isPositive } from "./prove.ts";

export interface Inverse {
  /** How far the subscript moves for each step of the index. It is positive. */
  readonly step: Expr;
  /** The index's value where the subscript is `position`, and whether it has that value. */
  at(position: Expr): { value: Expr; exists: Expr };
}

export function inverseOf(subscript: Expr, index: Index): Inverse | undefined {
  if (subscript.readsData || subscript.heavy || mayWrap(subscript)) return undefined;
  const parts = byAtom(polynomialOf(subscript), index);
  const [slope, rest] = [parts.quotient, parts.rest].map(fromPolynomial);
  const step = [slope, neg(slope)].find((each) => isHost(each) && isPositive(each, []));
  if (!step || dependsOn(rest, index)) return undefined;
  return {
    step,
    at(position) {
      const distance = step === slope ? sub(position, rest) : sub(rest, position);
      const value = floordiv(distance, step);
      return { value, exists: and(eq(mod(distance, step), int(0)), le(index.lo, value), lt(value, index.hi)) };
    },
  };
}
