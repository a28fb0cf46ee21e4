/**
 * Splits an index that is divided by a factor of its extent, so that the division goes away.
 *
 *   for h in range(G * R): k[h // R]   →   for g in range(G) for r in range(R): k[g]
 *
 * What depends on the quotient alone is then seen to be shared. A few outer values become an equation each.
 */

import {
  changeDomain,
  type Equation,
  exprsOf,
  type Simple,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { add, mul } from "../expr/arithmetic.ts";
import {
  bool,
  type Expr,
  type Index,
  indexOver,
  int,
  integerOf,
  isConstant,
  isHost,
  isOp,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { divideTerms, fromPolynomial, polynomialOf } from "../expr/polynomial.ts";
import { describe } from "../expr/print.ts";
import { isNonNegative } from "../expr/prove.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { factorsOf, hasProduct, isLiteralBelow, isProduct } from "../expr/structure.ts";
import { mapEquations, type Pass, type PassContext } from "./pass.ts";

const MOST_UNROLLED = 4;
/** A shorter run is better left in its tile, where neighbouring lanes share a load. */
const SHORTEST_RUN = 8;

interface Split {
  readonly runs: Expr;
  readonly length: Expr;
}

function splitBy(index: Index, length: Expr, shortest: number): Split | undefined {
  const [term, ...others] = polynomialOf(length);
  if (!term || others.length > 0 || !isHost(length) || !isNonNegative(length) || isLiteralBelow(length, shortest))
    return undefined;
  const { quotient, rest } = divideTerms(polynomialOf(index.hi), term);
  const runs = fromPolynomial(quotient);
  return rest.length === 0 && isNonNegative(runs) && !isConstant(runs, 1n) ? { runs, length } : undefined;
}

/** The split with the longest runs that the expressions ask for. */
function findSplit(index: Index, roots: readonly Expr[], shortest = SHORTEST_RUN): Split | undefined {
  if (!isConstant(index.lo, 0n) || !isHost(index.hi)) return undefined;
  const splits = nodesOf(roots, (expr) => expr.free.includes(index)).flatMap((expr) => {
    if (isOp(expr, "floordiv") || isOp(expr, "mod"))
      return (expr.args[0] === index && splitBy(index, expr.args[1], shortest)) || [];
    const edge =
      isOp(expr, "lt") && expr.args[0] === index
        ? expr.args[1]
        : isOp(expr, "le") && expr.args[1] === index
          ? expr.args[0]
          : undefined;
    const split = edge && splitBy(index, edge, SHORTEST_RUN);
    return split && isLiteralBelow(split.runs, MOST_UNROLLED + 1) ? split : [];
  });
  return splits.sort((a, b) => Number((integerOf(b.length) ?? 0n) - (integerOf(a.length) ?? 0n)))[0];
}

function splitDomain(equation: Simple, index: Index, { runs, length }: Split): Simple[] {
  const name = index.label?.name ?? "i";
  const copy = (outer?: Expr): Simple =>
    changeDomain(equation, (each, _, addIndex) =>
      each === index
        ? add(mul(outer ?? addIndex(int(0), runs, `${name}_outer`), length), addIndex(int(0), length, `${name}_inner`))
        : undefined,
    );
  const unrolls = isLiteralBelow(runs, MOST_UNROLLED + 1) && (equation.kind === "check" || !equation.scatters);
  return unrolls ? Array.from({ length: Number(integerOf(runs)) }, (_, run) => copy(int(run))) : [copy()];
}

const sameDomain = (a: Simple, b: Simple): boolean =>
  a.domain.length === b.domain.length && a.domain.every((index, at) => index === b.domain[at]);

/** In a matrix product, a CPU wants its contiguous columns in long runs, and any other index free of quotients. */
function shortestRun(equation: Simple, index: Index, { target }: PassContext): number {
  if (target.kind !== "cpu" || equation.kind !== "assign" || !hasProduct(exprsOf(equation))) return SHORTEST_RUN;
  return equation.indices.at(-1) === index ? 64 : 2;
}

/** Equations over one domain are split alike, so that they can still share a kernel. */
export const splitDomains: Pass = (equations, context) => {
  const recurrent = tensorsWritten(equations.filter((equation) => equation.kind === "sequence"));
  const splittable = (equation: Equation): equation is Simple =>
    equation.kind !== "sequence" &&
    !(equation.kind === "assign" && equation.value.kind === "sort") &&
    (recurrent.size === 0 || ![...tensorsRead([equation])].some((tensor) => recurrent.has(tensor)));
  let current = [...equations];
  for (let at = 0; at < current.length; at++) {
    const equation = current[at];
    if (!splittable(equation)) continue;
    for (const index of equation.domain) {
      const split = findSplit(index, exprsOf(equation), shortestRun(equation, index, context));
      if (!split) continue;
      context.note(
        `The index ${describe(index)} is split into runs of ${describe(split.length)}, which share what depends on the run alone.`,
      );
      current = current.flatMap((other) =>
        splittable(other) && (sameDomain(other, equation) || (other.kind === "check" && other.domain.includes(index)))
          ? splitDomain(other, index, split)
          : [other],
      );
      at = -1;
      break;
    }
  }
  return current;
};

function splitReduction(node: Reduction, context: PassContext): Expr {
  const split = findSplit(node.index, node.args.slice(1));
  // A matrix product applies a factor more cheaply to its operand than to its result after each short run.
  const isCopied = factorsOf(node.body).length === 2 && factorsOf(node.body).every(({ expr }) => expr.kind === "load");
  const scalesOperand = context.target.kind === "cpu" && !isCopied;
  if (!split || (isProduct(node) && (scalesOperand || isLiteralBelow(split.length, 64)))) return node;
  const name = node.index.label?.name ?? "i";
  const outer = indexOver(int(0), split.runs, node.free, `${name}_outer`);
  const inner = indexOver(int(0), split.length, [...node.free, outer], `${name}_inner`);
  const [filter, body] = [node.filter, node.body].map(
    substitution([[node.index, add(mul(outer, split.length), inner)]]),
  );
  const again = (expr: Expr): Expr => (expr.kind === "reduce" ? splitReduction(expr, context) : expr);
  return again(reduce(node.op, outer, bool(true), again(reduce(node.op, inner, filter, body))));
}

export const splitReductions: Pass = (equations, context) => {
  const reductions = nodesOf(equations.flatMap(exprsOf)).filter((expr) => expr.kind === "reduce");
  const rescaled = new Set(reductions.filter((each) => each.weight).map((each) => each.index));
  return mapEquations(
    equations,
    rewriter((expr) =>
      expr.kind === "reduce" && !rescaled.has(expr.index) ? splitReduction(expr, context) : undefined,
    ),
  );
};
