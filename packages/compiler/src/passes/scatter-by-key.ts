/**
 * Turns a reduction that is filtered on a key into one scatter over all values of the key.
 *
 *   y[g] = sum(x[i] for i in range(N) if key[i] == g)   →   y[g] = 0;  y[key[i]] += x[i]
 */

import { type Assign, definition, domainOf, exprsOf } from "../equations/equation.ts";
import { cast, load } from "../expr/convert.ts";
import { and, conjuncts, le, lt } from "../expr/logic.ts";
import { type Expr, hasHostRange, type Index, isOp, nodesOf, type Reduction } from "../expr/node.ts";
import { byAtom, fromPolynomial, minus, negated, numberOf, polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { identityOf, substitution } from "../expr/rewrite.ts";
import { factorsOf, namedIndices, productOf } from "../expr/structure.ts";
import { type Extracted, extract, isRecurrent } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { inMemoryOrder, overIndices, scratchFor } from "./store.ts";

/** The value that a condition gives to `bin`, if it has the form `key == bin`. */
function keyOf(condition: Expr, bin: Index): Expr | undefined {
  if (!isOp(condition, "eq") || condition.args[0].type !== "i64") return undefined;
  const { quotient, rest } = byAtom(minus(polynomialOf(condition.args[0]), polynomialOf(condition.args[1])), bin);
  const sign = numberOf(quotient);
  const key = fromPolynomial(sign === 1n ? negated(rest) : rest);
  return (sign === 1n || sign === -1n) && !key.free.includes(bin) ? key : undefined;
}

/** A nest of reductions of one kind as its indices, conditions and innermost term. A count of a condition is a filter. */
function opened(node: Reduction): { indices: Index[]; conditions: Expr[]; term: Expr } {
  const inner = node.op === "any" && node.filter.kind === "reduce" ? node.filter : node.body;
  const filter = inner === node.filter ? [] : conjuncts(node.filter);
  if (inner.kind === "reduce" && inner.op === node.op && !inner.weight && inner.index !== node.index) {
    const rest = opened(inner);
    return { indices: [node.index, ...rest.indices], conditions: [...filter, ...rest.conditions], term: rest.term };
  }
  const factors = node.op === "sum" && node.type === "i64" ? factorsOf(node.body) : [];
  const counted = factors.find(({ expr }) => isOp(expr, "cast") && expr.args[0].type === "bool");
  if (!counted) return { indices: [node.index], conditions: conjuncts(node.filter), term: node.body };
  const term = productOf(
    factors.filter((factor) => factor !== counted),
    node.type,
  );
  return { indices: [node.index], conditions: [...filter, ...conjuncts(counted.expr.args[0])], term };
}

function scatter(node: Reduction): Extracted | undefined {
  if (node.weight || node.op === "prod") return undefined;
  const { indices, conditions, term } = opened(node);
  if (indices.some((index) => node.free.includes(index))) return undefined;
  for (const bin of namedIndices(node).filter(hasHostRange)) {
    const match = conditions.find((each) => keyOf(each, bin)?.free.includes(indices[indices.length - 1]));
    const key = match && keyOf(match, bin);
    if (!key?.readsData || [...indices, ...node.free].some((index) => index !== bin && index.free.includes(bin)))
      continue;
    const axes = inMemoryOrder(namedIndices(node), [], [bin]);
    const type = node.type === "bool" ? "i64" : node.type;
    const scratch = scratchFor(node.label?.name ?? "bins", type, axes);
    if (!scratch) continue;
    const at = substitution([[bin, key]]);
    const others = axes.filter((index) => index !== bin);
    const domain = inMemoryOrder([...others, ...indices], [term]);
    const write: Assign = {
      ...definition(scratch.tensor, domain, cast(at(term), type), node.label?.text),
      indices: scratch.at.map(at),
      guard: and(le(bin.lo, key), lt(key, bin.hi), ...conditions.filter((each) => each !== match).map(at)),
      op: node.op === "sum" || node.op === "min" ? node.op : "max",
      scatters: true,
    };
    const start = definition(
      scratch.tensor,
      domainOf(scratch.tensor.shape),
      cast(identityOf(node.op, node.type), type),
    );
    return { equations: [start, overIndices(write, domain)], value: cast(load(scratch.tensor, scratch.at), node.type) };
  }
  return undefined;
}

export const scatterByKey: Pass = (equations, context) => {
  const inner = new Set(
    nodesOf(equations.flatMap(exprsOf)).flatMap((expr) =>
      expr.kind === "reduce" && expr.body.kind === "reduce" && expr.body.op === expr.op ? expr.body : [],
    ),
  );
  return extract(equations, (expr, within) => {
    const found = expr.kind === "reduce" && !inner.has(expr) ? scatter(expr) : undefined;
    if (found && isRecurrent(found, within))
      context.note(`Slow way: ${describe(expr)} reads its own recurrence, so each value of its key is searched for.`);
    else if (found)
      context.note(`${describe(expr)} is one scatter by its key, not a search for each value of the key.`);
    return found;
  });
};
