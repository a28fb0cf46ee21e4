/**
 * A tile as a table of pointers to rows, which is how the routines take their operands.
 *
 * A row that lies in memory as it is, gathered or not, is used in place. Any other is computed into scratch memory.
 */

import type { Axis, Value } from "@einkorn/compiler";
import type { DType } from "@einkorn/spec";
import { allOf, apply, type Expression, integer, type Name, offset, times } from "./code.ts";
import type { Lowering } from "./lowering.ts";
import { panelOf } from "./machine.ts";
import { computeRow } from "./one-row.ts";
import { type Pattern, patternOf } from "./row-patterns.ts";
import { Scalars } from "./scalars.ts";
import { found, type Scope } from "./scope.ts";
import { isIntegerType } from "./values.ts";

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
    const setRow = (inner: Scope, at: Expression, row: Expression): void =>
      inner.add({ kind: "effect", op: "setRow", operands: [this.table, at, row] });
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
      if (pattern) pattern.addRow(inner, at);
      else computeRow(lowering, inner, row, dtype, this.value, along);
      setRow(inner, at, row);
    });
    if (staged) pattern?.gather(scope, staged, [stride, integer(panelOf(lowering.machine))]);
  }

  /** Writes the rows straight into the panels of a right operand, if they have a pattern, and says whether it did. */
  gatherInto(scope: Scope, panels: Expression): boolean {
    const { across, along } = this.options;
    const { count } = scope.placement(across);
    const { pattern } = this;
    if (!pattern) return false;
    scope.repeat(`${across.name}_at`, count, 1, (inner, at) => {
      inner.moveTo(across, at);
      inner.moveTo(along, integer(0));
      pattern.addRow(inner, at);
    });
    const panel = integer(panelOf(this.lowering.machine));
    pattern.gather(scope, panels, [panel, times(panel, count)]);
    return true;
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
