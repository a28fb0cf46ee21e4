/** Schedules a group around a matrix product, and around the products that compute its operand. */

import { DTYPES, type DType } from "@einkorn/spec";
import { assignsOf, loadsOf } from "../equations/equation.ts";
import { max, min, mod, sub } from "../expr/arithmetic.ts";
import { and, eq, or } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int, isOp, nodesOf, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import {
  contracts,
  factorsOf,
  literalExtent,
  names,
  narrowFloatOf,
  type Occurrence,
  occurrencesOf,
  productOf,
} from "../expr/structure.ts";
import { store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { FEW_ROWS } from "./cpu-blocks.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { launch } from "./launch.ts";
import { isDecoded, repackOperand, scheduleDecoded, sideOfProduct } from "./operands.ts";
import type { ProductBlocks, ProductShape } from "./policy.ts";
import { isPanelled, mergeIndices, operandsOf, type Product, sideOf } from "./product-axes.ts";
import { gridAmong } from "./ragged.ts";
import { applyCut, type Cut, cutAround, findRepeated, isLight, type Nest } from "./redundancy.ts";
import { atMost, clamp, tilesOf, times } from "./sizing.ts";
import { listBlocks, MARKED_BLOCK, sparseTerms } from "./sparse-blocks.ts";
import { firstWave, splitWave } from "./split-reduction.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

/** The products of a kernel: those that give its tile, and those inside them that give an operand. */
interface Products {
  readonly outer: readonly Reduction[];
  readonly inner: readonly Reduction[];
  /** The index that the outer sum runs over, and that the inner products have as columns. */
  readonly depth: Index;
  /** Whether the domain has the columns. If not, the outer reduction is no product. */
  readonly wide: boolean;
}

function productsOf(group: Group, { node, row, column }: Product): Products {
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

function launchProduct(group: Group, found: Product, products: Products, nest: Nest, context: ScheduleContext): void {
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
  const chosen: ProductBlocks = nested
    ? policy.nested({ ...shape, inner: innerExtent, whole: nest.whole.size > 0, triangular, wide, plain }, host)
    : policy.product(shape, host);

  const skips = inner.length > 0 && wide && found.around.length === 0 && sparseTerms(found.node, row).length > 0;
  const [rowBlock, depthBlock] = [chosen.rows, chosen.depth].map((block) =>
    skips && context.target.kind === "gpu" ? min(block, int(MARKED_BLOCK)) : block,
  );
  const blocks = new Map<Index, Expr>();
  const tile = (index: Index, block: Expr): void => {
    const covered = (): Expr => max(coveringBlock(index, context), int(context.target.kind === "gpu" ? 16 : 1));
    if (!blocks.has(index)) blocks.set(index, defineBlock(index, nest.whole.has(index) ? covered() : block, context));
  };
  for (const index of nest.whole) for (const part of nodesOf([index.hi])) host.markConstant(part);
  tile(row, rowBlock);
  for (const index of [depth, ...outer.map((each) => each.index)])
    if (index !== column || !wide) tile(index, depthBlock);
  for (const each of inner) if (each.index !== column) tile(each.index, chosen.inner ?? chosen.depth);
  if (wide) tile(column, chosen.columns);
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
  const persists = roomy && !nested && hasHostRange(depth) && found.around.length === 0 && grid.every(hasHostRange);
  const { warps, stages, band } = chosen;
  // The matrix unit takes only its left operand from registers, so a decoded one goes there.
  const swaps = context.target.kind === "gpu" && !nested && shape.decoded;
  const schedule = {
    grid,
    loops: nest.loops,
    blocks: swaps ? new Map([...blocks].reverse()) : blocks,
    whole: nest.whole,
    products: true,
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
    launch(group.equations, { ...schedule, sparse }, context);
  };

  const wave = firstWave(group, context, [depth]).filter((node) => node.index === depth || node === found.around[0]);
  if (wave.length === 0 || context.split || (nested && wide && nest.whole.size === 0)) {
    unsplit();
    return;
  }
  const { index } = wave[0];
  const tiles = times(...grid.map((each) => tilesOf(likelyExtent(each), blocks.get(each) ?? 1)));
  const length = index === depth ? shape.depth : times(likelyExtent(index), shape.depth);
  const parts = policy.splitProducts(
    tiles,
    length,
    (nested && nest.whole.size > 0) || (shape.computed && context.target.kind !== "gpu"),
    host,
  );
  const count = host.defineConstant("PARTS", index === depth ? parts : clamp(parts, 1, likelyExtent(index)));
  context.note(`With few tiles, the sum over ${describe(index)} is split across programs, and the parts are merged.`);
  const split = { count, unit: blocks.get(index) ?? int(1), tiled: [row, column] };
  host.branch(atMost(2, count), () => splitWave(group, wave, split, context), unsplit);
}

function nestWith(group: Group, whole: readonly Index[]): Nest {
  const rest = group.domain.filter((index) => !whole.includes(index));
  const grid = gridAmong(rest);
  return { grid, loops: rest.filter((index) => !grid.includes(index)), whole: new Set(whole) };
}

/** On a GPU, an operand goes to memory in the type that the matrix unit will take it in. */
function asOperand(cut: Cut, { outer }: Products, group: Group, context: ScheduleContext): Cut {
  const { tensor } = cut.equation;
  const users = nodesOf(rootsOf(group)).filter((expr) => expr.args.includes(cut.expr));
  const onlyOperand = users.every((user) => outer.some((each) => each.body === user));
  const narrow =
    context.target.kind === "gpu" &&
    onlyOperand &&
    tensor.precision &&
    DTYPES[tensor.dtype].bytes === 4 &&
    store(cut.expr, group.domain, tensor.precision);
  return narrow ? { ...narrow, expr: cut.expr } : cut;
}

function scheduleMerged(group: Group, found: Product, context: ScheduleContext): Cut | undefined {
  const { host, policy } = context;
  const { row, column } = found;
  const roots = rootsOf(group);
  const products = productsOf(group, found);
  const { inner, depth, wide } = products;
  // A rescaled sum keeps no scores in memory, so they are computed again for each tile of columns.
  const rescaled = products.outer.some((each) => each.weight);
  // Two totals beside two blocks of scores overflow the registers, which costs more than computing the scores twice.
  const crowded = context.target.kind === "gpu" && !rescaled && inner.length > 1 && products.outer.length > 1;
  if (crowded && group.equations.length > 1 && group.equations.every((each) => each.kind === "assign")) {
    for (const equation of group.equations) context.schedule([equation], context);
    return undefined;
  }
  const inLoop = ({ node, around }: Occurrence): boolean => [node, ...around].some((each) => each.index === depth);
  const attempt = (whole: readonly Index[]): Cut | undefined => {
    const nest = nestWith(group, whole);
    if (!group.equations.every((each) => [...nest.grid, ...nest.loops].every((index) => each.domain.includes(index)))) {
      context.schedule(group.equations, { ...context, nests: false });
      return undefined;
    }
    const tolerated = (occurrence: Occurrence, repeats: Index[]): boolean =>
      rescaled && inLoop(occurrence) && repeats.every((index) => index === column);
    const cut = findRepeated(roots, nest, context, { order: group.domain, grows: true, tolerated });
    if (!cut) launchProduct(group, found, products, nest, context);
    return cut && asOperand(cut, products, group, context);
  };

  const short = [
    ...new Set([...(wide && (inner.length > 0 || rescaled) ? [column] : []), ...inner.map((each) => each.index)]),
  ];
  const flat = (index: Index): boolean =>
    occurrencesOf(roots).every(
      ({ node }) =>
        node.index !== index || inner.includes(node as Reduction) || !(names(node, row) && names(node, depth)),
    );
  if (
    short.length === 0 ||
    !short.every((index) => hasHostRange(index) && flat(index) && index !== depth && index !== row)
  )
    return attempt([]);
  const resolve = (whole: readonly Index[]) => (): void => {
    const cut = attempt(whole);
    if (cut) context.schedule(applyCut(group.equations, cut, context), context);
  };
  if (inner.length > 0)
    context.note(
      `The product ${describe(inner[0])} stays in registers, one block of ${describe(depth)} at a time, and is never stored.`,
    );
  // A CPU's tiles live in memory, so it needs no second way for wide ones unless it can store the operand instead.
  const narrow =
    rescaled && context.target.kind === "cpu"
      ? []
      : short.map((index) => atMost(likelyExtent(index), policy.most.width));
  // Its threads share out only the rows, and each packs all of the other operands, so each needs many rows.
  const rows = likelyPoints(group.domain.filter((index) => index !== column));
  const shared =
    context.target.kind === "cpu" && wide && !rescaled
      ? [atMost(times(host.workers(), likelyExtent(column)), times(4, rows))]
      : [];
  host.branch(and(...narrow, ...shared), resolve(short), resolve([]));
  return undefined;
}

/** What has to be stored before a product can be tiled: a scan, or the product itself if a reduction reads it again. */
function obstacle(group: Group, found: Product, context: ScheduleContext): Cut | undefined {
  const roots = rootsOf(group);
  const occurrences = occurrencesOf(roots);
  const again = occurrences.filter(({ node }) => node === found.node).length > 1;
  const blocker =
    occurrences.find(({ node }) => node.kind === "scan")?.node ??
    (again && !isLight(found.node, context) ? found.node : undefined);
  return blocker && cutAround(blocker, roots, group.domain);
}

/** Gives what has to be stored first, or else launches the group. */
export function scheduleProduct(group: Group, found: Product, context: ScheduleContext): Cut | undefined {
  const cut = obstacle(group, found, context) ?? (context.target.kind === "gpu" ? repackOperand(found) : undefined);
  if (cut) return cut;
  if (context.products === undefined && context.target.kind === "gpu" && scheduleDecoded(group, found, context))
    return undefined;
  const { node, row, column } = found;
  const sides = [
    sideOf(group, found, row, column),
    ...(node.weight || !group.domain.includes(column) ? [] : [sideOf(group, found, column, row)]),
  ];
  const at = sides.findIndex((side) => side.length > 1);
  if (at < 0) return scheduleMerged(group, found, context);

  const own = [row, column][at];
  const steps = (subscript: Expr): boolean => subscript === own || !names(subscript, own);
  const boxes =
    !node.weight &&
    hasHostRange(own) &&
    loadsOf(group.equations).every((each) => each.args.every(steps)) &&
    assignsOf(group.equations).every((each) =>
      each.indices.every((at) => steps(at) || !(each.scatters || names(sub(at, own), own))),
    );
  const extent = likelyExtent(own);
  const merge = (): void => {
    context.note(
      `${sides[at].map(describe).join(" and ")} become one axis of the product ${describe(node)}, and share each tile of its other operand.`,
    );
    const merged = mergeIndices(group, sides[at]);
    for (const index of merged.domain)
      if (hasHostRange(index)) context.host.define(`${describe(index)}_count`, index.hi);
    context.schedule(merged.equations, context);
  };
  const keep = (): void => {
    const repeated = scheduleMerged(group, found, context);
    if (repeated) context.schedule(applyCut(group.equations, repeated, context), context);
  };
  const rows = likelyPoints(sides[0]);
  let keeps = or(atMost(1024, extent), eq(mod(extent, int(64)), int(0)));
  if (own === column && isPanelled(found, sides[at])) {
    // Few rows stream the panels, which a CPU does best in the order of memory. Many rows on a GPU need wide tiles.
    keeps =
      context.target.kind === "cpu"
        ? or(keeps, and(atMost(rows, FEW_ROWS), atMost(16, extent)))
        : and(keeps, or(atMost(rows, 64), atMost(128, extent)));
  }
  context.host.branch(boxes ? keeps : bool(false), keep, merge);
  return undefined;
}
