/** Simplification, bounds and proofs of integer expressions, held against every point of small ranges. */

import fc from "fast-check";
import { expect, test } from "vitest";
import { abs, add, bitwise, floordiv, max, min, mod, mul, sub } from "../src/expr/arithmetic.ts";
import { hostRangeOf, solve } from "../src/expr/bounds.ts";
import { declareInterval, intervalOf } from "../src/expr/interval.ts";
import { and, eq, le, lt, not, or, select } from "../src/expr/logic.ts";
import { type Expr, indexAt, int, symbol, withFreshNodes } from "../src/expr/node.ts";
import { fromPolynomial, polynomialOf } from "../src/expr/polynomial.ts";
import { provesAtMost } from "../src/expr/prove.ts";

const floored = (a: number, b: number) => (b === 0 ? a : Math.floor(a / b));

/** What each operation means. A bool is 0 or 1. */
const MEANINGS: Record<string, (...operands: number[]) => number> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  neg: (a) => -a,
  abs: Math.abs,
  min: Math.min,
  max: Math.max,
  floordiv: floored,
  mod: (a, b) => (b === 0 ? 0 : a - b * floored(a, b)),
  and: (a, b) => a & b,
  or: (a, b) => a | b,
  xor: (a, b) => a ^ b,
  not: (a) => 1 - a,
  lt: (a, b) => Number(a < b),
  le: (a, b) => Number(a <= b),
  eq: (a, b) => Number(a === b),
  ne: (a, b) => Number(a !== b),
  select: (c, a, b) => (c ? a : b),
};

const xor = (a: Expr, b: Expr) => bitwise("xor", a, b);
const BUILDERS: Record<string, (...operands: Expr[]) => Expr> = {
  ...{ add, sub, mul, abs, min, max, floordiv, mod, xor },
  ...{ and, or, not, lt, le, eq, select },
};

type Name = "M" | "N" | "p" | "i" | "j";
type Tree = number | Name | [op: string, ...operands: Tree[]];
type Point = Record<Name, number>;

/** Sizes `M` and `N`, a param `p`, `i` in `range(M)` and `j` in `range(i, i + N)`. */
const POINTS: Point[] = [1, 2, 5].flatMap((M) =>
  [0, 1, 3, 4].flatMap((N) =>
    [-3, 0, 2].flatMap((p) =>
      Array.from({ length: M * N }, (_, at) => ({ M, N, p, i: at % M, j: (at % M) + Math.floor(at / M) })),
    ),
  ),
);

function leaves() {
  const [M, N, p] = ["M", "N", "p"].map((name) => symbol(name, "i64"));
  for (const size of [M, N]) declareInterval(size, 0);
  const i = indexAt(int(0), M, 0);
  return { M, N, p, i, j: indexAt(i, add(i, N), 1) };
}

function build(tree: Tree): Expr {
  if (typeof tree === "number") return int(tree);
  if (typeof tree === "string") return leaves()[tree];
  const [op, ...operands] = tree;
  return BUILDERS[op](...operands.map(build));
}

/** A division by zero is a fault, and leaves the value open. */
function faults(tree: Tree, point: Point): boolean {
  if (typeof tree !== "object") return false;
  const [op, ...operands] = tree;
  const divides = op === "floordiv" || op === "mod";
  return (divides && meaning(operands[1], point) === 0) || operands.some((operand) => faults(operand, point));
}

function meaning(tree: Tree, point: Point): number {
  if (typeof tree !== "object") return typeof tree === "number" ? tree : point[tree];
  const [op, ...operands] = tree;
  return MEANINGS[op](...operands.map((operand) => meaning(operand, point))) + 0;
}

function valueAt(expr: Expr, point: Point): number {
  if (expr.kind === "constant") return Number(expr.value);
  if (expr.kind === "symbol") return point[expr.name as Name];
  if (expr.kind === "index") return expr.slot === 0 ? point.i : point.j;
  if (expr.kind !== "apply") throw new Error(`There is no ${expr.kind} here.`);
  return MEANINGS[expr.op](...expr.args.map((arg) => valueAt(arg, point))) + 0;
}

const node = (ops: string[], ...operands: fc.Arbitrary<Tree>[]) =>
  fc.tuple(fc.constantFrom(...ops), ...operands) as fc.Arbitrary<Tree>;

function integers(depth: number): fc.Arbitrary<Tree> {
  const leaf = fc.oneof(fc.integer({ min: -2, max: 4 }), fc.constantFrom<Name>("M", "N", "p", "i", "i", "j", "j"));
  if (depth === 0) return leaf;
  const part = integers(depth - 1);
  return fc.oneof(
    leaf,
    node(["add", "sub"], part, part),
    node(["add", "sub", "mul", "min", "max"], part, part),
    node(["floordiv", "mod", "mul", "xor"], part, leaf),
    fc.oneof(node(["abs"], part), node(["select"], node(["lt", "le", "eq"], part, leaf), part, part)),
  );
}

function conditions(depth: number): fc.Arbitrary<Tree> {
  const comparison = node(["lt", "le", "lt", "le", "eq"], integers(2), integers(1));
  if (depth === 0) return comparison;
  const part = conditions(depth - 1);
  return fc.oneof(comparison, node(["and", "or"], part, part), node(["not"], part));
}

/** `claim` gives what must hold at every point with no fault. */
function everywhere(trees: fc.Arbitrary<Tree>[], claim: (...trees: Tree[]) => (point: Point) => boolean): void {
  const property = fc.property(fc.tuple(...trees), (drawn) =>
    withFreshNodes(() => {
      const holds = claim(...drawn);
      expect(POINTS.find((point) => !holds(point) && !drawn.some((tree) => faults(tree, point)))).toBeUndefined();
    }),
  );
  fc.assert(property, { seed: 3, numRuns: Number(process.env.EINKORN_RUNS ?? 2000) });
}

test.for([
  ["an integer", integers(4)],
  ["a condition", conditions(3)],
] as const)("simplifying keeps the value of %s", ([, trees]) => {
  everywhere([trees], (tree) => {
    const expr = build(tree);
    return (point) => valueAt(expr, point) === meaning(tree, point);
  });
});

test("a value lies in its interval, and in the range that the host computes", () => {
  everywhere([integers(3)], (tree) => {
    const expr = build(tree);
    const [[least, most], range] = [intervalOf(expr), hostRangeOf(expr)];
    return (point) => {
      const value = meaning(tree, point);
      const inRange = !range || (valueAt(range.lo, point) <= value && value < valueAt(range.hi, point));
      return least <= value && value <= most && inRange;
    };
  });
});

test("what is proved is true", () => {
  let proofs = 0;
  everywhere([integers(3), integers(2)], (a, b) => {
    const proved = provesAtMost(build(a), build(b));
    proofs += Number(proved);
    return (point) => !proved || meaning(a, point) <= meaning(b, point);
  });
  expect(proofs).toBeGreaterThan(200);
});

test("a condition that is solved for an index says the same", () => {
  everywhere([conditions(2)], (tree) => {
    const { lo, hi, rest } = solve(build(tree), leaves().j);
    return (point) => {
      const inside = valueAt(lo, point) <= point.j && point.j < valueAt(hi, point);
      return Number(inside) * valueAt(rest, point) === meaning(tree, point);
    };
  });
});

test("sums that are equal by the laws of arithmetic are one node", () => {
  const small = integers(1);
  const laws = fc.property(small, small, small, (...trees) =>
    withFreshNodes(() => {
      const [a, b, c] = trees.map((tree) => fromPolynomial(polynomialOf(build(tree))));
      expect(add(add(a, b), c)).toBe(add(c, add(b, a)));
      expect(mul(a, add(b, c))).toBe(add(mul(c, a), mul(a, b)));
      expect(sub(add(a, b), b)).toBe(a);
    }),
  );
  fc.assert(laws, { seed: 3, numRuns: 1000 });
});

test("the prover follows ranges through sums, quotients and clamps", () => {
  withFreshNodes(() => {
    const { M, N, i, j } = leaves();
    expect(provesAtMost(j, sub(add(M, N), int(1)), 1n)).toBe(true);
    expect(provesAtMost(floordiv(i, int(4)), floordiv(add(M, int(3)), int(4)), 1n)).toBe(true);
    expect(provesAtMost(max(sub(i, int(1)), int(0)), M, 1n)).toBe(true);
    expect(provesAtMost(j, N, 1n)).toBe(false);
  });
});
