/** Gives the kernel of a matrix product its tiles and its grid, and splits a deep sum that has few tiles. */

import { DTYPES, type DType } from "@einkorn/spec";
import { assignsOf, loadsOf } from "../equations/equation.ts";
import { max, min } from "../expr/arithmetic.ts";
import { and, or } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int, isOp, nodesOf, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import {
  contracts,
  factorsOf,
  literalExtent,
  names,
  narrowFloatOf,
  occurrencesOf,
  productOf,
} from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { launch } from "./launch.ts";
import { isDecoded, sideOfProduct } from "./operands.ts";
import { type ProductBlocks, type ProductShape, shrunk } from "./policy.ts";
import { operandsOf, type Product } from "./product-axes.ts";
import type { Nest } from "./redundancy.ts";
import { atMost, choose, clamp, tilesOf, times } from "./sizing.ts";
import { listBlocks, MARKED_BLOCK, sparseTerms } from "./sparse-blocks.ts";
import { firstWave, splitWave } from "./split-reduction.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

/** The products of a kernel: those that give its tile, and those inside them that give an operand. */
export interface Products {
  readonly outer: readonly Reduction[];
  readonly inner: readonly Reduction[];
  /** The index that the outer sum runs over, and that the inner products have as columns. */
  readonly depth: Index;
  /** Whether the domain has the columns. If not, the outer reduction is no product. */
  readonly wide: boolean;
}

export function productsOf(group: Group, { node, row, column }: Product): Products {
  const nodes = occurrencesOf(rootsOf(group)).map((each) => each.node as Reduction);
  const wide =
    group.domain.includes(column) &&
    nodes.some(
      (each) =>
        contracts(each, row, column) &&
        occurrencesOf(rootsOf(group)).some(
          (place) => place.node === each && !place.around.some((binder) => binder.index === column),
        ),
    );
  const depth = wide ? node.index : column;
  const inside = (each: Reduction): boolean =>
    occurrencesOf(rootsOf(group)).some(
      (place) => place.node === each && place.around.some((binder) => binder.index === depth),
    );
  return {
    outer: wide ? nodes.filter((each) => contracts(each, row, column)) : [],
    inner: nodes.filter((each) => contracts(each, row, depth) && inside(each) && !(wide && names(each, column))),
    depth,
    wide,
  };
}

function shapeOf(group: Group, found: Product, { outer, depth, wide }: Products, isGpu: boolean): ProductShape {
  const { node, row, column } = found;
  const operands = operandsOf(node);
  const factors = factorsOf(node.body);
  const right = sideOfProduct(found, column);
  const left =
    node.weight?.score ??
    productOf(
      factors.filter(({ expr }) => !names(expr, column)),
      node.type,
    );
  const type: DType = node.type === "i64" ? "i8" : (narrowFloatOf([left, right]) ?? node.type);
  const isMerged = (subscript: Expr): boolean =>
    nodesOf([subscript]).some((part) => isOp(part, "mod") && (names(part, row) || names(part, column)));
  const copied = (operand: Expr): boolean =>
    operand === node.weight?.score ||
    (operand.kind === "load" &&
      operand.args.every((arg) => !(arg.readsData && names(arg, node.index)) && !(isGpu && isMerged(arg))));
  const widest = nodesOf([right]).findLast(
    (expr) => expr.kind === "load" && names(expr, column) && names(expr, node.index),
  );
  return {
    rows: likelyExtent(row),
    columns: wide ? likelyExtent(column) : int(1),
    depth: likelyExtent(depth),
    batches: likelyPoints(
      group.domain.filter((index) => index !== row && index !== column && !row.free.includes(index)),
    ),
    operands: type,
    count: Math.max(1, outer.length),
    computed: !operands.every(copied),
    decoded: wide && isDecoded(found, column) && !isDecoded(found, row),
    columnsContiguous: names(widest?.args.at(-1) ?? right, column),
  };
}

export function launchProduct(
  group: Group,
  found: Product,
  products: Products,
  nest: Nest,
  context: ScheduleContext,
): void {
  const { host, policy } = context;
  const { row, column } = found;
  const { outer, inner, depth, wide } = products;
  const nested = inner.length > 0 || found.node.weight !== undefined;
  const triangular = depth.free.includes(row);
  const shape = shapeOf(group, found, products, context.target.kind === "gpu");
  const innerExtent = inner.map((each) => likelyExtent(each.index)).reduce(max, int(1));
  const isVector = (expr: Expr): boolean =>
    expr.kind === "load" &&
    names(expr, depth) &&
    ![row, column, ...inner.map((each) => each.index)].some((each) => names(expr, each));
  const plain = wide && !found.node.weight ? { loadsVectors: nodesOf([found.node.body]).some(isVector) } : undefined;
  const patches = [row, column].includes(context.patches?.row as Index) ? context.patches : undefined;
  const chosen: ProductBlocks = nested
    ? policy.nested({ ...shape, inner: innerExtent, whole: nest.whole.size > 0, triangular, wide, plain }, host)
    : policy.product({ ...shape, patched: patches !== undefined }, host);

  const skips = inner.length > 0 && wide && found.around.length === 0 && sparseTerms(found.node, row).length > 0;
  const [rowBlock, depthBlock] = [chosen.rows, chosen.depth].map((block) =>
    skips && context.target.kind === "gpu" ? min(block, int(MARKED_BLOCK)) : block,
  );
  // Threads take eight neighbours of an operand that was unpacked from bytes, which Triton gets wrong in a shorter step.
  const unpacks =
    context.target.kind === "gpu" && loadsOf(group.equations).some(({ tensor }) => DTYPES[tensor.dtype].bytes === 1);
  const blocks = new Map<Index, Expr>();
  const tile = (index: Index, block: Expr): void => {
    const covered = (): Expr => max(coveringBlock(index, context), int(context.target.kind === "gpu" ? 16 : 1));
    const wished = nest.whole.has(index) ? covered() : block;
    const isSummed = [...outer, ...inner].some((each) => each.index === index);
    if (!blocks.has(index))
      blocks.set(
        index,
        defineBlock(index, isSummed && unpacks ? max(wished, int(shrunk(policy, 32))) : wished, context),
      );
  };
  for (const index of nest.whole) for (const part of nodesOf([index.hi])) host.markConstant(part);
  tile(row, patches?.row === row ? patches.size : rowBlock);
  for (const index of [depth, ...outer.map((each) => each.index)])
    if (index !== column || !wide) tile(index, depthBlock);
  for (const each of inner) if (each.index !== column) tile(each.index, chosen.inner ?? chosen.depth);
  if (wide) tile(column, patches?.row === column ? patches.size : chosen.columns);
  for (const { node } of occurrencesOf(rootsOf(group))) {
    const others = node.free.filter((index) => blocks.has(index));
    if (
      others.length <= 1 &&
      !group.domain.includes(node.index) &&
      !outer.some((each) => each.free.includes(node.index)) &&
      (literalExtent(node.index) ?? Infinity) >= 16
    )
      tile(node.index, min(max(coveringBlock(node.index, context), int(16)), int(64)));
  }

  const grid = nested
    ? [...nest.grid.filter((index) => index !== row), ...nest.grid.filter((index) => index === row)]
    : [
        ...nest.grid.filter((index) => index !== row && index !== column),
        ...[row, column].filter((index) => nest.grid.includes(index)),
      ];
  // A program that goes on to another tile needs shared memory for its results beside that for its operands.
  const resultBytes = assignsOf(group.equations).reduce((bytes, { tensor }) => bytes + DTYPES[tensor.dtype].bytes, 0);
  const roomy = context.target.kind !== "gpu" || resultBytes <= 2;
  const persists =
    roomy &&
    !nested &&
    hasHostRange(depth) &&
    (found.around.length === 0 || patches !== undefined) &&
    grid.every(hasHostRange);
  const { warps, stages, band } = chosen;
  // The matrix unit takes only its left operand from registers, so a decoded one goes there. A patch stays in
  // shared memory only as the right one.
  const swaps = context.target.kind === "gpu" && !nested && (shape.decoded || patches?.row === row);
  const schedule = {
    grid,
    loops: nest.loops,
    blocks: swaps ? new Map([...blocks].reverse()) : blocks,
    whole: nest.whole,
    products: true,
    patches,
    warps,
    stages,
    band,
    mostPrograms: persists ? chosen.mostPrograms : undefined,
    downward: triangular && depth.hi.free.includes(row),
  };
  if (triangular)
    context.note(
      `Blocks of ${describe(depth)} that no row of a tile of ${describe(row)} needs are skipped, and only those on the edge are masked.`,
    );
  const unsplit = (): void => {
    const sparse = skips ? listBlocks(found.node, row, blocks, context) : undefined;
    // A way around the loop makes ptxas wait after each matrix instruction.
    const waits =
      context.target.kind === "gpu" &&
      !nested &&
      !chosen.mostPrograms &&
      hasHostRange(depth) &&
      found.around.length === 0;
    const entered = waits
      ? { index: depth, least: host.markConstant(host.define("LEAST_DEPTH", min(depth.hi, int(1)))) }
      : undefined;
    launch(group.equations, { ...schedule, sparse, entered }, context);
  };

  const wave = firstWave(group, context, [depth]).filter((node) => node.index === depth || node === found.around[0]);
  if (wave.length === 0 || context.split || (nested && wide && nest.whole.size === 0)) {
    unsplit();
    return;
  }
  const { index } = wave[0];
  const tiles = times(...grid.map((each) => tilesOf(likelyExtent(each), blocks.get(each) ?? 1)));
  const length = index === depth ? shape.depth : times(likelyExtent(index), shape.depth);
  const partsIf = (waits: boolean): Expr => policy.splitProducts(tiles, length, waits, host);
  const parts =
    context.target.kind === "gpu"
      ? choose(
          or(bool(nested && nest.whole.size > 0), and(bool(shape.computed), atMost(shape.rows, 32))),
          partsIf(true),
          partsIf(false),
        )
      : partsIf(nested || shape.computed);
  const count = host.defineConstant("PARTS", index === depth ? parts : clamp(parts, 1, likelyExtent(index)));
  context.note(`With few tiles, the sum over ${describe(index)} is split across programs, and the parts are merged.`);
  const split = { count, unit: blocks.get(index) ?? int(1), tiled: [row, column] };
  host.branch(atMost(2, count), () => splitWave(group, wave, split, context), unsplit);
}
