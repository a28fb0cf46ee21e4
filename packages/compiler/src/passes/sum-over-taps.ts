/**
 * Lets a sum that slides along a long axis run over the short one that it meets.
 *
 *   sum(x[l] * w[t - l] for l in range(L) if 0 <= t - l < R)   →   sum(x[t - r] * w[r] for r in range(R) if 0 <= t - r < L)
 */

import { exprsOf, mapEquation } from "../equations/equation.ts";
import { inverseOf } from "../expr/inverse.ts";
import { and, conjuncts, given, withinAxis } from "../expr/logic.ts";
import { type Expr, indexOver, int, isConstant, labelled, nodesOf, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { hasProduct } from "../expr/structure.ts";
import { isWindow, loadsAlong } from "../expr/windows.ts";
import type { Pass } from "./pass.ts";

const sizesIn = (expr: Expr): Expr[] => nodesOf([expr]).filter((each) => each.kind === "symbol");
const sharesSize = (a: Expr, b: Expr): boolean => sizesIn(a).some((size) => sizesIn(b).includes(size));

/** With `surely`, only where the position that the window follows is sized as the sum is, and not as the other axis. */
function overTaps(node: Reduction, surely: boolean): Expr | undefined {
  const { index, filter, body } = node;
  for (const { args, tensor } of loadsAlong(index, body)) {
    for (const [axis, subscript] of args.entries()) {
      const size = tensor.shape[axis];
      const others = subscript.free.filter((each) => each !== index);
      const inverse = isWindow(index, subscript) && inverseOf(subscript, index);
      if (!inverse || !others.every((each) => node.free.includes(each))) continue;
      const isShort = others.every(({ hi }) => sharesSize(hi, index.hi) && !sharesSize(hi, size));
      const inside = withinAxis(subscript, size).every((edge) => isConstant(given(conjuncts(filter), edge), true));
      if (!inside || (surely && !isShort)) continue;
      const tap = indexOver(
        int(0),
        size,
        nodesOf([node]).filter((each) => each.kind === "index"),
        "tap",
      );
      const { value, exists } = inverse.at(tap);
      const named = rewriter(
        () => undefined,
        (expr) => (expr === subscript ? tap : undefined),
      );
      const [kept, term] = [filter, body].map(named).map(substitution([[index, value]]));
      return labelled(reduce("sum", tap, and(kept, exists), term), node.label);
    }
  }
  return undefined;
}

export const sumOverTaps: Pass = (equations, context) =>
  equations.map((equation) => {
    if (equation.kind !== "assign") return equation;
    const turned = (surely: boolean): typeof equation =>
      mapEquation(
        equation,
        rewriter((expr) =>
          expr.kind === "reduce" && expr.op === "sum" && !expr.weight ? overTaps(expr, surely) : undefined,
        ),
      );
    const tried = turned(false);
    if (tried === equation) return equation;
    // Where the sizes do not tell, the order that makes a matrix product is the better one.
    const result = hasProduct(exprsOf(tried)) && !hasProduct(exprsOf(equation)) ? tried : turned(true);
    if (result !== equation) context.note(`A sum in ${describe(equation.value)} runs over the taps of its window.`);
    return result;
  });
