/**
 * The expressions of the equation passes. Nodes are interned, so equal expressions are one object.
 *
 * An index is known by its range and a slot, not by its name, and a reduction takes the lowest slot that is free.
 * So expressions that differ only in the names of their indices are one object too.
 *
 * Every expression has a value everywhere: a load outside its tensor is 0, `x // 0` is `x` and `x % 0` is 0.
 * Whether that is a fault is said by a separate condition.
 */

import type { DType, Scalar, ValueType } from "@einkorn/spec";
import type { Combiner } from "../tile/program.ts";
import type { Buffer, Operation } from "../tile/value.ts";

export interface Tensor {
  readonly id: number;
  readonly name: string;
  readonly role: Buffer["role"];
  readonly dtype: DType;
  readonly shape: readonly Expr[];
  /** The inout whose incoming value this is. It shares that tensor's memory, and is gone once that is written. */
  readonly incomingOf?: Tensor;
  /** For `f32` scratch, the 16-bit float that its values were computed from. */
  readonly precision?: DType;
  /** For integer scratch, a range that holds every element. The host knows its ends. */
  readonly values?: { readonly lo: Expr; readonly hi: Expr };
  /** For integer scratch that one equation reads, that each read adds 1 to the element. */
  readonly counts?: boolean;
  /** For an optional input, whether it was given. */
  readonly presence?: Expr;
  /** For a list, a row for each item and one more: its offset along the first axis in memory, and its start. */
  readonly table?: Tensor;
  /** For a list whose items may differ in length, how many there are. Kernels see it only after `splitLists`. */
  readonly ragged?: Expr;
}

/** `wrap` keeps the low bits of an integer type. The conversions mean what they do in a tile program. */
export type Op = Operation | "floordiv" | "mod" | "cast" | "rounded" | "wrap" | "toBits" | "fromBits";

/** The spec's name for a node and the statement that it came from. */
export interface Label {
  readonly name: string;
  readonly text?: string;
}

interface Common {
  readonly id: number;
  readonly type: ValueType;
  readonly args: readonly Expr[];
  /** The indices that the value depends on, with those that their ranges depend on. Outer ones come first. */
  readonly free: readonly Index[];
  /** Whether a load is among the node and its arguments, at any depth. The ranges of indices do not count. */
  readonly readsData: boolean;
  /** Whether a reduction, a scan or a sort is. */
  readonly heavy: boolean;
  /** The longest chain of nodes down from this one, and the most reductions, scans and sorts on one. */
  readonly depth: number;
  readonly loops: number;
  label?: Label;
}

export type Constant = Common & { readonly kind: "constant"; readonly value: Scalar };
/** A scalar that the host knows. */
export type HostSymbol = Common & { readonly kind: "symbol"; readonly name: string };
export type Index = Common & { readonly kind: "index"; readonly lo: Expr; readonly hi: Expr; readonly slot: number };
/** `checked` says which subscripts could not be proved in range. */
export type Load = Common & { readonly kind: "load"; readonly tensor: Tensor; readonly checked: readonly boolean[] };
export type Application = Common & { readonly kind: "apply"; readonly op: Op; readonly dtype?: DType };

/** Weights each term of a sum by `exp2(rate * (score - max score))`, and by 0 while that maximum is -inf. */
export interface Weight {
  readonly score: Expr;
  readonly rate: Expr;
}

export type Reduction = Common & {
  readonly kind: "reduce";
  readonly op: Combiner;
  readonly index: Index;
  readonly filter: Expr;
  readonly body: Expr;
  readonly weight?: Weight;
};

/** The value of `index` at which the `rank`-th smallest key stands. With `narrow`, keys have 32 bits. */
export type Sort = Common & {
  readonly kind: "sort";
  readonly index: Index;
  readonly key: Expr;
  readonly rank: Expr;
  readonly narrow: boolean;
};

/** `body` combined from the start of `index`'s range (its end, if `reverse`) to `index`, which stays free. */
export type Scan = Common & {
  readonly kind: "scan";
  readonly op: Combiner;
  readonly index: Index;
  readonly body: Expr;
  readonly reverse: boolean;
};

export type Expr = Constant | HostSymbol | Index | Load | Application | Reduction | Sort | Scan;

type Fields<T extends Expr> = Omit<T, "id" | "free" | "readsData" | "heavy" | "depth" | "loops">;

let table = new Map<string, Expr>();
let count = 0;

/** Runs one compilation with a table of its own, so that its ids and labels depend on nothing before it. */
export function withFreshNodes<T>(run: () => T): T {
  const outer = { table, count };
  table = new Map();
  count = 0;
  try {
    return run();
  } finally {
    ({ table, count } = outer);
  }
}

export function freeOf(exprs: readonly Expr[]): Index[] {
  const free: Index[] = [];
  for (const expr of exprs) for (const index of expr.free) if (!free.includes(index)) free.push(index);
  return free.sort((a, b) => a.id - b.id);
}

/** The one node with these fields. `tag` stands for all of them but the kind, the type and the arguments. */
export function intern<T extends Expr>(tag: string, fields: Fields<T>): T {
  const { kind, type, args } = fields;
  let key = `${kind} ${type} ${tag}`;
  for (const arg of args) key += ` ${arg.id}`;
  const known = table.get(key);
  if (known) return known as T;
  const binds = kind === "reduce" || kind === "sort";
  const free = freeOf(args).filter((index) => !(binds && index === args[0]));
  const parts = kind === "index" ? [] : args;
  const readsData = kind === "load" || parts.some((arg) => arg.readsData);
  const heavy = binds || kind === "scan" || parts.some((arg) => arg.heavy);
  const depth = args.reduce((most, arg) => Math.max(most, arg.depth), 0) + 1;
  const loops = args.reduce((most, arg) => Math.max(most, arg.loops), 0) + Number(binds || kind === "scan");
  const common = { id: count++, kind, type, args, free, readsData, heavy, depth, loops, label: undefined };
  const node = Object.assign(common, fields) as unknown as T;
  if (node.kind === "index") free.push(node);
  table.set(key, node);
  return node;
}

export function newTensor(fields: Omit<Tensor, "id">): Tensor {
  return { ...fields, id: count++ };
}

export function constant(type: ValueType, value: Scalar): Constant {
  const exact =
    type === "bool"
      ? Boolean(value)
      : type === "i64"
        ? BigInt.asIntN(64, BigInt(value))
        : type === "f32"
          ? Math.fround(Number(value))
          : Number(value);
  return intern<Constant>(Object.is(exact, -0) ? "-0" : String(exact), {
    kind: "constant",
    type,
    args: [],
    value: exact,
  });
}

export const int = (value: number | bigint): Constant => constant("i64", value);
export const bool = (value: boolean): Constant => constant("bool", value);

export function symbol(name: string, type: ValueType): HostSymbol {
  return intern<HostSymbol>(name, { kind: "symbol", type, args: [], name });
}

export function indexAt(lo: Expr, hi: Expr, slot: number): Index {
  return intern<Index>(String(slot), { kind: "index", type: "i64", args: [lo, hi], lo, hi, slot });
}

/** The index over a range with the lowest slot that none of `taken` has. */
export function indexOver(lo: Expr, hi: Expr, taken: readonly Index[], name?: string): Index {
  for (let slot = 0; ; slot++) {
    const index = indexAt(lo, hi, slot);
    if (!taken.includes(index)) return name === undefined ? index : labelled(index, { name });
  }
}

/** An application as it stands, with no simplification. */
export function raw(op: Op, type: ValueType, args: readonly Expr[], dtype?: DType): Application {
  return intern<Application>(`${op} ${dtype}`, { kind: "apply", type, args, op, dtype });
}

/** Gives the node a label, unless it has one. */
export function labelled<T extends Expr>(expr: T, label: Label | undefined): T {
  if (expr.kind !== "constant" && expr.kind !== "symbol") expr.label ??= label;
  return expr;
}

export function isOp<O extends Op>(expr: Expr, op: O): expr is Application & { readonly op: O } {
  return expr.kind === "apply" && expr.op === op;
}

export function isConstant(expr: Expr, value: Scalar): boolean {
  return expr.kind === "constant" && expr.value === value;
}

export function integerOf(expr: Expr): bigint | undefined {
  return expr.kind === "constant" && typeof expr.value === "bigint" ? expr.value : undefined;
}

export function dependsOn(expr: Expr, index: Index): boolean {
  return expr.free.includes(index);
}

/** Whether the host can compute it. */
export function isHost(expr: Expr): boolean {
  return expr.free.length === 0 && !expr.readsData && !expr.heavy;
}

export function hasHostRange(index: Index): boolean {
  return isHost(index.lo) && isHost(index.hi);
}

/** Whether an index runs from 0 to what the host knows. */
export function countsFromZero(index: Index): boolean {
  return isConstant(index.lo, 0n) && isHost(index.hi);
}

/** The range of an index, or of a load that is known to give a value from one. */
export function rangeOfValues(expr: Expr): { readonly lo: Expr; readonly hi: Expr } | undefined {
  if (expr.kind === "index") return expr;
  return expr.kind === "load" && !expr.checked.includes(true) ? expr.tensor.values : undefined;
}

/** Each node under the roots once, arguments first. */
export function nodesOf(roots: readonly Expr[], enter: (expr: Expr) => boolean = () => true): Expr[] {
  const seen = new Set<Expr>();
  const pending = [...roots];
  for (let expr = pending.pop(); expr; expr = pending.pop()) {
    if (seen.has(expr) || !enter(expr)) continue;
    seen.add(expr);
    pending.push(...expr.args);
  }
  return [...seen].sort((a, b) => a.id - b.id);
}

/** Every index under a node, free or bound. A new index that is none of them cannot be captured. */
export function indicesIn(expr: Expr): Index[] {
  return nodesOf([expr]).filter((each) => each.kind === "index");
}

/** A function of a node that is computed once for each. */
export function memoised<T, Key extends object = Expr>(compute: (key: Key) => T): (key: Key) => T {
  const known = new WeakMap<Key, T>();
  return (key) => {
    let result = known.get(key);
    if (result === undefined) {
      result = compute(key);
      known.set(key, result);
    }
    return result;
  };
}
