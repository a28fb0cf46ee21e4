/**
 * Finds the position of an extreme in the same pass as the extreme, on a GPU, by one minimum of packed keys.
 *
 *   best = max(x[n] for n);  min(n for n if x[n] == best)   →   low word of min((~ordered(x[n]) << 32) + n for n)
 */

import { type Equation, mapEquation } from "../equations/equation.ts";
import { orderedBits } from "../equations/order.ts";
import { add, bitwise, neg, sub } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { and, conjuncts, eq, isNaNOf, le, or, select } from "../expr/logic.ts";
import { type Expr, hasHostRange, int, isConstant, isOp, labelled, type Reduction, raw } from "../expr/node.ts";
import { identityOf, reduce, rewriter } from "../expr/rewrite.ts";
import type { Pass } from "./pass.ts";

const WORD = 2n ** 32n;

function packed(node: Reduction): Expr | undefined {
  const { index } = node;
  if (node.op !== "min" || node.body !== index || !hasHostRange(index)) return undefined;
  for (const term of conjuncts(node.filter)) {
    const [value, best] = term.args.find((arg) => isOp(arg, "eq"))?.args ?? [];
    if (best?.kind !== "reduce" || best.body !== value || best.index !== index || value.type !== "f32") continue;
    if (term !== or(eq(value, best), isNaNOf(value)) || node.filter !== and(best.filter, term)) continue;
    // NaN is the largest, and so comes first.
    const order = sub(int(-1), orderedBits(best.op === "max" ? value : neg(value)));
    const key = raw("or", "i64", [raw("shl", "i64", [order, int(32)]), sub(index, index.lo)]);
    const [least, none] = [
      labelled(reduce("min", index, best.filter, key), { name: "least_key" }),
      identityOf("min", "i64"),
    ];
    return select(eq(least, none), none, add(index.lo, bitwise("and", least, int(WORD - 1n))));
  }
  return undefined;
}

export const packPositions: Pass = (equations, context) =>
  equations.flatMap((equation): Equation[] => {
    if (context.target.kind !== "gpu" || equation.kind === "sequence") return [equation];
    const tooLong: Expr[] = [];
    const pack = rewriter((expr) => {
      const result = expr.kind === "reduce" ? packed(expr) : undefined;
      if (result && expr.kind === "reduce") tooLong.push(le(int(WORD), extentOf(expr.index)));
      return result;
    });
    const [rewritten, failed] = [mapEquation(equation, pack), or(...tooLong)];
    if (tooLong.length > 0) context.note("The position of an extreme is found in one pass, as part of its key.");
    const message = "On a GPU, argmax and argmin take fewer than 2^32 elements.";
    return isConstant(failed, false)
      ? [rewritten]
      : [{ kind: "check", domain: equation.domain, failed, message }, rewritten];
  });
