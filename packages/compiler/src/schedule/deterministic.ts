/**
 * The deterministic mode: the order in which a row's floats are combined depends on that row's own sizes alone.
 *
 *   BLOCK_N = min(ceil_pow2(N), 4096 // min(M, 8))   →   BLOCK_N = min(ceil_pow2(N), 512)
 *
 * The scheduler decides as usual. Wherever a block, a split or the choice of a variant reads the size of a batch or the
 * number of threads, a fixed number takes its place.
 */

import { assignsOf, type Equation, exprsOf } from "../equations/equation.ts";
import { extentOf } from "../expr/bounds.ts";
import { type Expr, type Index, int, isHost, nodesOf, symbol, type Tensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import type { Host } from "../plan/host.ts";
import type { Kernel } from "../tile/program.ts";
import type { ScheduleContext } from "./context.ts";
import type { BlockPolicy, ProductBlocks } from "./policy.ts";
import type { Schedule } from "./schedule.ts";
import { defineBlock } from "./tile-blocks.ts";

/** A large batch. Products of four of them still fit 64 bits. */
const BATCH_FOR_BLOCKS = 8209;
/** Odd, and too large for the chip, so that no variant for special sizes is taken. */
const BATCH_FOR_VARIANTS = 2 ** 20 + 7;
const THREADS = 16;

/** Whether rounding makes the result depend on the order of the work. */
function isSensitive(equations: readonly Equation[]): boolean {
  const nodes = occurrencesOf(equations.flatMap(exprsOf)).map(({ node }) => node);
  if (nodes.some((node) => node.kind === "sort")) return false;
  const rounds = nodes.some(
    (node) => node.kind !== "sort" && node.type.startsWith("f") && (node.op === "sum" || node.op === "prod"),
  );
  return rounds || equations.some((equation) => equation.kind === "sequence") || hasSerial(equations);
}

function hasSerial(equations: readonly Equation[]): boolean {
  return assignsOf(equations).some((assign) => assign.serial);
}

/** The indices along which a serial write may meet itself become plain loops of one program. */
function serially(equations: readonly Equation[], schedule: Schedule): Schedule {
  const rivals = assignsOf(equations).flatMap(({ serial, domain, indices }) =>
    serial ? domain.filter((index) => !indices.includes(index)) : [],
  );
  if (rivals.length === 0) return schedule;
  const moves = (index: Index): boolean => index.free.some((each) => rivals.includes(each));
  const covered = [...schedule.whole].filter((index) => rivals.includes(index));
  return {
    ...schedule,
    grid: schedule.grid.filter((index) => !moves(index)),
    loops: [...schedule.grid.filter(moves), ...schedule.loops, ...covered],
    blocks: new Map([...schedule.blocks].filter(([index]) => !rivals.includes(index))),
    whole: new Set([...schedule.whole].filter((index) => !covered.includes(index))),
  };
}

export class Determinism {
  /** The sizes that belong to a row in every kernel: the results' last axes, and what the spec divides by. */
  private readonly always: readonly Expr[];
  /** The sizes of a row in the group that is being scheduled. Left out where order does not matter. */
  private own?: ReadonlySet<Expr>;

  constructor(
    private readonly host: Host,
    results: readonly Tensor[],
  ) {
    const shapes = results.map(({ shape }) => shape).filter((shape) => shape.length > 1);
    const outer = this.sizesIn(shapes.flatMap((shape) => shape.slice(0, -1)));
    const last = this.sizesIn(shapes.flatMap((shape) => shape.slice(-1))).filter((size) => !outer.includes(size));
    this.always = [...last, ...this.sizesIn([...host.constants].map((name) => symbol(name, "i64")))];
    host.decide = (condition) => this.fixed(condition, BATCH_FOR_VARIANTS);
  }

  /** The arguments' extents and the params that these expressions are made of. */
  private sizesIn(exprs: readonly Expr[]): Expr[] {
    return nodesOf(exprs).flatMap((expr) => {
      const meaning = this.host.definitions.get(expr);
      return meaning ? this.sizesIn([meaning]) : expr.kind === "symbol" && expr.type === "i64" ? [expr] : [];
    });
  }

  private readsBatch(expr: Expr): boolean {
    const { own } = this;
    return own !== undefined && this.sizesIn([expr]).some((size) => !own.has(size));
  }

  private fixed(expr: Expr, batch = BATCH_FOR_BLOCKS): Expr {
    const workers = this.host.symbolFor(symbol("", "i64"));
    const replace: (part: Expr) => Expr = rewriter(
      () => undefined,
      (part) => {
        if (part.kind !== "symbol") return undefined;
        if (!this.readsBatch(part)) return part;
        const meaning = this.host.definitions.get(part);
        return meaning ? replace(meaning) : int(part === workers ? THREADS : batch);
      },
    );
    return replace(expr);
  }

  /** Runs `schedule`, which schedules these equations. */
  during<Result>(
    equations: readonly Equation[],
    context: ScheduleContext,
    schedule: (context: ScheduleContext) => Result,
  ): Result {
    const outer = this.own;
    const extents = occurrencesOf(equations.flatMap(exprsOf))
      .flatMap(({ node }) => (node.kind === "reduce" && node.op === "any" ? [] : extentOf(node.index)))
      .filter(isHost);
    const own = [...this.always, ...(outer ?? []), ...this.sizesIn(extents)];
    this.own = isSensitive(equations) ? new Set(own) : undefined;
    const result = schedule(hasSerial(equations) ? { ...context, split: false, products: false } : context);
    this.own = outer;
    return result;
  }

  policy(usual: BlockPolicy): BlockPolicy {
    const blocks = (chosen: ProductBlocks): ProductBlocks => {
      const entries = Object.entries(chosen).map(([key, value]) => [key, value && this.fixed(value)]);
      return Object.fromEntries(entries);
    };
    // A split suits few rows, so it is kept only where there is no batch.
    const parts = (count: Expr, ...sizes: Expr[]): Expr =>
      sizes.some((size) => this.readsBatch(size)) ? int(1) : this.fixed(count);
    return {
      ...usual,
      programs: (host) => this.fixed(usual.programs(host)),
      splitRows: (rows, length, ...rest) => parts(usual.splitRows(rows, length, ...rest), rows, length),
      splitProducts: (tiles, depth, ...rest) => parts(usual.splitProducts(tiles, depth, ...rest), tiles, depth),
      product: (...shape) => blocks(usual.product(...shape)),
      nested: (...shape) => blocks(usual.nested(...shape)),
    };
  }

  schedule(equations: readonly Equation[], schedule: Schedule, context: ScheduleContext): Schedule {
    if (!this.own) return schedule;
    const blocks = [...schedule.blocks].map(([index, block]): [Index, Expr] => [
      index,
      schedule.whole.has(index) ? block : defineBlock(index, this.fixed(block), context),
    ]);
    const [warps, stages] = [this.fixed(schedule.warps), this.fixed(schedule.stages)];
    return serially(equations, { ...schedule, blocks: new Map(blocks), warps, stages });
  }

  /** Tells providers to make no choice of their own that a batch could sway. */
  kernel(kernel: Kernel): Kernel {
    if (!this.own) return kernel;
    const ragged = kernel.buffers.filter(({ shape }) => {
      const last = shape.at(-1);
      return last?.kind === "symbol" && this.readsBatch(symbol(last.name, "i64"));
    });
    return { ...kernel, steady: { batchLast: ragged.map(({ name }) => name) } };
  }
}

/** Schedules a group, under the deterministic mode if that is on. */
export function steadily<Result>(
  equations: readonly Equation[],
  context: ScheduleContext,
  schedule: (context: ScheduleContext) => Result,
): Result {
  return context.determinism ? context.determinism.during(equations, context, schedule) : schedule(context);
}
