/** How C spells the types, operations and statements of vector loops. */

import { DTYPES, type DType } from "@einkorn/spec";
import { type Code, type Expression, isVector, type Name, pointee, type Type } from "../cpu/index.ts";
import { commentLines, cString, indent } from "./text.ts";

export const STORED_AS: Record<DType, string> = {
  bool: "uint8_t",
  i8: "int8_t",
  i16: "int16_t",
  i32: "int32_t",
  i64: "int64_t",
  u8: "uint8_t",
  u16: "uint16_t",
  u32: "uint32_t",
  u64: "uint64_t",
  f8e4m3: "uint8_t",
  f8e5m2: "uint8_t",
  f16: "uint16_t",
  bf16: "uint16_t",
  f32: "float",
  f64: "double",
};

/** Operators with their precedence: a higher one binds tighter. */
const INFIX: Partial<Record<string, readonly [string, number]>> = {
  mul: ["*", 7],
  div: ["/", 7],
  add: ["+", 6],
  sub: ["-", 6],
  lt: ["<", 4],
  le: ["<=", 4],
  eq: ["==", 4],
  ne: ["!=", 4],
  and: ["&", 2],
  xor: ["^", 2],
  or: ["|", 2],
};
const [CONDITIONAL, ADDITIVE, MULTIPLICATIVE, UNARY, ATOM] = [0, 6, 7, 8, 9];

type Printed = readonly [text: string, precedence: number];
type Application = Expression & { kind: "apply" };

export function cType(type: Type): string {
  if (isVector(type) || type === "bool") return type;
  const stars = type.match(/^\**/)?.[0] ?? "";
  return `${STORED_AS[type.slice(stars.length) as DType]}${stars && ` ${stars}`}`;
}

export function declaration({ type, name }: Name): string {
  return `${cType(type)}${type.startsWith("*") ? "" : " "}${name}`;
}

export const snake = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
/** `bool` is a macro, which the vector layer's own macros would expand. */
const suffixOf = (dtype: DType): string => (dtype === "bool" ? "boolean" : dtype);
const isBits = (dtype: DType): boolean => DTYPES[dtype].kind === "float" && DTYPES[dtype].bytes < 4;

export function routineName(routine: Code & { kind: "routine" }): string {
  return `ek_${snake(routine.op)}_${routine.dtype}`;
}

function literal({ type, value }: Expression & { kind: "literal" }): Printed {
  if (type === "bool") return [String(Boolean(value)), ATOM];
  if (type === "i64") {
    const whole = BigInt(value);
    return whole === -(2n ** 63n) ? ["INT64_MIN", ATOM] : [String(whole), whole < 0n ? UNARY : ATOM];
  }
  const suffix = type === "f32" ? "f" : "";
  const size = type === "f32" ? Math.fround(Math.abs(Number(value))) : Math.abs(Number(value));
  const sign = Number(value) < 0 || Object.is(value, -0) ? "-" : "";
  if (Number.isNaN(size)) return [`__builtin_nan${suffix}("")`, ATOM];
  if (size === Infinity) return [`${sign}__builtin_inf${suffix}()`, UNARY];
  let digits = size;
  for (let count = 9; type === "f32" && count > 0; count--) {
    if (Math.fround(Number(size.toPrecision(count))) === size) digits = Number(size.toPrecision(count));
  }
  return [`${sign}${digits}${/[.e]/.test(String(digits)) ? "" : ".0"}${suffix}`, sign ? UNARY : ATOM];
}

function within(expression: Expression, precedence: number): string {
  const [text, own] = print(expression);
  return own < precedence ? `(${text})` : text;
}

function callOf(name: string, operands: readonly Expression[]): string {
  return `${name}(${operands.map(spell).join(", ")})`;
}

/** C computes with `int` where both operands are small literals or bools, so such an operand is widened. */
function isInt(expression: Expression): boolean {
  if (expression.kind !== "apply") return expression.kind === "literal";
  if (expression.op === "when") return expression.operands.slice(1).every(isInt);
  return ["neg", "not", "quot", "rem"].includes(expression.op) && isInt(expression.operands[0]);
}

function infix({ op, type, operands }: Application): Printed | undefined {
  const [a, b] = operands;
  if (a.type === "vi64" || a.type === "vf64") return undefined;
  if (op === "neg" || op === "not")
    return [`${op === "neg" ? "-" : type === "bool" ? "!" : "~"}${within(a, ATOM)}`, UNARY];
  const constant = b?.kind === "literal" ? b : b?.kind === "apply" && b.op === "splat" ? b.operands[0] : undefined;
  if ((op === "quot" || op === "rem") && constant?.kind === "literal" && BigInt(constant.value) > 0n) {
    return [`${within(a, MULTIPLICATIVE)} ${op === "quot" ? "/" : "%"} ${spell(constant)}`, MULTIPLICATIVE];
  }
  const entry = INFIX[op];
  if (!entry) return undefined;
  const [symbol, precedence] = entry;
  // Below sums, C's precedences are hard to read, so only comparisons go bare under && and ||.
  const logical = type === "bool" && (op === "and" || op === "or");
  const [left, right] = precedence >= ADDITIVE ? [precedence, precedence + 1] : logical ? [4, 4] : [ADDITIVE, ADDITIVE];
  const first = type === "i64" && isInt(a) && isInt(b) ? `(int64_t)${within(a, UNARY)}` : within(a, left);
  return [`${first} ${logical ? symbol + symbol : symbol} ${within(b, right)}`, precedence];
}

function element(pointer: Expression): string {
  const indexed = pointer.kind === "apply" && pointer.op === "offset";
  return indexed
    ? `${within(pointer.operands[0], ATOM)}[${spell(pointer.operands[1])}]`
    : `${within(pointer, ATOM)}[0]`;
}

function widen(dtype: DType, stored: string): Printed {
  if (isBits(dtype)) return [`ek_from_bits_${dtype}_f32(${stored})`, ATOM];
  if (dtype === "bool") return [`(${stored} != 0)`, ATOM];
  return DTYPES[dtype].widened === dtype ? [stored, ATOM] : [`(int64_t)${stored}`, UNARY];
}

function narrow(dtype: DType, value: string): string {
  return isBits(dtype) ? `ek_to_bits_${dtype}_f32(${value})` : value;
}

function conversion(to: Type, operand: Expression): Printed {
  const saturates = to === "i64" && operand.type !== "bool";
  if (isVector(to) || saturates) return [callOf(`ek_${to}_from_${operand.type}`, [operand]), ATOM];
  return [`(${cType(to)})${within(operand, UNARY)}`, UNARY];
}

function application(expression: Application): Printed {
  const { op, type, operands, dtype } = expression;
  const [a, b, c] = operands;
  const named = (name: string): Printed => [callOf(`ek_${name}`, operands), ATOM];
  switch (op) {
    case "when":
      return [`${within(a, 1)} ? ${within(b, 1)} : ${within(c, CONDITIONAL)}`, CONDITIONAL];
    case "offset":
      return [`${within(a, ADDITIVE)} + ${within(b, MULTIPLICATIVE)}`, ADDITIVE];
    case "read":
      return widen(pointee(a), element(a));
    case "convert":
      return conversion(type, a);
    case "load":
    case "loadMasked":
    case "loadRepeated":
    case "lookUp":
      return named(`${snake(op)}_${suffixOf(pointee(a))}`);
    case "loadStrided":
      return named(`load_strided_${c ? "masked_" : ""}${suffixOf(pointee(a))}`);
    case "gather":
    case "gatherNear":
      return named(`${snake(op)}_${b.type === "vi64" ? "far_" : ""}${suffixOf(pointee(a))}`);
    case "gatherListed":
      return [`EK_GATHER_LISTED(${suffixOf(pointee(a))}, ${STORED_AS[pointee(a)]}, ${spell(a)}, ${spell(b)})`, ATOM];
    case "iota":
    case "firstLanes":
    case "laneBits":
      return named(snake(op));
    case "splat":
    case "select":
      return named(`${op}_${type}`);
    case "rounded":
    case "toBits":
    case "fromBits":
      return named(`${snake(op)}_${dtype}_${op === "fromBits" ? type : a.type}`);
    default:
      return infix(expression) ?? named(`${snake(op)}_${a.type}`);
  }
}

function print(expression: Expression): Printed {
  if (expression.kind === "name") return [expression.name, ATOM];
  return expression.kind === "literal" ? literal(expression) : application(expression);
}

export function spell(expression: Expression): string {
  return print(expression)[0];
}

function effect({ op, operands }: Code & { kind: "effect" }): string {
  const [pointer, value, row] = operands;
  const dtype = pointee(pointer);
  switch (op) {
    case "write":
      return `${element(pointer)} = ${narrow(dtype, spell(value))}`;
    case "prefetch":
      return callOf("__builtin_prefetch", operands);
    case "setRow":
      return `${spell(pointer)}[${spell(value)}] = ${spell(row)}`;
    case "store":
    case "storeMasked":
      return callOf(`ek_${snake(op)}_${suffixOf(dtype)}`, operands);
    default: {
      const old: Name = { kind: "name", type: value.type, name: widen(dtype, "ek_old")[0] };
      const combine = op === "sumAtomic" ? "add" : op === "maxAtomic" ? "max" : "min";
      const next = spell({ kind: "apply", op: combine, type: value.type, operands: [old, value] });
      return `EK_UPDATE(${STORED_AS[dtype]}, ${spell(pointer)}, ${narrow(dtype, next)})`;
    }
  }
}

export function braces(head: string, body: readonly string[], otherwise?: readonly string[]): string[] {
  return [`${head} {`, ...indent(body), ...(otherwise?.length ? ["} else {", ...indent(otherwise)] : []), "}"];
}

function statement(code: Code): string[] {
  switch (code.kind) {
    case "declare":
      return [`${declaration(code.name)} = ${spell(code.value)};`];
    case "assign":
      return [`${code.name.name} = ${spell(code.value)};`];
    case "for": {
      const start = code.start ? `${declaration(code.counter)} = ${spell(code.start)}` : "";
      const step = code.step ? ` ${code.counter.name} += ${spell(code.step)}` : "";
      return braces(`for (${start}; ${spell(code.condition)};${step})`, spellCode(code.body));
    }
    case "if":
      return braces(`if (${spell(code.condition)})`, spellCode(code.body), spellCode(code.otherwise ?? []));
    case "effect":
      return [`${effect(code)};`];
    case "routine":
      return [`${callOf(routineName(code), code.operands)};`];
    case "call":
      return [`${callOf(code.callee, code.operands)};`];
    case "fail":
      return [`ek_fail(grid, ${cString(code.message)});`];
    case "comment":
      return commentLines(code.text);
  }
}

export function spellCode(body: readonly Code[]): string[] {
  return body.flatMap(statement);
}
