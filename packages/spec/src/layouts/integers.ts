/** Integer terms, for the subscripts and sizes that layouts and views give rise to. */

import { isDeepStrictEqual } from "node:util";
import { type Atom, type Size, termsOf } from "@einkorn/layout";
import { apply, literal } from "../check/promotion.ts";
import type { Primitive, Term } from "../operator.ts";

export const whole = (value: number): Term => literal(BigInt(value));
const is = (term: Term, value: bigint): boolean => term.kind === "literal" && term.value === value;

export const plus = (a: Term, b: Term): Term => (is(a, 0n) ? b : is(b, 0n) ? a : apply("add", "i64", a, b));
export const times = (a: Term, b: Term): Term => (is(a, 1n) ? b : is(b, 1n) ? a : apply("mul", "i64", a, b));
export const over = (a: Term, b: Term): Term => (is(b, 1n) ? a : apply("floordiv", "i64", a, b));
export const modulo = (a: Term, b: Term): Term => apply("mod", "i64", a, b);
export const productOf = (terms: readonly Term[]): Term => terms.reduce(times, whole(1));
export const compare = (op: Primitive, a: Term, b: Term): Term => apply(op, "bool", a, b);

export const indexNames = (rank: number): string[] => Array.from({ length: rank }, (_, axis) => `i${axis}`);
export const indexTerm = (name: string): Term => ({ kind: "index", type: "i64", name });

/** The subscripts in the shape `to` of the element that has the same row-major position in the shape `from`. */
export function reshapedSubscripts(subscripts: readonly Term[], from: readonly Term[], to: readonly Term[]): Term[] {
  const unit = from.findIndex((size) => is(size, 1n));
  if (unit >= 0) return reshapedSubscripts(subscripts.toSpliced(unit, 1), from.toSpliced(unit, 1), to);
  const added = to.findIndex((size) => is(size, 1n));
  if (added >= 0) return reshapedSubscripts(subscripts, from, to.toSpliced(added, 1)).toSpliced(added, 0, whole(0));
  // An axis that both shapes start or end with keeps its subscript.
  if (from.length > 0 && isDeepStrictEqual(from[0], to[0]))
    return [subscripts[0], ...reshapedSubscripts(subscripts.slice(1), from.slice(1), to.slice(1))];
  if (from.length > 0 && isDeepStrictEqual(from.at(-1), to.at(-1))) {
    return [
      ...reshapedSubscripts(subscripts.slice(0, -1), from.slice(0, -1), to.slice(0, -1)),
      ...subscripts.slice(-1),
    ];
  }
  const position = subscripts.reduce(
    (sofar, subscript, axis) => plus(axis === 0 ? sofar : times(sofar, from[axis]), subscript),
    whole(0),
  );
  let rest = position;
  const reversed = to.toReversed().map((size, at) => {
    const subscript = at === to.length - 1 ? rest : modulo(rest, size);
    rest = over(rest, size);
    return subscript;
  });
  return reversed.reverse();
}

const PRIMITIVES = { "//": "floordiv", "%": "mod", min: "min", max: "max" } as const;

export function termOfSize(size: Size, resolve: (name: string) => Term): Term {
  const ofAtom = (atom: Atom): Term => {
    if (atom.kind !== "operation") return resolve(atom.text);
    const [left, right] = [atom.left, atom.right].map((operand) => termOfSize(operand, resolve));
    return atom.op === "ceil_div"
      ? over(plus(plus(left, right), whole(-1)), right)
      : apply(PRIMITIVES[atom.op], "i64", left, right);
  };
  return termsOf(size)
    .map(({ coefficient, atoms }) => productOf([whole(coefficient), ...atoms.map(ofAtom)]))
    .reduce(plus, whole(0));
}
