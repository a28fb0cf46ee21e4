/** Values over one vector of lanes. What is the same for all lanes is computed before the loop, as a scalar. */

import { type Access, type Axis, operandsOf, slope, type Value, type Variable } from "@einkorn/compiler";
import { DTYPES } from "@einkorn/spec";
import {
  allOf,
  apply,
  convert,
  type Expression,
  elementOf,
  integer,
  isInteger,
  least,
  less,
  offset,
  plus,
  pointee,
  splat,
  times,
  truth,
  type VectorType,
  vectorOfDType,
  zero,
} from "./code.ts";
import { isAffine } from "./layouts.ts";
import type { Lowering } from "./lowering.ts";
import { divisionAlong, periodOf, repeatsOf } from "./quotients.ts";
import { hintFor, type Scalars } from "./scalars.ts";
import { found, type Scope, type Tile } from "./scope.ts";
import { isIntegerType, loadsIn, sharedValues } from "./values.ts";

/** One turn of a loop over vectors. */
export interface Turn {
  readonly lowering: Lowering;
  readonly axis: Axis;
  /** The turn's first lane. */
  readonly at: Expression;
  /** In a turn that may be partial: the lanes that exist. */
  readonly live?: Expression;
  /** Whether the loop runs over a part of the axis, so that a tile's next lanes are no padding. */
  readonly partial: boolean;
  /** Whether the turn lies where no index that steps by one is out of range. */
  readonly interior?: boolean;
  /** Whether these statements are under a branch, so that the loop's runs and interior take no account of them. */
  readonly guarded?: boolean;
  /** Computes what is to be ready before the loop. There the axis is at lane 0. */
  readonly before: Scalars;
  /** Pointers and vectors that were made before the loop, by what they belong to and what they are for. */
  readonly hoisted: Map<object, Record<string, Expression>>;
  /** The variables that this turn holds in vectors. A tile's is up to date too, unless a loop is carrying it. */
  readonly registers: Map<Variable, Expression>;
}

/** The low 32 bits of these follow from the low 32 bits of their operands. */
const WRAPPING = new Set(["add", "sub", "mul", "neg", "and", "or", "xor", "not", "select"]);
/** These are slow, and good to a few units in the last place, so their operands need be no better. */
const INEXACT = new Set(["div", "sqrt", "rsqrt", "exp", "exp2", "expm1", "tanh", "sigmoid", "erf"]);
const IOTA = apply("iota", "vi32");

export class Vectors {
  private readonly known = new Map<Value, Partial<Record<VectorType, Expression>>>();
  private readonly shared: Set<Value>;

  constructor(
    readonly scope: Scope,
    readonly turn: Turn,
    roots: readonly Value[],
  ) {
    this.shared = sharedValues(roots);
  }

  readonly varies = (value: Value): boolean => value.axes.includes(this.turn.axis);
  readonly isUniform = (value: Value): boolean => !this.varies(value);

  /** The narrowest type that holds the value. */
  typeOf(value: Value): VectorType {
    return value.type === "index" || this.turn.lowering.ranges.fits(value) ? "vi32" : `v${value.type}`;
  }

  /** To be called when a variable or a tensor has changed. */
  forget(): void {
    this.known.clear();
  }

  /** As a `vi32`, an integer gives its low 32 bits. */
  of(value: Value, type = this.typeOf(value), hold = this.shared.has(value)): Expression {
    if (this.isUniform(value)) return splat(type, this.turn.before.held(value));
    if (type === "vi64" && this.typeOf(value) === "vi32") return convert(type, this.of(value, "vi32", hold));
    const known = this.known.get(value) ?? {};
    const expression = known[type] ?? this.compute(value, type);
    if (!hold) return expression;
    const held = this.scope.hold(hintFor(value), expression);
    this.known.set(value, { ...this.known.get(value), [type]: held });
    return held;
  }

  private hoist(owner: object, purpose: string, name: string, make: () => Expression): Expression {
    const made = this.turn.hoisted.get(owner) ?? {};
    this.turn.hoisted.set(owner, made);
    made[purpose] ??= this.turn.before.scope.hold(`${name}_${purpose}`, make());
    return made[purpose];
  }

  /** The lanes that an access may touch, by the conditions that vary. None means all. */
  maskOf(access: Access): Expression | undefined {
    const { interior, guarded, axis } = this.turn;
    const { shape } = found(this.scope.frame.buffers, access.buffer.name);
    const checks = access.indices.map((index, at) =>
      access.checked[at] && this.varies(index) && !(interior && !guarded && slope(index, axis) === 1n)
        ? apply("inside", "vbool", this.of(index, this.typeOf(index), true), shape[at])
        : undefined,
    );
    return allOf([
      this.turn.live,
      access.mask && this.varies(access.mask) ? this.of(access.mask) : undefined,
      ...checks,
    ]);
  }

  /** The conditions of an access that are the same for all lanes. */
  guardOf(access: Access): Expression | undefined {
    const guard = this.turn.before.allowed(access, this.isUniform);
    return guard && this.hoist(access, "allowed", access.buffer.name, () => guard);
  }

  /** Where lane 0 of the loop points, if the access is contiguous or repeats its elements. */
  rowOf(access: Access): Expression {
    return this.hoist(access, "row", access.buffer.name, () => this.turn.before.address(access));
  }

  /** How many elements lie between the lanes of an affine access. */
  private stepOf(access: Access): Expression {
    const { axis, before } = this.turn;
    const { strides } = found(this.scope.frame.buffers, access.buffer.name);
    const growth = (value: Value): Expression => {
      const known = slope(value, axis);
      if (known !== undefined) return integer(known);
      const operands = operandsOf(value);
      if (value.kind !== "apply") return growth(operands[0]);
      const parts = operands.map((each) =>
        value.op === "mul" && this.isUniform(each) ? before.held(each) : growth(each),
      );
      return apply(value.op, "i64", ...parts);
    };
    const steps = (): Expression[] => access.indices.map((index, at) => times(growth(index), strides[at]));
    return this.hoist(access, "step", access.buffer.name, () => steps().reduce(plus));
  }

  /** An access as a pointer and an offset for each lane. Offsets have 32 bits only where they are one narrow index. */
  spread(access: Access): [Expression, Expression] {
    const { strides } = found(this.scope.frame.buffers, access.buffer.name);
    const base = this.hoist(access, "base", access.buffer.name, () => this.turn.before.address(access, this.isUniform));
    const steps = access.indices.flatMap((index, at) => {
      if (this.isUniform(index)) return [];
      return isInteger(strides[at], 1) ? this.of(index) : scaled(this.of(index, "vi64"), strides[at]);
    });
    const wide = steps.length > 1 ? steps.map((step) => convert("vi64", step)) : steps;
    return [base, wide.length > 0 ? wide.reduce(plus) : splat("vi32", integer(0))];
  }

  /** The element of a tile at this turn's first lane, and the step from there to the next lane. */
  inTile(tile: Tile, name: string): { pointer: Expression; stride: Expression } {
    const row = this.hoist(tile, "row", name, () => this.turn.before.scope.elementOf(tile));
    const stride = tile.strides[tile.axes.indexOf(this.turn.axis)];
    const step = isInteger(stride, 1) ? this.turn.at : apply("mul", "i64", this.turn.at, stride);
    return { pointer: offset(row, step), stride };
  }

  private compute(value: Value, type: VectorType): Expression {
    switch (value.kind) {
      case "lane":
        return convert(type, plus(splat("vi32", plus(this.scope.placement(value.axis).start, this.turn.at)), IOTA));
      case "variable":
        return convert(type, this.variable(value.variable));
      case "load":
        return widened(this.load(value.access), type, value.access.buffer.dtype === "u32");
      case "apply":
        return this.operation(value, type);
      case "cast":
        return this.cast(value, type);
      case "rounded":
        return { kind: "apply", op: "rounded", type, operands: [this.of(value.operand)], dtype: value.dtype };
      case "toBits": {
        const operands = [this.of(value.operand)];
        const bits = value.dtype === "f64" ? "vi64" : "vi32";
        return widened({ kind: "apply", op: "toBits", type: bits, operands, dtype: value.dtype }, type, true);
      }
      case "fromBits": {
        const operands = [this.of(value.operand, value.dtype === "f64" ? "vi64" : "vi32")];
        return { kind: "apply", op: "fromBits", type, operands, dtype: value.dtype };
      }
      default:
        return splat(type, this.turn.before.held(value));
    }
  }

  private cast(value: Value & { kind: "cast" }, type: VectorType): Expression {
    const { operand } = value;
    if (isIntegerType(operand.type) && isIntegerType(value.type)) return this.of(operand, type);
    const overflows = type === "vi32" && this.typeOf(value) === "vi64";
    return convert(type, overflows ? this.of(value, "vi64") : this.of(operand));
  }

  private operation(value: Value & { kind: "apply" }, type: VectorType): Expression {
    const { op, operands } = value;
    const { ranges, machine } = this.turn.lowering;
    if (op === "select") {
      const [condition, ...arms] = operands;
      const [ifTrue, ifFalse] = arms.map((arm) => this.of(arm, type));
      if (this.isUniform(condition)) return apply("when", type, this.turn.before.held(condition), ifTrue, ifFalse);
      return apply(op, type, this.of(condition), ifTrue, ifFalse);
    }
    if (!isIntegerType(operands[0].type)) {
      const inexact = value.type === "f32" && INEXACT.has(op);
      return apply(op, type, ...operands.map((operand) => (inexact ? this.roughly(operand) : this.of(operand))));
    }
    const division = divisionAlong(value, this.turn.axis);
    const period = division && !this.turn.guarded && periodOf(division, machine.lanes);
    if (period && division.remainder) {
      const pattern = apply("and", "vi32", IOTA, splat("vi32", integer(period - 1)));
      return convert(
        type,
        this.hoist(value, "phase", this.turn.axis.name, () =>
          plus(splat("vi32", this.turn.before.held(value)), pattern),
        ),
      );
    }
    const isPosition = (each: Value): boolean =>
      (each.kind === "cast" ? each.operand : each).kind === "lane" && ranges.fits(each);
    if (value.type === "bool" && operands.filter(this.varies).every(isPosition) && operands.some(this.isUniform)) {
      // No position is at an end of 32 bits, so a scalar beyond them compares as that end does.
      const near = (scalar: Expression): Expression =>
        least(apply("max", "i64", scalar, integer(-(2 ** 31))), integer(2 ** 31 - 1));
      return apply(
        op,
        type,
        ...operands.map((each) =>
          this.varies(each) ? this.of(each) : splat("vi32", near(this.turn.before.held(each))),
        ),
      );
    }
    const shifts = op === "shl" || op === "shr";
    const shortShift = !shifts || value.type === "index" || ranges.of(operands[1])[1] < 32;
    const wraps = type === "vi32" && (WRAPPING.has(op) || (op === "shl" && shortShift));
    if (wraps) return apply(op, type, ...operands.map((operand) => this.of(operand, type)));
    if (ranges.fits(value) && this.saturates(value)) return convert(type, this.saturated(value));
    const small = operands.every((each) => ranges.fits(each)) && (!isIntegerType(value.type) || ranges.fits(value));
    const width = small && shortShift && op !== "uniform" ? "vi32" : "vi64";
    const result = apply(op, isIntegerType(value.type) ? width : type, ...operands.map((each) => this.of(each, width)));
    return convert(type, result);
  }

  /** A quotient by a scalar as a product with its reciprocal, where that is a normal number. */
  private roughly(value: Value): Expression {
    if (value.kind !== "apply" || value.op !== "div" || this.shared.has(value)) return this.of(value);
    const [dividend, divisor] = value.operands;
    if (this.varies(divisor) || this.isUniform(dividend)) return this.of(value);
    const float = (number: number): Expression => ({ kind: "literal", type: "f32", value: number });
    const scalar = this.turn.before.held(divisor);
    const size = apply("abs", "f32", scalar);
    const inverse = this.hoist(value, "inverse", "divisor", () => apply("div", "f32", float(1), scalar));
    const normal = this.hoist(value, "normal", "divisor", () =>
      apply("and", "bool", less(float(2 ** -126), size), less(size, float(2 ** 126))),
    );
    const lanes = this.scope.hold("dividend", this.roughly(dividend));
    return apply(
      "when",
      "vf32",
      normal,
      times(lanes, splat("vf32", inverse)),
      apply("div", "vf32", lanes, splat("vf32", scalar)),
    );
  }

  /** Whether a value is floats made integers and clamped, which 32 bits can do since they saturate too. */
  private saturates(value: Value, depth = 2): boolean {
    if (value.kind === "cast") return value.operand.type === "f32";
    if (depth === 0 || value.kind !== "apply" || (value.op !== "min" && value.op !== "max")) return false;
    const { ranges } = this.turn.lowering;
    const wide = value.operands.filter((operand) => !ranges.fits(operand));
    return wide.length > 0 && wide.every((operand) => this.saturates(operand, depth - 1));
  }

  private saturated(value: Value): Expression {
    if (value.kind === "cast") return convert("vi32", this.of(value.operand));
    if (value.kind !== "apply") return this.of(value);
    const narrowed = (each: Value): Expression => (this.typeOf(each) === "vi32" ? this.of(each) : this.saturated(each));
    return apply(value.op, "vi32", ...value.operands.map(narrowed));
  }

  private variable(variable: Variable): Expression {
    const home = this.turn.registers.get(variable) ?? found(this.scope.frame.homes, variable);
    if (home.kind !== "tile") return home;
    const { pointer, stride } = this.inTile(home, variable.name);
    const { live } = this.turn;
    if (!isInteger(stride, 1) && DTYPES[home.dtype].bytes > 4) return gather(pointer, scaled(IOTA, stride), live);
    if (!isInteger(stride, 1))
      return apply("loadStrided", vectorOfDType(home.dtype), pointer, stride, ...(live ? [live] : []));
    return load(pointer, this.turn.partial ? this.turn.live : undefined);
  }

  /** Where this turn's offsets lie in memory as they are, if they do. Reading them there beats a gather instruction. */
  private listOf({ buffer, indices }: Access): Expression | undefined {
    const { axis, at, live, lowering } = this.turn;
    const last = indices.at(-1);
    const index = last?.kind === "cast" ? last.operand : last;
    if (live || index?.kind !== "load" || indices.slice(0, -1).some(this.varies)) return undefined;
    const { access } = index;
    const plain = !access.mask && !access.checked.includes(true) && ["i32", "i64"].includes(access.buffer.dtype);
    if (!plain || !lowering.layouts.isDense(buffer) || !lowering.layouts.isContiguous(access, axis)) return undefined;
    return offset(this.rowOf(access), at);
  }

  private load(access: Access): Expression {
    const { axis, at, lowering } = this.turn;
    const guard = this.guardOf(access);
    const allowed = this.maskOf(access);
    const mask = allowed && this.listOf(access) ? this.scope.hold("allowed", allowed) : allowed;
    const whole = lowering.layouts.isDense(access.buffer) && !mask && !this.turn.guarded;
    const repeats = whole && repeatsOf(access, axis, lowering.machine.lanes);
    const type = vectorOfDType(access.buffer.dtype);
    const table = lowering.layouts.tableLength(access, axis);
    let loaded: Expression;
    if (lowering.layouts.isContiguous(access, axis)) {
      loaded = load(offset(this.rowOf(access), at), mask);
    } else if (repeats && DTYPES[access.buffer.dtype].bytes <= 4) {
      const row = this.rowOf(access);
      loaded = apply(
        "loadRepeated",
        type,
        offset(row, apply("shr", "i64", at, integer(Math.log2(repeats)))),
        integer(repeats),
      );
    } else if (DTYPES[access.buffer.dtype].bytes <= 4 && access.indices.every((index) => isAffine(index, axis))) {
      const step = this.stepOf(access);
      loaded = apply("loadStrided", type, offset(this.rowOf(access), times(at, step)), step, ...(mask ? [mask] : []));
    } else if (table) {
      const [base, offsets] = this.spread(access);
      loaded = apply(
        "lookUp",
        type,
        base,
        convert("vi32", offsets),
        mask ?? splat("vbool", truth(true)),
        integer(table),
      );
    } else {
      const [base, offsets] = this.spread(access);
      const computed = loadsIn(access.indices.filter(this.varies)).every(({ indices }) => !indices.some(this.varies));
      const gathered = gather(base, offsets, mask, computed && DTYPES[access.buffer.dtype].bytes <= 4);
      const listed = this.listOf(access);
      const byList = listed && apply("gatherListed", type, base, listed);
      loaded =
        byList && mask ? apply("when", type, apply("allLanes", "bool", mask), byList, gathered) : (byList ?? gathered);
    }
    return guard ? apply("when", type, guard, loaded, splat(type, zero(elementOf(type)))) : loaded;
  }
}

export function load(pointer: Expression, mask?: Expression): Expression {
  const type = vectorOfDType(pointee(pointer));
  return mask ? apply("loadMasked", type, pointer, mask) : apply("load", type, pointer);
}

function gather(pointer: Expression, offsets: Expression, mask?: Expression, near = false): Expression {
  return apply(
    near ? "gatherNear" : "gather",
    vectorOfDType(pointee(pointer)),
    pointer,
    offsets,
    mask ?? splat("vbool", truth(true)),
  );
}

function scaled(lanes: Expression, stride: Expression): Expression {
  return apply("mul", "vi64", convert("vi64", lanes), splat("vi64", stride));
}

/** Converts what memory or a bit pattern gave, extending it with zeros if it is `unsigned`. */
export function widened(vector: Expression, type: VectorType, unsigned: boolean): Expression {
  const converted = convert(type, vector);
  const extended = unsigned && vector.type === "vi32" && type === "vi64";
  return extended ? apply("and", type, converted, splat(type, integer(0xffffffff))) : converted;
}
