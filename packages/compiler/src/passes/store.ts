/** Moves an expression into scratch memory, with an element for each value of the indices that it names. */

import type { DType } from "@einkorn/spec";
import { type Assign, changeDomain, definition } from "../equations/equation.ts";
import { sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf, type Range } from "../expr/bounds.ts";
import { convert, load, storedTypeOf } from "../expr/convert.ts";
import { fitsIn, intervalOfType } from "../expr/interval.ts";
import { type Expr, freeOf, type Index, newTensor, nodesOf, type Tensor } from "../expr/node.ts";
import { namedIndices, narrowFloatOf } from "../expr/structure.ts";

export interface Stored {
  readonly equation: Assign;
  /** What to read in place of the expression. */
  readonly load: Expr;
}

/** Indices in the order of the widest load that has them, so that memory is walked as the operands are. */
export function inMemoryOrder(
  indices: readonly Index[],
  roots: readonly Expr[],
  preferred: readonly Index[] = [],
): Index[] {
  const loads = nodesOf(roots, (expr) => expr.readsData).filter((expr) => expr.kind === "load");
  const orders = loads.map((each) => each.args.flatMap(namedIndices).filter((index) => indices.includes(index)));
  const full = [preferred, ...orders].find((order) => indices.every((index) => order.includes(index)));
  const wished = full ?? [...preferred, ...indices];
  const sorted = [...indices].sort((a, b) => wished.indexOf(a) - wished.indexOf(b));
  return [...new Set(sorted.flatMap((index) => index.free.filter((each) => indices.includes(each))))];
}

/** Scratch with an axis for each index, whose ranges the host must be able to bound, and the indices' place in it. */
export function scratchOver(
  name: string,
  dtype: DType,
  indices: readonly Index[],
  precision?: DType,
): { tensor: Tensor; at: Expr[] } {
  const box = indices.map(hostRangeOf) as Range[];
  const tensor = newTensor({ name, role: "scratch", dtype, shape: box.map(extentOf), precision });
  return { tensor, at: indices.map((index, axis) => sub(index, box[axis].lo)) };
}

/** As `scratchOver`, if the host can bound the ranges. */
export function scratchFor(...args: Parameters<typeof scratchOver>): ReturnType<typeof scratchOver> | undefined {
  return args[2].every(hostRangeOf) ? scratchOver(...args) : undefined;
}

/** The equation over `indices` alone. One whose range depends on another index takes all the values that it can. */
export function overIndices(equation: Assign, indices: readonly Index[]): Assign {
  const others = freeOf(indices).filter((index) => !indices.includes(index));
  const widen = (index: Index): boolean => index.free.some((each) => others.includes(each));
  const domain = [...new Set(indices.flatMap((index) => index.free))];
  return changeDomain({ ...equation, domain }, (index, _, add) => {
    if (others.includes(index)) return index;
    const { lo, hi } = widen(index) ? (hostRangeOf(index) as Range) : { lo: undefined, hi: undefined };
    return lo && add(lo, hi, index.label?.name);
  });
}

function smallestType(expr: Expr): DType {
  if (expr.type === "i64" && fitsIn(expr, intervalOfType("i32"))) return "i32";
  return storedTypeOf(expr) ?? expr.type;
}

/** There is no way to store it if nothing that the host knows bounds one of its indices. */
export function store(expr: Expr, order: readonly Index[] = [], dtype: DType = smallestType(expr)): Stored | undefined {
  const indices = inMemoryOrder(namedIndices(expr), [expr], order);
  const scratch = scratchFor(
    expr.label?.name ?? "part",
    dtype,
    indices,
    dtype === "f32" ? narrowFloatOf([expr]) : undefined,
  );
  if (!scratch) return undefined;
  const equation = {
    ...definition(scratch.tensor, indices, convert(expr, dtype), expr.label?.text),
    indices: scratch.at,
  };
  return { equation: overIndices(equation, indices), load: load(scratch.tensor, scratch.at) };
}
