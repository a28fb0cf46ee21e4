/** Reads a float expression as `factor * unknown + offset`. */

import { add, div, mul, neg } from "./arithmetic.ts";
import { or, select } from "./logic.ts";
import { bool, constant, type Expr, isConstant, nodesOf } from "./node.ts";
import { factorsOf, productOf } from "./structure.ts";

/** A part that is 0 is missing. */
export interface Linear {
  readonly factor?: Expr;
  readonly offset?: Expr;
  /** Where the unknown is read. Elsewhere a conditional guards it, and the factor is 0. */
  readonly reads: Expr;
}

const sum = (a?: Expr, b?: Expr): Expr | undefined => (a && b ? add(a, b) : (a ?? b));
const mapped = ({ factor, offset, reads }: Linear, change: (part: Expr) => Expr): Linear => ({
  factor: factor && change(factor),
  offset: offset && change(offset),
  reads,
});

export function linearIn(root: Expr, unknown: Expr): Linear | undefined {
  const zero = constant(root.type, 0);
  const known = new Map<Expr, Linear | undefined>([[unknown, { factor: constant(root.type, 1), reads: bool(true) }]]);
  const of = (expr: Expr): Linear | undefined =>
    known.has(expr) ? known.get(expr) : { offset: isConstant(expr, 0) ? undefined : expr, reads: bool(false) };
  const combined = (expr: Expr): Linear | undefined => {
    const [a, b, c] = expr.args.map(of);
    if (expr.kind !== "apply" || expr.args.some((arg) => !of(arg)) || !a) return undefined;
    const [first, second] = expr.args;
    if (expr.op === "neg") return mapped(a, neg);
    if (!b) return undefined;
    if (expr.op === "add" || expr.op === "sub") {
      const { factor, offset } = expr.op === "sub" ? mapped(b, neg) : b;
      return { factor: sum(a.factor, factor), offset: sum(a.offset, offset), reads: or(a.reads, b.reads) };
    }
    if (expr.op === "mul" && !a.factor) return mapped(b, (part) => mul(first, part));
    if ((expr.op === "mul" || expr.op === "div") && !b.factor)
      return mapped(a, (part) => (expr.op === "mul" ? mul : div)(part, second));
    if (expr.op !== "select" || !c) return undefined;
    const either = (yes?: Expr, no?: Expr): Expr | undefined => (yes || no) && select(first, yes ?? zero, no ?? zero);
    return {
      factor: either(b.factor, c.factor),
      offset: either(b.offset, c.offset),
      reads: select(first, b.reads, c.reads),
    };
  };
  for (const expr of nodesOf([root], (each) => each.id > unknown.id))
    if (expr.args.some((arg) => known.has(arg))) known.set(expr, combined(expr));
  return of(root);
}

/** The same product, with the factors that have the same indices multiplied first, and fewer indices before more. */
export function regrouped(product: Expr): Expr {
  const factors = factorsOf(product);
  if (factors.some(({ divides }) => divides)) return product;
  const indicesOf = (expr: Expr): string => expr.free.map((index) => index.id).join();
  const kinds = [
    ...new Set(factors.toSorted((a, b) => a.expr.free.length - b.expr.free.length).map(({ expr }) => indicesOf(expr))),
  ];
  const groups = kinds.map((kind) => factors.filter(({ expr }) => indicesOf(expr) === kind));
  return groups.map((group) => productOf(group, product.type)).reduce(mul);
}
