/** Swizzles, which permute offsets by folding one field of their bits into another. */

import { LayoutError } from "../scanner.ts";
import type { Size } from "../size.ts";
import { crd2idx, isBasis, isTuple, type Layout, leavesOf, printLayout, printStride, type Shape } from "./layout.ts";

/** The `bits` bits from `base` up take the exclusive or of those `shift` higher. A negative shift swaps their parts. */
export interface Swizzle {
  readonly kind: "swizzle";
  readonly bits: number;
  readonly base: number;
  readonly shift: number;
}

/** Maps `c` to `swizzle(offset + layout(c))`. */
export interface Swizzled {
  readonly kind: "swizzled";
  readonly swizzle: Swizzle;
  readonly offset: number;
  readonly layout: Layout;
}

const MOST_BITS = 52;

/** The lowest bits of the field that changes and of the field that is read, and how many bits hold both. */
export function fieldsOf({ bits, base, shift }: Swizzle): { changed: number; read: number; span: number } {
  return { changed: base + Math.max(0, -shift), read: base + Math.max(0, shift), span: base + Math.abs(shift) + bits };
}

export function makeSwizzle(bits: number, base: number, shift: number): Swizzle {
  const swizzle: Swizzle = { kind: "swizzle", bits, base, shift };
  if (bits < 0 || base < 0) throw new LayoutError("A swizzle's count of bits and its base may not be negative.");
  if (Math.abs(shift) < bits)
    throw new LayoutError(`A swizzle of ${bits} bits must shift by ${bits} or more, or its fields overlap.`);
  if (fieldsOf(swizzle).span > MOST_BITS) throw new LayoutError(`A swizzle reaches at most ${MOST_BITS} bits.`);
  return swizzle;
}

export function swizzled(swizzle: Swizzle, offset: number, layout: Layout): Swizzled {
  const basis = leavesOf(layout).find(({ stride }) => isBasis(stride));
  if (basis)
    throw new LayoutError(
      `A swizzle works on the bits of an offset, and the basis ${printStride(basis.stride)} has none.`,
    );
  return { kind: "swizzled", swizzle, offset, layout };
}

export function applySwizzle(swizzle: Swizzle, offset: Size): Size {
  if (typeof offset !== "number") return "?";
  const { changed, read } = fieldsOf(swizzle);
  const field = BigInt.asUintN(swizzle.bits, BigInt(offset) >> BigInt(read));
  return Number(BigInt(offset) ^ (field << BigInt(changed)));
}

/** What a layout, swizzled or not, maps a coordinate to. */
export function offsetAt(given: Layout | Swizzled, coordinate: Shape): Shape {
  if (given.kind === "layout") return crd2idx(coordinate, given);
  const inner = crd2idx(coordinate, given.layout);
  return isTuple(inner) || typeof inner !== "number" ? "?" : applySwizzle(given.swizzle, given.offset + inner);
}

export const plainLayoutOf = (given: Layout | Swizzled): Layout => (given.kind === "layout" ? given : given.layout);
export const printSwizzle = ({ bits, base, shift }: Swizzle): string => `S<${bits},${base},${shift}>`;
export const printSwizzled = ({ swizzle, offset, layout }: Swizzled): string =>
  `${printSwizzle(swizzle)} o ${offset} o ${printLayout(layout)}`;
