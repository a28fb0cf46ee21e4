/** The rules by which values of different types meet. */

import { DTYPES, type DType, type ValueType } from "../dtype.ts";
import { convertScalar } from "../element.ts";
import type { Primitive, Scalar, Term } from "../operator.ts";
import { mapSubterms } from "../terms.ts";

export interface Typed {
  readonly term: Term;
  /** Made of sizes and literals alone. An open float is held as `f64` until a float beside it settles its type. */
  readonly open: boolean;
  /** The stored type whose bits the value has, for a conversion, a tensor's element or a param. */
  readonly stored?: DType;
}

const VALUE_TYPES: readonly ValueType[] = ["bool", "i64", "f32", "f64"];

export function isFloat(type: ValueType): boolean {
  return type === "f32" || type === "f64";
}

export function widest(types: readonly ValueType[]): ValueType {
  return types.reduce((a, b) => (VALUE_TYPES.indexOf(a) < VALUE_TYPES.indexOf(b) ? b : a));
}

export function literal(value: Scalar): Term {
  const type = typeof value === "boolean" ? "bool" : typeof value === "bigint" ? "i64" : "f64";
  return { kind: "literal", type, value };
}

export function apply(op: Primitive, type: ValueType, ...operands: Term[]): Term {
  return { kind: "apply", type, op, operands };
}

export function select(condition: Term, ifTrue: Term, ifFalse: Term): Term {
  return { kind: "select", type: ifTrue.type, condition, ifTrue, ifFalse };
}

export function closed(term: Term): Typed {
  return { term, open: false };
}

/** Stands for a value that has a fault. An integer fits everywhere, so it causes no second message. */
export const PLACEHOLDER: Typed = closed({ kind: "size", type: "i64", name: "" });

export function isPlaceholder(term: Term): boolean {
  return term.kind === "size" && term.name === "";
}

function convertTerm(operand: Term, to: DType): Term {
  const type = DTYPES[to].widened;
  if (operand.kind === "literal") return { kind: "literal", type, value: convertScalar(to, operand.value) };
  return { kind: "convert", type, to, operand };
}

/** Makes every operation of an open float an `f32` one. */
function narrowOpen(term: Term): Term {
  if (term.type !== "f64") return term;
  if (term.kind === "convert") return convertTerm(term.operand, "f32");
  if (term.kind === "apply" || term.kind === "select") return { ...mapSubterms(term, narrowOpen), type: "f32" };
  return convertTerm(term, "f32");
}

/** The term of a value that has no float beside it. */
export function settled({ term, open }: Typed): Term {
  return open ? narrowOpen(term) : term;
}

/** Converts as a store to `to` does. A conversion from `f32` to `f32` is kept, since the evaluator rounds there. */
export function converted(value: Typed, to: DType): Term {
  const term = to === "f64" || value.term.kind === "literal" ? value.term : settled(value);
  return term.type === to && to !== "f32" ? term : convertTerm(term, to);
}

export function promoted(value: Typed, type: ValueType): Term {
  if (type === "f32" && isFloat(value.term.type) && settled(value).type === "f32") return settled(value);
  return converted(value, type);
}

/** The value for a tensor of type `dtype`, in its widened type. Rounding within that type is left to the consumer. */
export function storedAs(value: Typed, dtype: DType): Term {
  const { widened } = DTYPES[dtype];
  const isWidened = settled(value).type === widened || value.term.type === "bool";
  return isWidened ? promoted(value, widened) : converted(value, dtype);
}

/** Brings `values` to one type, which is `least` or wider. */
export function unify(values: readonly Typed[], least: ValueType): { terms: Term[]; type: ValueType; open: boolean } {
  const open = values.every((value) => value.open);
  const natural = widest([
    least,
    ...values.map((value) => (value.open && isFloat(value.term.type) ? "f32" : value.term.type)),
  ]);
  const type = open && isFloat(natural) ? "f64" : natural;
  return { terms: values.map((value) => promoted(value, type)), type, open };
}
