/** Schedules a group around a matrix product, and around the products that compute its operand. */

import { DTYPES } from "@einkorn/spec";
import { assignsOf, loadsOf } from "../equations/equation.ts";
import { mod, sub } from "../expr/arithmetic.ts";
import { and, eq, or } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int, nodesOf, type Reduction } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { names, type Occurrence, occurrencesOf } from "../expr/structure.ts";
import { store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { FEW_ROWS } from "./cpu-blocks.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { repackOperand, scheduleDecoded } from "./operands.ts";
import { patchesOf } from "./patches.ts";
import { isPanelled, mergeIndices, type Product, sideOf } from "./product-axes.ts";
import { repackResult } from "./product-fit.ts";
import { launchProduct, type Products, productsOf } from "./product-tiles.ts";
import { gridAmong } from "./ragged.ts";
import { applyCut, type Cut, cutAround, findRepeated, isLight, type Nest } from "./redundancy.ts";
import { atMost, times } from "./sizing.ts";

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
  const cut =
    obstacle(group, found, context) ??
    (context.target.kind === "gpu" ? (repackOperand(found) ?? repackResult(group, found)) : undefined);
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
    (!node.weight || (context.target.kind === "gpu" && context.target.tensorCopy)) &&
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
    const repeated = scheduleMerged(group, found, node.weight ? { ...context, split: false } : context);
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
  // Rows that share their keys are merged unless there are plenty of tiles without that.
  if (node.weight) {
    const points = likelyPoints(group.domain.filter((index) => index !== column));
    keeps = and(atMost(1024, extent), atMost(times(context.policy.programs(context.host), 64), points));
  }
  const patches = patchesOf(group, found, { own, side: sides[at] }, context);
  const merged = (): void => context.host.branch(patches?.suits ?? bool(false), () => patches?.schedule(), merge);
  context.host.branch(boxes ? keeps : bool(false), keep, merged);
  return undefined;
}
