/** Which way memory runs under a statement, and so which axis its vectors should lie along. */

import {
  type Access,
  type Axis,
  accessPattern,
  type Buffer,
  mapAccess,
  type Value,
  type Variable,
  visitValues,
} from "@einkorn/compiler";
import { cutIntoRuns, repeatsOf } from "./quotients.ts";

/** The rough cost of a vector whose lanes are not neighbours in memory. A scatter costs more than a gather. */
const GATHER = 2;
const SCATTER = 3;

export class Layouts {
  /** Tiles are stored in the order of their axes, except for these, whose innermost axis is given. */
  readonly turned = new Map<Variable, Axis>();

  constructor(
    readonly lanes: number,
    /** Whether a buffer's last stride is known to be 1. */
    readonly isDense: (buffer: Buffer) => boolean,
  ) {}

  /** A tile's axes in memory, outermost first. */
  of(variable: Variable): readonly Axis[] {
    const innermost = this.turned.get(variable);
    return innermost ? [...variable.axes.filter((axis) => axis !== innermost), innermost] : variable.axes;
  }

  isContiguous(access: Access, axis: Axis): boolean {
    return this.isDense(access.buffer) && accessPattern(access, axis) === "contiguous";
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
    return repeatsOf(inRuns, axis, this.lanes) === undefined;
  }

  /** The cheapest axis for reading the values and writing the results. Of equals, the last. */
  bestAxis(axes: readonly Axis[], values: readonly Value[], results: readonly (Value | Access)[] = []): Axis {
    const cost = (axis: Axis): number => {
      let total = axis.block.kind === "literal" && Number(axis.block.value) * 2 <= this.lanes ? 4 * GATHER : 0;
      visitValues(values, (value) => {
        if (this.isScattered(value, axis)) total += GATHER;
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
