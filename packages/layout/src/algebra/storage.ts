/**
 * The tensor that holds data in a layout: its axes, and which parts of a coordinate move along each.
 *
 *   (K,(32,?)):(32,(1,32*K)) over [K, N]   →   [N // 32, K, 32] at [n // 32, k, n % 32]
 */

import { LayoutError } from "../scanner.ts";
import {
  add,
  atomOf,
  fromAtom,
  mul,
  operate,
  product,
  type Size,
  same,
  sub,
  substitute,
  sum,
  termsOf,
} from "../size.ts";
import { isBasis, type Layout, leavesOf, modesOf, printLayout, printStride, type Stride } from "./layout.ts";
import { fieldsOf, plainLayoutOf, type Swizzle, type Swizzled } from "./swizzle.ts";

/** The part `subscript // below % size` of one subscript. The last of a mode takes no remainder. */
export interface Digit {
  readonly mode: number;
  readonly below: Size;
  readonly size: Size;
  readonly isLast: boolean;
}

export interface StoredAxis {
  readonly size: Size;
  readonly steps: readonly { readonly digit: Digit; readonly stride: Size }[];
}

export interface Storage {
  readonly axes: readonly StoredAxis[];
  /** How many subscripts each mode can take. */
  readonly modes: readonly Size[];
  /** Each size `whole // part` of the layout, which must come out exactly. */
  readonly quotients: readonly { readonly whole: Size; readonly part: Size }[];
  /** It permutes the row-major positions of the last `count` axes. */
  readonly swizzle?: { readonly swizzle: Swizzle; readonly count: number };
}

type Step = { digit: Digit; stride: Stride };

function digitsOf(layout: Layout, shape: readonly Size[]): Step[] {
  const modes = modesOf(layout);
  if (modes.length !== shape.length) {
    throw new LayoutError(
      `The layout has ${modes.length} modes, and the tensor ${shape.length} axes. Give it one mode for each.`,
    );
  }
  return modes.flatMap((part, mode) => {
    const leaves = leavesOf(part);
    const known = leaves.flatMap(({ size }) => (size === "?" ? [] : size));
    if (known.length < leaves.length - 1)
      throw new LayoutError(`Only one size of the mode ${printLayout(part)} may be \`?\`.`);
    const sizes = leaves.map(({ size }) => (size === "?" ? operate("//", shape[mode], product(known)) : size));
    return leaves.map(({ stride }, at) => {
      const step = isBasis(stride) ? stride.coefficient : stride;
      if (step === "?")
        throw new LayoutError(
          "A stride may not be `?` here. Write it in the spec's sizes, or as a basis such as `1E0`.",
        );
      if (termsOf(step).every(({ coefficient }) => coefficient < 0) && step !== 0)
        throw new LayoutError("A stride may not be negative here.");
      return {
        digit: { mode, below: product(sizes.slice(0, at)), size: sizes[at], isLast: at === leaves.length - 1 },
        stride,
      };
    });
  });
}

/** One axis for each step, the longest stride first, if together they leave no gap. */
function compactAxes(steps: StoredAxis["steps"], exact: (size: Size) => Size): StoredAxis[] | undefined {
  const left = steps.toSorted((a, b) => Number(b.digit.size === 1) - Number(a.digit.size === 1));
  const axes: StoredAxis[] = [];
  for (let reach: Size = 1; left.length > 0; ) {
    const at = left.findIndex(({ stride }) => same(exact(stride), reach));
    if (at < 0) return left.every(({ digit }) => digit.size === 1) ? axes : undefined;
    const [{ digit }] = left.splice(at, 1);
    axes.unshift({ size: digit.size, steps: [{ digit, stride: 1 }] });
    reach = mul(reach, exact(digit.size));
  }
  return axes;
}

const spanning = (steps: StoredAxis["steps"]): StoredAxis => ({
  size: add(sum(steps.map(({ digit, stride }) => mul(sub(digit.size, 1), stride))), 1),
  steps,
});

function basisAxes(steps: readonly Step[]): StoredAxis[] {
  const bases = steps.map(({ digit, stride }) => {
    if (isBasis(stride) && stride.modes.length === 1)
      return { digit, stride: stride.coefficient, axis: stride.modes[0] };
    throw new LayoutError(
      `Beside a basis, each stride must name one axis, as \`1E0\` does. ${printStride(stride)} does not.`,
    );
  });
  return Array.from({ length: Math.max(...bases.map(({ axis }) => axis)) + 1 }, (_, at) =>
    spanning(bases.filter(({ axis }) => axis === at)),
  );
}

function swizzledAxes({ swizzle, offset }: Swizzled, axes: readonly StoredAxis[]): Storage["swizzle"] {
  const period = 2 ** fieldsOf(swizzle).span;
  const holds = (count: number): boolean =>
    operate("%", product(axes.slice(-count).map(({ size }) => size)), period) === 0;
  const count = axes.map((_, at) => at + 1).find(holds);
  if (offset !== 0) throw new LayoutError("The offset of a swizzle must be 0 here.");
  if (count === undefined)
    throw new LayoutError(
      `The swizzle permutes runs of ${period} elements, so the layout must be made of whole such runs.`,
    );
  return { swizzle, count };
}

export function storageOf(given: Layout | Swizzled, shape: readonly Size[]): Storage {
  const steps = digitsOf(plainLayoutOf(given), shape);
  const atoms = steps.flatMap(({ digit }) => atomOf(digit.size) ?? []);
  const exacts = atoms.flatMap((atom) => (atom.kind === "operation" && atom.op === "//" ? atom : []));
  // Where `N // 32` is exact, `N` is 32 of it.
  const exact = (size: Size): Size =>
    substitute(size, (atom) => {
      const quotient = exacts.find(({ left }) => atomOf(left)?.text === atom.text);
      return quotient ? mul(quotient.right, fromAtom(quotient)) : fromAtom(atom);
    });
  const plain = steps.flatMap(({ digit, stride }) => (isBasis(stride) ? [] : { digit, stride }));
  const axes = plain.length < steps.length ? basisAxes(steps) : (compactAxes(plain, exact) ?? [spanning(plain)]);
  const modes = shape.map((size, mode) => {
    const whole = product(steps.flatMap(({ digit }) => (digit.mode === mode ? digit.size : [])));
    return same(exact(whole), exact(size)) ? size : whole;
  });
  const quotients = exacts.map(({ left, right }) => ({ whole: left, part: right }));
  return { axes, modes, quotients, swizzle: given.kind === "swizzled" ? swizzledAxes(given, axes) : undefined };
}
