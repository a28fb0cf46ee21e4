/**
 * Turns the first subscript of a list into the offset of that item, which no shape bounds.
 *
 *   w[e, n, k]   →   w[table[e, 0], n, k] where 0 <= e < E
 */

import { load } from "../expr/convert.ts";
import { and, withinAxis } from "../expr/logic.ts";
import { type Expr, int, type Load } from "../expr/node.ts";

export function throughTable(
  { tensor, args, checked }: Pick<Load, "tensor" | "args" | "checked">,
  condition: Expr | undefined,
): { subscripts: readonly Expr[]; checked: readonly boolean[]; condition?: Expr } {
  if (!tensor.table) return { subscripts: args, checked, condition };
  const tests = [...(condition ? [condition] : []), ...(checked[0] ? withinAxis(args[0], tensor.shape[0]) : [])];
  return {
    subscripts: args.with(0, load(tensor.table, [args[0], int(0)])),
    checked: checked.with(0, false),
    condition: tests.length > 0 ? and(...tests) : undefined,
  };
}
