/** A random spec in the making: its declarations, its statements and what can be read so far. */

import { DTYPES, type DType } from "@einkorn/spec";

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** In [0, 1). */
  next(): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    const stirred = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    const mixed = Math.imul(stirred ^ (stirred >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(share: number): boolean {
    return this.next() < share;
  }

  between(low: number, high: number): number {
    return low + Math.floor(this.next() * (high - low + 1));
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  /** Runs one of `ways`. */
  oneOf<Result>(...ways: (() => Result)[]): Result {
    return this.pick(ways)();
  }
}

export interface Index {
  readonly name: string;
  readonly size: string;
}

/** A float expression whose magnitude is at most `bound`, and which a right kernel computes to within `error`. */
export interface Real {
  readonly text: string;
  readonly bound: number;
  readonly error: number;
}

/** Something to read. Its `text` is its name, or `new(name)`. */
export interface Readable extends Real {
  readonly kind: "float" | "integer";
  readonly shape: readonly string[];
  readonly dtype?: DType;
}

export const INTEGER_TYPES: readonly DType[] = [
  "i32",
  "i64",
  "i32",
  "i64",
  "i8",
  "i16",
  "u8",
  "u16",
  "u32",
  "u64",
  "bool",
];
export const INPUT_BOUND = 2;

/** The relative distance between neighbouring values of each float type. */
export const SPACING: Partial<Record<DType, number>> = {
  f8e4m3: 2 ** -3,
  f8e5m2: 2 ** -2,
  bf16: 2 ** -7,
  f16: 2 ** -10,
  f32: 2 ** -23,
  f64: 2 ** -52,
};

const MOST_WORK = 150_000;

export class Draft {
  readonly dice: Dice;
  readonly sizes: Record<string, number>;
  /** Sizes that `requires` ties together, so that they are never shrunk. */
  readonly tied: Record<string, number> = {};
  private readonly multiples: Record<string, number> = {};
  readonly readables: Readable[] = [];
  readonly statements: string[] = [];
  /** The error that is allowed in each result before its last rounding. */
  readonly errors: Record<string, number> = {};
  /** The type of `T`. */
  readonly floatType: DType;
  /** The relative error of a maths function or a matrix operand, which the language lets follow the stored type. */
  readonly slack: number;
  /** Whether shapes that start with `A` are starred. */
  private readonly starred: boolean;
  private readonly sections = new Map<string, string[]>();
  private names = 0;

  constructor(seed: number, largest: number) {
    const dice = new Dice(seed);
    const small = (): number => dice.pick([0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 7, 8, 9, 13, 16, 17, 17, 19]);
    const large = (): number => dice.pick([31, 33, 64, 65, 100, 129, 257]);
    this.dice = dice;
    this.sizes = Object.fromEntries(
      ["A", "B", "C"].map((name) => [name, Math.min(dice.chance(0.25) ? large() : small(), largest)]),
    );
    this.floatType = dice.pick<DType>(["f32", "f32", "f32", "f32", "f32", "f32", "f64", "bf16", "bf16", "f16"]);
    this.slack = Math.max(SPACING[this.floatType] ?? 0, 2 ** -20);
    this.starred = dice.chance(0.25);
    for (const size of Object.keys(this.sizes)) this.input("float", [size]);
  }

  fresh(prefix: string): string {
    return `${prefix}${this.names++}`;
  }

  extent(size: string): number {
    return this.sizes[size] ?? this.tied[size] ?? this.multiples[size] ?? Number(size);
  }

  multiple(size: string, factor: number): string {
    const text = `(${factor} * ${size})`;
    this.multiples[text] = factor * this.extent(size);
    return text;
  }

  /** Two new sizes, of which the first must divide the second. */
  divisible(): [string, string] {
    const [part, size] = [this.fresh("G"), this.fresh("H")];
    this.tied[part] = this.dice.between(1, 3);
    this.tied[size] = this.tied[part] * this.dice.pick([1, 2, 3, 8]);
    for (const each of [part, size]) this.input("float", [each], this.floatType);
    this.sections.set("requires", [...(this.sections.get("requires") ?? []), `  - ${size} % ${part} == 0`]);
    return [part, size];
  }

  /** A new index beside `scope`, over a size that keeps the work small. */
  index(scope: readonly Index[]): Index {
    const work = scope.reduce((product, { size }) => product * Math.max(this.extent(size), 1), 1);
    const affordable = Object.keys(this.sizes).filter((size) => work * this.sizes[size] <= MOST_WORK);
    const size = affordable.length === 0 || this.dice.chance(0.06) ? "3" : this.dice.pick(affordable);
    return { name: this.fresh("i"), size };
  }

  indices(count: number, scope: readonly Index[] = []): Index[] {
    const made: Index[] = [];
    while (made.length < count) made.push(this.index([...scope, ...made]));
    return made;
  }

  declare(section: string, name: string, entry: string): void {
    this.sections.set(section, [...(this.sections.get(section) ?? []), `  ${name}: ${entry}`]);
  }

  tensor(section: string, dtype: DType, shape: readonly string[], suffix = ""): string {
    const name = this.fresh({ inputs: "x", inouts: "u", outputs: "y" }[section] ?? "t");
    const star = this.starred && shape[0] === "A" ? "*" : "";
    this.declare(section, name, `${dtype === this.floatType ? "T" : dtype}[${star}${shape.join(", ")}]${suffix}`);
    return name;
  }

  input(kind: Readable["kind"], shape: readonly string[], fixed?: DType): Readable {
    const { dice, floatType } = this;
    const isPlain = fixed !== undefined || this.readables.length < 3;
    const others: DType[] = this.slack > 2 ** -8 ? ["f32", "f8e4m3", "f8e5m2"] : ["f32"];
    const float = isPlain || dice.chance(0.85) ? floatType : dice.pick(others);
    const dtype = fixed ?? (kind === "float" ? float : dice.pick(INTEGER_TYPES));
    const text = this.tensor("inputs", dtype, shape, !isPlain && dice.chance(0.1) ? " = 1" : "");
    const readable = { kind, text, shape, dtype, bound: INPUT_BOUND, error: 0 };
    this.readables.push(readable);
    return readable;
  }

  /** Records a result, or a local, that has been given `value`, and makes it readable. */
  stored(name: string, dtype: DType, shape: readonly string[], value: Real, text = name): void {
    this.errors[name] = value.error;
    const kind = DTYPES[dtype].kind === "float" ? "float" : "integer";
    const spacing = SPACING[dtype] ?? 0;
    const error = value.error === 0 ? 0 : value.error + spacing * value.bound;
    if (spacing < 0.1) this.readables.push({ kind, text, shape, dtype, bound: value.bound * (1 + spacing), error });
  }

  toString(): string {
    const types = [...new Set([this.floatType, "f32"])].join(", ");
    const sections = [...this.sections].flatMap(([key, entries]) => [`${key}:`, ...entries]);
    const compute = this.statements.map((statement) => `  ${statement}`);
    return ["name: random", "types:", `  T: [${types}]`, ...sections, "compute: |", ...compute, ""].join("\n");
  }
}

export function subscripted(name: string, subscripts: readonly (string | Index)[]): string {
  const texts = subscripts.map((subscript) => (typeof subscript === "string" ? subscript : subscript.name));
  return texts.length === 0 ? name : `${name}[${texts.join(", ")}]`;
}
