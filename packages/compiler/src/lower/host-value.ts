import { type Expr, memoised } from "../expr/node.ts";
import type { Value } from "../tile/value.ts";
import { legalise } from "./legalise.ts";
import { applicationValue, literal } from "./make-value.ts";

/** An expression of sizes and params as a value of the plan, reading the symbols that hold its parts. */
export function hostValue(root: Expr, symbolFor: (expr: Expr) => Expr | undefined = () => undefined): Value {
  const lower: (expr: Expr) => Value = memoised((part) => {
    const expr = symbolFor(part) ?? part;
    if (expr.kind === "constant") return literal(expr.type, expr.value);
    if (expr.kind === "symbol") return { kind: "symbol", type: expr.type, axes: [], name: expr.name };
    if (expr.kind !== "apply") throw new Error(`The host cannot compute a ${expr.kind}.`);
    const legal = legalise(expr);
    return legal ? lower(legal) : applicationValue(expr, expr.args.map(lower), "i64");
  });
  return lower(root);
}
