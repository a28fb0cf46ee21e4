/**
 * Splits statements into steps that one instruction or copy can do. Operands then have their result's axes, in order.
 *
 *     let e{m, n} = exp(x[m, n] - top{m})   →   let x{m, n} = x[m, n]
 *                                               let top_spread{m, n} = top
 *                                               let t{m, n} = x - top_spread
 *                                               let e{m, n} = exp(t)
 *
 * What has no vector form stays whole, for a scalar loop. A new variable lists its axes as they lie in memory.
 */

import {
  type Access,
  type Axis,
  mapAccess,
  mapOperands,
  type Statement,
  unionOfAxes,
  type Value,
  type Variable,
} from "@einkorn/compiler";
import { narrowSearch } from "../cpu/lane-rewrites.ts";
import { Ranges } from "../cpu/ranges.ts";
import { applyValue, COMBINE, castValue, identityOf, readVariable, rewriter } from "../cpu/values.ts";
import { boxOf, conjuncts, type IsDense, runOf } from "./boxes.ts";
import { formOf, type Instructions, laneOf } from "./instructions.ts";

/** A `whole` reduction, scan or store reads one tile that has its axes, and such a scan takes no carry. */
export type Step = Statement & { readonly whole?: boolean };

export interface SplitOptions {
  /** Without them, everything is left to scalar loops. */
  readonly instructions?: Instructions;
  readonly isDense: IsDense;
}

export const sameAxes = (a: readonly Axis[], b: readonly Axis[]): boolean =>
  a.length === b.length && a.every((axis, at) => axis === b[at]);

const both = (conditions: readonly Value[]): Value | undefined =>
  conditions.length > 0 ? conditions.reduce((a, b) => applyValue("and", a, b)) : undefined;

export function split(body: readonly Statement[], options: SplitOptions): Step[] {
  const ranges = new Ranges(body);
  const splitBody = (statements: readonly Statement[]): Step[] =>
    statements
      .flatMap((statement) => (options.instructions ? narrowSearch(statement) : statement))
      .flatMap((statement) =>
        "body" in statement
          ? { ...statement, body: splitBody(statement.body) }
          : new Splitter(options, ranges).of(statement),
      );
  return splitBody(body);
}

/** Splits one statement. All that it reads is read before its last step writes. */
class Splitter {
  private readonly steps: Step[] = [];
  private readonly held = new Map<Value, Value>();
  private readonly loosened = new Map<Value, Value>();

  constructor(
    private readonly options: SplitOptions,
    private readonly ranges: Ranges,
  ) {}

  of(statement: Statement): Step[] {
    if (statement.kind === "let" || statement.kind === "set")
      this.assign(statement.kind, statement.target, statement.value);
    else if (statement.kind === "reduce") this.reduce(statement);
    else if (statement.kind === "dot") this.dot(statement);
    else if (statement.kind === "scan") this.scan(statement);
    else if (statement.kind === "store") this.store(statement);
    else if (statement.kind === "check") this.steps.push({ ...statement, failed: this.anywhere(statement.failed) });
    else if (statement.kind === "sort") {
      const rows = statement.target.axes.filter((axis) => axis !== statement.ranks);
      this.steps.push({ ...statement, keys: this.tile(statement.keys, [...rows, statement.axis]) });
    } else this.steps.push(statement);
    return this.steps;
  }

  private formOf(value: Value) {
    const { instructions } = this.options;
    return instructions && value.axes.length > 0 ? formOf(value, this.ranges, instructions) : undefined;
  }

  private hasLanes(value: Value): boolean {
    return this.options.instructions !== undefined && laneOf(value, this.ranges) !== undefined;
  }

  private declare(name: string, value: Value, axes: readonly Axis[]): Value {
    const target: Variable = { name, type: value.type, axes, mutable: false };
    const statement: Step = { kind: "let", target, value };
    this.steps.push(statement);
    this.ranges.learn(statement);
    return readVariable(target);
  }

  /** The value as a scalar or a variable. */
  private atom(value: Value): Value {
    if (value.axes.length === 0 || value.kind === "variable") return value;
    const step = this.held.get(value) ?? this.oneStep(value);
    const atom =
      step.kind === "variable" ? step : this.declare(value.kind === "lane" ? value.axis.name : "t", step, value.axes);
    this.held.set(value, atom);
    return atom;
  }

  /** The value as a variable with exactly these axes. Each step turns it, or adds one axis. */
  private tile(value: Value, axes: readonly Axis[]): Value {
    let tile = this.atom(value);
    if (tile.kind !== "variable" || tile.axes.length === 0) return this.declare("uniform_tile", tile, axes);
    const name = tile.variable.name;
    const own = axes.filter((axis) => tile.axes.includes(axis));
    if (!sameAxes(own, tile.axes)) tile = this.declare(`${name}_turned`, tile, own);
    for (const missing of axes.filter((axis) => !own.includes(axis)).reverse()) {
      const wider = axes.filter((axis) => axis === missing || tile.axes.includes(axis));
      tile = this.declare(`${name}_spread`, tile, wider);
    }
    return tile;
  }

  /** The value as one instruction, or as what a scalar loop computes, after the steps that give its operands. */
  private oneStep(value: Value): Value {
    const copied = value.kind === "load" && this.copied(value);
    if (copied) return copied;
    const form = this.formOf(value);
    if (!form) return mapOperands(value, (operand) => this.loose(operand, value));
    if (value.kind === "apply" && form.withScalar) {
      const [a, b] = value.operands;
      if (b.axes.length === 0) return { ...value, operands: [this.tile(a, value.axes), b] };
      if (a.axes.length === 0 && value.op !== "sub") return { ...value, operands: [this.tile(b, value.axes), a] };
    }
    return mapOperands(value, (operand) => this.tile(operand, value.axes));
  }

  /** An operand of a scalar loop. Only what is copied, is a float or would be computed again gets a tile. */
  private loose(value: Value, parent: { axes: readonly Axis[] }): Value {
    if (value.axes.length === 0 || value.kind === "variable" || value.kind === "lane") return value;
    const isFloat = value.type === "f32" && this.formOf(value);
    if (isFloat || value.axes.length < parent.axes.length) return this.atom(value);
    const loosened =
      this.loosened.get(value) ??
      ((value.kind === "load" && this.copied(value)) || mapOperands(value, (operand) => this.loose(operand, value)));
    this.loosened.set(value, loosened);
    return loosened;
  }

  private inMemoryOrder(access: Access, axes: readonly Axis[]): readonly Axis[] {
    const run = runOf(access, axes, this.options.isDense);
    return run ? [...axes.filter((axis) => axis !== run), run] : axes;
  }

  /** A load as a tile that copies fill, if they can. A mask along a run is applied afterwards, to what is in bounds. */
  private copied(load: Value & { kind: "load" }): Value | undefined {
    const { instructions, isDense } = this.options;
    const known = this.held.get(load);
    if (known || !instructions || load.axes.length === 0) return known;
    const { access } = load;
    const axes = this.inMemoryOrder(access, load.axes);
    const run = runOf(access, axes, isDense);
    const [along, across] = [true, false].map((varies) =>
      both(conjuncts(access.mask).filter((each) => (run !== undefined && each.axes.includes(run)) === varies)),
    );
    let tile: Value | undefined;
    if (along && access.buffer.role !== "view") {
      const unmasked: Access = { ...access, mask: across, checked: access.checked.map(() => true) };
      const whole: Value = {
        ...load,
        access: unmasked,
        axes: unionOfAxes(across?.axes ?? [], ...access.indices.map((index) => index.axes)),
      };
      const zero = identityOf(load.type === "bool" ? "any" : "sum", load.type, true);
      tile = this.atom({ ...applyValue("select", along, whole, zero), type: load.type });
    } else if (boxOf(access, axes, isDense).outer.length < axes.length) {
      tile = this.declare(`${access.buffer.name}_tile`, load, axes);
    }
    if (tile) this.held.set(load, tile);
    return tile;
  }

  private assign(kind: "let" | "set", target: Variable, value: Value): void {
    const mayAlias = kind === "let" || !this.formOf(value)?.spares;
    let last = value;
    if (value.axes.length > 0) {
      const direct = mayAlias && value.kind !== "variable" && sameAxes(value.axes, target.axes);
      last = direct ? this.oneStep(value) : this.tile(value, target.axes);
    }
    // The step that gives the whole value may as well give it to the target.
    const previous = this.steps.at(-1);
    const gives = previous?.kind === "let" && last.kind === "variable" && previous.target === last.variable;
    const merges = gives && kind === "let" && !target.mutable && sameAxes(last.axes, target.axes);
    this.steps.push({ kind, target, value: merges ? (this.steps.pop() as typeof previous).value : last });
  }

  /** Runs `write` on a variable that then is the target's value, or is combined with it. */
  private into(target: Variable, op: keyof typeof COMBINE | undefined, write: (fresh: Variable) => void): void {
    const fresh = op ? { ...target, name: `${target.name}_part`, mutable: false } : target;
    write(fresh);
    if (op) this.assign("set", target, applyValue(COMBINE[op], readVariable(target), readVariable(fresh)));
  }

  private reduce(statement: Statement & { kind: "reduce" }): void {
    const { target, op, axis, value, accumulate } = statement;
    const axes = unionOfAxes(target.axes, [axis]);
    if (!this.hasLanes(readVariable(target)) || !this.hasLanes(value)) {
      this.steps.push({ ...statement, value: this.loose(value, { axes }) });
      return;
    }
    const tile = this.tile(value, axes);
    this.into(target, accumulate ? op : undefined, (fresh) =>
      this.steps.push({ ...statement, target: fresh, value: tile, accumulate: false, whole: true }),
    );
  }

  private anywhere(condition: Value): Value {
    const axis = condition.axes.at(-1);
    if (!axis) return condition;
    const target: Variable = { name: "failed", type: "bool", axes: condition.axes.slice(0, -1), mutable: false };
    this.reduce({ kind: "reduce", op: "any", target, axis, value: condition, accumulate: false });
    return this.anywhere(readVariable(target));
  }

  /** The matrix unit works in `f32`, which also holds short sums of `i8` products exactly. Others are plain sums. */
  private dot(statement: Statement & { kind: "dot" }): void {
    const { target, axis, accumulate, operands } = statement;
    const sides = [statement.left, statement.right];
    if (!this.options.instructions || (target.type !== "f32" && operands !== "i8")) {
      const value = applyValue("mul", ...sides.map((side) => this.atom(castValue(target.type, side))));
      this.steps.push({ kind: "reduce", op: "sum", target, axis, value, accumulate });
      return;
    }
    const [left, right] = sides.map((side, at) => this.tile(castValue("f32", side), [target.axes[at], axis]));
    const direct = target.type === "f32" && !accumulate;
    const product: Variable = direct
      ? target
      : { name: `${target.name}_part`, type: "f32", axes: target.axes, mutable: false };
    this.steps.push({ ...statement, target: product, left, right, accumulate: false });
    if (direct) return;
    const part = castValue(target.type, readVariable(product));
    this.assign(accumulate ? "set" : "let", target, accumulate ? applyValue("add", readVariable(target), part) : part);
  }

  private scan(statement: Statement & { kind: "scan" }): void {
    const { target, op, axis, value, carry } = statement;
    if (!this.hasLanes(readVariable(target)) || !this.hasLanes(value)) {
      this.steps.push({ ...statement, value: this.loose(value, target) });
      return;
    }
    const tile = this.tile(value, target.axes);
    const running = { ...target, name: `${target.name}_part`, mutable: false };
    this.steps.push({ ...statement, target: running, value: tile, whole: true });
    this.assign("let", target, applyValue(COMBINE[op], readVariable(running), readVariable(carry)));
    this.reduce({ kind: "reduce", op, target: carry, axis, value: tile, accumulate: true });
  }

  private store(statement: Statement & { kind: "store" }): void {
    const { instructions, isDense } = this.options;
    const { buffer } = statement.access;
    const holdOwn = rewriter((value) => {
      const spoilt = value.kind === "load" && value.access.buffer.name === buffer.name;
      return spoilt ? this.declare("held", value, value.axes) : value;
    });
    const access = mapAccess(statement.access, holdOwn);
    const axes = this.inMemoryOrder(access, statement.axes);
    const box = boxOf(access, axes, isDense);
    const adds = statement.op === "sum" && instructions?.adds.includes(buffer.dtype) && (statement.atomic || box.run);
    if (instructions && (adds || (statement.op === "set" && box.outer.length < axes.length))) {
      this.steps.push({ ...statement, access, axes, value: this.tile(statement.value, axes), whole: true });
    } else {
      const value = statement.value.axes.length > 0 ? this.atom(statement.value) : holdOwn(statement.value);
      this.steps.push({ ...statement, access, value });
    }
  }
}
