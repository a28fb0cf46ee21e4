/** Checks on where the elements of a view lie. */

import { DTYPES, isDType } from "../dtype.ts";
import { ArgumentError } from "../errors.ts";
import { ARRAY_TYPES, elementCount, forEachElement, type Tensor } from "../tensor.ts";

/** The first position in `data` that the view reaches, and one past the last. */
function positionRange({ shape, strides, offset }: Tensor): [number, number] {
  let [first, last] = [offset, offset];
  for (let axis = 0; axis < shape.length; axis++) {
    const reach = (shape[axis] - 1) * strides[axis];
    if (reach < 0) first += reach;
    else last += reach;
  }
  return [first, last + 1];
}

export function checkView(name: string, tensor: Tensor): void {
  const { dtype, shape, strides, offset, data } = tensor ?? {};
  const refuse = (fault: string): never => {
    throw new ArgumentError(`\`${name}\` ${fault}.`);
  };
  if (!Array.isArray(shape) || !Array.isArray(strides) || !isDType(dtype)) {
    refuse("must be a tensor, with `dtype`, `shape`, `strides`, `offset` and `data`");
  }
  const expected = ARRAY_TYPES[dtype].name;
  if (data?.[Symbol.toStringTag] !== expected) refuse(`is ${dtype}, so its data must be a ${expected}`);
  if (strides.length !== shape.length) refuse(`has ${shape.length} sizes but ${strides.length} strides`);
  if (
    !Number.isSafeInteger(offset) ||
    !shape.every((size, axis) => Number.isSafeInteger(size) && size >= 0 && Number.isSafeInteger(strides[axis]))
  ) {
    refuse("must have whole numbers for its sizes, strides and offset, and no negative size");
  }
  const [first, end] = positionRange(tensor);
  if (elementCount(shape) > 0 && (first < 0 || end > data.length)) {
    refuse(`reaches positions ${first} to ${end - 1} of its data, which has ${data.length} elements`);
  }
}

function byteRange(tensor: Tensor): [number, number] {
  const [first, end] = positionRange(tensor).map(
    (position) => tensor.data.byteOffset + position * DTYPES[tensor.dtype].bytes,
  );
  return [first, end];
}

/** Whether each stride steps over all that the smaller ones reach, as in any slice or transpose of a dense tensor. */
function isNested({ shape, strides }: Tensor): boolean {
  const axes = shape.map((size, axis) => ({ size, stride: Math.abs(strides[axis]) })).filter(({ size }) => size > 1);
  let reach = 0;
  for (const { size, stride } of axes.sort((a, b) => a.stride - b.stride)) {
    if (stride <= reach) return false;
    reach += stride * (size - 1);
  }
  return true;
}

/** Marks the elements of `tensor`, and tells whether `other`, or else `tensor` itself, meets a mark. */
function meets(tensor: Tensor, other?: Tensor): boolean {
  const [first, end] = positionRange(tensor);
  const marks = new Uint8Array(end - first);
  let met = false;
  forEachElement(tensor, (position) => {
    met ||= !other && marks[position - first] === 1;
    marks[position - first] = 1;
  });
  if (!other) return met;
  const [width, otherWidth] = [DTYPES[tensor.dtype].bytes, DTYPES[other.dtype].bytes];
  forEachElement(other, (position) => {
    const byte = other.data.byteOffset + position * otherWidth - tensor.data.byteOffset;
    for (let at = Math.floor(byte / width); at * width < byte + otherWidth; at++) met ||= marks[at - first] === 1;
  });
  return met;
}

/** Exact, so views that interleave without touching, such as the columns of one matrix, pass. */
export function checkNoOverlap(
  role: "inout" | "output",
  name: string,
  tensors: Readonly<Record<string, Tensor>>,
): void {
  const tensor = tensors[name];
  if (elementCount(tensor.shape) === 0) return;
  const [first, end] = byteRange(tensor);
  if (!isNested(tensor) && (elementCount(tensor.shape) > end - first || meets(tensor))) {
    throw new ArgumentError(
      `The ${role} \`${name}\` overlaps itself: its strides reach an element twice. Pass a copy.`,
    );
  }
  for (const [otherName, other] of Object.entries(tensors)) {
    if (otherName === name || other.data.buffer !== tensor.data.buffer || elementCount(other.shape) === 0) continue;
    const [otherFirst, otherEnd] = byteRange(other);
    if (otherFirst < end && first < otherEnd && meets(tensor, other)) {
      throw new ArgumentError(
        `The ${role} \`${name}\` overlaps \`${otherName}\` in memory. Pass a copy of one of them.`,
      );
    }
  }
}
