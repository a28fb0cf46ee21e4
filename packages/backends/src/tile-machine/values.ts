/** Prints the values of one statement. Loads, shared values and long expressions get lines of their own. */

import { type Axis, type NumberType, operandsOf, type Value, visitValues } from "@einkorn/compiler";
import { DTYPES, type DType } from "@einkorn/spec";
import { atom, call, INFIX_SIGNS, infix, prefix } from "../python/expression.ts";
import { pythonLiteral, pythonTuple } from "../python/names.ts";
import { printCode, printLoad } from "./accesses.ts";
import { saturationOf } from "./codes.ts";
import type { Spelling } from "./dialect.ts";
import type { KernelScope, Tile } from "./scope.ts";
import { type Tiles, tile } from "./tiles.ts";

type Application = Value & { readonly kind: "apply" };

const LONGEST_OPERAND = 70;

/** Operations on sizes and flags whose meaning in Python is the kernel's. */
const PYTHON_SAFE = new Set(["add", "sub", "mul", "neg", "lt", "le", "eq", "ne", "and", "or", "xor", "not"]);

const isFloat = (type: NumberType): boolean => type === "f32" || type === "f64";

export class ValuePrinter {
  private readonly tiles: Tiles;
  private readonly spelling: Spelling;
  private printed = new Map<Value, Tile>();
  private readonly uses = new Map<Value, number>();

  /** `hint` names the lines that are added. */
  constructor(
    readonly scope: KernelScope,
    private readonly sensitive: ReadonlySet<Value>,
    roots: readonly Value[],
    private readonly hint: string,
  ) {
    this.tiles = scope.tiles;
    this.spelling = scope.dialect.spelling;
    const count = (value: Value): unknown => this.uses.set(value, (this.uses.get(value) ?? 0) + 1);
    roots.forEach(count);
    visitValues(roots, (value) => operandsOf(value).forEach(count));
  }

  print(value: Value): Tile {
    return this.tiles.widened(this.unwidened(value), value.type);
  }

  /** As `print`, but an element stays in the type that it was stored in. */
  unwidened(value: Value): Tile {
    let result = this.printed.get(value);
    if (result) return result;
    result = this.spell(value);
    if ((this.uses.get(value) ?? 0) > 1) result = this.named(result);
    this.printed.set(value, result);
    return result;
  }

  /** The value as a name, to be read more than once. */
  named(value: Tile, hint = `${this.hint}_part`): Tile {
    return value.constant || /^\w+$/.test(value.text) ? value : this.scope.assignIfRead(hint, value);
  }

  /** Forgets afterwards the names that `print` makes, which lie in a branch of their own. */
  apart(print: () => unknown): void {
    const outer = this.printed;
    this.printed = new Map(outer);
    print();
    this.printed = outer;
  }

  shape(axes: readonly Axis[]): string {
    return pythonTuple(axes.map(({ block }) => this.print(block).text));
  }

  /** A tensor with exactly these axes. */
  spread(value: Tile, axes: readonly Axis[], type: NumberType): Tile {
    if (value.constant && axes.length === 0) return this.tiles.typed(value, type);
    if (value.constant)
      return tile(this.tiles.common("full", this.shape(axes), value, this.spelling.numberTypes[type]), axes);
    const lined = this.tiles.aligned(value, axes);
    return value.axes.length === axes.length
      ? lined
      : tile(this.tiles.common("broadcast_to", lined, this.shape(axes)), axes);
  }

  /** A 16-bit type is named through a tensor that has it, so that one text serves `bf16` and `f16`. */
  elementType(dtype: DType): string {
    const holder = this.scope.facts.kernel.buffers.find((buffer) => buffer.dtype === dtype);
    const isHalf = dtype === "bf16" || dtype === "f16";
    const { elementTypeOf, elementTypes } = this.spelling;
    return holder && isHalf ? elementTypeOf(this.scope.buffer(holder).name) : elementTypes[dtype];
  }

  narrowed(value: Value, dtype: DType): Tile {
    const element = this.unwidened(value);
    if (element.stored === dtype) return element;
    return this.tiles.narrowed(
      this.tiles.typed(this.tiles.widened(element, value.type), value.type),
      dtype,
      this.elementType(dtype),
    );
  }

  private spell(value: Value): Tile {
    const { scope } = this;
    switch (value.kind) {
      case "literal":
        return this.literal(value);
      case "symbol":
        // In a buffer's shape it is the host's `i64`, which the kernel may take as an `index`.
        scope.symbols.set(value.name, { ...value, type: scope.facts.scalarTypes.get(value.name) ?? value.type });
        return { ...atom(scope.names.of(value.name)), axes: [], constant: scope.facts.constants.has(value.name) };
      case "variable":
        return scope.variable(value.variable);
      case "lane":
        return scope.placed(value.axis).lanes;
      case "live":
        return scope.placed(value.axis).live ?? { ...atom("True"), axes: [], constant: true };
      case "load":
        return printLoad(value.access, this);
      case "apply":
        return this.apply(value);
      case "cast":
        return this.cast(value.operand, value.type);
      case "rounded":
        return { ...this.narrowed(value.operand, value.dtype), stored: value.dtype };
      case "toBits": {
        const bits = this.tiles.converted(this.narrowed(value.operand, value.dtype), this.bitsType(value.dtype), true);
        return this.tiles.converted(bits, this.spelling.numberTypes.i64);
      }
      case "fromBits": {
        const bits = this.tiles.converted(
          this.tiles.typed(this.print(value.operand), "i64"),
          this.bitsType(value.dtype),
        );
        return { ...this.tiles.converted(bits, this.elementType(value.dtype), true), stored: value.dtype };
      }
      case "extent":
      case "stride":
      case "workers":
        throw new Error(`A kernel cannot read ${value.kind}.`);
    }
  }

  private literal({ value, type }: Value & { kind: "literal" }): Tile {
    const isWide = type === "f64" && !Object.is(Math.fround(Number(value)), Number(value));
    if (isWide && this.spelling.wideLiteral) return tile(this.spelling.wideLiteral(String(value)), []);
    // Triton takes any zero for +0.
    if (Object.is(value, -0))
      return tile(infix(this.tiles.common("zeros", "()", this.spelling.numberTypes[type]), "*", atom("-1.0")), []);
    return { ...atom(pythonLiteral(type === "f32" ? shortestF32(Number(value)) : value)), axes: [], constant: true };
  }

  private cast(from: Value, to: NumberType): Tile {
    const decoded = to === "f32" && !isFloat(from.type) ? printCode(from, this) : undefined;
    if (decoded) return decoded;
    const element = this.unwidened(from);
    const isInteger = (type: NumberType): boolean => type === "index" || type === "i64";
    if (isInteger(from.type) && isInteger(to))
      return element.constant ? element : this.tiles.converted(element, this.spelling.numberTypes[to]);
    const source = this.tiles.typed(this.print(from), from.type);
    if (to === "bool") return tile(infix(source, "!=", atom("0")), source.axes);
    if (!isFloat(from.type) || isFloat(to)) return this.tiles.converted(source, this.spelling.numberTypes[to]);
    const whole = tile(call("ek.to_i64", source), source.axes);
    return to === "i64" ? whole : this.tiles.converted(whole, this.spelling.numberTypes[to]);
  }

  private functionFor(value: Application): string | undefined {
    const { op, type } = value;
    if (!isFloat(type)) return this.spelling.integerFunctions[op];
    // Beside 16-bit products, only the hardware's tanh is too coarse for a result in `f32`.
    const fast = this.scope.options.fastMaths || (this.scope.facts.hasNarrowDots && op !== "tanh");
    const exact = fast && !this.sensitive.has(value) ? undefined : this.spelling.exactF32Functions[op];
    const special = type === "f32" ? (exact ?? (fast ? this.spelling.fastF32Functions[op] : undefined)) : undefined;
    return special ?? this.spelling.floatFunctions[op];
  }

  private apply(value: Application): Tile {
    const { op } = value;
    const [float, ...limits] =
      (this.spelling.decodes && value.axes.length > 0 && saturationOf(value, this.scope)) || [];
    if (float) {
      const code = tile(call("ek.float_as_small", this.print(float), ...limits.map(String)), float.axes);
      return this.tiles.converted(code, this.spelling.numberTypes[value.type]);
    }
    const { type } = value.operands[value.operands.length - 1];
    const operands = value.operands
      .map((part) => this.print(part))
      .map((part) => (part.text.length > LONGEST_OPERAND ? this.named(part) : part));
    const name = this.functionFor(value);
    if (name || op === "select") {
      // A function gives a constant the type `float32` or `int32`, whatever stands beside it.
      const anchored = operands.slice(op === "select" ? 1 : 0).some((part) => !part.constant);
      const args = operands.map((part, at) => {
        const given = value.operands[at];
        const fits = given.type === "bool" || given.type === "index" || (given.type === "f32" && isOrdinary(given));
        return fits && anchored && !name?.startsWith("ek.") ? part : this.tiles.typed(part, given.type);
      });
      return {
        ...this.tiles.combined(args, (...codes) => call(name ?? `${this.spelling.library}.where`, ...codes)),
        constant: false,
      };
    }
    const staysInPython = PYTHON_SAFE.has(op) && (type === "index" || type === "bool");
    if (!staysInPython && operands.every((part) => part.constant)) operands[0] = this.tiles.typed(operands[0], type);
    return this.tiles.combined(operands, (left, right) => {
      if (op === "not") return prefix(left.constant && type === "bool" ? "not" : "~", left);
      // Triton negates by subtracting from 0, which loses the sign of zero.
      if (op === "neg") return isFloat(type) ? infix(left, "*", atom("-1.0")) : prefix("-", left);
      const sign = INFIX_SIGNS[op] ?? this.spelling.integerSigns[op];
      if (!sign) throw new Error(`A kernel cannot apply ${op} to ${type}.`);
      return infix(left, sign, right);
    });
  }

  private bitsType(dtype: DType): string {
    return `${this.spelling.library}.uint${DTYPES[dtype].bytes * 8}`;
  }
}

/** Whether this constant is taken for an `f32`. */
function isOrdinary(value: Value): boolean {
  if (value.kind !== "literal") return false;
  const size = Math.abs(Number(value.value));
  return size === 0 || !Number.isFinite(size) || (size > 1e-37 && size < 1e38);
}

/** The shortest decimal that rounds to the same `f32`. */
function shortestF32(value: number): number {
  const target = Math.fround(value);
  for (let digits = 1; digits <= 9 && Number.isFinite(target); digits++) {
    const candidate = Number(target.toPrecision(digits));
    if (Math.fround(candidate) === target) return candidate;
  }
  return target;
}
