/** Reads and evaluates the algebra's text. */

import { NAME, placed, Scanner, type Span } from "../scanner.ts";
import { named, type Size } from "../size.ts";
import { applyOperator, FUNCTIONS } from "./functions.ts";
import { type Basis, makeLayout } from "./layout.ts";
import { composition } from "./operations.ts";
import { makeSwizzle, swizzled } from "./swizzle.ts";
import { asLayout, asNumber, asShape, asStrides, asTiler, is, type Value } from "./value.ts";

const LONGEST_TEXT = 20_000;
const MOST_MODE = 255;

interface Read {
  readonly value: Value;
  readonly at: Span;
}

const as = <T>({ value, at }: Read, convert: (value: Value) => T): T => placed(at, () => convert(value));

class Reader extends Scanner {
  /** What `make` gives for the text since `start`. */
  private made(start: number, make: () => Value): Read {
    const at = this.since(start);
    return { value: placed(at, make), at };
  }

  private chain(operators: RegExp, operand: () => Read): Read {
    const { start } = this;
    let left = operand();
    for (let op = this.take(operators); op; op = this.take(operators)) {
      const [word, a, b] = [op, left.value, operand().value];
      left = this.made(start, () => applyOperator(word, a, b));
    }
    return left;
  }

  comparison(): Read {
    return this.chain(/[=!]=|[<>]=?/y, () => this.composed());
  }

  /** `a o b` is a composition. After a swizzle, an offset may stand between the two. */
  private composed(): Read {
    const { start } = this;
    const outer = this.layout();
    if (!this.take("o")) return outer;
    const { value } = outer;
    const offset = is("swizzle", value) && this.peek(/-?_?\d+\s*o\b/y) ? as(this.unary(), asNumber) : undefined;
    if (offset !== undefined) this.expect("o");
    const inner = this.nested(() => this.composed());
    return this.made(start, () =>
      is("swizzle", value)
        ? swizzled(value, offset ?? 0, as(inner, asLayout))
        : composition(as(outer, asLayout), as(inner, asTiler)),
    );
  }

  private layout(): Read {
    const { start } = this;
    const sum = (): Read => this.chain(/[+-]/y, () => this.chain(/\*|\/\/?|%/y, () => this.unary()));
    const shape = sum();
    if (!this.take(":")) return shape;
    const stride = sum();
    return this.made(start, () => makeLayout(as(shape, asShape), as(stride, asStrides)));
  }

  private unary(): Read {
    const { start } = this;
    if (!this.take("-")) {
      const value = this.primary();
      return { value, at: this.since(start) };
    }
    const { value } = this.nested(() => this.unary());
    return this.made(start, () => applyOperator("*", value, -1));
  }

  private items(close: string): Read[] {
    return this.list(close, () => this.composed());
  }

  /** An integer or `?`, and the path of a basis if one follows. CuTe prints `_4` for 4, and `2@1@0` for `2E0E1`. */
  private number(): Value {
    const { start } = this;
    const written = this.expect(/(_?\d+|\?)([E@]-?\d*)*(?![\w.])/y, "a whole number, or a basis such as `1E0`");
    const [digits, ...path] = written.replace("_", "").split(/[E@]/);
    const coefficient: Size = digits === "?" ? digits : Number(digits);
    if (Number(coefficient) > Number.MAX_SAFE_INTEGER) this.fail("This number passes 2^53.", this.since(start));
    if (path.some((mode) => !/^\d+$/.test(mode) || Number(mode) > MOST_MODE) || path.length > 16) {
      this.fail(`A basis has up to 16 modes, each a number from 0 to ${MOST_MODE}.`, this.since(start));
    }
    const basis: Basis = {
      kind: "basis",
      coefficient,
      modes: (written.includes("@") ? path.reverse() : path).map(Number),
    };
    return path.length > 0 ? basis : coefficient;
  }

  private call(name: string, start: number): Value {
    const at = { start, end: start + name.length };
    if (!Object.hasOwn(FUNCTIONS, name))
      this.fail(`There is no function \`${name}\`. There are: ${Object.keys(FUNCTIONS).join(", ")}.`, at);
    const [least, most, run] = FUNCTIONS[name];
    const given = this.items(")");
    if (given.length < least || given.length > most) {
      const wanted = least === most ? least : `${least} to ${most}`;
      this.fail(`\`${name}\` takes ${wanted} argument${most > 1 ? "s" : ""}, not ${given.length}.`, this.since(start));
    }
    return this.made(start, () => run({ count: given.length, as: (position, convert) => as(given[position], convert) }))
      .value;
  }

  private primary(): Value {
    const { start } = this;
    if (this.peek(/_?\d|\?/y)) return this.number();
    const open = this.take(/[([<]/y);
    if (open) return this.items({ "(": ")", "[": "]" }[open] ?? ">").map(({ value }) => value);
    if (this.take(/(S|Sw|Swizzle)</y)) {
      const numbers = this.items(">").map((item) => as(item, asNumber));
      if (numbers.length !== 3) this.fail("A swizzle is written `S<bits,base,shift>`.", this.since(start));
      return this.made(start, () => makeSwizzle(numbers[0], numbers[1], numbers[2])).value;
    }
    if (this.take("*")) return "_";
    const name = this.expect(NAME, "a number, a name, a tuple or a function");
    if (this.take("(")) return this.call(name, start);
    if (name === "true" || name === "false") return name === "true";
    return name === "_" || name === "None" ? "_" : named(name);
  }
}

/** The value of an expression, or a `LayoutError` at the part of it that is at fault. */
export function evaluateLayout(text: string): Value {
  const reader = new Reader(text, /\s+/y);
  if (text.length > LONGEST_TEXT) reader.fail(`An expression has at most ${LONGEST_TEXT} characters.`);
  const { value } = reader.comparison();
  reader.expectEnd();
  return value;
}
