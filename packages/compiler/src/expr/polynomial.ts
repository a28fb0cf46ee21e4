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

function sameAtoms(a: readonly Expr[], b: readonly Expr[]): boolean {
  if (a.length !== b.length) return false;
  for (let at = 0; at < a.length; at++) if (a[at] !== b[at]) return false;
  return true;
}

/** Adds a term to a polynomial in the making. The prover spends most of its time here, so it builds no keys. */
function include(terms: Monomial[], coefficient: bigint, atoms: readonly Expr[]): void {
  let at = 0;
  while (at < terms.length && !sameAtoms(terms[at].atoms, atoms)) at++;
  const sum = at < terms.length ? terms[at].coefficient + coefficient : coefficient;
  terms[at] = { coefficient: BigInt.asIntN(64, sum), atoms };
}

const withoutZeros = (terms: readonly Monomial[]): Polynomial => terms.filter((term) => term.coefficient !== 0n);

export function plus(first: Polynomial, ...others: Polynomial[]): Polynomial {
  const terms = first.slice();
  for (const part of others) for (const term of part) include(terms, term.coefficient, term.atoms);
  return withoutZeros(terms);
}

const byId = (x: Expr, y: Expr): number => x.id - y.id;

export function times(a: Polynomial, b: Polynomial): Polynomial {
  const terms: Monomial[] = [];
  for (const { coefficient, atoms } of a) {
    for (const right of b) {
      const both =
        atoms.length === 0 ? right.atoms : right.atoms.length === 0 ? atoms : atoms.concat(right.atoms).sort(byId);
      include(terms, coefficient * right.coefficient, both);
    }
  }
  return withoutZeros(terms);
}

export const number = (value: bigint): Polynomial =>
  withoutZeros([{ coefficient: BigInt.asIntN(64, value), atoms: [] }]);
export const negated = (a: Polynomial): Polynomial =>
  a.map(({ coefficient, atoms }) => ({ coefficient: BigInt.asIntN(64, -coefficient), atoms }));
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
  if (divisor.atoms.length > 0 && !term.atoms.includes(divisor.atoms[0])) return undefined;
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
  const [quotient, rest]: Monomial[][] = [[], []];
  for (const term of a) {
    const divided = divideTerm(term, divisor);
    if (divided) quotient.push(divided);
    else rest.push(term);
  }
  return { quotient, rest };
}

/** `quotient * atom + rest`. */
export function byAtom(a: Polynomial, atom: Expr): { quotient: Polynomial; rest: Polynomial } {
  return divideTerms(a, { coefficient: 1n, atoms: [atom] });
}

export function atomsOf(a: Polynomial): Expr[] {
  const atoms: Expr[] = [];
  for (const term of a) for (const atom of term.atoms) if (!atoms.includes(atom)) atoms.push(atom);
  return atoms.sort(byId);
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
