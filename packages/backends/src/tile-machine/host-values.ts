/** Prints the values of a plan as Python. Integers are `int`s, and floats are NumPy scalars. */

import { operandsOf, type Value, visitValues } from "@einkorn/compiler";
import { atom, type Code, call, INFIX_SIGNS, infix, loose, operand, prefix } from "../python/expression.ts";
import { type PythonNames, pythonLiteral, pythonString } from "../python/names.ts";

type Application = Value & { readonly kind: "apply" };

const OVERFLOWING = new Set(["add", "sub", "mul", "neg", "abs", "shl"]);
const RENAMED: Readonly<Record<string, string>> = {
  abs: "abs",
  ceilPow2: "host.ceil_pow2",
  min: "host.minimum",
  max: "host.maximum",
  pow: "host.power",
  round: "host.rint",
};
const LONGEST_SHARED = 40;

export class HostValues {
  /** The symbols that have been printed. */
  readonly read = new Set<string>();
  /** The symbols that params flow into. Only their arithmetic can pass 64 bits, and must wrap. */
  readonly fromParams = new Set<string>();

  /** The names in scope, by the text that they were set to. */
  private defined = new Map<string, Code>();

  constructor(private readonly names: PythonNames) {}

  /** From here on, the name is printed in place of the code. */
  define(name: string, code: Code): void {
    if (code.level !== "atom" || code.text.endsWith(")")) this.defined.set(code.text, atom(name));
  }

  /** Forgets afterwards what `print` defines. */
  scoped<Result>(print: () => Result): Result {
    const outer = this.defined;
    this.defined = new Map(outer);
    const result = print();
    this.defined = outer;
    return result;
  }

  dependsOnParams(root: Value): boolean {
    let found = false;
    visitValues([root], (value) => {
      found ||= value.kind === "symbol" && this.fromParams.has(value.name);
    });
    return found;
  }

  /** Long parts that are used twice are assigned in lines that are added to `before`. */
  print(root: Value, before: string[]): Code {
    const uses = new Map<Value, number>();
    visitValues([root], (value) => {
      for (const part of operandsOf(value)) uses.set(part, (uses.get(part) ?? 0) + 1);
    });
    const printed = new Map<Value, Code>();
    visitValues([root], (value) => {
      let code = this.spell(
        value,
        operandsOf(value).flatMap((part) => printed.get(part) ?? []),
      );
      code = this.defined.get(code.text) ?? code;
      if (value !== root && code.text.length > LONGEST_SHARED * ((uses.get(value) ?? 0) > 1 ? 1 : 2)) {
        const name = this.names.fresh("step");
        before.push(`${name} = ${code.text}`);
        this.define(name, code);
        code = atom(name);
      }
      printed.set(value, code);
    });
    return printed.get(root) as Code;
  }

  private spell(value: Value, operands: Code[]): Code {
    switch (value.kind) {
      case "literal": {
        const text = pythonLiteral(value.value);
        return typeof value.value === "number" ? call(`host.${value.type}`, text) : atom(text);
      }
      case "symbol":
        this.read.add(value.name);
        return atom(this.names.of(value.name));
      case "extent":
      case "stride":
        return atom(
          `${this.names.of(value.buffer.name)}.${value.kind === "extent" ? "shape" : "strides"}[${value.axis}]`,
        );
      case "apply": {
        const code = this.apply(value, operands);
        const wraps = value.type === "i64" && OVERFLOWING.has(value.op) && this.dependsOnParams(value);
        return wraps ? call("host.wrap", code) : code;
      }
      case "cast":
        if (value.type === "bool") return call("bool", ...operands);
        if (value.type === "f32" || value.type === "f64") return call(`host.${value.type}`, ...operands);
        return value.operand.type === "index" || value.operand.type === "i64"
          ? operands[0]
          : call("host.to_i64", ...operands);
      case "rounded":
        return call("host.rounded", ...operands, pythonString(value.dtype));
      case "toBits":
        return call("host.to_bits", ...operands, pythonString(value.dtype));
      case "fromBits":
        return call("host.from_bits", ...operands, pythonString(value.dtype));
      case "workers":
        return atom("call.workers");
      case "variable":
      case "lane":
      case "live":
      case "load":
        throw new Error(`A plan cannot read a ${value.kind}.`);
    }
  }

  private apply({ op, type }: Application, operands: Code[]): Code {
    const [first, second, third] = operands;
    if (op === "select")
      return loose(`${operand(second, "sum")} if ${operand(first, "sum")} else ${operand(third, "sum")}`);
    if (op === "not") return prefix(type === "bool" ? "not" : "~", first);
    if (op === "neg") return prefix("-", first);
    if (type === "bool" && (op === "and" || op === "or")) return infix(first, op, second);
    if ((op === "min" || op === "max") && !type.startsWith("f")) return call(op, first, second);
    const sign = INFIX_SIGNS[op];
    return sign ? infix(first, sign, second) : call(RENAMED[op] ?? `host.${op}`, ...operands);
  }
}
