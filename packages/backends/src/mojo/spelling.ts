/** How Mojo spells the types and operations of vector loops. `ek` is the package in `runtime/`. */

import type { DType } from "@einkorn/spec";
import { snake } from "../c/spelling.ts";
import { identifier as cIdentifier } from "../c/text.ts";
import { type Expression, isVector, pointee, type Type } from "../cpu/index.ts";

const RESERVED = new Set(
  `abi alias as assert async await borrowed capturing comptime def deinit del elif escaping except finally fn from global
  imm import in inferred inout is lambda let match mut nonlocal origin_of out owned pass raise raises read ref self thin
  trait type_of unified var where with yield conforms_to None True False Self At Rows Bool Int Float32 Float64
  I8 U8 ek fault`.split(/\s+/),
);

/** Names also stand in the C that calls the kernel, so they must suit both languages. */
export function identifier(name: string): string {
  return RESERVED.has(name) ? `${name}_` : cIdentifier(name);
}

const SCALARS = { bool: "Bool", i64: "Int", f32: "Float32", f64: "Float64" } as const;

/** The `DType` of a tensor's elements, or of a value's. */
const element = (type: Type | DType): string => type.replace(/^[v*]+/, "").toUpperCase();

export function mojoType(type: Type): string {
  if (isVector(type)) return type.toUpperCase();
  if (type in SCALARS) return SCALARS[type as keyof typeof SCALARS];
  return `${type.startsWith("**") ? "Rows" : "At"}[${element(type)}]`;
}

const [CONDITIONAL, OR, AND, NOT, COMPARISON, BITWISE, ADDITIVE, MULTIPLICATIVE, UNARY, ATOM] = Array(10).keys();

const INFIX: Partial<Record<string, readonly [string, number]>> = {
  mul: ["*", MULTIPLICATIVE],
  div: ["/", MULTIPLICATIVE],
  add: ["+", ADDITIVE],
  sub: ["-", ADDITIVE],
  and: ["&", BITWISE],
  xor: ["^", BITWISE],
  or: ["|", BITWISE],
  lt: ["<", COMPARISON],
  le: ["<=", COMPARISON],
  eq: ["==", COMPARISON],
};

type Printed = readonly [text: string, precedence: number];
type Application = Expression & { kind: "apply" };
type Literal = Expression & { kind: "literal" };

/** With no type, as Mojo takes it beside a typed operand. Its literals have no infinities, NaN or subnormals. */
function bare({ type, value }: Literal): string | undefined {
  if (type === "bool") return value ? "True" : "False";
  if (type === "i64") return String(value);
  const number = type === "f32" ? Math.fround(Number(value)) : Number(value);
  if (Object.is(number, 0)) return "0.0";
  if (!(Math.abs(number) >= 1e-30 && Math.abs(number) <= 1e30)) return undefined;
  const short = Number(number.toPrecision(6));
  const digits = String(type === "f32" && Math.fround(short) === number ? short : number);
  return /[.e]/.test(digits) ? digits : `${digits}.0`;
}

function literal(expression: Literal): string {
  const { type, value } = expression;
  const text = bare(expression);
  if (text) return type === "bool" ? text : `${SCALARS[type]}(${text})`;
  if (value === Infinity || value === -Infinity) return `(${value < 0 ? "-" : ""}ek.INFINITY).cast[${element(type)}]()`;
  if (Number.isNaN(value)) return `ek.NAN.cast[${element(type)}]()`;
  const [bits] = new BigInt64Array(Float64Array.of(Number(value)).buffer);
  return `ek.widen[F64, ${element(type)}](Int(${bits}))`;
}

/** The literal that a scalar, or every lane of a vector, is. */
function constantOf(expression: Expression): Literal | undefined {
  const scalar = expression.kind === "apply" && expression.op === "splat" ? expression.operands[0] : expression;
  if (scalar.kind !== "literal") return undefined;
  const wraps = expression.type === "vi32" && BigInt.asIntN(32, BigInt(scalar.value)) !== BigInt(scalar.value);
  return wraps ? undefined : scalar;
}

export class Spelling {
  /** Counters that have another name in Mojo, by the one that the loops gave them. */
  readonly renamed = new Map<string, string>();

  of(expression: Expression): string {
    return this.print(expression)[0];
  }

  /** Where the type is known from the context. */
  loosely(expression: Expression, precedence = CONDITIONAL): string {
    const constant = expression.type === "vbool" ? undefined : constantOf(expression);
    return (constant && bare(constant)) ?? this.within(expression, precedence);
  }

  /** As a `SIMD` value, which a `Bool` is not. */
  asLanes(expression: Expression): string {
    return expression.type === "bool" ? `SIMD[BOOL, 1](fill=${this.of(expression)})` : this.of(expression);
  }

  private within(expression: Expression, precedence: number): string {
    const [text, own] = this.print(expression);
    return own < precedence ? `(${text})` : text;
  }

  private print(expression: Expression): Printed {
    if (expression.kind === "name") return [this.renamed.get(expression.name) ?? expression.name, ATOM];
    if (expression.kind === "literal") return [literal(expression), ATOM];
    return this.operator(expression) ?? [this.call(expression), ATOM];
  }

  private operator(expression: Application): Printed | undefined {
    const { op, type, operands } = expression;
    const [a, b, c] = operands;
    if (op === "when") return [`${this.within(b, OR)} if ${this.within(a, OR)} else ${this.of(c)}`, CONDITIONAL];
    if (op === "not" && type === "bool") return [`not ${this.within(a, ATOM)}`, NOT];
    if (op === "not" || op === "neg") return [`${op === "not" ? "~" : "-"}${this.within(a, ATOM)}`, UNARY];
    // Mojo's own inequality is false beside NaN.
    if (op === "ne") return this.operator({ ...expression, op: "not", operands: [{ ...expression, op: "eq" }] });
    if (type === "bool" && (op === "and" || op === "or")) {
      return [`${this.within(a, NOT)} ${op} ${this.within(b, NOT)}`, op === "and" ? AND : OR];
    }
    const entry = op === "quot" && isPositive(b) ? INFIX.div : INFIX[op];
    if (!entry) return undefined;
    const [symbol, precedence] = entry;
    if (precedence === COMPARISON && isVector(type)) return [`${this.within(a, ATOM)}.${op}(${this.loosely(b)})`, ATOM];
    const [left, right] = precedence >= ADDITIVE ? [precedence, precedence + 1] : [ADDITIVE, ADDITIVE];
    return [`${this.within(a, left)} ${symbol} ${this.loosely(b, right)}`, precedence];
  }

  private call(expression: Application): string {
    const { op, type, operands, dtype = "f32" } = expression;
    const [a, b, c] = operands;
    const library = (name: string, parameters: string[] = [], passed = operands): string =>
      `ek.${name}${parameters.length > 0 ? `[${parameters.join(", ")}]` : ""}(${passed.map((each) => this.of(each)).join(", ")})`;
    /** A lane of `vi32` is an `Int` once it is a scalar, and one of `vbool` a `Bool`. */
    const scalar = (text: string): string => (type === "bool" || type === "i64" ? `${SCALARS[type]}(${text})` : text);
    switch (op) {
      case "offset":
        return `${this.within(a, ATOM)}.unsafe_offset(${this.of(b)})`;
      case "read":
        if (pointee(a) === type && type !== "bool") return `${this.within(a, ATOM)}[]`;
        return type === "bool" ? scalar(library(op, ["BOOL"])) : library(op, [element(type)]);
      case "load":
      case "loadMasked":
      case "loadStrided":
      case "gather":
      case "gatherListed":
      case "gatherNear":
      case "lookUp":
        return library(snake(op), [element(type)]);
      case "loadRepeated":
        return library(snake(op), [element(type), this.loosely(b)], [a]);
      case "convert": {
        const converted = `ek.convert[${element(type)}](${this.asLanes(a)})`;
        return type === "bool" ? scalar(converted) : converted;
      }
      case "rounded":
        return library(op, [element(dtype)]);
      case "toBits":
        return `${library("narrow", [element(dtype)])}.cast[${element(type)}]()`;
      case "fromBits":
        return library("widen", [element(dtype), element(type)]);
      case "splat":
        if (type === "vbool") return `VBOOL(fill=${this.of(a)})`;
        if (constantOf(expression)) return `${mojoType(type)}(${this.loosely(a)})`;
        return `${mojoType(type)}(${this.within(a, ATOM)}${type === "vi32" ? ".cast[I32]()" : ""})`;
      case "select":
        return `${this.within(a, ATOM)}.select(${this.of(b)}, ${this.of(c)})`;
      case "inside":
        return library(isVector(type) ? "inside_lanes" : op);
      case "rem":
        return isPositive(b) ? library("rem_by", [this.loosely(b)], [a]) : library(op);
      case "extract":
        return scalar(`${this.within(a, ATOM)}[${this.loosely(b)}]`);
      case "shiftLanes":
        return library(snake(op), [this.loosely(c)], [a, b]);
      case "sumLanes":
      case "prodLanes":
      case "maxLanes":
      case "minLanes":
        return scalar(library(snake(op)));
      default:
        return library(snake(op));
    }
  }
}

function isPositive(divisor: Expression): boolean {
  const constant = constantOf(divisor);
  return constant !== undefined && BigInt(constant.value) > 0n;
}
