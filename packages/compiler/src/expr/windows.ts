/** Recognises an index that slides a window along an axis, as `r` does in `x[2 * i + r]`. */

import { abs } from "./arithmetic.ts";
import { conjuncts, given, withinAxis } from "./logic.ts";
import { dependsOn, type Expr, hasHostRange, type Index, isConstant, type Load, nodesOf } from "./node.ts";
import { byAtom, fromPolynomial, polynomialOf } from "./polynomial.ts";
import { provesAtMost } from "./prove.ts";

/** Whether the subscript adds the index to another whose steps need not clear its whole range. */
export function isWindow(index: Index, subscript: Expr): boolean {
  if (subscript.readsData || !hasHostRange(index) || !dependsOn(subscript, index)) return false;
  const stepOf = (each: Index): Expr => abs(fromPolynomial(byAtom(polynomialOf(subscript), each).quotient));
  const others = subscript.free.filter((each) => each !== index && !isConstant(stepOf(each), 0n));
  return !isConstant(stepOf(index), 0n) && others.some((each) => !provesAtMost(index.hi, stepOf(each)));
}

export const loadsAlong = (index: Index, body: Expr): Load[] =>
  nodesOf([body], (expr) => expr.readsData && dependsOn(expr, index)).filter((expr) => expr.kind === "load");

export const slides = (index: Index, body: Expr): boolean =>
  loadsAlong(index, body).some(({ args }) => args.some((subscript) => isWindow(index, subscript)));

/** The terms of a filter that only keep a window, which is not as long as its axis, inside one of the loads' tensors. */
export function windowEdges(filter: Expr, index: Index, loads: readonly Load[]): Expr[] {
  const edges = loads.flatMap(({ args, tensor: { shape } }) =>
    args.flatMap((subscript, axis) =>
      index.hi !== shape[axis] && isWindow(index, subscript) ? withinAxis(subscript, shape[axis]) : [],
    ),
  );
  const implies = (fact: Expr, term: Expr): boolean => isConstant(given([fact], term), true);
  return conjuncts(filter).filter((term) => edges.some((edge) => implies(edge, term) && implies(term, edge)));
}
