/** The least memory traffic and arithmetic that a call needs, counted from its equations. */

import { type Tensor as Data, DTYPES, decodeElement, type Operator, type Scalar } from "@einkorn/spec";
import { assignsOf, type Equation, exprsOf, loadsOf } from "./equations/equation.ts";
import type { Signature } from "./equations/signature.ts";
import { hostRangeOf } from "./expr/bounds.ts";
import {
  constant,
  type Expr,
  freeOf,
  type Index,
  int,
  integerOf,
  isOp,
  nodesOf,
  type Tensor,
  withFreshNodes,
} from "./expr/node.ts";
import { reapply } from "./expr/rewrite.ts";
import { isProduct, namedIndices } from "./expr/structure.ts";
import { deriveEquations } from "./pipeline.ts";
import { Host } from "./plan/host.ts";
import { namedTarget } from "./target/named.ts";

export interface CallFacts {
  readonly sizes: Readonly<Record<string, number>>;
  readonly params: Readonly<Record<string, Scalar>>;
  readonly tensors: Readonly<Record<string, Data>>;
}

export interface Cost {
  /** Each element that is needed, read once, and each result, written once. */
  readonly bytes: number;
  /** Float operations, with each function as one. It includes `matrixFlops`. */
  readonly flops: number;
  readonly matrixFlops: number;
  /** Those of `matrixFlops` that are on integers. */
  readonly integerMatrixOps: number;
}

/** Where ranges depend on each other or on data, points are counted along this many evenly spread paths. */
const SAMPLES = 512;

/** The extent of each declared axis of an argument, whose leading axes may be starred. */
function declaredShape({ shape }: Data, rank: number): number[] {
  const leading = shape.length - rank + 1;
  return rank === 0 ? [] : [shape.slice(0, leading).reduce((a, b) => a * b, 1), ...shape.slice(leading)];
}

function elementOf(data: Data, subscripts: readonly number[]): Scalar {
  const shape = declaredShape(data, subscripts.length);
  if (subscripts.some((subscript, axis) => subscript < 0 || subscript >= shape[axis])) return 0;
  let position = subscripts.reduce((sofar, subscript, axis) => sofar * shape[axis] + subscript, 0);
  let offset = data.offset;
  for (let axis = data.shape.length - 1; axis >= 0; axis--) {
    offset += (position % data.shape[axis]) * data.strides[axis];
    position = Math.floor(position / data.shape[axis]);
  }
  return decodeElement(data.dtype, data.data[offset]);
}

class Counter {
  private readonly symbols = new Map<Expr, Expr>();
  private readonly counted = new Map<string, number>();

  constructor(
    { given, instance }: Signature,
    private readonly host: Host,
    private readonly call: CallFacts,
  ) {
    for (const [name, { shape, presence }] of given) {
      const data = call.tensors[name];
      for (const [axis, size] of shape.entries())
        this.symbols.set(size, int(data ? declaredShape(data, shape.length)[axis] : 0));
      if (presence) this.symbols.set(presence, constant("bool", data !== undefined));
    }
    for (const { name } of instance.operator.params) {
      const symbol = instance.scalars.get(name) as Expr;
      this.symbols.set(symbol, constant(symbol.type, call.params[name] ?? 0));
    }
  }

  /** The expression folded as far as the arguments and the chosen indices allow. */
  private fold(expr: Expr, at: ReadonlyMap<Index, Expr>): Expr {
    if (expr.kind === "index") return at.get(expr) ?? expr;
    if (expr.kind === "symbol") return this.symbols.get(expr) ?? this.fold(this.host.definitions.get(expr) as Expr, at);
    if (expr.kind !== "apply" && expr.kind !== "load") return expr;
    const args = expr.args.map((arg) => this.fold(arg, at));
    if (expr.kind === "apply") return reapply(expr, args);
    const data = expr.tensor.role === "scratch" ? undefined : this.call.tensors[expr.tensor.name];
    const subscripts = args.map((arg) => Number(integerOf(arg)));
    return data && !subscripts.some(Number.isNaN) ? constant(expr.type, elementOf(data, subscripts)) : expr;
  }

  number(expr: Expr, at: ReadonlyMap<Index, Expr> = new Map()): number {
    return Number(integerOf(this.fold(expr, at)));
  }

  /** How many points the indices have together. A range that the operator itself computes counts as its bound. */
  points(named: readonly Index[]): number {
    const indices = freeOf(named);
    const key = indices.map((index) => index.id).join();
    const samples = indices.some((index) => index.free.length > 1) ? SAMPLES : 1;
    let total = 0;
    for (let sample = 0; sample < samples && !this.counted.has(key); sample++) {
      const at = new Map<Index, Expr>();
      let [count, owners] = [1, 0];
      for (const index of indices) {
        const ends = [index, hostRangeOf(index) ?? { lo: int(0), hi: int(1) }].map(({ lo, hi }) => [
          this.number(lo, at),
          this.number(hi, at),
        ]);
        const [lo, hi] = ends.find((pair) => !pair.some(Number.isNaN)) as number[];
        const bounds = indices.some((other) => other !== index && other.free.includes(index));
        const share = !bounds ? 0 : owners++ === 0 ? (sample + 0.5) / samples : (sample * 0.618034 * owners) % 1;
        count *= Math.max(0, hi - lo);
        at.set(index, int(lo + Math.floor(share * Math.max(0, hi - lo))));
      }
      total += count / samples;
    }
    if (!this.counted.has(key)) this.counted.set(key, total);
    return this.counted.get(key) as number;
  }
}

function countBytes(equations: readonly Equation[], counter: Counter): number {
  const traffic = (accesses: readonly { tensor: Tensor; over: readonly Index[] }[]): number => {
    const touched = new Map<Tensor, number>();
    for (const { tensor, over } of accesses) touched.set(tensor, (touched.get(tensor) ?? 0) + counter.points(over));
    const size = (tensor: Tensor): number => tensor.shape.reduce((count, extent) => count * counter.number(extent), 1);
    return [...touched].reduce(
      (bytes, [tensor, count]) => bytes + Math.min(count, size(tensor)) * DTYPES[tensor.dtype].bytes,
      0,
    );
  };
  const reads = loadsOf(equations).filter(({ tensor }) => tensor.role === "input" || tensor.incomingOf);
  const writes = assignsOf(equations).filter(({ tensor }) => tensor.role !== "scratch");
  return (
    traffic(reads.map(({ tensor, free }) => ({ tensor, over: free }))) +
    traffic(writes.map(({ tensor, domain }) => ({ tensor, over: domain })))
  );
}

export function countCost(operator: Operator, call: CallFacts): Cost {
  return withFreshNodes(() => {
    const host = new Host();
    const { signature, equations } = deriveEquations(
      operator,
      host,
      { target: namedTarget("portable"), note: () => {} },
      {},
    );
    const counter = new Counter(signature, host, call);
    const nodes = nodesOf(equations.flatMap(exprsOf));
    const products = nodes.filter((node) => node.kind === "reduce" && isProduct(node));
    // However a product's factors are bracketed, a multiplication over all its indices is the matrix unit's.
    const multiplied = new Set(
      products.flatMap(({ args: [, , body] }) =>
        nodesOf([body], (expr) => isOp(expr, "mul") || isOp(expr, "div")).filter(
          (expr) => namedIndices(expr).length === namedIndices(body).length,
        ),
      ),
    );
    const cost = { bytes: countBytes(equations, counter), flops: 0, matrixFlops: 0, integerMatrixOps: 0 };
    for (const node of nodes) {
      const arithmetic =
        node.kind === "apply" && !["select", "cast", "rounded"].includes(node.op) && !multiplied.has(node);
      const isFloat = node.type === "f32" || node.type === "f64";
      if (node.kind === "reduce" && products.includes(node)) {
        const operations = 2 * counter.points([...node.free, node.index]);
        cost.matrixFlops += operations;
        if (!isFloat) cost.integerMatrixOps += operations;
      } else if (!isFloat) continue;
      else if (node.kind === "reduce") cost.flops += counter.points([...node.free, node.index]);
      else if (arithmetic || node.kind === "scan") cost.flops += counter.points(node.free);
    }
    return {
      bytes: Math.round(cost.bytes),
      flops: Math.round(cost.flops + cost.matrixFlops),
      matrixFlops: Math.round(cost.matrixFlops),
      integerMatrixOps: Math.round(cost.integerMatrixOps),
    };
  });
}
