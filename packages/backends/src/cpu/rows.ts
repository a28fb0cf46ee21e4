/**
 * A tile as a table of pointers to rows, which is how the routines take their operands.
 *
 * A row that lies in memory as it is, gathered or not, is used in place. Any other is computed into scratch memory.
 */

import type { Axis, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { allOf, apply, type Expression, integer, type Name, offset, times, truth, vectorOfDType } from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import type { Lowering } from "./lowering.ts";
import { Scalars, writeScalar } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";
import { applyValue, castValue, isIntegerType, literalValue, readVariable } from "./values.ts";

/** Gives a variable that has one axis left its value, in vectors if the kernel has them. */
export function assignRow(lowering: Lowering, scope: Scope, target: Variable, value: Value, axis: Axis): void {
  if (lowering.narrow) {
    const statement = { kind: "set" as const, target, value };
    lowerLanes(lowering, scope, axis, [{ statement, order: [axis], vector: true, comments: [] }]);
    return;
  }
  scope.repeat(`${axis.name}_at`, scope.placement(axis).count, 1, (inner, at) => {
    inner.moveTo(axis, at);
    writeScalar(inner, target, new Scalars(inner, [value]).of(value), true);
  });
}

/** Computes a value along one axis into the memory at `row`, which has room for whole vectors. */
export function computeRow(
  lowering: Lowering,
  scope: Scope,
  row: Expression,
  dtype: DType,
  value: Value,
  axis: Axis,
): void {
  const type = vectorOfDType(dtype) === "vi32" ? "index" : value.type;
  const target: Variable = { name: "row", type, axes: [axis], mutable: false };
  const pointer = offset(row, times(scope.placement(axis).skipped, integer(-1)));
  scope.frame.homes.set(target, { kind: "tile", pointer, dtype, axes: [axis], strides: [integer(1)] });
  assignRow(lowering, scope, target, value, axis);
}

export interface RowOptions {
  /** The axis that tells rows apart, and the one that each row runs along. */
  readonly across: Axis;
  readonly along: Axis;
  /** The types that the routine can read. Computed rows have the first. */
  readonly dtypes: readonly DType[];
  /** The most rows that are computed at once, if not all. */
  readonly batch?: number;
}

/** How to gather rows whose elements all lie at the same offsets from their starts. */
interface Pattern {
  readonly starts: Name;
  startOf(scope: Scope): Expression;
  gather(scope: Scope, result: Expression, stride: Expression): void;
}

/** If a load has such rows, this computes the offsets. */
function patternOf(
  lowering: Lowering,
  scope: Scope,
  load: Value,
  { across, along }: RowOptions,
  dtype: DType,
): Pattern | undefined {
  if (load.kind !== "load" || !lowering.machine.gathersRows || !lowering.narrow) return undefined;
  const { access } = load;
  const { buffer, indices, checked, mask } = access;
  const isShared = (value: Value): boolean => !value.axes.includes(across);
  const apart = indices.every((index, at) => isShared(index) || !(checked[at] || index.axes.includes(along)));
  const floats = ["f32", "bf16", "f16"].includes(buffer.dtype) && [buffer.dtype, "f32"].includes(dtype);
  if (!apart || !floats || (mask && !isShared(mask)) || lowering.layouts.isContiguous(access, along)) return undefined;

  const { shape, strides } = found(scope.frame.buffers, buffer.name);
  const known = (expression: Expression): Value => {
    const variable: Variable = { name: "size", type: "i64", axes: [], mutable: false };
    scope.frame.homes.set(variable, scope.declare(`${buffer.name}_size`, expression));
    return readVariable(variable);
  };
  const test = (op: "le" | "lt", a: Value, b: Value): Value => ({ ...applyValue(op, a, b), type: "bool" });
  const shared = [...indices.entries()].filter(([, index]) => isShared(index));
  const steps = shared.map(([at, index]) => applyValue("mul", castValue("i64", index), known(strides[at])));
  const inside = shared
    .filter(([at]) => checked[at])
    .map(([at, index]) => [castValue("i64", index), known(shape[at])])
    .flatMap(([index, extent]) => [test("le", literalValue("i64", 0n), index), test("lt", index, extent)]);
  const total = steps.reduce((a, b) => applyValue("add", a, b), literalValue("i64", 0n));
  const allowed = inside.reduce((a, b) => applyValue("and", a, b), mask ?? literalValue("bool", true));
  const offsets = lowering.reserve(`${buffer.name}_offsets`, "*i64", lowering.strideOf(along));
  const live = lowering.reserve(`${buffer.name}_live`, "*i32", lowering.strideOf(along));
  computeRow(lowering, scope, offsets, "i64", total, along);
  computeRow(lowering, scope, live, "i32", castValue("index", allowed), along);
  const starts = lowering.reserve(`${buffer.name}_starts`, `**${buffer.dtype}`, lowering.blockOf(across));
  return {
    starts,
    startOf: (inner) => new Scalars(inner, indices).address(access, (index) => !isShared(index)),
    gather(inner, result, stride) {
      const [count, length] = [across, along].map((axis) => inner.placement(axis).count);
      const operands = [result, stride, starts, count, offsets, live, length, truth(dtype !== buffer.dtype)];
      inner.add({ kind: "routine", op: "gatherRows", dtype: buffer.dtype, operands });
    },
  };
}

export class Rows {
  readonly dtype: DType;
  readonly table: Name;
  /** Whether every row may be used in place, so that batches are not needed. */
  readonly inPlace: boolean;
  /** The value without the conditions that make a whole row zero, and those conditions. */
  private readonly source: Value;
  private readonly conditions: Value[] = [];
  private readonly pattern?: Pattern;

  constructor(
    private readonly lowering: Lowering,
    scope: Scope,
    private readonly value: Value,
    readonly options: RowOptions,
  ) {
    let source = value;
    while (source.kind === "apply" && source.op === "select" && this.zeroesWholeRows(source.operands)) {
      this.conditions.push(source.operands[0]);
      source = source.operands[1];
    }
    this.source =
      source.kind === "cast" && source.type === "index" && isIntegerType(source.operand.type) ? source.operand : source;
    const stored = this.storedType(scope);
    this.inPlace = stored !== undefined && options.dtypes.includes(stored);
    this.dtype = stored && this.inPlace ? stored : options.dtypes[0];
    this.table = lowering.reserve(`${this.name}_rows`, `**${this.dtype}`, lowering.blockOf(options.across));
    this.pattern =
      this.inPlace || this.conditions.length > 0
        ? undefined
        : patternOf(lowering, scope, this.source, options, this.dtype);
  }

  private get name(): string {
    if (this.source.kind === "load") return this.source.access.buffer.name;
    return this.source.kind === "variable" ? this.source.variable.name : "operand";
  }

  private zeroesWholeRows([condition, , otherwise]: readonly Value[]): boolean {
    return (
      !condition.axes.includes(this.options.along) && otherwise.kind === "literal" && Object.is(otherwise.value, 0)
    );
  }

  /** The type of the rows in memory, if they lie there. */
  private storedType(scope: Scope): DType | undefined {
    const { source } = this;
    const { along } = this.options;
    if (source.kind === "variable") {
      const home = found(scope.frame.homes, source.variable);
      return home.kind === "tile" && home.axes.at(-1) === along ? home.dtype : undefined;
    }
    if (source.kind !== "load" || !this.lowering.layouts.isContiguous(source.access, along)) return undefined;
    const { access } = source;
    const masked = access.mask?.axes.includes(along) || (access.checked.at(-1) ?? false);
    return masked ? undefined : access.buffer.dtype;
  }

  /** Fills the table, from its start, with the rows that the scope's placement of `across` has. */
  fill(scope: Scope): void {
    const { lowering, dtype } = this;
    const { across, along, batch } = this.options;
    const stride = lowering.strideOf(along);
    const { pattern } = this;
    const setRow = (inner: Scope, at: Expression, row: Expression, table = this.table): void =>
      inner.add({ kind: "effect", op: "setRow", operands: [table, at, row] });
    const capacity = batch ? integer(batch) : lowering.blockOf(across);
    const staged = this.inPlace
      ? undefined
      : lowering.reserve(`${this.name}_staged`, `*${dtype}`, times(capacity, stride));
    scope.repeat(`${across.name}_at`, scope.placement(across).count, 1, (inner, at) => {
      inner.moveTo(across, at);
      inner.moveTo(along, integer(0));
      if (!staged) {
        setRow(inner, at, this.rowInPlace(inner));
        return;
      }
      const row = inner.declare("row", offset(staged, times(at, stride)));
      if (pattern) setRow(inner, at, pattern.startOf(inner), pattern.starts);
      else computeRow(lowering, inner, row, dtype, this.value, along);
      setRow(inner, at, row);
    });
    if (staged) pattern?.gather(scope, staged, stride);
  }

  private rowInPlace(scope: Scope): Expression {
    const { source, lowering } = this;
    const scalars = new Scalars(scope, [source, ...this.conditions]);
    const conditions = this.conditions.map((condition) => scalars.of(condition));
    let row: Expression;
    if (source.kind === "load") {
      conditions.push(...[scalars.allowed(source.access)].filter((allowed) => allowed !== undefined));
      row = scalars.address(source.access);
    } else {
      const home = source.kind === "variable" ? found(scope.frame.homes, source.variable) : undefined;
      if (home?.kind !== "tile") throw new Error("Only loads and tiles have rows in memory.");
      row = scope.elementOf(home);
    }
    const present = allOf(conditions);
    if (!present) return row;
    const zeros = lowering.reserve("zeros", `*${this.dtype}`, lowering.strideOf(this.options.along), true);
    return apply("when", row.type, present, row, zeros);
  }
}
