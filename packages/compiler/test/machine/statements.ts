/** Turns the statements of a tile program into closures that run them. */

import { type Axis, type Combiner, type Statement, unionOfAxes, type Variable } from "../../src/index.ts";
import { identityValue } from "../../src/lower/terms.ts";
import { garbage, type Memory } from "./memory.ts";
import { type Datum, type Lanes, operation, type Values } from "./values.ts";

export interface Tally {
  /** Lanes of statements that were run, padding included. */
  operations: number;
  /** The message of the first check that failed. */
  fault?: string;
}

type Action = () => void;
type Of<Kind extends Statement["kind"]> = Statement & { readonly kind: Kind };

const OPERATIONS = { sum: "add", prod: "mul", max: "max", min: "min", any: "or", all: "and" } as const;

export class Statements {
  constructor(
    private readonly values: Values,
    private readonly tally: Tally,
  ) {}

  body(statements: readonly Statement[]): Action {
    const actions = statements.map((statement) => this.statement(statement));
    return () => {
      for (const action of actions) action();
    };
  }

  private count({ block, live }: Lanes): number {
    return this.values.state.padded ? block : live;
  }

  private over(axes: readonly Axis[], action: Action, reverse = false): Action {
    const counted = (): void => {
      this.tally.operations++;
      action();
    };
    return axes.reduceRight((inner, axis) => {
      const lanes = this.values.lanes(axis);
      return () => {
        const count = this.count(lanes);
        for (let turn = 0; turn < count; turn++) {
          lanes.at = reverse ? count - 1 - turn : turn;
          inner();
        }
      };
    }, counted);
  }

  private fold(target: Variable, op: Combiner, axis: Axis, term: () => Datum, accumulate: boolean): Action {
    const { data, offset } = this.values.cells(target);
    const [combine, identity] = [operation(OPERATIONS[op], target.type), identityValue(op, target.type)];
    const start = this.values.thunk(identity);
    let total: Datum;
    const along = this.over([axis], () => {
      total = combine(total, term());
    });
    return this.over(target.axes, () => {
      total = accumulate ? data[offset()] : start();
      along();
      data[offset()] = total;
    });
  }

  private dot({ target, axis, left, right, accumulate }: Of<"dot">): Action {
    const held = [left, right].map(({ type, axes }): Variable => ({ name: "operand", type, axes, mutable: false }));
    const hold = this.body(held.map((operand, at) => ({ kind: "let", target: operand, value: [left, right][at] })));
    const [a, b] = held.map((operand) => this.values.cells(operand));
    const times = operation("mul", target.type);
    const sum = this.fold(target, "sum", axis, () => times(a.data[a.offset()], b.data[b.offset()]), accumulate);
    return () => {
      hold();
      sum();
    };
  }

  private scan({ target, op, axis, value, factor, restart, carry, reverse }: Of<"scan">): Action {
    const [results, carried] = [target, carry].map((variable) => this.values.cells(variable));
    const [combine, times] = [operation(OPERATIONS[op], target.type), factor && operation("mul", target.type)];
    const [term, scale] = [this.values.thunk(value), factor && this.values.thunk(factor)];
    const restarts = restart && this.values.thunk(restart);
    const step = (): void => {
      const previous = carried.data[carried.offset()];
      const next = restarts?.() ? term() : combine(times && scale ? times(scale(), previous) : previous, term());
      carried.data[carried.offset()] = next;
      results.data[results.offset()] = next;
    };
    return this.over(carry.axes, this.over([axis], step, reverse));
  }

  private sort({ target, axis, ranks, keys, narrowKeys }: Of<"sort">): Action {
    const { data, offset } = this.values.cells(target);
    const [lanes, rank, key] = [this.values.lanes(axis), this.values.lanes(ranks), this.values.thunk(keys)];
    if (rank.block > lanes.block) throw new Error("A sort has more ranks than keys.");
    let row: { key: Datum; position: number }[] = [];
    const gather = this.over([axis], () => row.push({ key: key(), position: lanes.start + lanes.at }));
    const spread = this.over([ranks], () => {
      data[offset()] = row[rank.at]?.position ?? garbage("index");
    });
    const rows = target.axes.filter((other) => other !== ranks);
    const live = this.values.isLive(rows);
    return this.over(rows, () => {
      row = [];
      gather();
      if (narrowKeys && live() && row.some((each) => Math.abs(Number(each.key)) > 2 ** 31))
        throw new Error("A narrow key has more than 32 bits.");
      row.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
      spread();
    });
  }

  /** Every lane's value is computed before any is stored. */
  private store({ access, axes, value, op, atomic }: Of<"store">): Action {
    const { state } = this.values;
    const memory = state.memories.get(access.buffer) as Memory;
    const [address, datum] = [this.values.address(access, axes), this.values.thunk(value)];
    const combine = op === "set" ? undefined : operation(OPERATIONS[op], value.type);
    let pending: [number, Datum][] = [];
    const collect = this.over(axes, () => {
      const at = address();
      if (at >= 0) pending.push([at, datum()]);
    });
    return () => {
      pending = [];
      collect();
      if (combine && !atomic && state.padded && new Set(pending.map(([at]) => at)).size < pending.length)
        throw new Error(`Two lanes add to ${memory.name} without atomics.`);
      for (const [at, each] of pending)
        memory.store(at, combine ? combine(memory.values[at], each) : each, state.runner, !!combine && !atomic);
    };
  }

  private statement(statement: Statement): Action {
    const { values } = this;
    switch (statement.kind) {
      case "axis": {
        const [lanes, start, stop] = [
          values.lanes(statement.axis),
          values.thunk(statement.start),
          values.thunk(statement.stop),
        ];
        return () => {
          lanes.start = Number(start());
          lanes.live = Math.max(0, Math.min(lanes.block, Number(stop()) - lanes.start));
        };
      }
      case "let":
      case "set": {
        const [{ data, offset }, value] = [values.cells(statement.target), values.thunk(statement.value)];
        return this.over(statement.target.axes, () => {
          data[offset()] = value();
        });
      }
      case "reduce": {
        const { target, op, axis, value, accumulate } = statement;
        return this.fold(target, op, axis, values.thunk(value), accumulate);
      }
      case "dot":
        return this.dot(statement);
      case "scan":
        return this.scan(statement);
      case "sort":
        return this.sort(statement);
      case "store":
        return this.store(statement);
      case "check": {
        const axes = unionOfAxes(statement.failed.axes);
        const [live, failed] = [values.isLive(axes), values.thunk(statement.failed)];
        return this.over(axes, () => {
          if (live() && failed()) this.tally.fault ??= statement.message;
        });
      }
      case "loop": {
        const [start, stop, step] = [statement.start, statement.stop, statement.step].map((end) => values.thunk(end));
        const [{ data }, body] = [values.cells(statement.counter), this.body(statement.body)];
        return () => {
          const [first, end, stride] = [start(), stop(), step()].map(Number);
          if ((end - first) / stride > 2 ** 24) throw new Error(`A loop runs from ${first} to ${end} by ${stride}.`);
          for (let at = first; at < end; at += stride) {
            data[0] = at;
            this.tally.operations++;
            body();
          }
        };
      }
      case "branch": {
        const [condition, body] = [values.thunk(statement.condition), this.body(statement.body)];
        return () => (condition() ? body() : undefined);
      }
      case "barrier":
        return () => void values.state.runner.phase++;
      case "comment":
        return () => undefined;
    }
  }
}
