/**
 * Integers that may be known only at run time: polynomials in names, or `?`, of which nothing is known.
 *
 *   (M - 1) + (N - 1) * M + 1   →   M*N
 */

import { LayoutError } from "./scanner.ts";

type Operation = "//" | "%" | "ceil_div" | "min" | "max";

/** `text` tells atoms apart. */
export type Atom = { readonly text: string } & (
  | { readonly kind: "name" }
  | { readonly kind: "element"; readonly array: string; readonly index: string }
  | { readonly kind: "operation"; readonly op: Operation; readonly left: Size; readonly right: Size }
);

export interface Term {
  readonly coefficient: number;
  /** In the order of their texts, with repeats. */
  readonly atoms: readonly Atom[];
}

export type Size = number | "?" | { readonly kind: "polynomial"; readonly terms: readonly Term[] };

const MOST_TERMS = 256;
const MOST_DEGREE = 32;
const LONGEST_ATOM = 2000;

function checked(value: number): number {
  if (Number.isSafeInteger(value)) return value + 0;
  throw new LayoutError("A number here passes 2^53.");
}

const keyOf = ({ atoms }: Term): string => atoms.map(({ text }) => text).join("*");
const byText = (a: Atom, b: Atom): number => (a.text < b.text ? -1 : Number(a.text > b.text));

export function termsOf(size: Size): readonly Term[] {
  if (size === "?") throw new LayoutError("This needs a number or a name in place of `?`.");
  return typeof size === "number" ? (size === 0 ? [] : [{ coefficient: size, atoms: [] }]) : size.terms;
}

export function fromTerms(given: readonly Term[]): Size {
  const sums = new Map<string, Term>();
  for (const term of given) {
    const coefficient = checked(term.coefficient + (sums.get(keyOf(term))?.coefficient ?? 0));
    sums.set(keyOf(term), { coefficient, atoms: term.atoms });
  }
  const terms = [...sums.values()].filter(({ coefficient }) => coefficient !== 0);
  if (terms.length > MOST_TERMS || terms.some(({ atoms }) => atoms.length > MOST_DEGREE)) {
    throw new LayoutError(`Multiplied out, this has more than ${MOST_TERMS} terms, or ${MOST_DEGREE} factors in one.`);
  }
  terms.sort((a, b) => b.atoms.length - a.atoms.length || (keyOf(a) < keyOf(b) ? -1 : 1));
  return terms.some(({ atoms }) => atoms.length > 0) ? { kind: "polynomial", terms } : (terms[0]?.coefficient ?? 0);
}

export const fromAtom = (atom: Atom): Size => fromTerms([{ coefficient: 1, atoms: [atom] }]);
export const named = (text: string): Size => fromAtom({ kind: "name", text });
export const element = (array: string, index: string): Size =>
  fromAtom({ kind: "element", text: `${array}[${index}]`, array, index });

/** The atom that the size is, if it is no more than that. */
export function atomOf(size: Size): Atom | undefined {
  const [term, ...others] = typeof size === "object" ? size.terms : [];
  return others.length === 0 && term?.coefficient === 1 && term.atoms.length === 1 ? term.atoms[0] : undefined;
}

export function add(a: Size, b: Size): Size {
  if (typeof a === "number" && typeof b === "number") return checked(a + b);
  return a === "?" || b === "?" ? "?" : fromTerms([...termsOf(a), ...termsOf(b)]);
}

export function mul(a: Size, b: Size): Size {
  if (typeof a === "number" && typeof b === "number") return checked(a * b);
  if (a === "?" || b === "?") return a === 0 || b === 0 ? 0 : "?";
  const times = (x: Term, y: Term): Term => ({
    coefficient: checked(x.coefficient * y.coefficient),
    atoms: [...x.atoms, ...y.atoms].sort(byText),
  });
  return fromTerms(termsOf(a).flatMap((x) => termsOf(b).map((y) => times(x, y))));
}

export const sub = (a: Size, b: Size): Size => add(a, mul(b, -1));
export const sum = (sizes: readonly Size[]): Size => sizes.reduce(add, 0);
export const product = (sizes: readonly Size[]): Size => sizes.reduce(mul, 1);

/** Whether they are equal whatever the names stand for. A `?` equals nothing. */
export const same = (a: Size, b: Size): boolean => sub(a, b) === 0;

/** `a / b`, if that is whole whatever the names stand for. */
export function exactQuotient(a: Size, b: Size): Size | undefined {
  if (b === 1 || (a === 0 && b !== 0)) return a;
  if (a === "?" || b === "?" || b === 0) return undefined;
  const [divisor, ...others] = termsOf(b);
  if (others.length > 0) return same(a, b) ? 1 : undefined;
  const quotients: Term[] = [];
  for (const term of termsOf(a)) {
    const atoms = [...term.atoms];
    for (const { text } of divisor.atoms) {
      const at = atoms.findIndex((atom) => atom.text === text);
      if (at < 0) return undefined;
      atoms.splice(at, 1);
    }
    if (term.coefficient % divisor.coefficient !== 0) return undefined;
    quotients.push({ coefficient: term.coefficient / divisor.coefficient, atoms });
  }
  return fromTerms(quotients);
}

/** Whether `a <= b` follows from every name being a size, of 1 or more. */
export function provesAtMost(a: Size, b: Size): boolean {
  if (typeof a === "number" && typeof b === "number") return a <= b;
  if (a === "?" || b === "?") return a === 0 || a === 1;
  const atLeast = (size: Size | undefined, least: number): boolean => {
    const terms = size === undefined ? [] : termsOf(size);
    const rises = terms.every(({ coefficient, atoms }) => coefficient > 0 || atoms.length === 0);
    return size !== undefined && rises && terms.reduce((total, { coefficient }) => total + coefficient, 0) >= least;
  };
  return atLeast(sub(b, a), 0) || (atLeast(a, 0) && atLeast(exactQuotient(b, a), 1));
}

const ON_NUMBERS: Record<Operation, (a: number, b: number) => number> = {
  "//": (a, b) => (a - ON_NUMBERS["%"](a, b)) / b,
  "%": (a, b) => ((a % b) + b) % b,
  ceil_div: (a, b) => -ON_NUMBERS["//"](-a, b),
  min: Math.min,
  max: Math.max,
};

/** Division rounds down, as in Python. */
export function operate(op: Operation, left: Size, right: Size): Size {
  const divides = op !== "min" && op !== "max";
  if (divides && right === 0) throw new LayoutError("This divides by zero.");
  if (typeof left === "number" && typeof right === "number") return checked(ON_NUMBERS[op](left, right));
  const quotient = divides ? exactQuotient(left, right) : undefined;
  if (quotient !== undefined) return op === "%" ? 0 : quotient;
  if (op === "ceil_div" && left === 1) return 1;
  if (!divides && provesAtMost(left, right)) return op === "min" ? left : right;
  if (!divides && provesAtMost(right, left)) return op === "min" ? right : left;
  if (left === "?" || right === "?") return "?";
  const infix = op === "//" || op === "%";
  const text = infix ? `${operand(left)}${op}${operand(right)}` : `${op}(${printSize(left)},${printSize(right)})`;
  if (text.length > LONGEST_ATOM) throw new LayoutError(`A size here takes more than ${LONGEST_ATOM} characters.`);
  return fromAtom({ kind: "operation", text, op, left, right });
}

const isInfix = (atom: Atom): boolean => atom.kind === "operation" && (atom.op === "//" || atom.op === "%");

function operand(size: Size): string {
  const atom = atomOf(size);
  return (typeof size === "number" && size >= 0) || (atom && !isInfix(atom)) ? printSize(size) : `(${printSize(size)})`;
}

/** With `space`, operators stand between spaces. Terms that are added come first. */
export function printSize(size: Size, space = "", spell = (atom: Atom): string => atom.text): string {
  if (typeof size !== "object") return String(size);
  const terms = size.terms.toSorted((a, b) => Number(a.coefficient < 0) - Number(b.coefficient < 0));
  const texts = terms.map(({ coefficient, atoms }, at) => {
    const factors = atoms.map((atom) => (isInfix(atom) && !atomOf(size) ? `(${spell(atom)})` : spell(atom)));
    const magnitude = Math.abs(coefficient) === 1 && atoms.length > 0 ? [] : [Math.abs(coefficient)];
    const sign = at === 0 ? (coefficient < 0 ? "-" : "") : `${space}${coefficient < 0 ? "-" : "+"}${space}`;
    return sign + [...magnitude, ...factors].join(`${space}*${space}`);
  });
  return texts.join("");
}

/** The size with atoms replaced. Where `replace` gives nothing for an operation, its operands are looked into. */
export function substitute(size: Size, replace: (atom: Atom) => Size | undefined): Size {
  if (typeof size !== "object") return size;
  const valueOfAtom = (atom: Atom): Size =>
    replace(atom) ??
    (atom.kind === "operation"
      ? operate(atom.op, substitute(atom.left, replace), substitute(atom.right, replace))
      : fromAtom(atom));
  return sum(size.terms.map(({ coefficient, atoms }) => product([coefficient, ...atoms.map(valueOfAtom)])));
}

/** The names in a size, those that index an array too. */
export function namesIn(size: Size): string[] {
  const atoms = typeof size === "object" ? size.terms.flatMap((term) => term.atoms) : [];
  const names = atoms.flatMap((atom) =>
    atom.kind === "operation"
      ? [atom.left, atom.right].flatMap(namesIn)
      : atom.kind === "name"
        ? atom.text
        : atom.index,
  );
  return [...new Set(names)];
}
