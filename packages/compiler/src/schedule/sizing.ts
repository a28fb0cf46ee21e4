/** Shorthands for the host arithmetic of block policies. */

import { add, ceildiv, ceilPow2, floordiv, max, min, mul } from "../expr/arithmetic.ts";
import { le, select } from "../expr/logic.ts";
import { type Expr, int } from "../expr/node.ts";

export type Size = Expr | number;

export const size = (value: Size): Expr => (typeof value === "number" ? int(Math.floor(value)) : value);
export const atMost = (a: Size, b: Size): Expr => le(size(a), size(b));
export const choose = (condition: Expr, a: Size, b: Size): Expr => select(condition, size(a), size(b));
export const clamp = (value: Size, least: Size, most: Size): Expr => max(min(size(value), size(most)), size(least));
export const times = (...factors: Size[]): Expr => factors.map(size).reduce(mul, int(1));
export const over = (a: Size, b: Size): Expr => floordiv(size(a), max(size(b), int(1)));
export const tilesOf = (extent: Size, block: Size): Expr => ceildiv(size(extent), max(size(block), int(1)));
export const roundUp = (value: Size, unit: Size): Expr => times(tilesOf(value, unit), unit);
/** The greatest power of two that is no larger, and at least 1. */
export const floorPow2 = (value: Size): Expr => ceilPow2(floordiv(add(size(value), int(2)), int(2)));
