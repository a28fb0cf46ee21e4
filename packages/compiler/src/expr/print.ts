/** Expressions as text, in the spelling of the spec language. */

import { type Expr, type Index, isConstant, nodesOf } from "./node.ts";

const INFIX: Record<string, readonly [text: string, precedence: number]> = {
  or: ["|", 1],
  xor: ["^", 2],
  and: ["&", 3],
  lt: ["<", 0],
  le: ["<=", 0],
  eq: ["==", 0],
  ne: ["!=", 0],
  shl: ["<<", 4],
  shr: [">>", 4],
  add: ["+", 5],
  sub: ["-", 5],
  mul: ["*", 6],
  div: ["/", 6],
  floordiv: ["//", 6],
  mod: ["%", 6],
};

export interface Printed {
  readonly text: string;
  readonly precedence: number;
}

export const atom = (text: string): Printed => ({ text, precedence: 9 });

/** An operation in infix form if it has one, else as a call. */
export function printOperation(op: string, operands: readonly Printed[]): Printed {
  if (!Object.hasOwn(INFIX, op)) return atom(`${op}(${operands.map((operand) => operand.text).join(", ")})`);
  const [text, precedence] = INFIX[op];
  const wrap = ({ text: inner, precedence: own }: Printed, least: number): string =>
    own < least ? `(${inner})` : inner;
  return { text: `${wrap(operands[0], precedence || 1)} ${text} ${wrap(operands[1], precedence + 1)}`, precedence };
}

export function printScalar(value: boolean | bigint | number): string {
  if (typeof value !== "number") return String(value);
  return Number.isFinite(value) ? String(Number(value.toPrecision(9))) : String(value).replace("Infinity", "inf");
}

/** Prints the expressions of one equation. Those that it uses twice, or that have a name, get lines of their own. */
export class ExprPrinter {
  readonly lines: string[] = [];
  private readonly printed = new Map<Expr, Printed>();
  private readonly names = new Map<string, number>();
  private readonly uses = new Map<Expr, number>();

  constructor(roots: readonly Expr[]) {
    for (const arg of nodesOf(roots).flatMap((node) => node.args)) this.uses.set(arg, (this.uses.get(arg) ?? 0) + 1);
  }

  text(expr: Expr): string {
    return this.print(expr).text;
  }

  /** As `text`, with no line of its own for the expression itself. */
  spelled(expr: Expr): string {
    return (this.printed.get(expr) ?? (expr.kind === "index" ? this.print(expr) : this.spell(expr))).text;
  }

  clause(index: Index): string {
    const range = isConstant(index.lo, 0n) ? [index.hi] : [index.lo, index.hi];
    return `for ${this.text(index)} in range(${range.map((end) => this.text(end)).join(", ")})`;
  }

  private fresh(name: string): string {
    const count = this.names.get(name) ?? 0;
    this.names.set(name, count + 1);
    return count === 0 ? name : `${name}_${count + 1}`;
  }

  private print(expr: Expr): Printed {
    let result = this.printed.get(expr);
    if (result) return result;
    result = this.spell(expr);
    const shared = (this.uses.get(expr) ?? 0) > 1 && result.text.length > 40;
    if (expr.kind !== "index" && (shared || (expr.label && expr.kind !== "load"))) {
      const subscripts = expr.free.length > 0 ? `[${expr.free.map((index) => this.text(index)).join(", ")}]` : "";
      const name = this.fresh(expr.label?.name ?? "t") + subscripts;
      this.lines.push(`${name} = ${result.text}`);
      result = atom(name);
    }
    this.printed.set(expr, result);
    return result;
  }

  private spell(expr: Expr): Printed {
    switch (expr.kind) {
      case "constant":
        return atom(printScalar(expr.value));
      case "symbol":
        return atom(expr.name);
      case "index":
        return atom(this.fresh(expr.label?.name ?? "i"));
      case "load": {
        const subscripts = expr.args.map((arg, axis) => this.text(arg) + (expr.checked[axis] ? "?" : ""));
        return atom(`${expr.tensor.name}[${subscripts.join(", ")}]`);
      }
      case "apply": {
        const name =
          expr.op === "cast" ? expr.type : expr.op === "rounded" || expr.op === "wrap" ? expr.dtype : expr.op;
        return printOperation(
          String(name),
          expr.args.map((arg) => this.print(arg)),
        );
      }
      case "reduce": {
        const filter = isConstant(expr.filter, true) ? "" : ` if ${this.text(expr.filter)}`;
        const weight = expr.weight
          ? `, score=${this.text(expr.weight.score)}, rate=${this.text(expr.weight.rate)}`
          : "";
        const name = expr.weight ? "rescaled_sum" : expr.op;
        return atom(`${name}(${this.text(expr.body)} ${this.clause(expr.index)}${filter}${weight})`);
      }
      case "sort":
        return atom(`argsort(${this.text(expr.key)} ${this.clause(expr.index)})[${this.text(expr.rank)}]`);
      case "scan":
        return atom(
          `running_${expr.op}(${expr.args
            .slice(1)
            .map((arg) => this.text(arg))
            .join(", ")} along ${this.text(expr.index)})`,
        );
    }
  }
}

/** One expression on one line, for a note. */
export function describe(expr: Expr): string {
  return expr.label?.name ?? new ExprPrinter([expr]).text(expr);
}
