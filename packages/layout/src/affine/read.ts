/** Reads the Affine text that `lower.ts` prints, as it stands or as `mlir-opt` prints it again. */

import { readExpression, readInteger } from "../dtl/expression.ts";
import { LIMITS, type Loop, leaf, withValues } from "../dtl/view.ts";
import { NAME, placed, Scanner, type Span } from "../scanner.ts";
import { add, atomOf, element, mul, named, namesIn, operate, type Size, sub } from "../size.ts";
import type { Constraint, Decision } from "./conditions.ts";

const VALUE = /%[\w$.]+/y;
const SYMBOL = /@[\w$.]+/y;
const ARITHMETIC: Readonly<Record<string, (a: Size, b: Size) => Size>> = { addi: add, subi: sub, muli: mul };

/** Results in the names `d0`, `s0` and so on, which `variables` lists. */
interface Form {
  readonly variables: readonly string[];
  readonly results: readonly Constraint[];
}

/** Loops and params go by their SSA names, and `names` has what the attributes call them. */
export class AffineReader extends Scanner {
  readonly params: { name: string; fallback?: string; at: Span }[] = [];
  readonly arrays = new Map<string, number[]>();
  readonly loops: Loop[] = [];
  readonly names = new Map<string, string>();
  private readonly forms = new Map<string, Form>();
  private readonly values = new Map<string, Size>();
  private readonly memories = new Map<string, string>();
  private outs = 0;

  private form(): Form {
    const { start } = this;
    const alias = this.take(/#\w+/y);
    if (alias) return this.forms.get(alias) ?? this.fail(`\`${alias}\` is not defined.`, this.since(start));
    const isSet = this.expect(/affine_(map|set)\s*<\s*\(/y, "an affine map or set").includes("set");
    const variables = this.list(")", () => this.expect(NAME, "a dimension"));
    if (this.take("[")) variables.push(...this.list("]", () => this.expect(NAME, "a symbol")));
    this.expect(isSet ? ":" : "->");
    this.expect("(");
    const variable = () => {
      if (!variables.includes(this.peek(NAME) ?? "")) this.unexpected("a dimension or a symbol");
      const value = named(this.expect(NAME));
      return leaf(this.take(/mod\s+2\b/y) ? operate("%", value, 2) : value);
    };
    const results = this.list(")", () => ({
      value: readExpression(this, variable).value,
      isEquality: isSet && this.expect(/[>=]=\s*0/y, "`>= 0` or `== 0`").startsWith("="),
    }));
    this.expect(">");
    return { variables, results };
  }

  private defined<T>(table: ReadonlyMap<string, T>, pattern = VALUE): T {
    const { start } = this;
    const name = this.expect(pattern, "a value");
    return table.get(name) ?? this.fail(`\`${name}\` is not defined.`, this.since(start));
  }

  private operand(): Size {
    return this.defined(this.values);
  }

  private applied(): { operands: Size[]; results: Constraint[] } {
    const { start } = this;
    const { variables, results } = this.form();
    this.expect("(");
    const operands = this.list(")", () => this.operand());
    if (this.take("[")) operands.push(...this.list("]", () => this.operand()));
    if (operands.length !== variables.length)
      this.fail(`This takes ${variables.length} operands, not ${operands.length}.`, this.since(start));
    const values = new Map(variables.map((name, at) => [name, operands[at]]));
    return {
      operands,
      results: results.map((result) => ({
        ...result,
        value: placed(this.since(start), () => withValues(result.value, values)),
      })),
    };
  }

  private single(): Size {
    if (this.peek(/-?\d/y)) return readInteger(this);
    if (this.peek(VALUE)) return this.operand();
    const { start } = this;
    const { results } = this.applied();
    return results.length === 1 ? results[0].value : this.fail("A view's maps have one result.", this.since(start));
  }

  private attributes(): Map<string, string> {
    const pairs = this.take("{")
      ? this.list(
          "}",
          () =>
            [
              this.expect(/[\w.]+/y, "an attribute"),
              this.expect(/=\s*"[^"\\\n]*"/y, "a string").split('"')[1],
            ] as const,
        )
      : [];
    return new Map(pairs);
  }

  private variable(): string {
    const { start } = this;
    const name = this.expect(VALUE, "a value");
    if (this.values.has(name)) this.fail(`\`${name}\` is defined twice.`, this.since(start));
    this.values.set(name, named(name));
    return name;
  }

  private operation(): Size {
    const { start } = this;
    const op = this.expect(
      /affine\.(apply|load)|arith\.(addi|subi|muli|constant)/y,
      "`affine.apply`, `affine.load` or integer arithmetic",
    ).split(".")[1];
    if (op === "apply") return this.single();
    let value: Size;
    if (op === "load") {
      const array = this.defined(this.memories);
      this.expect("[");
      const index = atomOf(this.operand())?.text ?? "";
      if (!this.loops.some(({ name }) => name === index))
        this.fail("An array is indexed by a loop variable.", this.since(start));
      this.expect("]");
      value = element(array, index);
    } else if (op === "constant") value = readInteger(this);
    else {
      const [left, , right] = [this.operand(), this.expect(","), this.operand()];
      value = placed(this.since(start), () => ARITHMETIC[op](left, right));
    }
    this.expect(/:\s*(index|memref<\d+xindex>)/y, "the type `index`");
    return value;
  }

  private definitions(): void {
    for (let name = this.take(VALUE); name; name = this.take(VALUE)) {
      this.expect("=");
      if (this.take("memref.get_global")) {
        this.memories.set(
          name,
          this.defined(new Map([...this.arrays.keys()].map((array) => [`@array.${array}`, array])), SYMBOL),
        );
        this.expect(/:\s*memref<\d+xindex>/y, "a type");
      } else this.values.set(name, this.operation());
    }
  }

  /** Up to and with the closing brace. */
  private decision(): Decision<Size[]> {
    this.definitions();
    if (this.take("affine.if")) {
      const { operands, results } = this.applied();
      const block = (): Decision<Size[]> => {
        this.expect("{");
        return this.nested(() => this.decision());
      };
      const [holds, fails] = [block(), this.take("else") ? block() : undefined];
      this.expect("}");
      return {
        kind: "if",
        loops: operands.map((operand) => atomOf(operand)?.text ?? ""),
        constraints: results,
        holds,
        fails,
      };
    }
    const arm: Size[] = [];
    do {
      this.expect(/(func\.)?call\s+@out\s*\(/y, "a call of `@out`");
      if (++this.outs > 2 * LIMITS.outs) this.fail(`A view has at most ${LIMITS.outs} \`out\` statements.`);
      arm.push(this.operand());
      this.expect(/\)\s*:\s*\(index\)\s*->\s*\(\)/y, "`) : (index) -> ()`");
      this.definitions();
    } while (!this.take("}"));
    return { kind: "arm", arm };
  }

  private loop(): Decision<Size[]> {
    const { start: from } = this;
    this.expect("affine.for");
    if (this.loops.length === LIMITS.loops) this.fail(`A view has at most ${LIMITS.loops} loops.`, this.since(from));
    const name = this.variable();
    const [, start, , stop] = [this.expect("="), this.single(), this.expect("to"), this.single()];
    if ([start, stop].flatMap(namesIn).includes(name))
      this.fail("A loop's range may not use its own variable.", this.since(from));
    this.loops.push({ name, start, stop, at: this.since(from) });
    this.expect("{");
    this.definitions();
    const isOuter = this.peek("affine.for");
    const body = isOuter ? this.loop() : this.decision();
    if (isOuter) this.expect("}", "`}`, since the loops must be one perfect nest");
    this.names.set(name, this.attributes().get("dtl.name") ?? name.slice(1));
    return body;
  }

  private array(): void {
    const name = this.expect(/"private"\s+constant\s+@array\.[A-Za-z_]\w*/y, "a constant `@array.NAME`").split(".")[1];
    const length = Number(
      /\d+/.exec(this.expect(/:\s*memref<\d+xindex>\s*=\s*dense</y, "a memref of `index`, and its elements")),
    );
    if (length > LIMITS.arrayLength) this.fail(`An array has at most ${LIMITS.arrayLength} elements.`);
    // MLIR prints a long array as its bytes, and one whose elements are equal as one of them.
    const bytes = this.take(/"0x([\dA-F]{16})+"/y);
    const fromBytes = (hex: string): number => Number(Buffer.from(hex, "hex").readBigInt64LE());
    const values =
      bytes?.slice(3).match(/.{16}/g)?.map(fromBytes) ??
      (this.take("[")
        ? this.list("]", () => readInteger(this))
        : length === 0
          ? []
          : Array<number>(length).fill(readInteger(this)));
    this.expect(">");
    this.arrays.set(name, values);
  }

  module(): Decision<Size[]> {
    for (let alias = this.take(/#\w+/y); alias; alias = this.take(/#\w+/y)) {
      this.expect("=");
      this.forms.set(alias, this.form());
    }
    const isWrapped = this.take(/module\s*\{/y);
    while (this.take("memref.global")) this.array();
    this.expect(/func\.func\s+private\s+@out\s*\(\s*index\s*\)/y, "`func.func private @out(index)`");
    this.expect(/func\.func\s+@[\w$.]+\s*\(/y, "the view's function");
    this.list(")", () => {
      const { start } = this;
      const name = this.variable();
      this.expect(/:\s*index/y, "the type `index`");
      const attributes = this.attributes();
      this.names.set(name, attributes.get("dtl.name") ?? name.slice(1));
      this.params.push({ name, fallback: attributes.get("dtl.default"), at: this.since(start) });
    });
    this.expect("{");
    this.definitions();
    const body = this.loop();
    this.expect(/(func\.)?return\s*\}/y, "`return`");
    if (isWrapped) this.expect("}");
    this.expectEnd();
    return body;
  }
}
