/** A gradient on its way back is a product, kept in factors, so that those which many terms share can be taken out. */

import type { Term } from "@einkorn/spec";
import { groupBy, keyOf } from "./print.ts";
import { apply, freeIn, real } from "./terms.ts";

export interface Factor {
  readonly term: Term;
  readonly divides: boolean;
}

export interface Product {
  readonly coefficient: number;
  readonly factors: readonly Factor[];
}

export const product = (...terms: Term[]): Product => multiply(...terms.map((term) => factorise(term)));
export const constant = (coefficient: number): Product => ({ coefficient, factors: [] });
export const fromFactors = (factors: readonly Factor[]): Product => ({ coefficient: 1, factors });

export function multiply(...parts: Product[]): Product {
  return {
    coefficient: parts.reduce((total, part) => total * part.coefficient, 1),
    factors: parts.flatMap((part) => part.factors),
  };
}

/** A divisor stays whole: the inverse of each of its factors may overflow where its own does not. */
export function factorise(term: Term): Product {
  if (term.kind === "literal" && Number.isFinite(Number(term.value))) return constant(Number(term.value));
  if (term.kind === "apply" && term.type !== "i64") {
    const [a, b] = term.operands;
    if (term.op === "neg") return multiply(constant(-1), factorise(a));
    if (term.op === "mul") return multiply(factorise(a), factorise(b));
    if (term.op === "div") return multiply(factorise(a), fromFactors([{ term: b, divides: true }]));
  }
  return fromFactors([{ term, divides: false }]);
}

export const mapFactors = (value: Product, change: (term: Term) => Term): Product => ({
  ...value,
  factors: value.factors.map((factor) => ({ ...factor, term: change(factor.term) })),
});

function chain(factors: readonly Factor[]): Term {
  const [first = real(1), ...others] = factors.filter(({ divides }) => !divides).map(({ term }) => term);
  return factors
    .filter(({ divides }) => divides)
    .reduce(
      (total, { term }) => apply("div", total, term),
      others.reduce((total, term) => apply("mul", total, term), first),
    );
}

/** Factors with the same indices are multiplied first, so that what is the same along a row is done once for it. */
export function termOf({ coefficient, factors }: Product): Term {
  const count = ({ term }: Factor): number => freeIn(term).size;
  const scalars = factors.filter((factor) => count(factor) === 0);
  if (Math.abs(coefficient) !== 1) scalars.unshift({ term: real(Math.abs(coefficient)), divides: false });
  const groups = groupBy(
    factors.filter((factor) => count(factor) > 0),
    ({ term }) => [...freeIn(term)].sort().join(),
  );
  const smallest = groups.toSorted((a, b) => count(a[0]) - count(b[0])).at(0);
  const parts = groups.flatMap((group, at): Factor[] => {
    const all = group === smallest ? [...group, ...scalars] : group;
    return all.length === 1 || (at === 0 && (groups.length === 1 || !all.some(({ divides }) => divides)))
      ? all
      : [{ term: chain(all), divides: false }];
  });
  const value = chain(smallest ? parts : scalars);
  return coefficient < 0 ? apply("neg", value) : value;
}

export function added(terms: readonly Term[]): Term {
  const negated = (term: Term): Term | undefined =>
    term.kind === "apply" && term.op === "neg" ? term.operands[0] : undefined;
  const [first = real(0), ...others] = terms.toSorted((a, b) => Number(!!negated(a)) - Number(!!negated(b)));
  return others.reduce((total, term) => apply(negated(term) ? "sub" : "add", total, negated(term) ?? term), first);
}

const factorKey = ({ term, divides }: Factor): string => `${divides} ${keyOf(term)}`;

/** A sum of products, as the factors that all of them have, times the rest. */
export function factoredSum(values: readonly Product[]): { common: Product; rest?: Term } {
  const left = values.map(({ factors }) => [...factors]);
  const common = values[0].factors.filter((factor) => {
    const places = left.map((factors) => factors.findIndex((each) => factorKey(each) === factorKey(factor)));
    if (places.includes(-1)) return false;
    for (const [at, place] of places.entries()) left[at].splice(place, 1);
    return true;
  });
  if (left.every((factors) => factors.length === 0))
    return { common: { coefficient: values.reduce((total, each) => total + each.coefficient, 0), factors: common } };
  const rest = added(values.map(({ coefficient }, at) => termOf({ coefficient, factors: left[at] })));
  return { common: fromFactors(common), rest };
}

export function sumOf(values: readonly Product[]): Product {
  const { common, rest } = factoredSum(values);
  return rest ? multiply(common, fromFactors([{ term: rest, divides: false }])) : common;
}
