/** Reads DTL. */

import { NAME, Scanner, type Span } from "../scanner.ts";
import { element, named, type Size } from "../size.ts";
import { readExpression } from "./expression.ts";
import { type Choice, checked, LIMITS, type Loop, leaf, type Tree, type View } from "./view.ts";

const KEYWORDS = ["int", "nopt", "for", "out", "if", "else", "switch", "case"];

class Reader extends Scanner {
  private readonly constants = new Map<string, Tree>();
  private readonly arrays = new Map<string, number[]>();
  private readonly params = new Map<string, Size | undefined>();
  private readonly loops: Loop[] = [];
  private outs = 0;

  private name(wanted: string): { name: string; at: Span } {
    const { start } = this;
    if (KEYWORDS.includes(this.peek(NAME) ?? "")) this.unexpected(wanted);
    return { name: this.expect(NAME, wanted), at: this.since(start) };
  }

  private isLoop(name: string): boolean {
    return this.loops.some((loop) => loop.name === name);
  }

  /** Called once the name's own initialiser has been read. */
  private claim({ name, at }: { name: string; at: Span }): string {
    if (this.constants.has(name) || this.arrays.has(name) || this.isLoop(name))
      this.fail(`\`${name}\` is declared twice.`, at);
    if (this.params.has(name)) this.fail(`\`${name}\` is used before this declaration.`, at);
    return name;
  }

  private loopName(): string {
    const { name, at } = this.name("a loop variable");
    return this.isLoop(name) ? name : this.fail(`\`${name}\` is not a loop variable.`, at);
  }

  private operand(): Tree {
    const { name, at } = this.name("a number or a name");
    const array = this.arrays.get(name);
    if (!this.take("[")) {
      if (array) this.fail(`\`${name}\` is an array. Read it as \`${name}[i]\`.`, at);
      if (!this.constants.has(name) && !this.isLoop(name)) this.params.set(name, undefined);
      return this.constants.get(name) ?? leaf(named(name));
    }
    if (!array) return this.fail(`\`${name}\` is not an array.`, at);
    const { start } = this;
    const loop = this.isLoop(this.peek(NAME) ?? "") ? this.loopName() : undefined;
    const place = loop ?? this.nested(() => this.expression()).value;
    const value = loop ? element(name, loop) : typeof place === "number" ? array[place] : undefined;
    if (value === undefined)
      this.fail(
        `An index of \`${name}\` is a loop variable, or a constant from 0 to ${array.length - 1}.`,
        this.since(start),
      );
    this.expect("]");
    return leaf(value);
  }

  private expression(): Tree {
    const tree = readExpression(this, () => this.operand());
    if (this.peek(/\/|%/y))
      this.fail(
        this.peek("/*") ? "This comment has no end." : "DTL has no division. Expressions have `+`, `-` and `*`.",
      );
    return tree;
  }

  private declaration(): void {
    const isOpen = this.take("nopt") !== undefined;
    this.expect("int");
    const target = this.name("a name");
    if (this.take("["))
      this.fail("An array is declared with no brackets: `int name = {3, 1, 2};`.", this.since(this.end - 1));
    this.expect("=");
    if (this.take("{")) {
      const values = this.list("}", () => {
        const { start } = this;
        const { value } = this.expression();
        return typeof value === "number"
          ? value
          : this.fail("An element of an array must be a constant.", this.since(start));
      });
      if (values.length > LIMITS.arrayLength)
        this.fail(`An array has at most ${LIMITS.arrayLength} elements.`, target.at);
      this.arrays.set(this.claim(target), values);
    } else {
      const { value } = this.expression();
      this.constants.set(this.claim(target), leaf(isOpen ? named(target.name) : value));
      if (isOpen) this.params.set(target.name, value);
    }
    this.expect(";");
  }

  private header(): void {
    const { start: from } = this;
    this.expect("for", this.loops.length === 0 ? "a declaration or `for`" : undefined);
    if (this.loops.length === LIMITS.loops) this.fail(`A view has at most ${LIMITS.loops} loops.`, this.since(from));
    this.expect("(");
    this.expect("int");
    const variable = this.name("a loop variable");
    const own = (verb: string): void => {
      const { name, at } = this.name(`\`${variable.name}\``);
      if (name !== variable.name) this.fail(`This header declares \`${variable.name}\`, but ${verb} \`${name}\`.`, at);
    };
    this.expect("=");
    const start = this.expression().value;
    this.expect(";");
    own("tests");
    this.expect(/<(?!=)/y, "`<` alone");
    const stop = this.expression().value;
    this.expect(";");
    const isPrefix = this.take("++");
    own("steps");
    if (!isPrefix) this.expect("++");
    this.expect(")");
    this.loops.push({ name: this.claim(variable), start, stop, at: this.since(from) });
    this.expect("{");
  }

  private arm(like?: readonly Tree[]): Tree[] {
    const { start } = this;
    const outs: Tree[] = [];
    do {
      this.expect("out");
      if (++this.outs > LIMITS.outs) this.fail(`A view has at most ${LIMITS.outs} \`out\` statements.`);
      this.expect("=");
      outs.push(this.expression());
      if (this.peek(/[<>]/y)) this.fail("A comparison may stand only in a loop header, or as the test of an `if`.");
      this.expect(";");
    } while (this.peek("out"));
    if (like && like.length !== outs.length) {
      this.fail(
        `This arm has ${outs.length} \`out\` statements, and the first has ${like.length}. All must have as many.`,
        this.since(start),
      );
    }
    return outs;
  }

  private braced(like?: readonly Tree[]): Tree[] {
    this.expect("{");
    const outs = this.arm(like);
    this.expect("}");
    return outs;
  }

  private predicate(): Omit<Choice, "at"> {
    if (this.take("isEven?")) return { test: "isEven", loops: [this.loopName()] };
    if (this.take("pad?")) return { test: "pad", loops: Array.from({ length: 4 }, () => this.loopName()) };
    if (this.take("isEdge?")) {
      const first = this.loopName();
      const joiner = this.take(/&&|\|\|/y) as "&&" | "||" | undefined;
      if (joiner) this.take("isEdge?");
      return joiner ? { test: joiner, loops: [first, this.loopName()] } : { test: "isEdge", loops: [first] };
    }
    const [left, op, right] = [this.loopName(), this.expect(/[<>]=?/y, "`<`, `<=`, `>` or `>=`"), this.loopName()];
    return { test: op.endsWith("=") ? "<=" : "<", loops: op.startsWith("<") ? [left, right] : [right, left] };
  }

  private body(): Pick<View, "choice" | "arms"> {
    const { start } = this;
    const keyword = this.take("if") ?? this.take("switch");
    if (!keyword) return this.peek("out") ? { arms: [this.arm()] } : this.unexpected("`for`, `out`, `if` or `switch`");
    this.expect("(");
    const test = keyword === "if" ? this.predicate() : { test: "switch" as const, loops: [this.loopName()] };
    this.expect(")");
    const choice = { ...test, at: this.since(start) };
    if (keyword === "if") {
      const first = this.braced();
      this.expect("else");
      return { choice, arms: [first, this.braced(first)] };
    }
    const arms: Tree[][] = [];
    this.expect("{");
    do {
      this.expect("case");
      this.expect(":", "`:`, since a case has no label");
      arms.push(this.arm(arms[0]));
    } while (!this.take("}"));
    return { choice, arms };
  }

  view(): View {
    while (this.peek("int") || this.peek("nopt")) this.declaration();
    do this.header();
    while (this.peek("for"));
    const body = this.body();
    for (const _ of this.loops) this.expect("}", "`}`, since the loops must be one perfect nest");
    this.expectEnd();
    const params = [...this.params].map(([name, fallback]) => (fallback === undefined ? { name } : { name, fallback }));
    const isRequired = (param: View["params"][number]): number => Number(param.fallback === undefined);
    params.sort((a, b) => isRequired(b) - isRequired(a) || (isRequired(a) ? (a.name < b.name ? -1 : 1) : 0));
    return checked({ params, arrays: this.arrays, loops: this.loops, ...body });
  }
}

/** The params with no default come first, by name. Throws a `LayoutError` at the first fault. */
export const parseDtl = (text: string): View => new Reader(text).view();
