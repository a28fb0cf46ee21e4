/**
 * A tile as a table of pointers to rows, which is how the routines take their operands.
 *
 * A row that lies in memory as it is, gathered or not, is used in place. Any other is computed into scratch memory.
 */

import type { Axis, Value, Variable } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { allOf, apply, type Expression, integer, type Name, offset, times } from "./code.ts";
import { lowerLanes } from "./lane-loop.ts";
import type { Lowering } from "./lowering.ts";
import { Scalars, writeScalar } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";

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
  const type = dtype === "i32" ? "index" : value.type;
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

export class Rows {
  readonly dtype: DType;
  readonly table: Name;
  /** Whether every row may be used in place, so that batches are not needed. */
  readonly inPlace: boolean;
  /** The value without the conditions that make a whole row zero, and those conditions. */
  private readonly source: Value;
  private readonly conditions: Value[] = [];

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
    this.source = source;
    const stored = this.storedType(scope);
    this.inPlace = stored !== undefined && options.dtypes.includes(stored);
    this.dtype = stored && this.inPlace ? stored : options.dtypes[0];
    this.table = lowering.reserve(`${this.name}_rows`, `**${this.dtype}`, lowering.blockOf(options.across));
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
    const setRow = (inner: Scope, at: Expression, row: Expression): void =>
      inner.add({ kind: "effect", op: "setRow", operands: [this.table, at, row] });
    scope.repeat(`${across.name}_at`, scope.placement(across).count, 1, (inner, at) => {
      inner.moveTo(across, at);
      inner.moveTo(along, integer(0));
      if (this.inPlace) {
        setRow(inner, at, this.rowInPlace(inner));
        return;
      }
      const capacity = batch ? integer(batch) : lowering.blockOf(across);
      const staged = lowering.reserve(`${this.name}_staged`, `*${dtype}`, times(capacity, stride));
      const row = inner.declare("row", offset(staged, times(at, stride)));
      computeRow(lowering, inner, row, dtype, this.value, along);
      setRow(inner, at, row);
    });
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
