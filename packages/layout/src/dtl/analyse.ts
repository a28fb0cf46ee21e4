/** What can be said of a view's offsets as a whole. A linear view is answered from its strides, at any size. */

import { fromLeaves, type Layout } from "../algebra/layout.ts";
import { coalesce } from "../algebra/operations.ts";
import { named, type Size, sub, termsOf } from "../size.ts";
import { countOf, offsetsOf, shapeOf } from "./offsets.ts";
import { outsOf, type View, withValues } from "./view.ts";

export interface Strided {
  readonly offset: number;
  /** For each axis of the view's shape. */
  readonly strides: readonly number[];
}

/** A field is missing where the view is neither linear nor small enough to go through. */
export interface Analysis {
  readonly length: number;
  readonly shape?: readonly number[];
  /** `null` for a view with no element. */
  readonly range?: { readonly least: number; readonly most: number } | null;
  readonly oneToOne?: boolean;
  /** The view's element `i` is at `offset + layout(i)`. `null` if no layout gives that. */
  readonly plain?: { readonly offset: number; readonly layout: Layout } | null;
}

const MOST_SEARCHED = 2 ** 23;

export function stridesOf(view: View): Strided | undefined {
  const [first, ...others] = outsOf(view);
  const isLinear = termsOf(first).every(
    ({ atoms }) => atoms.length === 0 || (atoms.length === 1 && atoms[0].kind === "name"),
  );
  const step = others.length > 0 ? sub(others[0], first) : 0;
  if (view.choice || !shapeOf(view) || !isLinear || typeof step !== "number") return undefined;
  if (others.some((out, at) => sub(out, first) !== step * (at + 1))) return undefined;
  const strideOf = (name: string): number =>
    Number(sub(withValues(first, new Map([[name, sub(named(name), -1)]])), first));
  const offset = Number(withValues(first, new Map<string, Size>(view.loops.map(({ name, start }) => [name, start]))));
  return { offset, strides: [...view.loops.map(({ name }) => strideOf(name)), ...(others.length > 0 ? [step] : [])] };
}

/** The coalesced layout that gives these offsets, if one does. */
function fitLayout(offsets: readonly number[]): Layout | undefined {
  const leaves: { size: number; stride: number }[] = [];
  for (let rest = offsets; rest.length > 1; ) {
    const level = rest;
    const stride = level[1] - level[0];
    const broken = level.findIndex((offset, at) => offset !== level[0] + at * stride);
    const size = broken < 0 ? level.length : broken;
    if (
      level.length % size !== 0 ||
      level.some((offset, at) => offset !== level[at - (at % size)] + (at % size) * stride)
    )
      return undefined;
    leaves.push({ size, stride });
    rest = level.filter((_, at) => at % size === 0);
  }
  return fromLeaves(leaves);
}

const areDistinct = (sorted: Float64Array): boolean =>
  sorted.every((offset, at) => at === 0 || offset !== sorted[at - 1]);

function analyseStrided(view: View, shape: readonly number[], { offset, strides }: Strided): Omit<Analysis, "length"> {
  const leaves = shape.map((size, axis) => ({ size, stride: strides[axis] })).reverse();
  const reach = (pick: (a: number, b: number) => number): number =>
    leaves.reduce((total, { size, stride }) => total + pick(0, (size - 1) * stride), offset);
  const range = { least: reach(Math.min), most: reach(Math.max) };
  const steps = leaves
    .filter(({ size }) => size > 1)
    .map(({ size, stride }) => ({ size, stride: Math.abs(stride) }))
    .sort((a, b) => a.stride - b.stride);
  const isNested = steps.every(
    ({ stride }, at) => stride > steps.slice(0, at).reduce((total, step) => total + (step.size - 1) * step.stride, 0),
  );
  const repeats =
    steps.some(({ stride }, at) => stride === 0 || stride === steps[at - 1]?.stride) ||
    countOf(shape) > range.most - range.least + 1;
  const searched = (): boolean | undefined =>
    countOf(shape) > MOST_SEARCHED ? undefined : areDistinct(Float64Array.from(offsetsOf(view)).sort());
  return {
    range,
    oneToOne: isNested || (!repeats && searched()),
    plain: { offset, layout: coalesce(fromLeaves(leaves)) },
  };
}

/** The view's params must be bound. */
export function analyseView(view: View): Analysis {
  const shape = shapeOf(view);
  const strided = stridesOf(view);
  const length = shape && countOf(shape);
  if (shape && length && strided) return { length, shape, ...analyseStrided(view, shape, strided) };
  if (length && length > MOST_SEARCHED) return { length, shape };
  const offsets = offsetsOf(view, MOST_SEARCHED);
  if (offsets.length === 0) return { length: 0, shape, range: null, oneToOne: true, plain: null };
  const sorted = Float64Array.from(offsets).sort();
  const layout = fitLayout(offsets);
  const range = { least: sorted[0], most: sorted[sorted.length - 1] };
  return {
    length: offsets.length,
    shape,
    range,
    oneToOne: areDistinct(sorted),
    plain: layout ? { offset: offsets[0], layout } : null,
  };
}

/** Whether every offset lies in a store of `size` elements. */
export const isInBounds = ({ range }: Analysis, size: number): boolean | undefined =>
  range === null || (range && range.least >= 0 && range.most < size);
