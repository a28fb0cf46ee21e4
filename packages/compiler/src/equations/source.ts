/** A declared tensor as the inliner sees it: a function of its subscripts, which may or may not be in memory. */

import type { DType } from "@einkorn/spec";
import { add, floordiv, mod, mul } from "../expr/arithmetic.ts";
import { load } from "../expr/convert.ts";
import { select } from "../expr/logic.ts";
import { bool, type Expr, int, isConstant, type Tensor } from "../expr/node.ts";
import { coordinatesIn } from "./coordinates.ts";
import { outsideShape } from "./faults.ts";

export interface Source {
  readonly dtype: DType;
  readonly shape: readonly Expr[];
  /** Rounded to `dtype`. */
  element(subscripts: readonly Expr[]): Expr;
  /** The condition on which subscripts are out of range, where that is simpler than the shape makes it. */
  outside?(subscripts: readonly Expr[]): Expr;
  /** The tensor that holds it, if one does. */
  readonly tensor?: Tensor;
  /** The spec's names for its axes, and the statement that defines it. */
  readonly names?: readonly string[];
  readonly text?: string;
}

export function inMemory(tensor: Tensor, fallback?: Expr): Source {
  const element = (subscripts: readonly Expr[]): Expr =>
    tensor.presence && fallback
      ? select(tensor.presence, load(tensor, subscripts), fallback)
      : load(tensor, subscripts);
  return { dtype: tensor.dtype, shape: tensor.shape, element, tensor: tensor.presence ? undefined : tensor };
}

/** Each coordinate of a row-major position. The first takes what is left, so it is out of range if the position is. */
export function unflatten(position: Expr, sizes: readonly Expr[]): Expr[] {
  const coordinates: Expr[] = [];
  let rest = position;
  for (const size of sizes.slice(1).reverse()) {
    coordinates.unshift(mod(rest, size));
    rest = floordiv(rest, size);
  }
  return sizes.length === 0 ? [] : [rest, ...coordinates];
}

export function flatten(coordinates: readonly Expr[], sizes: readonly Expr[]): Expr {
  return coordinates.reduce((position, coordinate, axis) => add(mul(position, sizes[axis]), coordinate), int(0));
}

/** The same elements under a shape that differs in its leading axes alone: `kept` last axes are the same. */
export function reshaped(source: Source, shape: readonly Expr[], kept: number): Source {
  if (shape.length === source.shape.length) return source;
  const [outer, inner] = [shape, source.shape].map((sizes) => sizes.slice(0, sizes.length - kept));
  const within = (subscripts: readonly Expr[]): Expr[] => [
    ...coordinatesIn(flatten(subscripts.slice(0, outer.length), outer), inner),
    ...subscripts.slice(outer.length),
  ];
  return {
    dtype: source.dtype,
    shape,
    text: source.text,
    element: (subscripts) => source.element(within(subscripts)),
    // A position is seldom provably in range, where its coordinates are.
    outside: (subscripts) => {
      const plainly = outsideShape(shape, subscripts);
      const byParts = outer.length === 1 && inner.length > 1 && !isConstant(plainly, false);
      return byParts && isConstant(outsideShape(source.shape, within(subscripts)), false) ? bool(false) : plainly;
    },
  };
}
