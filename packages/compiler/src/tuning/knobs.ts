/**
 * Turns the choices of a block policy into named values of the plan, which records or a caller may change.
 *
 *   BLOCK_M = 128   →   record_1 = 2048 < M <= 4096 and …;  product_rows = -1 if record_1 else 0
 *                       BLOCK_M = 128 scaled by 2 ** product_rows
 *
 * A knob that nothing sets leaves its choice as it is. Every setting gives a valid schedule for every size.
 */

import { DTYPES } from "@einkorn/spec";
import type { Signature } from "../equations/signature.ts";
import { add, bitwise, ceilPow2, floordiv, max, min, mod } from "../expr/arithmetic.ts";
import { declareInterval } from "../expr/interval.ts";
import { and, eq, lt, not } from "../expr/logic.ts";
import { bool, type Expr, int, isConstant } from "../expr/node.ts";
import type { Host } from "../plan/host.ts";
import type { BlockPolicy, ProductBlocks, ProductShape } from "../schedule/policy.ts";
import { atMost, choose, clamp, over, roundUp, type Size, size, times } from "../schedule/sizing.ts";
import type { Target } from "../target/target.ts";
import { flagsOf, MOST_KNOBS, MOST_STEP, STEP_BASE, type Tuning } from "./settings.ts";

/** The longest side of a product's tile on a GPU, which is that of a box for the copy engine. */
const LONGEST_SIDE = 256;
const MOST_WARPS = 32;
const MOST_STAGES = 8;
const MOST_PARTS = 256;

export class Knobs {
  /** In the order of their digits in a code. */
  readonly names: string[] = [];

  constructor(
    private readonly tuning: Tuning,
    private readonly signature: Signature,
    private readonly host: Host,
    private readonly target: Target,
  ) {}

  private inBucket(bucket: readonly number[]): Expr {
    const { given, instance } = this.signature;
    const extents = instance.operator.sizes.map(({ tensor, axis }) => given.get(tensor)?.shape[axis] as Expr);
    const flags = flagsOf(instance.operator).map(({ name }) => instance.scalars.get(name) as Expr);
    return and(
      ...extents.map((extent, at) => eq(ceilPow2(extent), int(bucket[at]))),
      ...flags.map((flag, at) => (bucket[extents.length + at] ? flag : not(flag))),
    );
  }

  private step(knob: string): Expr {
    const { host, names, tuning } = this;
    if (!names.includes(knob) && names.length < MOST_KNOBS) names.push(knob);
    let step: Expr = int(0);
    for (const [at, { bucket, settings }] of tuning.cases.entries()) {
      if (settings[knob]) step = choose(host.define(`record_${at + 1}`, this.inBucket(bucket)), settings[knob], step);
    }
    if (tuning.open && names.includes(knob)) {
      const { operator, scalars } = this.signature.instance;
      const code = scalars.get(operator.params[operator.params.length - 1].name) as Expr;
      const digit = floordiv(code, int(BigInt(STEP_BASE) ** BigInt(names.indexOf(knob))));
      const given = add(mod(add(digit, int(MOST_STEP)), int(STEP_BASE)), int(-MOST_STEP));
      step = choose(lt(code, int(0)), step, given);
    }
    if (isConstant(step, 0n)) return step;
    const named = host.define(knob.replace(".", "_"), step);
    declareInterval(named, -MOST_STEP, MOST_STEP);
    return named;
  }

  /** `usual`, doubled or halved by the knob. Bounds that `usual` itself passes do not hold it back. */
  private scaled(knob: string, usual: Expr, least: Size, most: Size, unit = 1): Expr {
    const step = this.step(knob);
    if (isConstant(step, 0n)) return usual;
    const moved = over(times(usual, bitwise("shl", int(1), add(step, int(MOST_STEP)))), 2 ** MOST_STEP);
    const whole = unit === 1 ? moved : choose(eq(step, int(0)), usual, roundUp(moved, unit));
    return clamp(whole, min(usual, size(least)), max(usual, size(most)));
  }

  private stages(family: string, usual: Expr): Expr {
    const step = this.step(`${family}.stages`);
    return isConstant(step, 0n) ? usual : clamp(add(usual, step), 1, MOST_STAGES);
  }

  private gpuProduct(family: string, usual: ProductBlocks, shape: ProductShape, inner?: Expr): ProductBlocks {
    const { bytes } = DTYPES[shape.operands];
    const side = (name: "rows" | "columns" | "depth", least: number): Expr =>
      this.scaled(`${family}.${name}`, usual[name], least, min(ceilPow2(shape[name]), int(LONGEST_SIDE)));
    const rows = side("rows", 16);
    const columns = inner ? usual.columns : side("columns", 16);
    const depth = side("depth", bytes === 1 ? 32 : 16);
    // A record serves sizes that were not tried, so a tile that could overflow shared memory is not taken.
    const width = inner && add(columns, min(ceilPow2(inner), int(LONGEST_SIDE)));
    const staged = width ? times(add(rows, depth), width) : times(2, add(rows, times(columns, shape.count)), depth);
    const { target } = this;
    const fits = target.kind === "gpu" ? atMost(times(staged, bytes), target.sharedMemoryBytes) : bool(true);
    return {
      ...usual,
      rows: choose(fits, rows, usual.rows),
      columns: choose(fits, columns, usual.columns),
      depth: choose(fits, depth, usual.depth),
      warps: this.scaled(`${family}.warps`, usual.warps, 1, MOST_WARPS / 2),
      stages: this.stages(family, usual.stages),
      band: usual.band && this.scaled(`${family}.band`, usual.band, 1, 256),
      mostPrograms: usual.mostPrograms && this.scaled(`${family}.programs`, usual.mostPrograms, 1, 2 ** 30),
    };
  }

  private product(family: string, usual: ProductBlocks, shape: ProductShape, inner?: Expr): ProductBlocks {
    if (this.target.kind === "gpu") return this.gpuProduct(family, usual, shape, inner);
    const side = (name: "rows" | "columns" | "depth", unit: number): Expr =>
      this.scaled(`${family}.${name}`, usual[name], unit, min(roundUp(shape[name], unit), int(1 << 14)), unit);
    return {
      ...usual,
      rows: side("rows", 2),
      columns: inner ? usual.columns : side("columns", 16),
      depth: side("depth", 8),
    };
  }

  policy(usual: BlockPolicy): BlockPolicy {
    const isGpu = this.target.kind === "gpu";
    const { rereading, steps, team, totals } = usual;
    return {
      ...usual,
      tile: (block, kind, axis, covering) =>
        this.scaled(`${kind}.${axis}`, block, 1, covering, !isGpu && axis === "lanes" ? 16 : 1),
      warps: (elements, kind, ...rest) => {
        const warps = usual.warps(elements, kind, ...rest);
        return isGpu ? this.scaled(`${kind}.warps`, warps, 1, MOST_WARPS) : warps;
      },
      splitRows: (...given) => this.scaled("split.rows", usual.splitRows(...given), 1, MOST_PARTS),
      splitProducts: (...given) => this.scaled("split.products", usual.splitProducts(...given), 1, MOST_PARTS),
      product: (shape, ...rest) => this.product("product", usual.product(shape, ...rest), shape),
      nested: (shape, ...rest) => this.product("nested", usual.nested(shape, ...rest), shape, shape.inner),
      steps:
        steps &&
        ((shape) => {
          const chosen = steps(shape);
          return {
            steps: this.scaled("steps.length", chosen.steps, 2, min(ceilPow2(shape.steps), int(LONGEST_SIDE))),
            chains: this.scaled("steps.chains", chosen.chains, 1, min(ceilPow2(shape.chains), int(LONGEST_SIDE))),
            warps: this.scaled("steps.warps", chosen.warps, 1, MOST_WARPS),
            stages: this.stages("steps", chosen.stages),
          };
        }),
      team:
        team &&
        ((...given) => {
          const chosen = team(...given);
          return { ...chosen, warps: this.scaled("team.warps", chosen.warps, 1, MOST_WARPS) };
        }),
      totals:
        totals &&
        ((block) => {
          const chosen = totals(block);
          const programs = this.scaled("totals.programs", chosen.programs, 1, 2 ** 16);
          return { ...chosen, programs, warps: this.scaled("totals.warps", chosen.warps, 1, MOST_WARPS) };
        }),
      rereading:
        rereading &&
        ((...given) => {
          const chosen = rereading(...given);
          const programs = this.scaled("reread.programs", chosen.programs, 1, 2 ** 30);
          return { ...chosen, programs, warps: this.scaled("reread.warps", chosen.warps, 1, MOST_WARPS) };
        }),
    };
  }
}
