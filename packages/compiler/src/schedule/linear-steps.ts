/**
 * Runs a linear recurrence as a scan over tiles of steps, so that a program loads many steps at once.
 *
 *   h[t] = a[t] * h[t - 1] + x[t]   →   for each tile of t: h = scan(factor=a, value=x), from the tile before
 */

import { DTYPES } from "@einkorn/spec";
import { assignsOf, loadsOf, mapEquation, type Sequence, type Simple } from "../equations/equation.ts";
import { add, mul, product } from "../expr/arithmetic.ts";
import { linearIn, regrouped } from "../expr/linear.ts";
import { conjuncts, given, le, lt, not, select } from "../expr/logic.ts";
import { bool, constant, type Expr, type Index, int, isConstant, isOp, labelled, raw } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter } from "../expr/rewrite.ts";
import { namedIndices } from "../expr/structure.ts";
import { stepOf } from "../lower/sequence.ts";
import { store } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyExtent, likelyPoints } from "./extents.ts";
import { launch } from "./launch.ts";
import { type BlockPolicy, shrunk } from "./policy.ts";
import type { LinearStep } from "./schedule.ts";
import { clamp, over } from "./sizing.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

export interface Carrying {
  readonly sequence: Sequence;
  readonly readers: readonly Simple[];
  readonly grid: readonly Index[];
  /** The state's indices that stay on the chip. */
  readonly carried: readonly Index[];
}

/** In `exp(a[t] * b)`, the change of base joins the factor that no step changes. */
function foldBases(time: Index): (expr: Expr) => Expr {
  return rewriter((expr) => {
    const operands = isOp(expr, "exp") && isOp(expr.args[0], "mul") ? expr.args[0].args : [];
    const [steady, changing] = [false, true].map((is) => operands.find((each) => each.free.includes(time) === is));
    return steady && changing && raw("exp2", expr.type, [mul(changing, mul(steady, constant(expr.type, Math.LOG2E)))]);
  });
}

function linearStep({ sequence, readers }: Carrying): LinearStep | undefined {
  const [{ value }, ...others] = sequence.members;
  const [{ index, descending }] = sequence.times;
  const previous = loadsOf([sequence]).find((read) => stepOf(sequence, read) === "previous");
  if (others.length > 0 || !previous || value.heavy || (value.type !== "f32" && value.type !== "f64")) return undefined;
  if (loadsOf(readers).includes(previous)) return undefined;
  // The state is 0 before the first step, so a guard that says only that is not needed.
  const later = descending ? lt(add(index, int(1)), index.hi) : le(int(1), index);
  const isLater = (condition: Expr): boolean =>
    [given([later], condition), given([condition], later)].every((each) => isConstant(each, true));
  const zero = constant(value.type, 0);
  const unguarded = rewriter((expr) => {
    if (!isOp(expr, "select") || expr.args[1] !== previous || !isLater(expr.args[0])) return undefined;
    return expr.args[2] === zero ? previous : add(previous, select(expr.args[0], zero, expr.args[2]));
  });
  const parts = linearIn(unguarded(value), previous);
  if (!parts?.factor) return undefined;
  const always = conjuncts(parts.reads).every(isLater);
  return {
    factor: foldBases(index)(parts.factor),
    term: regrouped(parts.offset ?? zero),
    restart: always ? bool(false) : not(parts.reads),
    readsLast: loadsOf(readers).some((read) => stepOf(sequence, read) === "last"),
  };
}

/** Every lane would widen for itself what the lanes share, so that is widened once, into memory. */
function widenShared(
  { sequence, readers, carried }: Carrying,
  lane: Index,
  context: ScheduleContext,
): (expr: Expr) => Expr {
  const widened = new Map<Expr, Expr>();
  const equations: Simple[] = [];
  for (const read of loadsOf([sequence, ...readers])) {
    const named = namedIndices(read);
    const shared = !named.includes(lane) && [sequence.times[0].index, ...carried].every((each) => named.includes(each));
    const narrow = read.type === "f32" && DTYPES[read.tensor.dtype].bytes < 4;
    const stored =
      shared && narrow && carried.length > 0
        ? store(labelled(read, { name: `wide_${read.tensor.name}` }), [], "f32")
        : undefined;
    if (!stored) continue;
    widened.set(read, stored.load);
    equations.push(stored.equation);
  }
  context.schedule(equations, { ...context, split: false });
  return rewriter(
    () => undefined,
    (expr) => widened.get(expr),
  );
}

/** What launches the recurrence as a scan, if it can be one. */
export function linearSteps(carrying: Carrying, context: ScheduleContext): (() => void) | undefined {
  const { sequence, readers, grid, carried } = carrying;
  const [{ index: time }] = sequence.times;
  const stores = assignsOf([...readers, sequence]).filter(
    ({ tensor }) => tensor !== sequence.members[0].tensor || tensor.role !== "scratch",
  );
  const loads = loadsOf([sequence]).filter((read) => !stepOf(sequence, read));
  const lanes = [...stores.map(({ indices }) => indices), ...loads.map(({ args }) => args)]
    .filter((subscripts) => subscripts.some((subscript) => subscript.free.includes(time)))
    .flatMap((subscripts) => namedIndices(subscripts[subscripts.length - 1]));
  const lane = lanes.find((index) => index === time || grid.includes(index));
  const { steps } = context.policy;
  const step = steps && lane && carried.length <= 1 ? linearStep(carrying) : undefined;
  return step && lane && steps && (() => launchScan(carrying, { step, lane, steps }, context));
}

function launchScan(
  carrying: Carrying,
  { step, lane, steps }: { step: LinearStep; lane: Index; steps: NonNullable<BlockPolicy["steps"]> },
  context: ScheduleContext,
): void {
  const { sequence, readers, grid, carried } = carrying;
  const [{ index: time }] = sequence.times;
  const across = lane === time ? grid.at(-1) : lane;
  const covers = carried.map((index): [Index, Expr] => [
    index,
    defineBlock(index, coveringBlock(index, context), context),
  ]);
  const chosen = steps({
    steps: likelyExtent(time),
    chains: across ? likelyExtent(across) : int(1),
    batches: likelyPoints(grid.filter((index) => index !== across)),
    state: product(covers.map(([, block]) => block)),
    contiguous: lane === time,
  });
  const length = over(chosen.steps, 4096 / shrunk(context.policy, 4096));
  const along: [Index, Expr][] = [[time, defineBlock(time, clamp(length, 2, chosen.steps), context)]];
  const beside: [Index, Expr][] = across ? [[across, defineBlock(across, chosen.chains, context)]] : [];
  const blocks = new Map(lane === time ? [...beside, ...covers, ...along] : [...along, ...covers, ...beside]);
  const widen = lane === time ? (expr: Expr): Expr => expr : widenShared(carrying, lane, context);
  const linear = { ...step, factor: widen(step.factor), term: widen(step.term), restart: widen(step.restart) };
  context.note(
    `The recurrence ${sequence.members[0].tensor.name} is linear, so it is a scan over tiles of ${describe(time)}.`,
  );
  const { warps, stages } = chosen;
  const schedule = { grid, loops: [time], blocks, whole: new Set(carried), warps, stages, carries: true, linear };
  launch([sequence, ...readers.map((reader) => mapEquation(reader, widen))], schedule, context);
}
