/** A view: a sequence of offsets into a backing store, as one perfect loop nest. Constants are folded away. */

import { LayoutError, type Span } from "../scanner.ts";
import { add, mul, namesIn, type Size, sub, substitute } from "../size.ts";

export type Operator = "+" | "-" | "*";

/** An expression as it was written, with the parts that are numbers folded. */
export type Tree =
  | { readonly kind: "leaf"; readonly value: Size }
  | { readonly kind: "node"; readonly op: Operator; readonly left: Tree; readonly right: Tree; readonly value: Size };

export interface Loop {
  readonly name: string;
  readonly start: Size;
  readonly stop: Size;
  readonly at: Span;
}

/** The test that picks an arm, and the loops that it reads. With `switch`, the loop's value is the arm's number. */
export interface Choice {
  readonly test: "<" | "<=" | "isEven" | "isEdge" | "||" | "&&" | "pad" | "switch";
  readonly loops: readonly string[];
  readonly at: Span;
}

export interface View {
  readonly params: readonly { readonly name: string; readonly fallback?: Size }[];
  readonly arrays: ReadonlyMap<string, readonly number[]>;
  /** Outermost first. */
  readonly loops: readonly Loop[];
  readonly choice?: Choice;
  /** Each has the same number of `out` statements. The first of an `if` is taken where its test holds. */
  readonly arms: readonly (readonly Tree[])[];
}

export const LIMITS = { loops: 15, outs: 1024, arrayLength: 4096, operations: 1000 } as const;

export const leaf = (value: Size): Tree => ({ kind: "leaf", value });

export function node(op: Operator, left: Tree, right: Tree): Tree {
  const value = { "+": add, "-": sub, "*": mul }[op](left.value, right.value);
  if (typeof value === "number") return leaf(value);
  const neutral = op === "*" ? 1 : 0;
  if (right.value === neutral) return left;
  return left.value === neutral && op !== "-" ? right : { kind: "node", op, left, right, value };
}

export const loopNamed = ({ loops }: Pick<View, "loops">, name: string): Loop =>
  loops.find((loop) => loop.name === name) as Loop;
export const extentOf = ({ start, stop }: Loop): Size => sub(stop, start);
export const outsOf = (view: View): Size[] => view.arms.flat().map(({ value }) => value);

/** The first loop whose range depends on another loop. */
export function raggedLoop({ loops }: View): Loop | undefined {
  return loops.find(({ start, stop }) =>
    [start, stop].flatMap(namesIn).some((name) => loops.some((loop) => loop.name === name)),
  );
}

/** The view with every size changed. */
export function mapSizes(view: View, change: (size: Size) => Size): View {
  const inTree = (tree: Tree): Tree =>
    tree.kind === "leaf" ? leaf(change(tree.value)) : node(tree.op, inTree(tree.left), inTree(tree.right));
  return {
    ...view,
    loops: view.loops.map((loop) => ({ ...loop, start: change(loop.start), stop: change(loop.stop) })),
    arms: view.arms.map((arm) => arm.map(inTree)),
  };
}

export const withValues = (size: Size, values: ReadonlyMap<string, Size>): Size =>
  substitute(size, (atom) => (atom.kind === "name" ? values.get(atom.text) : undefined));

/** The value of each param that is given or has a default. With `all`, one that has neither is a fault. */
export function paramValues(view: View, given: Readonly<Record<string, number>>, all: boolean): Map<string, Size> {
  const names = view.params.map(({ name }) => name);
  const values = new Map<string, Size>();
  for (const [name, value] of Object.entries(given)) {
    if (!names.includes(name))
      throw new LayoutError(`The view has no param \`${name}\`. It has: ${names.join(", ") || "none"}.`);
    if (!Number.isSafeInteger(value))
      throw new LayoutError(`The param \`${name}\` must be a whole number, not ${value}.`);
    values.set(name, value);
  }
  const missing = view.params
    .filter(({ name, fallback }) => !values.has(name) && fallback === undefined)
    .map(({ name }) => name);
  if (all && missing.length > 0) throw new LayoutError(`The view needs a value for ${missing.join(", ")}.`);
  for (const { name, fallback } of all ? view.params : [])
    if (!values.has(name)) values.set(name, withValues(fallback ?? 0, values));
  return values;
}

/** The view with numbers in place of the params that are given, or with `all`, of every param. */
export function bindParams(view: View, given: Readonly<Record<string, number>>, all = true): View {
  const values = paramValues(view, given, all);
  const params = view.params
    .filter(({ name }) => !values.has(name))
    .map(({ name, fallback }) =>
      fallback === undefined ? { name } : { name, fallback: withValues(fallback, values) },
    );
  return checked({ ...mapSizes(view, (size) => withValues(size, values)), params });
}

/** Each array and the loop that indexes it. */
export function arrayReads(sizes: readonly Size[]): { array: string; index: string }[] {
  const atoms = sizes.flatMap((size) => (typeof size === "object" ? size.terms.flatMap((term) => term.atoms) : []));
  const reads = atoms.flatMap((atom) => (atom.kind === "element" ? [[atom.text, atom] as const] : []));
  return [...new Map(reads).values()];
}

/** The loops whose values number something, each with how many there are of that. */
export function countedLoops(view: View): { loop: Loop; count: number; what: string }[] {
  const sizes = [...outsOf(view), ...view.loops.flatMap(({ start, stop }) => [start, stop])];
  const arrays = arrayReads(sizes).map(({ array, index }) => ({
    loop: loopNamed(view, index),
    count: view.arrays.get(array)?.length ?? 0,
    what: `\`${array}\` has too few elements`,
  }));
  const [switched] = view.choice?.test === "switch" ? view.choice.loops : [];
  const cases = switched
    ? [{ loop: loopNamed(view, switched), count: view.arms.length, what: "The `switch` has too few cases" }]
    : [];
  return [...arrays, ...cases];
}

/** Refuses what known bounds show to be wrong. */
export function checked(view: View): View {
  for (const { loop, count, what } of countedLoops(view)) {
    const { name, start, stop, at } = loop;
    if (typeof stop === "number" && stop > count && !(typeof start === "number" && start >= stop)) {
      throw new LayoutError(
        `${what}: there are ${count}, and \`${name}\` runs to ${stop - 1}.`,
        what.includes("switch") ? view.choice?.at : at,
      );
    }
  }
  for (const { name, start, at } of [
    ...countedLoops(view).map(({ loop }) => loop),
    ...(view.choice?.loops ?? []).map((each) => loopNamed(view, each)),
  ]) {
    if (typeof start === "number" && start < 0)
      throw new LayoutError(`\`${name}\` is tested or indexes an array, so it may not start below 0.`, at);
  }
  return view;
}
