/** The same values in awkward places: views whose gaps hold poison, so that a stray read or write shows. */

import { allocateTensor, cloneTensor, elementCount, forEachElement, rowMajorStrides, type Tensor } from "@einkorn/spec";
import { isFloat } from "./terms.ts";

export const LAYOUTS = ["dense", "unaligned", "transposed", "gapped"] as const;
export type Layout = (typeof LAYOUTS)[number];

/** Elements of poison after the last one, enough for the widest vector. */
const TAIL = 64;

export function bytesOf({ data }: Tensor): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

function placement(shape: readonly number[], layout: Layout): Pick<Tensor, "strides" | "offset"> {
  switch (layout) {
    case "dense":
      return { strides: rowMajorStrides(shape), offset: 0 };
    case "unaligned":
      return {
        strides: rowMajorStrides(shape.map((size, axis) => (axis === shape.length - 1 ? size + 3 : size))),
        offset: 1,
      };
    case "transposed":
      return { strides: rowMajorStrides(shape.toReversed()).reverse(), offset: 0 };
    case "gapped":
      return { strides: rowMajorStrides(shape).map((stride) => 2 * stride), offset: 3 };
  }
}

/** A copy in a buffer of its own, whose other elements are NaN, or integers too large for any subscript. */
export function placeAt(tensor: Tensor, strides: readonly number[], offset: number): Tensor {
  const { dtype, shape } = tensor;
  const span = shape.reduce((last, size, axis) => last + Math.max(size - 1, 0) * strides[axis], offset + 1);
  const view = { ...allocateTensor(dtype, [span + TAIL]), shape, strides, offset };
  bytesOf(view).fill(isFloat(dtype) ? 0xff : dtype === "bool" ? 1 : 0x7f);
  const source = cloneTensor(tensor).data;
  forEachElement(view, (position, ordinal) => {
    view.data[position] = source[ordinal];
  });
  return view;
}

export function inLayout(tensor: Tensor, layout: Layout): Tensor {
  const { strides, offset } = placement(tensor.shape, layout);
  return placeAt(tensor, strides, offset);
}

/** Gives the first axis of a row-major tensor the shape `axes`, of as many elements. */
export function splitFirstAxis(tensor: Tensor, axes: readonly number[]): Tensor {
  if (elementCount(axes) !== tensor.shape[0])
    throw new Error(`[${axes}] does not split an axis of ${tensor.shape[0]}.`);
  const shape = [...axes, ...tensor.shape.slice(1)];
  return { ...tensor, shape, strides: rowMajorStrides(shape) };
}
