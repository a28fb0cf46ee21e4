/** Integer expressions as sums of products: the normal form that makes equal subscripts one node. */

import { type Expr, int, integerOf, isOp, memoised, raw } from "./node.ts";

export interface Monomial {
  readonly coefficient: bigint;
  /** In order of id, with repeats. None is a constant or a sum, unless a product was too big to multiply out. */
  readonly atoms: readonly Expr[];
}

/** No two terms have the same atoms, and no coefficient is 0. */
export type Polynomial = readonly Monomial[];

const MOST_TERMS = 24;
const MOST_DEGREE = 8;

function collect(terms: readonly Monomial[]): Polynomial {
  const byAtoms = new Map<string, Monomial>();
  for (const { coefficient, atoms } of terms) {
    const key = atoms.map((atom) => atom.id).join();
    byAtoms.set(key, { atoms, coefficient: BigInt.asIntN(64, coefficient + (byAtoms.get(key)?.coefficient ?? 0n)) });
  }
  return [...byAtoms.values()].filter((term) => term.coefficient !== 0n);
}

export const plus = (...parts: Polynomial[]): Polynomial => collect(parts.flat());

export function times(a: Polynomial, b: Polynomial): Polynomial {
  return collect(
    a.flatMap((left) =>
      b.map((right) => ({
        coefficient: left.coefficient * right.coefficient,
        atoms: [...left.atoms, ...right.atoms].sort((x, y) => x.id - y.id),
      })),
    ),
  );
}

export const number = (value: bigint): Polynomial => collect([{ coefficient: value, atoms: [] }]);
export const negated = (a: Polynomial): Polynomial => times(a, number(-1n));
export const minus = (a: Polynomial, b: Polynomial): Polynomial => plus(a, negated(b));

const degreeOf = (a: Polynomial): number => Math.max(0, ...a.map((term) => term.atoms.length));

export function multipliesOut(a: Polynomial, b: Polynomial): boolean {
  const [left, right] = [degreeOf(a), degreeOf(b)];
  return left === 0 || right === 0 || (a.length * b.length <= MOST_TERMS && left + right <= MOST_DEGREE);
}

export const polynomialOf: (expr: Expr) => Polynomial = memoised((expr) => {
  const value = integerOf(expr);
  if (value !== undefined) return number(value);
  if (isOp(expr, "neg")) return negated(polynomialOf(expr.args[0]));
  if (isOp(expr, "add") || isOp(expr, "sub") || isOp(expr, "mul")) {
    const [a, b] = expr.args.map(polynomialOf);
    if (expr.op !== "mul") return expr.op === "add" ? plus(a, b) : minus(a, b);
    if (multipliesOut(a, b)) return times(a, b);
  }
  return [{ coefficient: 1n, atoms: [expr] }];
});

/** Terms that change in the innermost loop come last, so that the sum before them can leave it. */
function termOrder(a: Monomial, b: Monomial): number {
  const depth = (term: Monomial): number => Math.max(-1, ...term.atoms.map((atom) => atom.free.at(-1)?.id ?? -1));
  const byAtoms = a.atoms.map((atom, at) => atom.id - (b.atoms[at]?.id ?? 0)).find((gap) => gap !== 0) ?? 0;
  return depth(a) - depth(b) || b.atoms.length - a.atoms.length || byAtoms;
}

export function fromPolynomial(polynomial: Polynomial): Expr {
  const terms = [...polynomial].sort(termOrder);
  const leading = terms.findIndex((term) => term.coefficient > 0n && term.atoms.length > 0);
  if (leading > 0) terms.unshift(...terms.splice(leading, 1));
  const product = (coefficient: bigint, atoms: readonly Expr[]): Expr =>
    (coefficient === 1n && atoms.length > 0 ? atoms : [int(coefficient), ...atoms]).reduce((a, b) =>
      raw("mul", "i64", [a, b]),
    );
  let sum: Expr | undefined;
  for (const { coefficient, atoms } of terms) {
    if (!sum) sum = product(coefficient, atoms);
    else if (coefficient < 0n) sum = raw("sub", "i64", [sum, product(-coefficient, atoms)]);
    else sum = raw("add", "i64", [sum, product(coefficient, atoms)]);
  }
  return sum ?? int(0);
}

/** `term / divisor`, if that is exact. */
export function divideTerm(term: Monomial, divisor: Monomial): Monomial | undefined {
  if (term.coefficient % divisor.coefficient !== 0n) return undefined;
  const atoms = [...term.atoms];
  for (const atom of divisor.atoms) {
    if (!atoms.includes(atom)) return undefined;
    atoms.splice(atoms.indexOf(atom), 1);
  }
  return { coefficient: term.coefficient / divisor.coefficient, atoms };
}

/** `quotient * divisor + rest`, where the divisor divides no term of the rest. */
export function divideTerms(a: Polynomial, divisor: Monomial): { quotient: Polynomial; rest: Polynomial } {
  return {
    quotient: a.flatMap((term) => divideTerm(term, divisor) ?? []),
    rest: a.filter((term) => !divideTerm(term, divisor)),
  };
}

/** `quotient * atom + rest`. */
export function byAtom(a: Polynomial, atom: Expr): { quotient: Polynomial; rest: Polynomial } {
  return divideTerms(a, { coefficient: 1n, atoms: [atom] });
}

export function atomsOf(a: Polynomial): Expr[] {
  return [...new Set(a.flatMap((term) => term.atoms))].sort((x, y) => x.id - y.id);
}

export function numberOf(a: Polynomial): bigint | undefined {
  return a.every((term) => term.atoms.length === 0) ? (a[0]?.coefficient ?? 0n) : undefined;
}

/** The greatest monomial that divides every term. */
export function commonFactor(terms: Polynomial): Monomial {
  const gcd = (a: bigint, b: bigint): bigint => (b === 0n ? (a < 0n ? -a : a) : gcd(b, a % b));
  const atoms = [...new Set(terms[0].atoms)].filter((atom) => terms.every((term) => term.atoms.includes(atom)));
  return { coefficient: terms.reduce((all, term) => gcd(all, term.coefficient), 0n), atoms };
}
