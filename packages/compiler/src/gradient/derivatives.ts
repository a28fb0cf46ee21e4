/** The derivative of each function of one value, and of each operation on two that is not a product. */

import type { FloatFunction, Term } from "@einkorn/spec";
import { constant, fromFactors, multiply, type Product, product } from "./products.ts";
import { apply, real, select, whole } from "./terms.ts";

const over = (term: Term): Product => fromFactors([{ term, divides: true }]);
const square = (term: Term): Term => apply("powi", term, whole(2));
const bell = (x: Term): Term => apply("exp", apply("neg", square(x)));
const inverse = (term: Term): Term => apply("div", real(1), term);

/** From here on, the asymptotic series of the digamma function is as exact as an `f64`. */
const DIGAMMA_FROM = 10;
const DIGAMMA_SERIES = [1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12];

function digamma(x: Term, name: (hint: string, term: Term) => Term): Term {
  const reflects = apply("lt", x, real(0.5));
  const near = name("reflected", select(reflects, apply("sub", real(1), x), x));
  const far = apply("add", near, real(DIGAMMA_FROM));
  const step = name("inverse_square", inverse(square(far)));
  const series = DIGAMMA_SERIES.reduceRight<Term>(
    (rest, each) => apply("mul", step, apply("add", real(each), rest)),
    real(0),
  );
  const steps = Array.from({ length: DIGAMMA_FROM }, (_, k) => inverse(apply("add", near, real(k))));
  const angle = name("angle", apply("mul", real(Math.PI), apply("sub", x, apply("round", x))));
  const pole = select(
    reflects,
    apply("div", apply("mul", real(Math.PI), apply("cos", angle)), apply("sin", angle)),
    real(0),
  );
  return [apply("div", real(0.5), far), series, ...steps, pole].reduce((a, b) => apply("sub", a, b), apply("log", far));
}

/** Gets the operand, the function's value and a way to name a term. A step has no entry. */
type Derivative = (x: Term, y: Term, name: (hint: string, term: Term) => Term) => Product;

export const DERIVATIVES: Readonly<Record<FloatFunction | "abs", Derivative | undefined>> = {
  exp: (_, y) => product(y),
  exp2: (_, y) => product(y, real(Math.LN2)),
  expm1: (x) => product(apply("exp", x)),
  log: (x) => over(x),
  log2: (x) => multiply(over(x), constant(Math.LOG2E)),
  log1p: (x) => over(apply("add", real(1), x)),
  sqrt: (_, y) => multiply(over(y), constant(0.5)),
  rsqrt: (_, y) => product(y, y, y, real(-0.5)),
  sin: (x) => product(apply("cos", x)),
  cos: (x) => product(apply("sin", x), real(-1)),
  tanh: (_, y) => product(apply("sub", real(1), square(y))),
  sigmoid: (_, y) => product(y, apply("sub", real(1), y)),
  erf: (x) => product(bell(x), real(2 / Math.sqrt(Math.PI))),
  erfc: (x) => product(bell(x), real(-2 / Math.sqrt(Math.PI))),
  lgamma: (x, _, name) => product(name("digamma", digamma(x, name))),
  abs: (x) => product(select(apply("lt", x, real(0)), real(-1), select(apply("lt", real(0), x), real(1), real(0)))),
  floor: undefined,
  ceil: undefined,
  round: undefined,
};

export function powerDerivative(x: Term, exponent: bigint): Product {
  const lower = exponent <= 1n ? [] : [exponent === 2n ? x : apply("powi", x, whole(exponent - 1n))];
  return product(real(Number(exponent)), ...lower);
}

/** By the base and by the exponent. As in PyTorch, `x ** 0` and `0 ** p` count as constant. */
export function generalPowerDerivatives(x: Term, p: Term, y: Term): Product[] {
  const lower = apply("mul", p, apply("pow", x, apply("sub", p, real(1))));
  return [
    product(p.kind === "literal" ? lower : select(apply("eq", p, real(0)), real(0), lower)),
    product(select(apply("eq", x, real(0)), real(0), apply("mul", y, apply("log", x)))),
  ];
}
