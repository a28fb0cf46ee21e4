/** Questions that the passes and the scheduler ask about the shape of an expression. */

import { DTYPES, type DType } from "@einkorn/spec";
import { add, div, mul } from "./arithmetic.ts";
import { storedTypeOf } from "./convert.ts";
import { fitsIn, intervalOfType } from "./interval.ts";
import { conjuncts } from "./logic.ts";
import {
  constant,
  type Expr,
  type Index,
  int,
  integerOf,
  isOp,
  memoised,
  nodesOf,
  type Reduction,
  type Scan,
  type Sort,
} from "./node.ts";
import { minus, numberOf, polynomialOf } from "./polynomial.ts";
import { substitution } from "./rewrite.ts";

/** The indices that an expression names. Unlike `free`, it leaves out those that only bound one of them. */
export const namedIndices: (expr: Expr) => readonly Index[] = memoised((expr) => {
  if (expr.free.length === 0) return [];
  if (expr.kind === "index") return [expr];
  const bound = expr.kind === "reduce" || expr.kind === "sort" ? expr.index : undefined;
  const parts = bound ? [bound.lo, bound.hi, ...expr.args.slice(1)] : expr.args;
  const named = new Set(parts.flatMap(namedIndices));
  return expr.free.filter((index) => named.has(index));
});

export const names = (expr: Expr, index: Index): boolean => namedIndices(expr).includes(index);

/** How many values an index takes, if that is a number. */
export function literalExtent(index: Index): number | undefined {
  const extent = numberOf(minus(polynomialOf(index.hi), polynomialOf(index.lo)));
  return extent === undefined ? undefined : Number(extent);
}

export type Heavy = Reduction | Scan | Sort;

/** A reduction, scan or sort, inside the reductions that it cannot leave, outermost first. */
export interface Occurrence {
  readonly node: Heavy;
  readonly around: readonly (Reduction | Sort)[];
}

/** Each occurrence under the roots, outer ones first. It does not look inside one that `opens` refuses. */
export function occurrencesOf(
  roots: readonly Expr[],
  opens: (occurrence: Occurrence) => boolean = () => true,
): Occurrence[] {
  const found: Occurrence[] = [];
  const seen = new Set<string>();
  const pending = roots
    .flatMap((root) => (root.kind === "index" ? root.args : root))
    .map((expr) => ({ expr, outer: [] as Occurrence["around"] }));
  for (const { expr, outer } of pending) {
    if (!expr.heavy) continue;
    const around = outer.slice(0, outer.findLastIndex((binder) => expr.free.includes(binder.index)) + 1);
    const key = `${expr.id} ${around.map((binder) => binder.index.id)}`;
    if (seen.has(key)) continue;
    seen.add(key);
    if (expr.kind === "reduce" || expr.kind === "sort" || expr.kind === "scan") {
      found.push({ node: expr, around });
      if (!opens({ node: expr, around })) continue;
    }
    const binds = expr.kind === "reduce" || expr.kind === "sort";
    if (binds) pending.push(...expr.index.args.map((end) => ({ expr: end, outer: around })));
    pending.push(...expr.args.map((arg) => ({ expr: arg, outer: binds ? [...around, expr] : around })));
  }
  return found;
}

export interface Factor {
  readonly expr: Expr;
  readonly divides: boolean;
}

const MOST_FACTORS = 24;

/** An expression as a product and quotient of parts. A part that `whole` accepts is not taken apart. */
export function factorsOf(root: Expr, whole: (expr: Expr) => boolean = () => false): Factor[] {
  const factors: Factor[] = [];
  const pending: Factor[] = [{ expr: root, divides: false }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { expr, divides } = next;
    const opens = factors.length + pending.length < MOST_FACTORS && !whole(expr);
    if (opens && (isOp(expr, "mul") || isOp(expr, "div"))) {
      pending.push({ expr: expr.args[1], divides: divides !== (expr.op === "div") }, { expr: expr.args[0], divides });
    } else if (opens && isOp(expr, "neg")) {
      pending.push({ expr: expr.args[0], divides }, { expr: constant(expr.type, -1), divides: false });
    } else factors.push(next);
  }
  return factors;
}

export function productOf(factors: readonly Factor[], type: Expr["type"]): Expr {
  const ordered = [...factors.filter((factor) => !factor.divides), ...factors.filter((factor) => factor.divides)];
  return ordered.reduce<Expr>((sofar, { expr, divides }) => (divides ? div : mul)(sofar, expr), constant(type, 1));
}

/** What an end of a range is the largest or the least of. */
export const armsOf = (end: Expr, op: "min" | "max"): Expr[] =>
  isOp(end, op) ? end.args.flatMap((arm) => armsOf(arm, op)) : [end];

/** Whether the range ends where that of the owner's next value starts, so that no two values share a term. */
function hasOwnRuns({ lo, hi }: Index, owner: Index): boolean {
  const starts = armsOf(lo, "max").filter(
    (arm) => names(arm, owner) && arm.free.every((each) => each === owner || !each.free.includes(owner)),
  );
  const next = starts.length > 0 && substitution([[owner, add(owner, int(1))]]);
  return next && starts.some((start) => armsOf(hi, "min").includes(next(start)));
}

/** Whether a sum is a matrix product with rows along `row` and columns along `column`. */
export function contracts(node: Heavy, row: Index, column: Index): boolean {
  if (node.kind !== "reduce" || node.op !== "sum" || row === column) return false;
  if ([node.index, row, column].some((index) => (literalExtent(index) ?? Infinity) < 4)) return false;
  if (hasOwnRuns(node.index, row) || hasOwnRuns(node.index, column)) return false;
  const terms = factorsOf(node.body).map((factor) => factor.expr);
  if (node.type === "i64" && !(terms.length === 2 && terms.every((term) => fitsIn(term, intervalOfType("i8")))))
    return false;
  const operands = node.weight ? [...terms, node.weight.score] : terms;
  const parts = [...operands, ...conjuncts(node.filter), node.index.lo, node.index.hi];
  if (parts.some((part) => names(part, row) && names(part, column))) return false;
  // The weights are the left operand, so all columns must have the same.
  const weighing = node.weight ? [node.weight.rate, node.weight.score, node.filter, node.index] : [];
  if (weighing.some((part) => part.free.includes(column))) return false;
  return [row, column].every((index) =>
    operands.some((operand) => names(operand, index) && names(operand, node.index)),
  );
}

export function isProduct(node: Heavy): boolean {
  const named = namedIndices(node);
  return named.some((row) => named.some((column) => contracts(node, row, column)));
}

/** The plain sums that lie directly inside each other, from this one in. */
export const sumsOf = (expr: Expr): Reduction[] =>
  expr.kind === "reduce" && expr.op === "sum" && !expr.weight ? [expr, ...sumsOf(expr.body)] : [];

/** Whether a nest of sums would be a matrix product with one of them innermost. */
export function isProductNest(expr: Expr): boolean {
  const sums = sumsOf(expr);
  return sums.some(({ index }) => isProduct({ ...sums[sums.length - 1], index, free: expr.free }));
}

export const hasProduct = (roots: readonly Expr[]): boolean =>
  nodesOf(roots, (expr) => expr.heavy).some(
    (expr) => expr.kind === "reduce" && (isProduct(expr) || isProductNest(expr)),
  );

/** The float types in memory that an expression is computed from. */
function floatSources(root: Expr): DType[] {
  const stops = (expr: Expr): boolean => storedTypeOf(expr) !== undefined;
  const inside = nodesOf([root], (expr) => expr.type !== "i64" && expr.type !== "bool" && !stops(expr));
  const leaves = [root, ...inside.flatMap((expr) => expr.args)].filter((expr) => expr.type === "f32" && stops(expr));
  return leaves.map((leaf) => (leaf.kind === "load" && leaf.tensor.precision) || (storedTypeOf(leaf) as DType));
}

/** The 16-bit float that the operands of a matrix product may be rounded to, if they come from narrow floats. */
export function narrowFloatOf(operands: readonly Expr[]): DType | undefined {
  const sides = operands.map(floatSources);
  const isNarrow = (dtype: DType): boolean => DTYPES[dtype].bytes <= 2;
  if (
    operands.some((operand) => operand.type !== "f32") ||
    sides.some((side) => side.length > 0 && !side.some(isNarrow))
  )
    return undefined;
  const halves = new Set(sides.flat().filter((dtype) => DTYPES[dtype].bytes === 2));
  return halves.size === 1 ? [...halves][0] : halves.size === 0 && sides.flat().length > 0 ? "bf16" : undefined;
}

export const isLiteralBelow = (expr: Expr, limit: number): boolean => (integerOf(expr) ?? Infinity) < limit;

/** A test, such as that for a fault, is cheap in a loop that runs anyway. */
export function ridesAlong(node: Heavy, roots: readonly Expr[]): boolean {
  if (node.kind !== "reduce" || node.op !== "any") return false;
  // Between products, a test of ever longer prefixes would be made again for each row.
  const { lo, hi } = node.index;
  const grows = namedIndices(hi).some((index) => !names(node.filter, index) && !names(lo, index));
  const hosts = nodesOf(roots, (expr) => expr.heavy).filter(
    (other): other is Reduction => other.kind === "reduce" && other.op !== "any" && other.index === node.index,
  );
  return hosts.length > 0 && !(grows && hosts.some(isProduct));
}
