/** What an expression of the algebra can be, and the checks that it is of one kind. */

import { LayoutError } from "../scanner.ts";
import type { Size } from "../size.ts";
import {
  isBasis,
  isTuple,
  type Layout,
  makeLayout,
  mapLeaves,
  type Nested,
  printLayout,
  printNested,
  printStride,
  type Shape,
  type Stride,
} from "./layout.ts";
import type { Tiler } from "./operations.ts";
import { printSwizzle, printSwizzled, type Swizzle, type Swizzled } from "./swizzle.ts";

type Single = Stride | Layout | Swizzle | Swizzled | "_" | boolean;
export type Value = Nested<Single>;

export function is<Kind extends "layout" | "swizzle" | "swizzled" | "polynomial">(
  kind: Kind,
  value: Value,
): value is Extract<Single, { kind: Kind }> {
  return typeof value === "object" && !isTuple(value) && value.kind === kind;
}

export const isSize = (value: Value): value is Size =>
  typeof value === "number" || value === "?" || is("polynomial", value);

/** Text that reads back as the same value. */
export function printValue(value: Value): string {
  return printNested<Single>(value, (single) => {
    if (typeof single === "boolean" || single === "_") return String(single);
    if (is("layout", single)) return printLayout(single);
    if (is("swizzle", single)) return printSwizzle(single);
    return is("swizzled", single) ? printSwizzled(single) : printStride(single);
  });
}

export function wrongKind(wanted: string, value: Value): never {
  throw new LayoutError(`Expected ${wanted}, but this is ${isBasis(value) ? "the basis " : ""}${printValue(value)}.`);
}

export const asSize = (value: Value): Size => (isSize(value) ? value : wrongKind("an integer", value));
export const asNumber = (value: Value): number => (typeof value === "number" ? value : wrongKind("a number", value));
export const asStride = (value: Value): Stride =>
  isBasis(value) || isSize(value) ? value : wrongKind("an integer or a basis", value);
export const asShape = (value: Value): Shape => mapLeaves<Single, Size>(value, asSize);
export const asStrides = (value: Value): Nested<Stride> => mapLeaves<Single, Stride>(value, asStride);
export const asLayout = (value: Value): Layout =>
  is("layout", value) ? value : wrongKind(is("swizzled", value) ? "a layout with no swizzle" : "a layout", value);
export const asAnyLayout = (value: Value): Layout | Swizzled => (is("swizzled", value) ? value : asLayout(value));

export const asSlicer = (value: Value): Nested<Size | "_"> =>
  mapLeaves<Single, Size | "_">(value, (leaf) => (leaf === "_" ? leaf : asSize(leaf)));

/** In a tiler, the integer `n` is the layout `n:1`. */
export const asTiler = (value: Value): Tiler =>
  mapLeaves<Single, Layout | "_">(value, (leaf) =>
    leaf === "_" ? leaf : isSize(leaf) ? makeLayout(leaf) : asLayout(leaf),
  );
