/** Random statements with the structures that the passes and the scheduler look for. */

import { INPUT_BOUND, type Index, type Real, subscripted } from "./draft.ts";
import { product, ROUNDING, rounded } from "./expressions.ts";
import { loops, shapeOf, Writer, whole } from "./writer.ts";

const REDUCERS = ["sum", "sum", "prod", "max", "min", "any", "all", "argmax", "argmin"];

export class Structures extends Writer {
  addAny(): void {
    this.dice
      .pick([
        ...[this.groups, this.keyed, this.rowScatter, this.ragged, this.running, this.chainedProducts],
        ...[this.cells, this.table, this.selection, this.window, this.calls, this.rewrites, this.guardedGather],
      ])
      .call(this);
  }

  /** Defines a reduction of any kind over the clauses, whose last index is the last of `scope`. */
  private reduction(indices: readonly Index[], scope: readonly Index[], clauses: string, single = true): void {
    const { dice, make } = this;
    const op = dice.pick(single ? REDUCERS : REDUCERS.slice(0, -2));
    if (single && dice.chance(0.4)) {
      this.define(indices, make.mean(make.real(scope, 1), scope[scope.length - 1], clauses));
      return;
    }
    const body = op === "any" || op === "all" ? make.condition(scope, 0) : make.integer(scope, dice.between(0, 1));
    this.define(indices, whole(`i64(${op}(${body} ${clauses}))`), "i64");
  }

  /** An axis in runs that share an element of another tensor: of a literal length, or of one that `requires` allows. */
  private groups(): void {
    const { draft, dice, make } = this;
    const [row, column] = draft.indices(2);
    const literal = dice.pick([0, 0, 4, 8, 16]);
    const [runs, size] = literal ? [column.size, draft.multiple(column.size, literal)] : draft.divisible();
    const length = literal || `(${size} // ${runs})`;
    const item = { name: draft.fresh("i"), size };
    const shared = (other: Index): Real => {
      const table = draft.input("float", [runs, other.size], draft.floatType);
      const run = dice.chance(0.85) ? `${item.name} // ${length}` : `${item.name} % ${runs}`;
      return { ...table, text: subscripted(table.text, [run, other]) };
    };
    const scaled = product(make.real([row, item], dice.between(0, 1)), shared(dice.pick([row, row, column])));
    if (!new RegExp(`\\b${column.name}\\b`).test(scaled.text) && dice.chance(0.5)) this.define([row, item], scaled);
    else if (dice.chance(0.5)) this.define([row, column], make.mean(scaled, item, loops([item])));
    else this.define([item, row], make.mean(product(scaled, shared(column)), column, loops([column])));
  }

  private keyed(): void {
    const { draft, dice, make } = this;
    const [group, item, ...others] = draft.indices(dice.between(2, 3));
    const key = `${make.read("integer", dice.chance(0.7) ? [item] : [...others, item]).text} % 7`;
    const match = dice.pick([`${key} == ${group.name}`, `${group.name} - 1 == ${key}`]);
    const more = dice.chance(0.3) ? ` and ${make.condition([group, item], 0)}` : "";
    const inner = dice.chance(0.25) ? draft.indices(1, [group, item, ...others]) : [];
    const clauses = `${loops([...inner, item])} if ${match}${more}`;
    const scope = [...(dice.chance(0.2) ? [group] : []), ...others, ...inner, item];
    this.reduction([group, ...others], scope, clauses, inner.length === 0);
  }

  private rowScatter(): void {
    const { draft, dice, make } = this;
    const [source, bucket, lane] = draft.indices(3);
    const name = draft.tensor("outputs", "f32", shapeOf([bucket, lane]));
    const key = `(${draft.input("integer", [source.size], "i32").text}[${source.name}] % 11 - 1)`;
    const part = make.real([source, lane], dice.between(0, 1));
    const filter = dice.chance(0.9) ? `if 0 <= ${key} < ${bucket.size}` : "";
    if (dice.chance(0.3)) draft.statements.push(`${subscripted(name, [bucket, lane])} = 1`);
    const term = `${part.text} / ${source.size} ${loops([source, lane])} ${filter}`;
    draft.statements.push(`${subscripted(name, [key, lane])} += (${term})`);
    const error = part.error + (part.bound + 1) * ROUNDING * (2 + draft.extent(source.size));
    draft.stored(name, "f32", shapeOf([bucket, lane]), { text: "", bound: part.bound + 1, error });
  }

  /** Runs that data cuts from an axis: written to, reduced, or multiplied by a matrix of their own. */
  private ragged(): void {
    const { draft, dice, make } = this;
    const [run, item, lane] = draft.indices(3);
    const lengths = `${draft.input("integer", [run.size], "i32").text}[j] % ${dice.pick([3, 9])}`;
    const starts = dice.chance(0.7) ? draft.tensor("locals", "i32", [`${run.size} + 1`]) : draft.fresh("starts");
    draft.statements.push(`${starts}[e] = min(${dice.pick([0, 1])} + sum(${lengths} for j in range(e)), ${item.size})`);
    const span = (name: string, end = `${starts}[${run.name} + 1]`): string =>
      `for ${name} in range(${starts}[${run.name}], ${end})`;
    if (dice.chance(0.3)) {
      this.reduction([run, lane], [run, lane, item], span(item.name));
      return;
    }
    const [depth] = draft.indices(1, [item, lane]);
    const other = { name: depth.name, size: item.size };
    const value = dice.oneOf(
      () => make.real([run, item, lane], 1),
      () => make.mean(product(this.operand([item, depth]), this.operand([run, depth, lane])), depth, loops([depth])),
      () => {
        const body = product(this.operand([item, other]), this.operand([other, lane]));
        return make.mean(body, other, span(other.name, dice.pick([undefined, `${item.name} + 1`])));
      },
    );
    const name = draft.tensor("outputs", draft.floatType, shapeOf([item, lane]));
    const clauses = `${loops([run])} ${span(item.name)} ${loops([lane])}`;
    draft.statements.push(`${subscripted(name, [item, lane])} = (${value.text} ${clauses})`);
    draft.stored(name, draft.floatType, shapeOf([item, lane]), value);
  }

  private running(): void {
    const { draft, dice, make } = this;
    const indices = draft.indices(dice.between(1, 3));
    const { name: edge, size } = dice.pick(indices);
    const item = { name: draft.fresh("i"), size };
    const range = dice.pick([
      ...[`${edge} + 1`, edge, `${edge}, ${size}`, `${edge} + 1, ${size}`, `1, ${edge} - 1`],
      ...[`min(${edge} + 3, ${size})`, `${edge} // 2`, `${size} - ${edge}`, `max(${edge} - 2, 0), ${size} - 1`],
    ]);
    const scope = [...indices.filter(({ name }) => name !== edge), item];
    const filter = dice.chance(0.2) ? ` if ${make.condition(scope, 0)}` : "";
    this.reduction(indices, scope, `for ${item.name} in range(${range})${filter}`);
  }

  /** A product whose operand is a product, with a mask between them. */
  private chainedProducts(): void {
    const { draft, dice, make } = this;
    const [row, column, ...batch] = draft.indices(dice.between(2, 3));
    const [key, clauses] = make.generator([...batch, row], 1);
    const [depth] = draft.indices(1, [...batch, row, key]);
    const terms = product(this.operand([...batch, row, depth]), this.operand([key, depth]));
    const score = make.mean(terms, depth, loops([depth]), true);
    const mask = make.condition(dice.pick([[row, key], [key], [...batch, key]]), 0);
    const text = dice.pick(["@", "max(@, 0)", `(@ if ${mask} else 0)`, `(@ * f32(${mask}))`]).replace("@", score.text);
    const body = product({ ...score, text }, this.operand([...batch.slice(dice.between(0, 1)), key, column]));
    this.define([...batch, row, column], make.mean(body, key, clauses));
  }

  /** Two members that step together, and perhaps mix their lanes. Each step keeps at most half of the one before. */
  private cells(): void {
    const { draft, dice, make } = this;
    const [time, lane, ...batch] = draft.indices(dice.between(2, 3));
    const indices = [...batch, time, lane];
    const dtype = draft.floatType === "f64" ? "f64" : "f32";
    const sections = [dice.pick(["outputs", "locals", ""]), dice.pick(["outputs", ""])];
    const [first, second] = sections.map((each) =>
      each ? draft.tensor(each, dtype, shapeOf(indices)) : draft.fresh("h"),
    );
    const [step, guard] = dice.pick([
      [`${time.name} - 1`, `${time.name} > 0`],
      [`${time.name} + 1`, `${time.name} < ${time.size} - 1`],
    ]);
    const earlier = (name: string): string => {
      const at = (other: string): string => subscripted(name, [...batch, step, other]);
      const mixed = `sum(${at("k")} for k in range(${lane.size})) / ${lane.size}`;
      const read = dice.pick([at(lane.name), at(lane.name), at(`${lane.size} - 1 - ${lane.name}`), mixed]);
      return `(${read} if ${guard} else ${dice.pick(["0", make.read("float", [lane], true).text])})`;
    };
    const input = make.real(indices, 1);
    draft.statements.push(
      `${subscripted(first, indices)} = ${earlier(first)} / 4 + ${earlier(second)} / 8 + ${input.text} / 2`,
      `${subscripted(second, indices)} = ${subscripted(first, indices)} / 2 + ${earlier(second)} / 4`,
    );
    const value = { text: "", bound: 4, error: input.error + 64 * ROUNDING * Math.sqrt(draft.extent(lane.size) + 1) };
    for (const [at, name] of [first, second].entries()) {
      if (sections[at]) draft.stored(name, dtype, shapeOf(indices), value);
      else draft.readables.push({ ...value, kind: "float", text: name, shape: shapeOf(indices) });
    }
    const last = subscripted(second, [...batch, dice.pick(["0", `${time.size} - 1`]), lane]);
    if (dice.chance(0.4)) this.define([...batch, lane], { ...value, text: `${last} if ${time.size} > 0 else 0` });
  }

  /** An undeclared recurrence along two indices, with a border. */
  private table(): void {
    const { draft, dice, make } = this;
    const [down, across, ...batch] = draft.indices(dice.between(2, 3));
    const [name, helper, i, j] = [draft.fresh("g"), draft.fresh("g"), down.name, across.name];
    const at = (table: string, ...subscripts: string[]): string => subscripted(table, [...batch, ...subscripts]);
    const cost = subscripted(draft.fresh("cost"), [...batch, down, across]);
    const shifted = at(cost.split("[")[0], `${i} - 1`, `${j} - 1`);
    draft.statements.push(
      `${cost} = ${make.integer([...batch, down, across], 0)} % 5`,
      `${at(helper, i, j)} = 0 if ${j} == 0 else max(${at(helper, i, `${j} - 1`)} - 1, ${at(name, i, `${j} - 1`)} - 2)`,
      `${at(name, i, j)} = ${i} - ${j} if ${i} == 0 or ${j} == 0 else ` +
        `max(${at(name, `${i} - 1`, `${j} - 1`)} + ${shifted}, ${at(dice.pick([name, helper]), `${i} - 1`, j)})`,
    );
    if (dice.chance(0.5)) this.define(batch, whole(at(name, down.size, across.size)), "i64", "outputs");
    else this.define([...batch, down, across], whole(at(name, `${i} + 1`, j)), "i64", "outputs");
  }

  /** The first ranks of an order over a filtered range, and what stands at them. */
  private selection(): void {
    const { draft, dice, make } = this;
    const rows = draft.indices(dice.between(0, 2));
    const [item, clauses] = make.generator(rows, 1);
    const rank = { name: draft.fresh("i"), size: dice.pick(["3", item.size]) };
    const key = dice.chance(0.6) ? make.exact([...rows, item], 1).text : make.integer([...rows, item], 1);
    const place = `argsort((${key} ${clauses}), descending=${dice.chance(0.5)})[${rank.name}]`;
    const table = draft.input("integer", [item.size]).text;
    const guard = dice.chance(0.9) ? `${rank.name} < sum(1 ${clauses})` : "true";
    this.define([...rows, rank], whole(`${dice.pick([place, `i64(${table}[${place}])`])} if ${guard} else -1`), "i64");
  }

  /** A sliding window with padding, over what may be costly to compute. */
  private window(): void {
    const { draft, dice, make } = this;
    const [place, channel, feature] = draft.indices(3);
    const tap = { name: draft.fresh("i"), size: "3" };
    const [signal, source] = [draft.fresh("d"), make.real([channel, place], dice.between(0, 2))];
    draft.statements.push(`${subscripted(signal, [channel, place])} = ${source.text}`);
    const at = `${dice.pick(["", "2 * "])}${place.name} + ${tap.name} - 1`;
    const [read, inside] = [subscripted(signal, [channel, at]), `0 <= ${at} < ${place.size}`];
    const padded = dice.chance(0.5);
    const term = product(
      { ...source, text: padded ? `(${read} if ${inside} else 0)` : read },
      this.operand([feature, channel, tap]),
    );
    const summed = make.mean(term, tap, `${loops([tap])}${padded ? "" : ` if ${inside}`}`);
    this.define([feature, place], make.mean(summed, channel, loops([channel])));
  }

  /** A call whose starred axis stands for several of the caller's, on the result of another. */
  private calls(): void {
    const { draft, dice, make } = this;
    const indices = draft.indices(dice.between(2, 3));
    const argument = this.define(indices, make.real(indices, 1), "f32", "locals");
    const { error } = draft.readables.at(-1) as Real;
    const [first, second] = [draft.fresh("r"), draft.tensor("outputs", "f32", shapeOf(indices))];
    draft.statements.push(
      `${first} = softmax(${argument})`,
      `${second} = ${dice.pick(["cumsum", "softmax"])}(${first})`,
    );
    const rounding = ROUNDING * (64 + draft.extent(indices[indices.length - 1].size));
    draft.stored(second, "f32", shapeOf(indices), { text: "", bound: 1.01, error: 4 * error + rounding });
  }

  /** An inout that is read at other places than it is written, by several writes in turn. */
  private rewrites(): void {
    const { draft, dice, make } = this;
    const indices = draft.indices(dice.between(1, 2));
    const name = draft.tensor("inouts", "i64", shapeOf(indices));
    draft.readables.push({ ...whole(name), kind: "integer", shape: shapeOf(indices) });
    const moved = (): string[] => indices.map((index) => make.subscript(index, indices));
    const value = (): string => `${subscripted(name, moved())} + ${make.integer(indices, dice.between(0, 2))}`;
    if (dice.chance(0.5)) draft.statements.push(`${subscripted(name, indices)} = ${value()}`);
    for (let count = dice.between(1, 2); count > 0; count--) {
      const target = dice.chance(0.5) ? `${subscripted(name, indices)} =` : `${subscripted(name, moved())} +=`;
      const filter = dice.chance(0.5) ? ` if ${make.condition(indices, 0)}` : "";
      draft.statements.push(`${target} (${value()} ${loops(indices)}${filter})`);
    }
    draft.stored(name, "i64", shapeOf(indices), whole(""), `new(${name})`);
  }

  /** A subscript or a divisor from data, under a guard that may or may not keep it from failing. */
  private guardedGather(): void {
    const { draft, dice, make } = this;
    const [row, table] = draft.indices(2);
    const [item, clauses] = make.generator([row], 1);
    const at = `(${make.read("integer", [row, item]).text} % 6 - 1)`;
    const values = draft.input("float", [table.size], "f32");
    const read = dice.pick([`${values.text}[${at}]`, `f32(2 // ${at})`]);
    const guard = dice.pick([`0 < ${at} < ${table.size}`, `${at} > 0`, make.condition([row, item], 0)]);
    const body = rounded(`(${read} if ${guard} else 1)`, INPUT_BOUND, 0);
    this.define([row], make.mean(body, item, clauses), "f32", "outputs");
  }
}
