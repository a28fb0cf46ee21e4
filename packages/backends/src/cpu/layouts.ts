/** Which way memory runs under a statement, and so which axis its vectors should lie along. */

import {
  type Access,
  type Axis,
  accessPattern,
  type Buffer,
  mapAccess,
  slope,
  type Value,
  type Variable,
  visitValues,
} from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import { cutIntoRuns, repeatsOf } from "./quotients.ts";
import { isIntegerType } from "./values.ts";

/** The rough cost of a vector whose lanes are not neighbours in memory. A scatter costs more than a gather. */
const SHUFFLE = 1;
const GATHER = 2;
const SCATTER = 3;

/** Whether an access steps along its last axis by so few elements that whole vectors can be loaded and shuffled. */
export function hasShortStep({ indices }: Access, axis: Axis): boolean {
  const steps = indices.map((index) => slope(index, axis));
  const last = steps.pop();
  return steps.every((step) => step === 0n) && last !== undefined && last >= -1n && last <= 4n;
}

/** Whether an integer grows by the same amount, known or not, from each lane to the next. */
export function isAffine(value: Value, axis: Axis): boolean {
  if (slope(value, axis) !== undefined) return true;
  if (value.kind === "cast") return isIntegerType(value.operand.type) && isAffine(value.operand, axis);
  if (value.kind !== "apply" || !["add", "sub", "neg", "mul"].includes(value.op)) return false;
  const moving = value.operands.filter((operand) => operand.axes.includes(axis));
  return (value.op !== "mul" || moving.length === 1) && moving.every((operand) => isAffine(operand, axis));
}

export class Layouts {
  /** Tiles are stored in the order of their axes, except for these, whose innermost axis is given. */
  readonly turned = new Map<Variable, Axis>();

  constructor(
    readonly lanes: number,
    /** Whether a buffer's last stride is known to be 1. */
    readonly isDense: (buffer: Buffer) => boolean,
    /** Whether the order of a sum may not depend on the sizes of a call. */
    readonly steady = false,
  ) {}

  /** A tile's axes in memory, outermost first. */
  of(variable: Variable): readonly Axis[] {
    const innermost = this.turned.get(variable);
    return innermost ? [...variable.axes.filter((axis) => axis !== innermost), innermost] : variable.axes;
  }

  /** Whether an axis is known to fill no more than half of a vector. */
  isShort({ block }: Axis): boolean {
    return block.kind === "literal" && Number(block.value) * 2 <= this.lanes;
  }

  isContiguous(access: Access, axis: Axis): boolean {
    return this.isDense(access.buffer) && accessPattern(access, axis) === "contiguous";
  }

  /** The length of a row that is known to fit two vectors, if the access moves only within that. */
  tableLength({ buffer, indices }: Access, axis: Axis): number | undefined {
    const last = buffer.shape.at(-1);
    const length = last?.kind === "literal" ? Number(last.value) : Infinity;
    const within = this.isDense(buffer) && indices.slice(0, -1).every((index) => !index.axes.includes(axis));
    return within && length <= 2 * this.lanes && DTYPES[buffer.dtype].bytes <= 4 ? length : undefined;
  }

  /** Whether vectors along the axis would have to be gathered from a load or a variable. */
  isScattered(source: Value, axis: Axis): boolean {
    if (!source.axes.includes(axis)) return false;
    if (source.kind === "variable") return this.of(source.variable).at(-1) !== axis;
    return source.kind === "load" && this.isAccessScattered(source.access, axis);
  }

  private isAccessScattered(access: Access, axis: Axis): boolean {
    const inRuns = mapAccess(access, cutIntoRuns(axis, this.lanes).rewrite);
    if (accessPattern(inRuns, axis) === "uniform" || this.isContiguous(inRuns, axis)) return false;
    return (repeatsOf(inRuns, axis, this.lanes) ?? this.tableLength(access, axis)) === undefined;
  }

  /** The cheapest axis for reading the values and writing the results. Of equals, the last. */
  bestAxis(axes: readonly Axis[], values: readonly Value[], results: readonly (Value | Access)[] = []): Axis {
    const cost = (axis: Axis): number => {
      let total = this.isShort(axis) ? 4 * GATHER : 0;
      visitValues(values, (value) => {
        if (this.isScattered(value, axis))
          total += value.kind === "load" && hasShortStep(value.access, axis) ? SHUFFLE : GATHER;
      });
      for (const result of results) {
        const spread = "indices" in result && accessPattern(result, axis) === "uniform";
        const scattered = "indices" in result ? this.isAccessScattered(result, axis) : this.isScattered(result, axis);
        if (spread || scattered) total += SCATTER;
      }
      return total;
    };
    const costs = axes.map(cost);
    return axes[costs.lastIndexOf(Math.min(...costs))];
  }
}
