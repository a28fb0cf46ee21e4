import { type Expr, memoised } from "../expr/node.ts";
import type { Value } from "../tile/value.ts";
import { legalise } from "./legalise.ts";
import { applicationValue, literal } from "./make-value.ts";

/** An expression of sizes and params as a value of the plan. */
export const hostValue: (expr: Expr) => Value = memoised((expr) => {
  if (expr.kind === "constant") return literal(expr.type, expr.value);
  if (expr.kind === "symbol") return { kind: "symbol", type: expr.type, axes: [], name: expr.name };
  if (expr.kind !== "apply") throw new Error(`The host cannot compute a ${expr.kind}.`);
  const legal = legalise(expr);
  return legal ? hostValue(legal) : applicationValue(expr, expr.args.map(hostValue), "i64");
});
