/** Rebuilding expressions: substitution, bottom-up rewriting, and the reductions that they have to rename. */

import type { ValueType } from "@einkorn/spec";
import type { Combiner } from "../tile/program.ts";
import { abs, add, bitwise, ceilPow2, div, extreme, floordiv, mod, mul, neg, sub } from "./arithmetic.ts";
import { extentOf, solve } from "./bounds.ts";
import { cast, convert, load } from "./convert.ts";
import { and, conjuncts, disjuncts, eq, le, lt, not, or, select } from "./logic.ts";
import {
  type Application,
  bool,
  constant,
  dependsOn,
  type Expr,
  freeOf,
  type Index,
  indexAt,
  indexOver,
  intern,
  isConstant,
  isOp,
  labelled,
  type Reduction,
  raw,
  type Scan,
  type Sort,
  type Weight,
} from "./node.ts";
import { loadsAlong, windowEdges } from "./windows.ts";

/** An application with new arguments, simplified again. */
export function reapply(expr: Pick<Application, "op" | "type" | "dtype">, args: readonly Expr[]): Expr {
  const [a, b, c] = args;
  const { op } = expr;
  const binary = { add, sub, mul, div, floordiv, mod, lt, le, eq };
  if (op in binary) return binary[op as keyof typeof binary](a, b);
  if (op === "min" || op === "max") return extreme(op, a, b);
  if (op === "ne") return not(eq(a, b));
  if (op === "neg" || op === "abs" || op === "ceilPow2") return { neg, abs, ceilPow2 }[op](a);
  if (op === "select") return select(a, b, c);
  if (op === "cast") return cast(a, expr.type);
  if ((op === "rounded" || op === "wrap") && expr.dtype) return convert(a, expr.dtype);
  if (op === "not") return not(a);
  if (expr.type === "bool" && (op === "and" || op === "or")) return { and, or }[op](a, b);
  if (expr.type === "i64" && (op === "and" || op === "or" || op === "xor" || op === "shl" || op === "shr")) {
    return bitwise(op, a, b);
  }
  return raw(op, expr.type, args, expr.dtype);
}

export function identityOf(op: Combiner, type: ValueType): Expr {
  if (op === "any" || op === "all") return bool(op === "all");
  if (op === "sum" || op === "prod") return constant(type, op === "sum" ? 0 : 1);
  if (type === "i64") return constant(type, op === "max" ? -(2n ** 63n) : 2n ** 63n - 1n);
  return constant(type, op === "max" ? -Infinity : Infinity);
}

export function combine(op: Combiner, a: Expr, b: Expr): Expr {
  return op === "max" || op === "min" ? extreme(op, a, b) : { sum: add, prod: mul, any: or, all: and }[op](a, b);
}

/** The parts over the index with this range and the lowest slot that they leave free. */
function rebind(index: Index, lo: Expr, hi: Expr, parts: readonly Expr[]): { index: Index; parts: Expr[] } {
  const taken = freeOf(parts).filter((other) => other !== index);
  const renamed = indexOver(lo, hi, taken, index.label?.name);
  return { index: renamed, parts: parts.map(renamed === index ? (part) => part : substitution([[index, renamed]])) };
}

/** A reduction as it stands, but for the slot of its index. */
export function rawReduce(op: Combiner, over: Index, filter: Expr, body: Expr, weight?: Weight): Reduction {
  const { index, parts } = rebind(over, over.lo, over.hi, [
    filter,
    body,
    ...(weight ? [weight.score, weight.rate] : []),
  ]);
  return intern<Reduction>(op, {
    kind: "reduce",
    type: body.type,
    args: [index, ...parts],
    op,
    index,
    filter: parts[0],
    body: parts[1],
    weight: weight && { score: parts[2], rate: parts[3] },
  });
}

/**
 * A reduction, with its filter turned into bounds as far as it goes.
 *
 *   max(s[m, n] for n in range(N) if n <= m)   becomes   max(s[m, n] for n in range(min(N, m + 1)))
 */
export function reduce(op: Combiner, index: Index, filter: Expr, body: Expr, weight?: Weight): Expr {
  const identity = identityOf(op, body.type);
  if (op === "all") return not(reduce("any", index, filter, not(body)));
  if (op === "any" && !isConstant(body, true)) {
    const terms = disjuncts(body);
    if (terms.some((term) => isOp(term, "or"))) return rawReduce(op, index, and(filter, body), bool(true));
    // Each term that only bounds the index has a closed form. The others share one loop.
    const each = terms.map((term) => reduce(op, index, and(filter, term), bool(true)));
    const loops = each.filter(
      (part): part is Reduction =>
        part.kind === "reduce" && part.index === (each.find((first) => first.kind === "reduce") as Reduction).index,
    );
    if (loops.length < 2) return or(...each);
    return or(
      ...each.filter((part) => !loops.includes(part as Reduction)),
      rawReduce(op, loops[0].index, or(...loops.map((loop) => loop.filter)), bool(true)),
    );
  }
  if (body === identity) return identity;
  if (!weight && isOp(body, "select") && body.args[2] === identity) {
    return reduce(op, index, and(filter, body.args[0]), body.args[1]);
  }
  const outside = conjuncts(filter).filter((term) => !dependsOn(term, index));
  if (outside.length > 0) {
    const inside = and(...conjuncts(filter).filter((term) => dependsOn(term, index)));
    return select(and(...outside), reduce(op, index, inside, body, weight), identity);
  }
  if (op === "any" && isOp(filter, "or")) return reduce(op, index, bool(true), filter);
  // The edges of a window stay a filter, so that its range is the same on all lanes.
  const edges = op === "any" || isConstant(filter, true) ? [] : windowEdges(filter, index, loadsAlong(index, body));
  const bounding = edges.length === 0 ? filter : and(...conjuncts(filter).filter((term) => !edges.includes(term)));
  const { lo, hi, ...solved } = solve(bounding, index);
  const rest = edges.length === 0 ? solved.rest : and(solved.rest, ...edges);
  if (isConstant(lt(lo, hi), false)) return identity;
  if (lo !== index.lo || hi !== index.hi) {
    const bounded = rebind(index, lo, hi, [rest, body, ...(weight ? [weight.score] : [])]);
    const [left, term, score] = bounded.parts;
    const build = dependsOn(left, bounded.index) ? rawReduce : reduce;
    return build(op, bounded.index, left, term, weight && { score, rate: weight.rate });
  }
  if (weight || op === "prod" || !isConstant(rest, true) || dependsOn(body, index)) {
    return rawReduce(op, index, rest, body, weight);
  }
  return select(lt(lo, hi), op === "sum" ? mul(cast(extentOf(index), body.type), body) : body, identity);
}

export function sort(over: Index, key: Expr, rank: Expr, narrow: boolean): Sort {
  const { index, parts } = rebind(over, over.lo, over.hi, [key, rank]);
  return intern<Sort>(String(narrow), {
    kind: "sort",
    type: "i64",
    args: [index, ...parts],
    index,
    key: parts[0],
    rank,
    narrow,
  });
}

export function scan(op: Combiner, index: Index, body: Expr, reverse: boolean): Scan {
  const args = [index, body];
  return intern<Scan>(`${op} ${reverse}`, { kind: "scan", type: body.type, args, op, index, body, reverse });
}

/** A node with new arguments. Those of a binder are its new index, then its parts over that index. */
function rebuild(expr: Expr, args: readonly Expr[]): Expr {
  const index = args[0] as Index;
  switch (expr.kind) {
    case "constant":
    case "symbol":
    case "index":
      return expr;
    case "load":
      return load(expr.tensor, args);
    case "apply":
      return reapply(expr, args);
    case "reduce":
      return reduce(expr.op, index, args[1], args[2], expr.weight && { score: args[3], rate: args[4] });
    case "sort":
      return sort(index, args[1], args[2], expr.narrow);
    case "scan":
      return scan(expr.op, index, args[1], expr.reverse);
  }
}

/** `outside` handles what does not have the index `bound`, so that work is shared across the reductions of a nest. */
function substituting(
  replacements: ReadonlyMap<Index, Expr>,
  within?: { bound: Index; outside: (expr: Expr) => Expr },
): (expr: Expr) => Expr {
  const done = new Map<Expr, Expr>(replacements);
  const apply = (expr: Expr): Expr => {
    if (within && !expr.free.includes(within.bound)) return within.outside(expr);
    if (!expr.free.some((index) => replacements.has(index))) return expr;
    let result = done.get(expr);
    if (result) return result;
    if (expr.kind === "index") throw new Error("An index's range was substituted without the index.");
    if (expr.kind === "reduce" || expr.kind === "sort") {
      const bound = expr.index;
      const index = indexOver(apply(bound.lo), apply(bound.hi), freeOf(expr.free.map(apply)), bound.label?.name);
      result = rebuild(expr, expr.args.map(substituting(new Map([[bound, index]]), { bound, outside: apply })));
    } else result = rebuild(expr, expr.args.map(apply));
    done.set(expr, result);
    return result.kind === "index" ? result : labelled(result, expr.label);
  };
  return apply;
}

/** Puts expressions in place of free indices. Their values must lie in the ranges of the indices that they replace. */
export function substitution(pairs: Iterable<readonly [Index, Expr]>): (expr: Expr) => Expr {
  const replacements = new Map(pairs);
  return [...replacements].every(([index, value]) => index === value) ? (expr) => expr : substituting(replacements);
}

/**
 * Applies `rule` to each node, arguments first; it also gets the node as it was. A rule must keep the node's
 * value and free indices. `before` may replace a node before it is entered.
 */
export function rewriter(
  rule: (expr: Expr, original: Expr) => Expr | undefined,
  before: (expr: Expr) => Expr | undefined = () => undefined,
): (expr: Expr) => Expr {
  const done = new Map<Expr, Expr>();
  const apply = (expr: Expr): Expr => {
    let result = done.get(expr) ?? before(expr);
    if (!result) {
      const args = expr.args.map(apply);
      if (args.every((arg, at) => arg === expr.args[at])) result = expr;
      else if (expr.kind === "index") result = indexAt(args[0], args[1], expr.slot);
      else result = rebuild(expr, args);
      result = rule(result, expr) ?? result;
    }
    done.set(expr, result);
    return labelled(result, expr.label);
  };
  return apply;
}
