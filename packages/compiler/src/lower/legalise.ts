/** Spells the language's integer operations with those that machines have: truncating division, masks and shifts. */

import { DTYPES } from "@einkorn/spec";
import { add, max, neg, sub } from "../expr/arithmetic.ts";
import { cast } from "../expr/convert.ts";
import { intervalOf } from "../expr/interval.ts";
import { and, eq, lt, not, or, select } from "../expr/logic.ts";
import { type Application, type Expr, int, integerOf, raw } from "../expr/node.ts";
import { isNonNegative } from "../expr/prove.ts";

function divide(op: "floordiv" | "mod", a: Expr, b: Expr): Expr {
  const machine = (x: Expr, y: Expr, which = op): Expr => raw(which === "mod" ? "rem" : "quot", "i64", [x, y]);
  const literal = integerOf(b);
  if (intervalOf(b)[0] >= 0 && isNonNegative(a)) return machine(a, max(b, int(1)));
  if (literal !== undefined && literal > 0n && (literal & (literal - 1n)) === 0n) {
    const bits = int(literal.toString(2).length - 1);
    return op === "mod" ? raw("and", "i64", [a, int(literal - 1n)]) : raw("shr", "i64", [a, bits]);
  }
  const flips = eq(b, int(-1));
  const divisor = select(or(eq(b, int(0)), flips), int(1), b);
  const remainder = machine(a, divisor, "mod");
  const crosses = and(not(eq(remainder, int(0))), not(eq(lt(remainder, int(0)), lt(divisor, int(0)))));
  if (op === "mod") return select(crosses, add(remainder, divisor), remainder);
  return select(flips, neg(a), sub(machine(a, divisor), cast(crosses, "i64")));
}

/** The same value in operations that a tile program has, if this one is not among them. */
export function legalise(expr: Application): Expr | undefined {
  const [a, b] = expr.args;
  if (expr.op === "floordiv" || expr.op === "mod") return divide(expr.op, a, b);
  if (expr.op !== "wrap" || !expr.dtype) return undefined;
  const { kind, bytes } = DTYPES[expr.dtype];
  const low = raw("and", "i64", [a, int(2 ** (8 * bytes) - 1)]);
  const sign = int(2 ** (8 * bytes - 1));
  return kind === "signed" ? sub(raw("xor", "i64", [low, sign]), sign) : low;
}
