/** `argsort` as a sort of integer keys, so that no provider has to know how floats, NaN or filters are ordered. */

import { add, bitwise, sub } from "../expr/arithmetic.ts";
import { solve } from "../expr/bounds.ts";
import { cast, convert, toBits } from "../expr/convert.ts";
import { fitsIn } from "../expr/interval.ts";
import { isNaNOf, le, lt, or, select } from "../expr/logic.ts";
import { constant, type Expr, freeOf, type Index, indexOver, int, isConstant } from "../expr/node.ts";
import { reduce, sort, substitution } from "../expr/rewrite.ts";

export interface Ordering {
  readonly index: Index;
  readonly position: Expr;
  readonly filter: Expr;
  readonly value: Expr;
  readonly descending: boolean;
}

export const largestKey = (narrow: boolean): bigint => (narrow ? 2n ** 31n : 2n ** 63n) - 1n;

/** An integer of the float's width that sorts as the float does, with -0 as 0 and NaN just under the largest. */
export function orderedBits(value: Expr): Expr {
  const narrow = value.type === "f32";
  const bits = convert(toBits(add(value, constant(value.type, 0)), value.type), narrow ? "i32" : "i64");
  const flipped = bitwise(
    "xor",
    bits,
    bitwise("and", bitwise("shr", bits, int(narrow ? 31 : 63)), int(largestKey(narrow))),
  );
  return select(isNaNOf(value), int(largestKey(narrow) - 1n), flipped);
}

/** The position with that rank, and the condition that there is none. */
export function rankInOrder(ordering: Ordering, rank: Expr): { value: Expr; beyond: Expr } {
  const { lo, hi, rest } = solve(ordering.filter, ordering.index);
  const others = freeOf([ordering.value, rest, rank, ordering.position]).filter((each) => each !== ordering.index);
  const index = indexOver(lo, hi, others, ordering.index.label?.name);
  const [value, kept] = [ordering.value, rest].map(substitution([[ordering.index, index]]));

  const isFloat = value.type === "f32" || value.type === "f64";
  const ascending = isFloat ? orderedBits(value) : cast(value, "i64");
  const spare = isConstant(kept, true) ? 0 : 1;
  const narrow = isFloat ? value.type === "f32" : fitsIn(ascending, [-(2 ** 31) + spare, 2 ** 31 - 1 - spare]);
  const key = select(kept, ordering.descending ? sub(int(-1), ascending) : ascending, int(largestKey(narrow)));
  const count = isConstant(kept, true) ? sub(hi, lo) : reduce("sum", index, kept, int(1));
  return {
    value: substitution([[ordering.index, sort(index, key, rank, narrow)]])(ordering.position),
    beyond: or(lt(rank, int(0)), le(count, rank)),
  };
}
