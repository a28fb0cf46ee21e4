/**
 * Random expressions that any right kernel agrees on.
 * Comparisons, orders and roundings see only exact values. Every other float carries a bound on its error.
 */

import { type Dice, type Draft, INTEGER_TYPES, type Index, type Readable, type Real, subscripted } from "./draft.ts";

type Scope = readonly Index[];

export const ROUNDING = 2 ** -23;

/** The form, the bound of the result, and the steepest slope, for operands of at most 4. */
const SMOOTH: readonly (readonly [string, number, number])[] = [
  ["tanh(@)", 1, 1],
  ["sigmoid(@)", 1, 0.25],
  ["sin(@)", 1, 1],
  ["cos(@)", 1, 1],
  ["erf(@)", 1, 1.2],
  ["erfc(@)", 2, 1.2],
  ["exp(@ / 4)", 2.8, 0.7],
  ["exp2(@ / 2)", 4, 1.4],
  ["expm1(@ / 4)", 1.8, 0.7],
  ["log(abs(@) + 1)", 1.7, 1],
  ["log2(abs(@) + 1)", 2.4, 1.5],
  ["log1p(abs(@))", 1.7, 1],
  ["sqrt(abs(@) + 1)", 2.3, 0.5],
  ["rsqrt(abs(@) + 1)", 1, 0.5],
  ["lgamma(abs(@) + 1)", 3.2, 1.6],
  ["(abs(@) + 1) ** 0.7", 3.1, 0.7],
  ["(@ / 4) ** 3", 1, 0.75],
  ["1 / (abs(@) + 1)", 1, 1],
];

/** A result of one rounded operation, scaled down where it has grown past 4. */
export function rounded(text: string, bound: number, error: number): Real {
  const scale = bound > 4 ? 2 ** -Math.ceil(Math.log2(bound / 4)) : 1;
  const scaled = scale === 1 ? `(${text})` : `((${text}) * ${scale})`;
  return { text: scaled, bound: bound * scale, error: (error + ROUNDING * Math.max(bound, 1)) * scale };
}

export function product(a: Real, b: Real): Real {
  return rounded(`${a.text} * ${b.text}`, a.bound * b.bound, a.error * b.bound + b.error * a.bound);
}

function either(text: string, a: Real, b: Real): Real {
  return { text, bound: Math.max(a.bound, b.bound), error: Math.max(a.error, b.error) };
}

export class Expressions {
  private readonly dice: Dice;

  constructor(private readonly draft: Draft) {
    this.dice = draft.dice;
  }

  /** In range for the size of `index`. */
  subscript({ name, size }: Index, scope: Scope): string {
    if (this.dice.chance(0.8)) return name;
    return this.dice.oneOf(
      () => `${size} - 1 - ${name}`,
      () => `${name} // 2`,
      () => `(${name} + ${this.dice.pick(scope).name}) % ${size}`,
      () => `min(${name} + 1, ${size} - 1)`,
      () => `max(${name} - 2, 0)`,
      () => `${this.read("integer", scope).text} % ${size}`,
    );
  }

  read(kind: Readable["kind"], scope: Scope, exact = false): Real {
    const { dice, draft } = this;
    const fits = ({ shape }: Readable): boolean => shape.every((size) => scope.some((index) => index.size === size));
    const known = draft.readables.filter(
      (readable) => readable.kind === kind && fits(readable) && !(exact && readable.error > 0),
    );
    const chosen = scope.filter((_, position) => position === scope.length - 1 || dice.chance(0.6)).slice(-3);
    const axes = dice.chance(0.2) ? chosen.reverse() : chosen;
    const isNew = known.length === 0 || dice.chance(0.35);
    const readable = isNew
      ? draft.input(
          kind,
          axes.map(({ size }) => size),
        )
      : dice.pick(known.slice(-4));
    const indices = isNew
      ? axes
      : readable.shape.map((size) => dice.pick(scope.filter((index) => index.size === size)));
    return {
      ...readable,
      text: subscripted(
        readable.text,
        indices.map((index) => this.subscript(index, scope)),
      ),
    };
  }

  /** A new index, and clauses that keep it within its size. */
  generator(scope: Scope, depth: number): [Index, string] {
    const index = this.draft.index(scope);
    const { name, size } = index;
    const outer = scope.find((other) => other.size === size)?.name ?? `${size} - 1`;
    const range = this.dice.chance(0.55)
      ? size
      : this.dice.oneOf(
          () => `${outer} + 1`,
          () => `max(${outer}, 0), ${size}`,
          () => `max(${outer} - 3, 0), ${outer}`,
          () => `1, ${size}, ${this.dice.between(2, 3)}`,
          () => `${this.read("integer", scope).text} % (${size} + 1)`,
        );
    const filter = this.dice.chance(0.25) ? ` if ${this.condition([...scope, index], depth - 1)}` : "";
    return [index, `for ${name} in range(${range})${filter}`];
  }

  condition(scope: Scope, depth: number): string {
    const { dice } = this;
    const comparator = dice.pick(["<", "<=", ">", ">=", "==", "!="]);
    const index = (): string => (scope.length > 0 ? dice.pick(scope).name : "B");
    const inner = (): string => this.condition(scope, depth - 1);
    const leaves = [
      () => `${scope.at(-1)?.name ?? "A"} ${comparator} ${index()} + ${dice.between(-2, 2)}`,
      () => `${index()} - 3 < ${scope.at(-1)?.name ?? "C"} <= ${index()}`,
      () => `${this.exact(scope, depth - 1).text} ${comparator} ${dice.pick(["0", "0.5", "-1"])}`,
      () => `${this.integer(scope, depth - 1)} % 3 ${comparator} 1`,
    ];
    const branches = [
      () => `${inner()} ${dice.pick(["and", "or"])} ${inner()}`,
      () => `not ${inner()}`,
      () => {
        const [reduced, clauses] = this.generator(scope, depth - 1);
        return `${dice.pick(["any", "all"])}(${this.condition([...scope, reduced], depth - 1)} ${clauses})`;
      },
    ];
    return `(${dice.oneOf(...leaves, ...(depth > 0 ? branches : []))})`;
  }

  integer(scope: Scope, depth: number): string {
    const { dice } = this;
    const inner = (): string => this.integer(scope, depth - 1);
    if (depth <= 0) {
      if (dice.chance(0.6)) return this.read("integer", scope).text;
      return dice.pick([...scope.map(({ name }) => name), "A", "7", "(-3)", "2654435761", "0x9E3779B97F4A7C15"]);
    }
    const reduce = (names: readonly string[], body: (inside: Scope) => string) => (): string => {
      const [index, clauses] = this.generator(scope, depth - 1);
      return `${dice.pick(names)}(${body([...scope, index])} ${clauses})`;
    };
    return dice.oneOf(
      () => `(${inner()} ${dice.pick(["+", "-", "*"])} ${inner()})`,
      () => `(${inner()} ${dice.pick(["&", "|", "^", "<<", ">>"])} ${inner()})`,
      () => `(${inner()} ${dice.pick(["//", "%"])} ${dice.chance(0.5) ? dice.pick([2, 7, -3]) : `(${inner()} | 1)`})`,
      () => `${dice.pick(["min", "max"])}(${inner()}, ${inner()})`,
      () => dice.pick(["abs(@)", "(-@)", "(~i64(@))", "(@ ** 2)", "bitcast(i16, u16(@))"]).replace("@", inner()),
      () => `${dice.pick(INTEGER_TYPES)}(${dice.chance(0.6) ? inner() : `${this.exact(scope, depth - 1).text} * 128`})`,
      () => `(${inner()} if ${this.condition(scope, depth - 1)} else ${inner()})`,
      () => `i64${this.condition(scope, depth - 1)}`,
      reduce(["sum", "sum", "prod", "max", "min"], (inside) => this.integer(inside, depth - 1)),
      reduce(["argmax", "argmin"], (inside) => this.exact(inside, depth - 1).text),
    );
  }

  /** A float with the same bits in `f32` and in `f64`. */
  exact(scope: Scope, depth: number): Real {
    const { dice } = this;
    if (depth <= 0 || dice.chance(0.4)) return this.read("float", scope, true);
    const inner = (): Real => this.exact(scope, depth - 1);
    return dice.oneOf<Real>(
      () => {
        const { text, bound } = inner();
        const narrowing = this.draft.slack > 2 ** -8 ? ["bf16", "f16", "f8e4m3", "f8e5m2"] : [];
        const name = dice.pick(["abs", "-", "floor", "ceil", "round", "T", ...narrowing]);
        return { text: `(${name}(${text}))`, bound: Math.ceil(bound), error: 0 };
      },
      () => ({ text: `(f32(${this.integer(scope, depth - 1)} % 9 - 4) / 2)`, bound: 2, error: 0 }),
      () => ({ text: `uniform(${this.integer(scope, 0)}, ${this.integer(scope, depth - 1)})`, bound: 1, error: 0 }),
      () => {
        const [a, b] = [inner(), inner()];
        return either(`${dice.pick(["min", "max"])}(${a.text}, ${b.text})`, a, b);
      },
    );
  }

  /** The sum over the size, which keeps it bounded. The root of the size stands for the growth of rounding errors. */
  mean(body: Real, { size }: Index, clauses: string, hasExactFactors = false): Real {
    const growth = Math.sqrt(this.draft.extent(size) + 1) * ROUNDING + (hasExactFactors ? 0 : this.draft.slack);
    return rounded(`sum(${body.text} ${clauses}) / max(${size}, 1)`, body.bound, body.error + growth * body.bound);
  }

  real(scope: Scope, depth: number): Real {
    const { dice, draft } = this;
    if (depth <= 0) return dice.chance(0.85) ? this.read("float", scope) : this.exact(scope, 1);
    const inner = (): Real => this.real(scope, depth - dice.between(1, 2));
    const pair = (combine: (a: Real, b: Real) => Real) => (): Real => combine(inner(), inner());
    const reduce = (finish: (body: Real, index: Index, clauses: string) => Real) => (): Real => {
      const [index, clauses] = this.generator(scope, depth - 1);
      return finish(this.real([...scope, index], depth - 1), index, clauses);
    };
    const smooth = (): Real => {
      const [[form, bound, slope], operand] = [dice.pick(SMOOTH), inner()];
      return rounded(form.replace("@", operand.text), bound, slope * operand.error + draft.slack * bound);
    };
    return dice.oneOf<Real>(
      pair((a, b) => rounded(`${a.text} ${dice.pick(["+", "-"])} ${b.text}`, a.bound + b.bound, a.error + b.error)),
      pair(product),
      pair((a, b) => either(`${dice.pick(["min", "max"])}(${a.text}, ${b.text})`, a, b)),
      pair((a, b) => either(`(${a.text} if ${this.condition(scope, depth - 1)} else ${b.text})`, a, b)),
      smooth,
      smooth,
      () => {
        const name = draft.fresh("p");
        draft.declare("params", name, dice.pick(["f32", "f32 = 0.3", "f32 = 1 / sqrt(B + 1)"]));
        return product(inner(), { text: name, bound: 1, error: 2 * ROUNDING });
      },
      reduce((body, index, clauses) => this.mean(body, index, clauses)),
      reduce((body, index, clauses) => this.mean(body, index, clauses)),
      reduce((body, _, clauses) => {
        const text = dice.pick([`max(max(${body.text} ${clauses}), -4)`, `min(min(${body.text} ${clauses}), 4)`]);
        return { ...body, text, bound: 4 };
      }),
      reduce((body, { size }, clauses) => {
        const error = body.error + 8 * ROUNDING * draft.extent(size);
        return rounded(`prod(1 + ${body.text} / (4 * ${size}) ${clauses})`, 2.8, error);
      }),
    );
  }
}
