/**
 * The ways to compute an offset from two-input units. They differ in depth, and in the constants that they need.
 *
 *   8 * i + 8 * j + k   →   (8 * i + 8 * j) + k,   or   8 * (i + j) + k
 */

import type { Tree } from "../dtl/view.ts";
import { type Atom, fromTerms, type Size, type Term, termsOf } from "../size.ts";

/** `key` is equal for equal circuits. An input is a number, a loop, an array's element or a param. */
export type Circuit = { readonly key: string; readonly depth: number } & (
  | { readonly kind: "input"; readonly value: number | Atom }
  | { readonly kind: "add" | "multiply" | "subtract"; readonly operands: readonly [Circuit, Circuit] }
);

const KINDS = { "+": "add", "-": "subtract", "*": "multiply" } as const;

const input = (value: number | Atom): Circuit => ({
  kind: "input",
  value,
  key: typeof value === "number" ? String(value) : value.text,
  depth: 0,
});

function unit(op: keyof typeof KINDS, a: Circuit, b: Circuit): Circuit {
  return { kind: KINDS[op], operands: [a, b], key: `(${a.key}${op}${b.key})`, depth: Math.max(a.depth, b.depth) + 1 };
}

/** Joins the two shallowest parts, over and over. A `chain` takes the parts one at a time instead. */
function combined(op: "+" | "*", parts: readonly Circuit[], chain: boolean): Circuit {
  const pending = parts.toSorted((a, b) => a.depth - b.depth);
  if (chain) return pending.reduce((a, b) => unit(op, a, b));
  while (pending.length > 1) {
    const [a, b] = pending.splice(0, 2);
    pending.push(unit(op, a, b));
    pending.sort((x, y) => x.depth - y.depth);
  }
  return pending[0];
}

interface Style {
  readonly chain: boolean;
  /** Whether what several terms share is multiplied in once. */
  readonly factors: boolean;
  /** Whether a negative number is a constant of its own, where otherwise its term is subtracted. */
  readonly wraps: boolean;
}

interface Signed {
  readonly circuit: Circuit;
  readonly negative: boolean;
}

function ofTerm({ coefficient, atoms }: Term, style: Style): Signed {
  const negative = coefficient < 0 && !style.wraps;
  const scale = negative ? -coefficient : coefficient;
  return {
    negative,
    circuit: combined("*", [...(scale === 1 && atoms.length > 0 ? [] : [scale]), ...atoms].map(input), false),
  };
}

/** The factor that most terms have, if two do: an atom, or the magnitude of a coefficient. */
function sharedFactor(terms: readonly Term[]): { factor: number | Atom; sharers: Term[] } | undefined {
  const has = (term: Term, factor: number | Atom): boolean =>
    typeof factor === "number"
      ? Math.abs(term.coefficient) === factor
      : term.atoms.some(({ text }) => text === factor.text);
  const factors = terms.flatMap(({ coefficient, atoms }) => [
    ...atoms,
    ...(Math.abs(coefficient) === 1 ? [] : [Math.abs(coefficient)]),
  ]);
  const found = factors.map((factor) => ({ factor, sharers: terms.filter((term) => has(term, factor)) }));
  return found.filter(({ sharers }) => sharers.length > 1).sort((a, b) => b.sharers.length - a.sharers.length)[0];
}

function partsOf(terms: readonly Term[], style: Style): Signed[] {
  const shared = style.factors ? sharedFactor(terms) : undefined;
  if (!shared) return terms.map((term) => ofTerm(term, style));
  const { factor, sharers } = shared;
  const divided = sharers.map(({ coefficient, atoms }) =>
    typeof factor === "number"
      ? { coefficient: coefficient / factor, atoms }
      : {
          coefficient,
          atoms: atoms.toSpliced(
            atoms.findIndex(({ text }) => text === factor.text),
            1,
          ),
        },
  );
  const circuit = unit("*", input(factor), ofSize(fromTerms(divided), style));
  return [
    { circuit, negative: false },
    ...partsOf(
      terms.filter((term) => !sharers.includes(term)),
      style,
    ),
  ];
}

function ofSize(size: Size, style: Style): Circuit {
  const parts = partsOf(termsOf(size), style);
  const [added, taken] = [false, true].map((negative) =>
    parts.filter((part) => part.negative === negative).map(({ circuit }) => circuit),
  );
  const sum = added.length > 0 ? combined("+", added, style.chain) : input(0);
  return taken.length > 0 ? unit("-", sum, combined("+", taken, style.chain)) : sum;
}

const PLAIN: Style = { chain: false, factors: false, wraps: true };
const asWritten = (tree: Tree): Circuit =>
  tree.kind === "leaf" ? ofSize(tree.value, PLAIN) : unit(tree.op, asWritten(tree.left), asWritten(tree.right));

/** The circuit as written comes last, since it has had the least folded. */
export function circuitsOf(tree: Tree): Circuit[] {
  const both = [false, true];
  const styles = both.flatMap((wraps) => both.flatMap((factors) => both.map((chain) => ({ wraps, factors, chain }))));
  const circuits = [...styles.map((style) => ofSize(tree.value, style)), asWritten(tree)];
  return [...new Map(circuits.map((circuit) => [circuit.key, circuit])).values()];
}

/** Each distinct part of the circuit once. */
export function partsIn(circuit: Circuit, found = new Map<string, Circuit>()): Circuit[] {
  if (!found.has(circuit.key) && circuit.kind !== "input")
    for (const operand of circuit.operands) partsIn(operand, found);
  return [...found.set(circuit.key, circuit).values()];
}
