/**
 * Keeps a row that is too long for one program on the chip all the same, in the registers of a team of programs.
 *
 *   y[n] = x[n] / sum(x[j] for j)   →   each member loads a run of x, publishes its sum, and waits for the others'
 *
 * Programs take their numbers from a counter as they start, so a member never waits for one that cannot start.
 */

import {
  type Assign,
  assignsOf,
  definition,
  domainOf,
  loadsOf,
  mapEquation,
  type Simple,
  tensorsWritten,
} from "../equations/equation.ts";
import { add, min, mul, product } from "../expr/arithmetic.ts";
import { fromBits, load, toBits } from "../expr/convert.ts";
import { and, eq, isNaNOf, lt, select } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isConstant,
  type Load,
  labelled,
  newTensor,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { combine, rawReduce, rewriter } from "../expr/rewrite.ts";
import { type Heavy, occurrencesOf } from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyPoints } from "./extents.ts";
import { type Group, rootsOf } from "./group.ts";
import { launch } from "./launch.ts";
import { isLight, type Nest } from "./redundancy.ts";
import type { Team } from "./schedule.ts";
import { atMost, clamp, over, tilesOf, times } from "./sizing.ts";
import { coveringBlock, defineBlock } from "./tile-blocks.ts";

/** A slot holds these bits until its member has published. A NaN is published as the other one. */
const [UNSET, QUIET_NAN] = [-1, 0x7fc00000];
/** A member of a scan waits only for those before it, so its team may be larger than the machine. */
const LONGEST_CHAIN = 1024;

/** The reductions of a perfect nest, outermost first. */
function nestFrom(node: Reduction, passes: readonly Index[]): Reduction[] {
  const { body } = node;
  const continues =
    body.kind === "reduce" && body.op === node.op && passes.includes(body.index) && !node.weight && !body.weight;
  return continues ? [node, ...nestFrom(body, passes)] : [node];
}

/** The reductions and scans that members exchange, if nothing else keeps a row from being shared out. */
export function exchangesOf(
  group: Group,
  nest: Nest,
  passes: readonly Index[],
  context: ScheduleContext,
): Heavy[] | undefined {
  const plain = [...nest.grid, ...passes].every((index) => hasHostRange(index) && isConstant(index.lo, 0n));
  if (passes.length === 0 || !context.cooperative || !context.policy.team || context.split !== undefined || !plain)
    return undefined;
  const all = occurrencesOf(rootsOf(group)).filter(
    ({ node }) => passes.includes(node.index) || !isLight(node, context),
  );
  const outer = all.filter(({ around }) => around.length === 0).map(({ node }) => node);
  const nests = outer.map((node) => (node.kind === "reduce" ? nestFrom(node, passes) : [node]));
  const spans = (node: Heavy, at: number): boolean =>
    node.type === "f32" &&
    nests[at].length === passes.length &&
    passes.includes(node.index) &&
    node.free.every((index) => nest.grid.includes(index) || (node.kind === "scan" && index === node.index));
  // No member may overwrite what another has yet to read.
  const isPrivate = (store: Assign): boolean => {
    const readsOf = (equations: readonly Simple[]): Load[] =>
      loadsOf(equations).filter((read) => read.tensor.incomingOf === store.tensor);
    if (!passes.every((index) => store.domain.includes(index)))
      return readsOf(group.equations.filter((each) => each !== store || store.indices.length === 0)).length === 0;
    return readsOf(group.equations).every(({ args }) => args.every((arg, axis) => arg === store.indices[axis]));
  };
  const valid =
    nest.loops.every((index) => passes.includes(index)) &&
    outer.every(spans) &&
    outer.every((node) => node.kind === outer[0].kind && (node.kind !== "scan" || outer.length === 1)) &&
    all.every(({ node }) => nests.flat().includes(node)) &&
    assignsOf(group.equations).every(isPrivate);
  return valid && outer.length > 0 ? outer : undefined;
}

/** `passes` has the contiguous index last. Where teams do not pay, or cannot wait for each other, `alone` is taken. */
export function scheduleTeams(
  group: Group,
  nest: Nest,
  { passes, exchanges }: { passes: readonly Index[]; exchanges: readonly Heavy[] },
  alone: () => void,
  context: ScheduleContext,
): void {
  const { host, policy } = context;
  const [first] = exchanges;
  const wide = loadsOf(group.equations).filter((read) =>
    [...nest.grid, ...passes].every((index) => read.free.includes(index)),
  );
  const { elements, warps } = (policy.team as NonNullable<typeof policy.team>)(wide.length, first.kind === "scan");
  const blocks = new Map<Index, Expr>();
  for (const index of passes.toReversed()) {
    const cover = blocks.size === 0 ? coveringBlock(index, context) : policy.cover(index.hi, true);
    blocks.set(
      index,
      defineBlock(index, min(cover, clamp(over(elements, product([...blocks.values()])), 1, elements)), context),
    );
  }
  const counts = passes.map((index) =>
    host.define(`${describe(index)}_runs`, tilesOf(index.hi, blocks.get(index) as Expr), 0),
  );
  const size = host.input("members", "i64", host.value(product(counts)), product(counts));
  const pays = atMost(times(policy.programs(host), 2), times(likelyPoints(nest.grid), size));
  const fits =
    first.kind === "scan" ? and(lt(int(1), host.workers()), atMost(size, LONGEST_CHAIN)) : atMost(size, host.workers());

  const together = (): void => {
    const other = indexOver(int(0), size, [], "other");
    const member = indexOver(int(0), size, [other], "member");
    const row = nest.grid.reduce<Expr>((sofar, index) => add(mul(sofar, index.hi), index), int(0));
    const perSlot = host.define("programs", times(size, ...nest.grid.map((index) => index.hi)), 0);
    const capacity = exchanges.length + exchanges.filter((node) => node.kind === "reduce" && node.weight).length;
    const slots = newTensor({
      name: "slots",
      role: "scratch",
      dtype: "i32",
      shape: [add(times(perSlot, capacity), int(1))],
    });
    const published = new Map<Expr, Expr>();
    const placeOf = (slot: number, who: Index): Expr =>
      add(add(times(perSlot, slot), mul(row, size)), add(who, int(1)));
    const gathered = (local: Expr): Expr => {
      if (!published.has(local)) published.set(local, placeOf(published.size, member));
      return fromBits(load(slots, [placeOf([...published.keys()].indexOf(local), other)]), "f32");
    };
    const exchange = rewriter((expr, original) => {
      if (!exchanges.includes(original as Heavy)) return undefined;
      if (expr.kind === "scan") {
        gathered(rawReduce(expr.op, expr.index, bool(true), expr.body));
        // The later members' slots are not loaded, and so not waited for.
        const place = select(lt(other, member), placeOf(0, other), int(-1));
        const total = fromBits(load(slots, [place]), "f32");
        return combine(
          expr.op,
          expr,
          labelled(rawReduce(expr.op, other, lt(other, member), total), { name: "before" }),
        );
      }
      if (expr.kind !== "reduce") return undefined;
      const { index, filter, weight } = expr;
      const scores = weight && { score: gathered(rawReduce("max", index, filter, weight.score)), rate: weight.rate };
      return rawReduce(expr.op, other, bool(true), gathered(expr), scores);
    });
    const isFirst = eq(member, int(0));
    const updated = tensorsWritten(
      group.equations.filter(({ domain }) => !passes.every((index) => domain.includes(index))),
    );
    // What the whole row has one of is the first member's to update.
    const onlyFirst = rewriter((expr) =>
      expr.kind === "load" && expr.tensor.incomingOf && updated.has(expr.tensor.incomingOf)
        ? load(expr.tensor, expr.args.with(0, select(isFirst, expr.args[0], int(-1))))
        : undefined,
    );
    const equations = group.equations.map((equation): Simple => {
      const shared = mapEquation(equation, exchange);
      const once = shared.kind === "assign" && !passes.every((index) => shared.domain.includes(index));
      return once ? { ...mapEquation(shared, onlyFirst), guard: and(onlyFirst(shared.guard), isFirst) } : shared;
    });
    const bitsOf = (value: Expr): Expr => select(isNaNOf(value), int(QUIET_NAN), toBits(value, "f32"));
    const team: Team = {
      member,
      indices: passes,
      counts,
      descending: first.kind === "scan" && first.reverse,
      slots,
      published: [...published].map(([value, at]) => ({ value: bitsOf(value), at })),
    };
    context.schedule([definition(slots, domainOf(slots.shape, ["slot"]), int(UNSET))], { ...context, split: false });
    context.note(
      `Longer rows stay on the chip too, shared out among programs that exchange their results along ${passes.map(describe).join(" and ")}.`,
    );
    const tiles = new Map([[other, defineBlock(other, policy.cover(size, true), context)], ...[...blocks].reverse()]);
    const grid = first.kind === "scan" ? [member, ...nest.grid] : [...nest.grid, member];
    launch(
      equations,
      { grid, loops: [], blocks: tiles, whole: new Set(tiles.keys()), warps, stages: int(1), team },
      context,
    );
  };
  host.branch(and(pays, fits), together, alone);
}
