/**
 * Merges two neighbouring axes that are only ever run over together, so that lanes run on from one row to the next.
 *
 *   y[b, c, h, w] = x[b, c, h, w] + bias[c]   →   y[b, c, p] = x[b, c, p] + bias[c], for p in range(H * W)
 *
 * The merged tensors are views of the arguments, so the plan takes this way only where their strides allow it.
 */

import { changeDomain, type Equation, exprsOf, loadsOf, mapEquation, type Simple } from "../equations/equation.ts";
import { floordiv, mod, mul, product } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { and, eq, le, or } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  type Index,
  indexOver,
  int,
  isConstant,
  isOp,
  newTensor,
  nodesOf,
  type Tensor,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, rewriter, substitution } from "../expr/rewrite.ts";
import type { Host } from "../plan/host.ts";
import type { PassContext } from "./pass.ts";

interface Access {
  readonly tensor: Tensor;
  readonly args: readonly Expr[];
}

interface Merge {
  /** The first of each tensor's two axes. */
  readonly axes: ReadonlyMap<Tensor, number>;
  /** The inner index that goes with each outer one. */
  readonly pairs: ReadonlyMap<Expr, Expr>;
}

const memoryOf = (tensor: Tensor): Tensor => tensor.incomingOf ?? tensor;
const without = <T>(items: readonly T[], at: number): T[] => items.toSpliced(at, 1);

function accessesOf(equations: readonly Simple[]): Access[] {
  const stores = equations.flatMap((each) => (each.kind === "assign" ? { ...each, args: each.indices } : []));
  return [...stores, ...loadsOf(equations)];
}

/** Whether the subscripts at `axis` and after it are two indices that run over their whole axes. */
function spansPair({ tensor, args }: Access, axis: number): boolean {
  const spans = (at: number): boolean => {
    const index = args[at];
    return index?.kind === "index" && isConstant(index.lo, 0n) && index.hi === tensor.shape[at];
  };
  return spans(axis) && spans(axis + 1) && args[axis] !== args[axis + 1];
}

/** The position that the subscripts at `axis` and after it take apart, as in `x[p // W, p % W]`. */
function flatPosition({ tensor, args }: Access, axis: number): Expr | undefined {
  const [position, width] = [args[axis].args[0], tensor.shape[axis + 1]];
  const isFlat =
    isOp(args[axis], "floordiv") && args[axis] === floordiv(position, width) && args[axis + 1] === mod(position, width);
  return isFlat ? position : undefined;
}

/** The merge of all pairs of axes with these sizes, if their indices have no other use. */
function findMerge(equations: readonly Simple[], [height, width]: readonly Expr[]): Merge | undefined {
  const accesses = accessesOf(equations);
  const [axes, pairs, partners] = [new Map<Tensor, number>(), new Map<Expr, Expr>(), new Map<Expr, Expr>()];
  for (const access of accesses) {
    const { shape } = access.tensor;
    const axis = shape.findLastIndex((size, at) => size === height && shape[at + 1] === width && spansPair(access, at));
    if (axis < 0) continue;
    const [outer, inner] = access.args.slice(axis);
    axes.set(memoryOf(access.tensor), axis);
    pairs.set(outer, inner);
    partners.set(outer, inner).set(inner, outer);
  }
  const isPaired = ({ tensor, args }: Access): boolean => {
    const axis = axes.get(memoryOf(tensor));
    if (axis === undefined) return !args.some((arg) => partners.has(arg));
    const others = without(without(args, axis), axis);
    return (
      (pairs.get(args[axis]) === args[axis + 1] || flatPosition({ tensor, args }, axis) !== undefined) &&
      !others.some((arg) => partners.has(arg))
    );
  };
  const together = (indices: readonly Index[]): boolean =>
    indices.every((index) => !partners.has(index) || indices.includes(partners.get(index) as Index));
  // The inner reduction of a nest names one index without the other, and only the outer one may read it.
  const isHalf = (expr: Expr): boolean => expr.kind !== "index" && !together(expr.free);
  const isUsedWell = (expr: Expr): boolean => {
    if (expr.kind === "load") return !expr.args.some(isHalf);
    if (expr.kind !== "reduce" || !partners.has(expr.index))
      return !expr.args.some((arg) => partners.has(arg) || isHalf(arg));
    const { body, filter, op, index } = expr;
    if (isHalf(expr)) return ![body, filter].some((part) => partners.has(part) || isHalf(part));
    return body.kind === "reduce" && body.op === op && body.index === partners.get(index) && isConstant(filter, true);
  };
  const roots = equations.flatMap((each) => (each.kind === "check" ? [each.failed] : [each.guard, each.value]));
  const valid =
    partners.size === 2 * pairs.size &&
    accesses.every(isPaired) &&
    equations.every(({ domain }) => together(domain)) &&
    !roots.some((root) => partners.has(root) || isHalf(root)) &&
    nodesOf(equations.flatMap(exprsOf)).every(isUsedWell);
  return valid ? { axes, pairs } : undefined;
}

function applyMerge(equations: readonly Simple[], { axes, pairs }: Merge, merged: Map<Tensor, Tensor>): Simple[] {
  const outerOf = new Map([...pairs].map(([outer, inner]) => [inner, outer as Index]));
  const nameOf = (inner: Index): string => `${describe(outerOf.get(inner) as Index)}_${describe(inner)}`;
  const lengthOf = (inner: Index): Expr => mul((outerOf.get(inner) as Index).hi, inner.hi);
  const mergeNests = rewriter((expr) => {
    if (expr.kind !== "reduce" || expr.body.kind !== "reduce") return undefined;
    const { index, filter, body } = expr.body;
    const [outer, inner] = pairs.get(expr.index) === index ? [expr.index, index] : [index, expr.index];
    if (pairs.get(outer) !== inner) return undefined;
    const both = indexOver(int(0), lengthOf(inner), expr.free, nameOf(inner));
    const over = substitution([
      [outer, int(0)],
      [inner, both],
    ]);
    return reduce(expr.op, both, over(filter), over(body));
  });
  const mergedOf = (tensor: Tensor): Tensor => {
    const axis = axes.get(memoryOf(tensor)) as number;
    const shape = tensor.shape.toSpliced(axis, 2, mul(tensor.shape[axis], tensor.shape[axis + 1]));
    const incomingOf = tensor.incomingOf && mergedOf(tensor.incomingOf);
    if (!merged.has(tensor)) merged.set(tensor, newTensor({ ...tensor, shape, incomingOf }));
    return merged.get(tensor) as Tensor;
  };
  const reshaped = ({ tensor, args }: Access): Access | undefined => {
    const axis = axes.get(memoryOf(tensor));
    if (axis === undefined) return undefined;
    return {
      tensor: mergedOf(tensor),
      args: args.toSpliced(axis, 2, flatPosition({ tensor, args }, axis) ?? args[axis + 1]),
    };
  };
  const mergeLoads = rewriter((expr) => {
    const access = expr.kind === "load" ? reshaped(expr) : undefined;
    return access && load(access.tensor, access.args);
  });
  return equations.map((equation) => {
    const flat = changeDomain(mapEquation(equation, mergeNests), (index, _, add) =>
      pairs.has(index) ? int(0) : outerOf.has(index) ? add(int(0), lengthOf(index), nameOf(index)) : undefined,
    );
    const loaded = mapEquation(flat, mergeLoads);
    const stored = loaded.kind === "assign" ? reshaped({ ...loaded, args: loaded.indices }) : undefined;
    return stored && loaded.kind === "assign" ? { ...loaded, tensor: stored.tensor, indices: stored.args } : loaded;
  });
}

export interface Merged {
  readonly equations: Equation[];
  /** Whether the arguments' strides allow it. */
  readonly possible: Expr;
  /** Adds the views to the plan. */
  place(): void;
}

/** Only a tensor's last two axes are worth a second variant, and after them the axis before. */
export function mergeAxes(equations: readonly Equation[], host: Host, context: PassContext): Merged | undefined {
  if (equations.some((equation) => equation.kind === "sequence")) return undefined;
  let current = equations as Simple[];
  const views = new Map<Tensor, { source: Tensor; strides: Expr[] }>();
  const conditions: Expr[] = [bool(true)];
  const stridesOf = (tensor: Tensor): Expr[] =>
    tensor.shape.map((_, axis) =>
      tensor.role === "output" ? product(tensor.shape.slice(axis + 1)) : host.strideOf(tensor, axis),
    );
  for (;;) {
    const ends = accessesOf(current).filter((access) => spansPair(access, access.args.length - 2));
    const sizes = new Map(
      ends.map(({ tensor }) => tensor.shape.slice(-2)).map((two) => [`${two[0].id} ${two[1].id}`, two]),
    );
    const merge = [...sizes.values()].reduce<Merge | undefined>(
      (found, two) => found ?? findMerge(current, two),
      undefined,
    );
    if (!merge) break;
    const merged = new Map<Tensor, Tensor>();
    current = applyMerge(current, merge, merged);
    for (const [tensor, axis] of merge.axes) {
      if (tensor.role === "scratch") continue;
      const { source, strides } = views.get(tensor) ?? { source: tensor, strides: stridesOf(tensor) };
      const [height, width] = tensor.shape.slice(axis);
      conditions.push(or(le(height, int(1)), eq(strides[axis], mul(strides[axis + 1], width))));
      views.delete(tensor);
      views.set(merged.get(tensor) as Tensor, { source, strides: without(strides, axis) });
    }
    const [pair] = merge.pairs;
    context.note(`Where strides allow it, ${pair.map(describe).join(" and ")} become one axis.`);
  }
  if (current === equations) return undefined;
  return {
    equations: current,
    possible: and(...conditions),
    place() {
      for (const [tensor, { source, strides }] of views) host.view(tensor, source, strides);
    },
  };
}
