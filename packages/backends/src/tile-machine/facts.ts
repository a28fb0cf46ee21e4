/** What any printer for a tile machine needs to know about a kernel as a whole. */

import {
  type Access,
  type Axis,
  allStatements,
  type Buffer,
  type Kernel,
  type NumberType,
  operandsOf,
  type Statement,
  type Value,
  type Variable,
  valuesOf,
  visitValues,
} from "@einkorn/compiler";
import { DTYPES, type Operator } from "@einkorn/spec";

export type StatementOf<Kind extends Statement["kind"]> = Statement & { readonly kind: Kind };

export function loadsOf(statements: readonly Statement[]): Access[] {
  const accesses: Access[] = [];
  visitValues(statements.flatMap(valuesOf), (value) => {
    if (value.kind === "load") accesses.push(value.access);
  });
  return accesses;
}

export function storesOf(statements: readonly Statement[]): Access[] {
  return statements.flatMap((statement) => (statement.kind === "store" ? statement.access : []));
}

/** The buffers that the statements both load from and store to. */
export function rereadBuffers(statements: readonly Statement[]): Set<Buffer> {
  const loaded = new Set(loadsOf(statements).map(({ buffer }) => buffer));
  return new Set(storesOf(statements).flatMap(({ buffer }) => (loaded.has(buffer) ? buffer : [])));
}

/** An integer without its casts between `index` and `i64`, which change no position. */
export function uncast(value: Value): Value {
  const isInteger = ({ type }: Value): boolean => type === "index" || type === "i64";
  return value.kind === "cast" && isInteger(value) && isInteger(value.operand) ? uncast(value.operand) : value;
}

/** Whether two positions are written alike. */
export function sameValue(first: Value, second: Value): boolean {
  const [a, b] = [uncast(first), uncast(second)];
  if (a === b) return true;
  if (a.kind === "literal" && b.kind === "literal") return a.value === b.value;
  if (a.kind === "symbol" && b.kind === "symbol") return a.name === b.name;
  if (a.kind === "variable" && b.kind === "variable") return a.variable === b.variable;
  if (a.kind !== "apply" || b.kind !== "apply" || a.op !== b.op) return false;
  return a.operands.every((operand, at) => sameValue(operand, b.operands[at]));
}

/** Whether results are too coarse to show the error of the hardware's approximate functions. */
export function storesOnlyNarrowFloats(operator: Operator): boolean {
  const results = operator.tensors.filter(({ role }) => role === "output" || role === "inout");
  const floats = results.map(({ dtype }) => DTYPES[dtype]).filter(({ kind }) => kind === "float");
  return floats.length > 0 && floats.every(({ bytes }) => bytes <= 2);
}

/** The bytes that one vector instruction moves. */
const VECTOR_BYTES = 16;

export class KernelFacts {
  readonly statements: readonly Statement[];
  readonly hasDots: boolean;
  /** Whether a dot's operands are 16-bit floats. */
  readonly hasNarrowDots: boolean;
  /** The symbols that are known when the kernel is compiled. */
  readonly constants: Set<string>;
  readonly scalarTypes: ReadonlyMap<string, NumberType>;
  /** The loads, and the variables that hold just a load, that are operands of dots. */
  readonly dotOperands = new Set<Access | Variable>();
  /** The loads that only a branch makes. */
  readonly rareLoads: ReadonlySet<Access>;
  /** Every value that may flow into a variable or place an axis. */
  private readonly sources = new Map<Variable | Axis, Value[]>();

  constructor(readonly kernel: Kernel) {
    this.statements = allStatements(kernel.body);
    this.hasDots = this.statements.some(({ kind }) => kind === "dot");
    this.hasNarrowDots = this.statements.some((each) => each.kind === "dot" && DTYPES[each.operands].bytes === 2);
    this.rareLoads = new Set(this.statements.flatMap((each) => (each.kind === "branch" ? loadsOf(each.body) : [])));
    this.scalarTypes = new Map(kernel.scalars.map(({ name, type }) => [name, type]));
    this.constants = new Set(kernel.scalars.filter(({ constant }) => constant).map(({ name }) => name));
    for (const statement of this.statements) this.record(statement);
    for (const statement of this.statements) {
      if (statement.kind === "dot") for (const operand of valuesOf(statement)) this.markDotOperand(operand);
    }
  }

  private record(statement: Statement): void {
    const add = (key: Variable | Axis, values: readonly Value[]): void => {
      this.sources.set(key, [...(this.sources.get(key) ?? []), ...values]);
    };
    if ("target" in statement) add(statement.target, valuesOf(statement));
    if (statement.kind === "loop") add(statement.counter, [statement.start, statement.step]);
    if (statement.kind !== "axis") return;
    add(statement.axis, valuesOf(statement));
    visitValues([statement.axis.block], (value) => {
      if (value.kind === "symbol") this.constants.add(value.name);
    });
  }

  private markDotOperand(value: Value): void {
    if (value.kind === "load") this.dotOperands.add(value.access);
    if (value.kind !== "variable" || value.variable.mutable) return;
    const declarations = this.statements.filter((other) => "target" in other && other.target === value.variable);
    if (!declarations.every((declaration) => declaration.kind === "let")) return;
    this.dotOperands.add(value.variable);
    for (const source of declarations.flatMap(valuesOf)) this.markDotOperand(source);
  }

  /** The values that the roots are computed from, through variables and axes, as far as `enters` allows. */
  private upstream(roots: readonly Value[], enters: (value: Value) => boolean): Set<Value> {
    const found = new Set(roots);
    for (const value of found) {
      if (!enters(value)) continue;
      const key = value.kind === "variable" ? value.variable : value.kind === "lane" ? value.axis : undefined;
      for (const next of key ? (this.sources.get(key) ?? []) : operandsOf(value)) found.add(next);
    }
    return found;
  }

  /** The values whose last bit may decide a comparison, an order or a rounding to a whole number. */
  sensitiveValues(): Set<Value> {
    const roots = this.statements.flatMap((statement) => (statement.kind === "sort" ? statement.keys : []));
    const isLimit = (value: Value): boolean =>
      value.kind === "literal" && [0, Number.POSITIVE_INFINITY].includes(Math.abs(Number(value.value)));
    visitValues(this.statements.flatMap(valuesOf), (value) => {
      const operands = operandsOf(value);
      const leavesFloats = !value.type.startsWith("f") && operands.some(({ type }) => type.startsWith("f"));
      const rounds = value.kind === "apply" && ["floor", "ceil", "round", "fmod"].includes(value.op);
      if (rounds || (leavesFloats && !operands.some(isLimit))) roots.push(...operands);
    });
    return this.upstream(roots, (value) => value.kind !== "load");
  }

  /**
   * The symbols that decide where a run along a buffer's last axis starts or stops. Each comes with the number of
   * elements that it must be a multiple of for such runs to move as whole vectors.
   */
  alignedSymbols(): Map<string, number> {
    const grains = new Map<string, number>();
    for (const { buffer, indices, mask } of [...loadsOf(this.statements), ...storesOf(this.statements)]) {
      const last = indices.at(-1);
      if (!last || last.axes.length === 0) continue;
      const masksRuns = mask?.axes.some((axis) => last.axes.includes(axis));
      const roots = [last, ...buffer.shape.slice(-1), ...(mask && masksRuns ? [mask] : [])];
      for (const value of this.upstream(roots, (value) => this.passesAlignment(value))) {
        if (value.kind !== "symbol") continue;
        grains.set(value.name, Math.max(grains.get(value.name) ?? 1, VECTOR_BYTES / DTYPES[buffer.dtype].bytes));
      }
    }
    return grains;
  }

  private passesAlignment(value: Value): boolean {
    if (value.kind !== "apply") return value.kind !== "load";
    if (value.op === "quot" || value.op === "rem") return value.axes.length > 0;
    const isBlock = (factor: Value): boolean =>
      factor.kind === "symbol"
        ? this.constants.has(factor.name)
        : factor.kind === "literal" && Number(factor.value) % VECTOR_BYTES === 0;
    return value.op !== "mul" || !value.operands.map(uncast).some(isBlock);
  }
}
