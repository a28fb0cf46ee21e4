/** Layouts: functions from coordinates to offsets, as nested shapes and strides. The first mode varies fastest. */

import { LayoutError } from "../scanner.ts";
import { add, mul, operate, printSize, product, type Size, same, sub } from "../size.ts";

export type Nested<Leaf> = Leaf | readonly Nested<Leaf>[];

/** A step along one axis of a coordinate, which `modes` is the path to. */
export interface Basis {
  readonly kind: "basis";
  readonly coefficient: Size;
  readonly modes: readonly number[];
}

export type Stride = Size | Basis;
export type Shape = Nested<Size>;

export interface Layout {
  readonly kind: "layout";
  readonly shape: Shape;
  readonly stride: Nested<Stride>;
}

export interface Leaf {
  readonly size: Size;
  readonly stride: Stride;
}

const MOST_LEAVES = 256;

export const isTuple = <T>(value: Nested<T>): value is readonly Nested<T>[] => Array.isArray(value);
export const isBasis = (value: unknown): value is Basis => (value as Basis | undefined)?.kind === "basis";
export const flatten = <T>(value: Nested<T>): T[] =>
  isTuple(value) ? value.flatMap((item) => flatten<T>(item)) : [value];

export function mapLeaves<T, U>(value: Nested<T>, change: (leaf: T) => Nested<U>): Nested<U> {
  return isTuple(value) ? value.map((item) => mapLeaves<T, U>(item, change)) : change(value);
}

export function printNested<T>(value: Nested<T>, print: (leaf: T) => string): string {
  return isTuple(value) ? `(${value.map((item) => printNested<T>(item, print)).join(",")})` : print(value);
}

export function printStride(stride: Stride): string {
  if (!isBasis(stride)) return printSize(stride);
  const { coefficient, modes } = stride;
  const path = modes.map((mode) => `E${mode}`).join("");
  if (typeof coefficient !== "object") return `${coefficient}${path}`;
  return coefficient.terms.length > 1 ? `(${printSize(coefficient)})*1${path}` : `${printSize(coefficient)}*1${path}`;
}

export const printShape = (shape: Shape): string => printNested<Size>(shape, (size) => printSize(size));
export const printLayout = ({ shape, stride }: Layout): string =>
  `${printShape(shape)}:${printNested(stride, printStride)}`;

export function scaled(stride: Stride, factor: Size): Stride {
  return isBasis(stride) ? { ...stride, coefficient: mul(stride.coefficient, factor) } : mul(stride, factor);
}

export function sameStride(a: Stride, b: Stride): boolean {
  if (!isBasis(a) || !isBasis(b)) return !isBasis(a) && !isBasis(b) && same(a, b);
  return a.modes.join() === b.modes.join() && same(a.coefficient, b.coefficient);
}

/** `what` is something that only an integer has, such as "an order". */
export function integerStride(stride: Stride, what: string): Size {
  if (!isBasis(stride)) return stride;
  throw new LayoutError(`This needs ${what}, and the basis ${printStride(stride)} has none.`);
}

function isCongruent(shape: Shape, stride: Nested<Stride>): boolean {
  if (!isTuple(shape) || !isTuple(stride)) return !isTuple(shape) && !isTuple(stride);
  return shape.length === stride.length && shape.every((item, at) => isCongruent(item, stride[at]));
}

/** With no strides, the layout is compact. */
export function makeLayout(shape: Shape, given?: Nested<Stride>): Layout {
  const sizes = flatten(shape);
  if (sizes.length > MOST_LEAVES) throw new LayoutError(`A layout has at most ${MOST_LEAVES} sizes.`);
  const empty = sizes.find((size) => typeof size === "number" && size < 1);
  if (empty !== undefined) throw new LayoutError(`A size must be 1 or more, not ${empty}.`);
  let at = 0;
  const stride = given ?? mapLeaves<Size, Stride>(shape, () => product(sizes.slice(0, at++)));
  if (isCongruent(shape, stride)) return { kind: "layout", shape, stride };
  throw new LayoutError(
    `The shape ${printShape(shape)} and the stride ${printNested(stride, printStride)} nest differently.`,
  );
}

/** The layout that maps each coordinate to itself. */
export function identity(shape: Shape): Layout {
  const bases = (item: Shape, modes: number[]): Nested<Stride> =>
    isTuple(item) ? item.map((inner, at) => bases(inner, [...modes, at])) : { kind: "basis", coefficient: 1, modes };
  return makeLayout(shape, isTuple(shape) ? bases(shape, []) : 1);
}

/** A layout that is no tuple is its own only mode. */
export function modesOf(layout: Layout): Layout[] {
  const { shape, stride } = layout;
  return isTuple(shape) && isTuple(stride)
    ? shape.map((item, at) => ({ ...layout, shape: item, stride: stride[at] }))
    : [layout];
}

export const joined = (modes: readonly Layout[]): Layout =>
  makeLayout(
    modes.map(({ shape }) => shape),
    modes.map(({ stride }) => stride),
  );

export function leavesOf({ shape, stride }: Layout): Leaf[] {
  const strides = flatten(stride);
  return flatten(shape).map((size, at) => ({ size, stride: strides[at] }));
}

export function fromLeaves(leaves: readonly Leaf[]): Layout {
  const modes = leaves.map(({ size, stride }) => makeLayout(size, stride));
  return modes.length > 1 ? joined(modes) : (modes[0] ?? makeLayout(1, 0));
}

export const sizeOf = (shape: Shape): Size => product(flatten(shape));

/** A basis as the coordinate that it is. */
function asCoordinate(stride: Stride): Shape {
  if (!isBasis(stride)) return stride;
  return stride.modes.reduceRight<Shape>((inner, mode) => [...Array<Size>(mode).fill(0), inner], stride.coefficient);
}

export function addCoordinates(a: Shape, b: Shape): Shape {
  if (a === 0 || b === 0) return a === 0 ? b : a;
  if (!isTuple(a) && !isTuple(b)) return add(a, b);
  if (!isTuple(a) || !isTuple(b))
    throw new LayoutError("This adds an integer to a basis, or bases of different depths.");
  return Array.from({ length: Math.max(a.length, b.length) }, (_, at) => addCoordinates(a[at] ?? 0, b[at] ?? 0));
}

export const sumOfSteps = (steps: readonly Stride[]): Shape => steps.map(asCoordinate).reduce(addCoordinates, 0);

/** The span of the offsets. For a layout that maps to coordinates, that of each axis. */
export function cosize(layout: Layout): Shape {
  const reaches = leavesOf(layout).map(({ size, stride }) => {
    const step = isBasis(stride) ? stride.coefficient : stride;
    return scaled(stride, mul(sub(size, 1), typeof step === "number" && step < 0 ? -1 : 1));
  });
  return mapLeaves<Size, Size>(sumOfSteps(reaches), (reach) => add(reach, 1));
}

/** The coordinate with one integer for each of the shape's. An integer may stand for any tuple of it. */
export function naturalCoordinate(coordinate: Shape, shape: Shape): Shape {
  if (isTuple(coordinate)) {
    if (isTuple(shape) && shape.length === coordinate.length)
      return shape.map((item, at) => naturalCoordinate(coordinate[at], item));
    throw new LayoutError(`The coordinate ${printShape(coordinate)} does not fit the shape ${printShape(shape)}.`);
  }
  const sizes = flatten(shape);
  const whole = product(sizes);
  if (typeof coordinate === "number" && (coordinate < 0 || (typeof whole === "number" && coordinate >= whole))) {
    throw new LayoutError(`${coordinate} is outside the shape ${printShape(shape)}.`);
  }
  let at = 0;
  return mapLeaves<Size, Size>(shape, (size) => {
    const above = operate("//", coordinate, product(sizes.slice(0, at++)));
    return at === sizes.length ? above : operate("%", above, size);
  });
}

export function crd2idx(coordinate: Shape, layout: Layout): Shape {
  const places = flatten(naturalCoordinate(coordinate, layout.shape));
  return sumOfSteps(leavesOf(layout).map(({ stride }, at) => scaled(stride, places[at])));
}

/** The coordinate that a layout maps to this offset. */
export function idx2crd(offset: Size, layout: Layout): Shape {
  const leaves = leavesOf(layout).map(({ size, stride }) => ({
    size,
    stride: integerStride(stride, "a quotient"),
    place: 0 as Size,
  }));
  const isKnown =
    typeof offset === "number" && leaves.every(({ size, stride }) => typeof mul(size, stride) === "number");
  let rest = offset;
  for (const leaf of leaves.toSorted((a, b) => (isKnown ? Number(b.stride) - Number(a.stride) : 0))) {
    if (leaf.stride === 0) continue;
    const above = operate("//", rest, leaf.stride);
    leaf.place = isKnown ? Math.max(0, Math.min(Number(above), Number(leaf.size) - 1)) : operate("%", above, leaf.size);
    if (isKnown) rest = sub(rest, mul(leaf.place, leaf.stride));
  }
  if (isKnown && rest !== 0)
    throw new LayoutError(`Dividing ${offset} by the strides of ${printLayout(layout)} gives no coordinate of it.`);
  let at = 0;
  return mapLeaves<Size, Size>(layout.shape, () => leaves[at++].place);
}

/** The modes at each `_` of the coordinate, and the offset of the rest. */
export function slice(layout: Layout, coordinate: Nested<Size | "_">): { layout: Layout; offset: Shape } {
  const offset = crd2idx(
    mapLeaves<Size | "_", Size>(coordinate, (place) => (place === "_" ? 0 : place)),
    layout,
  );
  const kept = (mode: Layout, place: Nested<Size | "_">): Layout[] =>
    isTuple(place) ? modesOf(mode).flatMap((inner, at) => kept(inner, place[at])) : place === "_" ? [mode] : [];
  return { layout: coordinate === "_" ? layout : joined(kept(layout, coordinate)), offset };
}
