/** Random statements of every kind, put together into a spec. */

import type { DType } from "@einkorn/spec";
import { Draft, INPUT_BOUND, INTEGER_TYPES, type Real, subscripted } from "./draft.ts";
import { product, ROUNDING, rounded } from "./expressions.ts";
import { Structures } from "./structures.ts";
import { loops, shapeOf, Writer, whole } from "./writer.ts";

class Statements extends Writer {
  addAny(): void {
    this.dice
      .pick([
        ...[this.definition, this.definition, this.integerDefinition, this.inPlace, this.scatter, this.assignment],
        ...[this.matrixProduct, this.weightedMean, this.recurrence, this.grid, this.order, this.call, this.gather],
      ])
      .call(this);
  }

  /** An output of the last thing that was computed, so that it is seen. */
  addResult(): void {
    const last = this.draft.readables.findLast(({ text }) => !text.startsWith("x"));
    const indices = last?.shape.map((size) => ({ name: this.draft.fresh("i"), size })) ?? this.draft.indices(1);
    const read = last && { ...last, text: subscripted(last.text, indices) };
    if (read?.kind === "integer")
      this.define(indices, whole(`${read.text} + ${this.make.integer(indices, 0)}`), "i64", "outputs");
    else {
      const other = this.make.real(indices, 1);
      const sum = read
        ? rounded(`${read.text} + ${other.text}`, read.bound + other.bound, read.error + other.error)
        : other;
      this.define(indices, sum, this.draft.floatType, "outputs");
    }
  }

  private definition(): void {
    const indices = this.draft.indices(this.dice.between(0, 3));
    this.define(indices, this.make.real(indices, this.dice.between(1, 3)));
  }

  private integerDefinition(): void {
    const indices = this.draft.indices(this.dice.between(0, 2));
    this.define(indices, whole(this.make.integer(indices, this.dice.between(1, 3))), this.dice.pick(INTEGER_TYPES));
  }

  private inPlace(): void {
    const { draft } = this;
    const indices = draft.indices(this.dice.between(1, 2));
    const name = draft.tensor("inouts", draft.floatType, shapeOf(indices));
    draft.readables.push({ kind: "float", text: name, shape: shapeOf(indices), bound: INPUT_BOUND, error: 0 });
    const before = subscripted(
      name,
      indices.map((index) => this.make.subscript(index, indices)),
    );
    const change = this.make.real(indices, 1);
    const value = rounded(`${before} + ${change.text}`, INPUT_BOUND + change.bound, change.error);
    draft.statements.push(`${subscripted(name, indices)} = ${value.text}`);
    draft.stored(name, draft.floatType, shapeOf(indices), value, `new(${name})`);
  }

  private scatter(): void {
    const { draft, dice, make } = this;
    const [source, bucket, ...kept] = draft.indices(dice.between(2, 3));
    const scope = [source, ...kept];
    const isInteger = dice.chance(0.4);
    const dtype: DType = isInteger ? dice.pick(["i32", "i64", "u8"]) : draft.floatType;
    const section = dice.pick(["outputs", "inouts"]);
    const shape = shapeOf([bucket, ...kept]);
    const name = draft.tensor(section, dtype, shape);
    const target = subscripted(name, [`${make.read("integer", [source]).text} % ${bucket.size}`, ...kept]);
    const filter = `if ${bucket.size} > 0${dice.chance(0.3) ? ` and ${make.condition(scope, 0)}` : ""}`;
    const part = isInteger ? whole(make.integer(scope, 1)) : make.real(scope, 1);
    const share = isInteger ? part.text : `${part.text} / ${source.size}`;
    draft.statements.push(`${target} += (${share} ${loops(scope)} ${filter})`);
    const bound = part.bound + (section === "inouts" ? INPUT_BOUND : 0);
    const error = isInteger ? 0 : part.error + bound * ROUNDING * (2 + draft.extent(source.size));
    draft.stored(name, dtype, shape, { text: "", bound, error }, section === "inouts" ? `new(${name})` : name);
  }

  /** The targets are distinct, since it is not fixed which of two values wins. */
  private assignment(): void {
    const { draft, dice, make } = this;
    const indices = draft.indices(dice.between(1, 2));
    const [{ name: first, size }, ...rest] = indices;
    const name = draft.tensor("outputs", draft.floatType, shapeOf(indices));
    const [start, value] = [make.real(indices, 0), make.real(indices, 2)];
    if (dice.chance(0.5)) draft.statements.push(`${subscripted(name, indices)} = ${start.text}`);
    const moved = dice.pick([first, `${size} - 1 - ${first}`, `(${first} + 2) % ${size}`]);
    const filter = dice.chance(0.6) ? ` if ${make.condition(indices, 1)}` : "";
    draft.statements.push(`${subscripted(name, [moved, ...rest])} = (${value.text} ${loops(indices)}${filter})`);
    const [bound, error] = [Math.max(start.bound, value.bound), Math.max(start.error, value.error)];
    draft.stored(name, draft.floatType, shapeOf(indices), { text: "", bound, error });
  }

  private matrixProduct(): void {
    const indices = this.draft.indices(this.dice.between(2, 3));
    const [row, column, ...batch] = indices;
    const [inner, clauses] = this.make.generator(indices, 1);
    const left = this.dice.chance(0.6)
      ? this.operand([...batch, row, inner])
      : this.make.real([...batch, row, inner], 1);
    const body = product(left, this.operand([inner, column]));
    this.define([...batch, row, column], this.make.mean(body, inner, clauses, /^x\d+\[[^[]*$/.test(left.text)));
  }

  /** Exponential weights, shifted by their maximum and normalised, and perhaps a mean under them. */
  private weightedMean(): void {
    const { draft, dice, make } = this;
    const [row, column] = draft.indices(2);
    const [key, clauses] = make.generator([row, column], 1);
    const [depth] = draft.indices(1, [row, key]);
    const dot = (): Real =>
      make.mean(product(this.operand([row, depth]), this.operand([key, depth])), depth, loops([depth]), true);
    const score = dice.chance(0.5) ? dot() : make.real([row, key], 1);
    // The mask keeps whatever the generator gives first, so that no row is all -inf.
    const kept = (): string => `${make.condition([row, key], 0)} or ${key.name} == min(${key.name} ${clauses})`;
    const masks = dice.chance(0.3) && !new RegExp(`\\b${column.name}\\b`).test(clauses);
    const mask = masks ? dice.pick([" if @ else -inf", " + (0 if @ else -inf)"]).replace("@", kept()) : "";
    const [s, top, weight, total] = ["s", "top", "w", "total"].map((prefix) => draft.fresh(prefix));
    const [both, outer] = [`[${row.name}, ${column.name}, ${key.name}]`, `[${row.name}, ${column.name}]`];
    const at = `[${row.name}, ${key.name}]`;
    const usesColumn = new RegExp(`\\b${column.name}\\b`).test(clauses);
    const [each, once] = usesColumn ? [both, outer] : [at, `[${row.name}]`];
    draft.statements.push(
      `${s}${at} = 4 * ${score.text}${mask}`,
      `${top}${once} = max(${s}${at} ${clauses})`,
      `${weight}${each} = exp(${s}${at} - ${top}${once})`,
      `${total}${once} = sum(${weight}${each} ${clauses})`,
    );
    const value = this.operand([key, column]);
    const error = 2 * value.bound * (4 * score.error + 40 * ROUNDING + draft.slack);
    this.define([row, column], {
      text: `sum(${weight}${each} / ${total}${once} * ${value.text} ${clauses})`,
      bound: value.bound,
      error,
    });
  }

  /** Each step keeps at most half of the one before, so errors do not build up. */
  private recurrence(): void {
    const { draft, dice, make } = this;
    const indices = draft.indices(dice.between(1, 3));
    const time = dice.pick(indices);
    const [gate, input] = [make.real(indices, 0), make.real(indices, 1)];
    const dtype = draft.floatType === "f64" ? "f64" : "f32";
    const section = dice.pick(["outputs", ""]);
    const name = section ? draft.tensor(section, dtype, shapeOf(indices)) : draft.fresh("h");
    const at = (moved: string): string =>
      subscripted(
        name,
        indices.map((index) => (index === time ? moved : index)),
      );
    const { name: t, size } = time;
    const earlier = dice.pick([
      `(${at(`${t} - 1`)} if ${t} > 0 else 0)`,
      `(${at(`${t} - 1`)} if ${t} > 0 else 1)`,
      `(${at(`${t} + 1`)} if ${t} + 1 < ${size} else 0)`,
      `(${at(`${t} - 2`)} if ${t} >= 2 else 0)`,
      `(sum(${at("j")} for j in range(${t})) / ${size})`,
    ]);
    const helper = subscripted(draft.fresh("before"), indices);
    const isMutual = dice.chance(0.3);
    if (isMutual) draft.statements.push(`${helper} = ${earlier}`);
    const carried = dice.pick(["@", "@", "tanh(@)"]).replace("@", isMutual ? helper : earlier);
    draft.statements.push(`${subscripted(name, indices)} = ${gate.text} / 8 * ${carried} + ${input.text} / 2`);
    const error = input.error + gate.error + 4 * draft.slack + 64 * ROUNDING;
    if (section) draft.stored(name, dtype, shapeOf(indices), { text: "", bound: 4, error });
    else draft.readables.push({ kind: "float", text: name, shape: shapeOf(indices), bound: 4, error });
  }

  /** A recurrence along two indices. */
  private grid(): void {
    const { draft } = this;
    const indices = draft.indices(2);
    const [i, j] = indices.map(({ name }) => name);
    const cost = `${this.make.integer(indices, 1)} % 5`;
    const name = draft.tensor("outputs", "i32", shapeOf(indices));
    const best = `min(${name}[${i} - 1, ${j}] + 1, ${name}[${i}, ${j} - 1] + 1, ${name}[${i} - 1, ${j} - 1] + ${cost})`;
    draft.statements.push(`${name}[${i}, ${j}] = ${i} + ${j} if ${i} == 0 or ${j} == 0 else ${best}`);
    draft.stored(name, "i32", shapeOf(indices), whole(""));
  }

  private order(): void {
    const { draft, dice, make } = this;
    const [rank, ...rows] = draft.indices(dice.between(1, 2));
    const index = { name: draft.fresh("i"), size: rank.size };
    const key = dice.chance(0.7) ? make.exact([...rows, index], 1).text : make.integer([...rows, index], 1);
    const wanted = dice.pick([rank.name, rank.name, `min(${rank.name}, 2)`, `${rank.size} - 1 - ${rank.name}`]);
    const text = `argsort((${key} ${loops([index])}), descending=${dice.chance(0.5)})[${wanted}]`;
    this.define([...rows, rank], whole(text), "i64");
  }

  private call(): void {
    const { draft, dice } = this;
    const dtype = draft.floatType === "f64" ? "f32" : draft.floatType;
    const indices = draft.indices(dice.between(1, 3));
    const value = this.make.real(indices, 1);
    const argument = this.define(indices, value, dtype, "locals");
    const { error } = draft.readables.at(-1) as Real;
    const shape = shapeOf(indices);
    const name = dice.chance(0.5) ? draft.tensor("outputs", dtype, shape) : draft.fresh("r");
    const callee = dice.pick(["softmax", "gelu"]);
    draft.statements.push(`${name} = ${callee}(${argument})`);
    draft.stored(name, dtype, shape, {
      text: "",
      bound: callee === "gelu" ? 4 : 1,
      error: 2 * error + 4 * draft.slack,
    });
  }

  /** An unchecked subscript from data, straight into an output. Where it is out of range, a provider must raise too. */
  private gather(): void {
    const [index, table] = this.draft.indices(2);
    const [positions, values] = [
      this.draft.input("integer", [index.size], "i32"),
      this.draft.input("float", [table.size], "f32"),
    ];
    const text = `${values.text}[${positions.text}[${index.name}] & ${this.dice.pick([0, 1, 1, 3])}]`;
    this.define([index], { ...values, text }, "f32", "outputs");
  }
}

/** No size is above `largest`. */
export function randomSpec(seed: number, largest = Infinity): Draft {
  const draft = new Draft(seed, largest);
  const [statements, structures] = [new Statements(draft), new Structures(draft)];
  for (let count = draft.dice.between(1, 3); count > 0; count--) draft.dice.pick([statements, structures]).addAny();
  statements.addResult();
  return draft;
}
