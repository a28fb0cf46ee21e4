/** The functions and operators of the algebra's text. */

import { LayoutError } from "../scanner.ts";
import { mul, operate, type Size, sub } from "../size.ts";
import {
  cosize,
  fromLeaves,
  identity,
  idx2crd,
  integerStride,
  isBasis,
  isTuple,
  type Layout,
  leavesOf,
  makeLayout,
  modesOf,
  naturalCoordinate,
  type Shape,
  type Stride,
  scaled,
  sizeOf,
  slice,
  sumOfSteps,
} from "./layout.ts";
import {
  coalesce,
  complement,
  composition,
  leftInverse,
  logicalDivide,
  logicalProduct,
  pairedProduct,
  regrouped,
  rightInverse,
  type Tiler,
} from "./operations.ts";
import { applySwizzle, makeSwizzle, offsetAt, plainLayoutOf, type Swizzled, swizzled } from "./swizzle.ts";
import {
  asAnyLayout,
  asLayout,
  asNumber,
  asShape,
  asSize,
  asSlicer,
  asStride,
  asStrides,
  asTiler,
  is,
  printValue,
  type Value,
  wrongKind,
} from "./value.ts";

/** Gives an argument as one kind of value, and a fault in that the argument's place. */
export interface Arguments {
  readonly count: number;
  as<T>(position: number, convert: (value: Value) => T): T;
}

type Definition = readonly [least: number, most: number, run: (given: Arguments) => Value];

const MOST_SEARCHED = 2 ** 16;

const isAnyLayout = (value: Value): value is Layout | Swizzled => is("layout", value) || is("swizzled", value);
const shapeOf = (value: Value): Shape => (isAnyLayout(value) ? plainLayoutOf(value).shape : asShape(value));
const depthOf = (shape: Shape): number => (isTuple(shape) ? 1 + Math.max(0, ...shape.map(depthOf)) : 0);
const integerWith =
  (what: string) =>
  (value: Value): Size =>
    integerStride(asStride(value), what);

/** An operation on coordinates leaves a swizzle outside as it is. */
function within(outer: Layout | Swizzled, change: (layout: Layout) => Layout): Value {
  return outer.kind === "layout" ? change(outer) : { ...outer, layout: change(outer.layout) };
}

function swizzledCosize(given: Swizzled): Size {
  const count = sizeOf(given.layout.shape);
  if (typeof count !== "number" || typeof cosize(given.layout) !== "number") return "?";
  if (count > MOST_SEARCHED)
    throw new LayoutError(`The cosize of a swizzled layout is found for up to ${MOST_SEARCHED} elements.`);
  return Array.from({ length: count }, (_, at) => Number(offsetAt(given, at))).reduce((a, b) => Math.max(a, b)) + 1;
}

function sliced(given: Arguments): Value {
  const first = given.as(0, isAnyLayout) ? 0 : 1;
  const whole = given.as(first, asAnyLayout);
  const { layout, offset } = slice(plainLayoutOf(whole), given.as(1 - first, asSlicer));
  return whole.kind === "layout" ? layout : { ...whole, layout, offset: whole.offset + asNumber(offset) };
}

function composed(given: Arguments): Value {
  const outer = given.as(0, (value) => (is("swizzle", value) ? value : asAnyLayout(value)));
  if (outer.kind !== "swizzle") return within(outer, (layout) => composition(layout, given.as(1, asTiler)));
  return swizzled(outer, 0, given.as(1, asLayout));
}

/** `swizzle(bits, base, shift)`, and with one more argument, that applied to an offset or a layout. */
function swizzle(given: Arguments): Value {
  const made =
    given.count === 2
      ? given.as(0, (value) => (is("swizzle", value) ? value : wrongKind("a swizzle", value)))
      : makeSwizzle(given.as(0, asNumber), given.as(1, asNumber), given.as(2, asNumber));
  if (given.count === 3) return made;
  return given.as(given.count - 1, (value) =>
    is("layout", value) ? swizzled(made, 0, value) : applySwizzle(made, integerWith("the bits of an integer")(value)),
  );
}

const layoutAt = (given: Arguments, at: number): Layout | Swizzled =>
  given.count > at + 1
    ? makeLayout(given.as(at, asShape), given.as(at + 1, asStrides))
    : given.as(at, (value) => (isAnyLayout(value) ? value : makeLayout(asShape(value))));

const onShape = (run: (shape: Shape) => Value): Definition => [1, 1, (given) => run(given.as(0, shapeOf))];
const onLayout = (run: (layout: Layout) => Value): Definition => [1, 1, (given) => run(given.as(0, asLayout))];
const dividing = (run: (layout: Layout, tiler: Tiler) => Layout): Definition => [
  2,
  2,
  (given) => within(given.as(0, asAnyLayout), (layout) => run(layout, given.as(1, asTiler))),
];
const pairing = (raked: boolean): Definition => [
  2,
  2,
  (given) => within(given.as(0, asAnyLayout), (block) => pairedProduct(block, asLayout(layoutAt(given, 1)), raked)),
];
const onIntegers = (op: Parameters<typeof operate>[0], what: string): Definition => [
  2,
  2,
  (given) => operate(op, given.as(0, integerWith(what)), given.as(1, integerWith(what))),
];

const tilings = (name: string, logical: (layout: Layout, tiler: Tiler) => Layout): Record<string, Definition> =>
  Object.fromEntries(
    Object.entries({ logical, ...regrouped(logical) }).map(([form, run]) => [`${form}_${name}`, dividing(run)]),
  );

export const FUNCTIONS: Readonly<Record<string, Definition>> = {
  make_layout: [1, 2, (given) => layoutAt(given, 0)],
  identity: onShape(identity),
  shape: onShape((shape) => shape),
  stride: onLayout(({ stride }) => stride),
  rank: onShape((shape) => modesOf(makeLayout(shape)).length),
  depth: onShape(depthOf),
  size: onShape(sizeOf),
  cosize: [
    1,
    1,
    (given) => given.as(0, (value) => (is("swizzled", value) ? swizzledCosize(value) : cosize(asLayout(value)))),
  ],
  flatten: [1, 1, (given) => within(given.as(0, asAnyLayout), (layout) => fromLeaves(leavesOf(layout)))],
  crd2idx: [2, 3, (given) => offsetAt(layoutAt(given, 1), given.as(0, asShape))],
  idx2crd: [
    2,
    3,
    (given) => {
      const offset = given.as(0, asSize);
      if (given.count === 2 && !given.as(1, isAnyLayout)) return naturalCoordinate(offset, given.as(1, asShape));
      const layout = layoutAt(given, 1);
      return idx2crd(
        layout.kind === "layout" ? offset : sub(applySwizzle(layout.swizzle, offset), layout.offset),
        plainLayoutOf(layout),
      );
    },
  ],
  slice: [2, 2, sliced],
  coalesce: [
    1,
    2,
    (given) =>
      within(given.as(0, asAnyLayout), (layout) => coalesce(layout, given.count > 1 ? given.as(1, asTiler) : layout)),
  ],
  composition: [2, 2, composed],
  complement: [1, 2, (given) => complement(given.as(0, asLayout), given.count > 1 ? sizeOf(given.as(1, shapeOf)) : 1)],
  left_inverse: onLayout(leftInverse),
  right_inverse: onLayout(rightInverse),
  ...tilings("divide", logicalDivide),
  ...tilings("product", logicalProduct),
  blocked_product: pairing(false),
  raked_product: pairing(true),
  swizzle: [2, 4, swizzle],
  ceil_div: [2, 2, (given) => divided("ceil_div", given.as(0, asStride), given.as(1, asStride))],
  mod: onIntegers("%", "a remainder"),
  min: onIntegers("min", "an order"),
  max: onIntegers("max", "an order"),
};

function divided(op: "//" | "ceil_div", left: Stride, right: Stride): Stride {
  if (isBasis(right)) throw new LayoutError(`Nothing can be divided by the basis ${printValue(right)}.`);
  return isBasis(left) ? { ...left, coefficient: operate(op, left.coefficient, right) } : operate(op, left, right);
}

function plus(left: Stride, right: Stride): Value {
  if (!isBasis(left) || !isBasis(right) || left.modes.join() !== right.modes.join()) return sumOfSteps([left, right]);
  return { ...left, coefficient: asSize(sumOfSteps([left.coefficient, right.coefficient])) };
}

/** An operand in brackets reads as a tuple of one, which here is the operand itself. */
const bare = (value: Value): Stride => (isTuple(value) && value.length === 1 ? bare(value[0]) : asStride(value));

function equal(left: Value, right: Value): Value {
  if (isBasis(left) !== isBasis(right)) return false;
  if (`${printValue(left)}${printValue(right)}`.includes("?")) return "?";
  return printValue(left) === printValue(right);
}

export function applyOperator(op: string, a: Value, b: Value): Value {
  if (op === "==" || op === "!=") {
    const verdict = equal(a, b);
    return verdict === "?" ? verdict : verdict === (op === "==");
  }
  const [left, right] = [bare(a), bare(b)];
  if (op === "+" || op === "-") return plus(left, scaled(right, op === "+" ? 1 : -1));
  if (op === "/" || op === "//") return divided("//", left, right);
  if (op === "%") return operate("%", integerStride(left, "a remainder"), integerStride(right, "a remainder"));
  if (op === "*") {
    if (isBasis(left) && isBasis(right)) throw new LayoutError("A basis cannot be multiplied by a basis.");
    return isBasis(right) ? scaled(right, asSize(left)) : scaled(left, right);
  }
  const lead = mul(sub(integerStride(left, "an order"), integerStride(right, "an order")), op.startsWith(">") ? 1 : -1);
  return typeof lead === "number" ? lead >= (op.endsWith("=") ? 0 : 1) : "?";
}
