/** Lowers reductions: those over one range share a loop, and one over a whole tile needs none. */

import { add, mul, sub } from "../expr/arithmetic.ts";
import { and, conjuncts, eq, not, or, select } from "../expr/logic.ts";
import { bool, constant, type Expr, isConstant, labelled, type Reduction, raw, type Weight } from "../expr/node.ts";
import { rawReduce, reduce, substitution } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import type { ListedBlock } from "../schedule/schedule.ts";
import { unionOfAxes, type Value, type Variable } from "../tile/value.ts";
import { inLoop, tilingOf } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import { operate, read } from "./make-value.ts";
import { type Relaxed, relax } from "./relax.ts";
import { advanceMaximum, type Scoring, scoringOf } from "./rescale.ts";
import type { Binding, Scope } from "./scope.ts";
import { addTerms, identityValue, productAxes, type Turn } from "./terms.ts";

/** The running maximum that each rescaled sum shares with others. */
type Tops = ReadonlyMap<Reduction, Scoring & { readonly state: Variable }>;

const nameOf = (node: Reduction): string =>
  node.label?.name ?? (node.op === "any" ? "found" : node.op === "sum" ? "total" : node.op);
const resultType = (lowering: Lowering, node: Reduction, scope: Scope): Value["type"] =>
  node.op === "sum" ? lowering.typeOf(node, scope) : node.type;

/** With all its scores at hand, a rescaled sum is the plain one again. */
function unrescaled(node: Reduction, { score, rate }: Weight): Expr {
  const { index, filter, type } = node;
  const [lowest, zero] = [constant(type, -Infinity), constant(type, 0)];
  const top = reduce("max", index, filter, score);
  const weight =
    rate === constant(type, Math.LOG2E)
      ? raw("exp", type, [sub(score, top)])
      : raw("exp2", type, [mul(sub(score, top), rate)]);
  const guarded = rate.kind === "constant" && Number(rate.value) > 0 ? weight : select(eq(score, lowest), zero, weight);
  return select(eq(top, lowest), zero, labelled(rawReduce("sum", index, filter, mul(guarded, node.body)), node.label));
}

function overWholeTile(lowering: Lowering, node: Reduction, home: Scope): Value {
  if (node.weight) return lowering.value(unrescaled(node, node.weight), home);
  const target = lowering.variable(nameOf(node), resultType(lowering, node, home), home.axesOf(node.free));
  const turn = {
    node,
    index: node.index,
    filter: node.filter,
    body: node.body,
    bounds: [],
    boundsPadding: false,
    edgeTerms: [],
  };
  addTerms(lowering, turn, productAxes(lowering, node, home), { target, accumulate: false }, home);
  return read(target);
}

/** The node, and the reductions that the scope needs over the same range and that wait for none of each other. */
function siblingsOf(lowering: Lowering, node: Reduction, home: Scope): Reduction[] {
  const inside = (outer: Reduction): Set<Expr> =>
    new Set(occurrencesOf(outer.args).flatMap((each) => (each.node.free.includes(outer.index) ? [] : each.node)));
  const candidates = occurrencesOf(home.roots).flatMap(({ node: other, around }) => {
    const ready =
      around.length === 0 &&
      other.kind === "reduce" &&
      other.index === node.index &&
      other !== node &&
      !home.values.has(other);
    return ready &&
      !lowering.pending.has(other) &&
      other.free.every((index) => home.lookup(index)) &&
      lowering.homeOf(other, home) === home
      ? other
      : [];
  });
  const members = [node];
  const awaited = candidates.length > 0 ? inside(node) : new Set<Expr>();
  for (const candidate of candidates) {
    if (awaited.has(candidate)) continue;
    const own = inside(candidate);
    if ([...members, ...lowering.pending].some((each) => own.has(each))) continue;
    members.push(candidate);
    for (const each of own) awaited.add(each);
  }
  return members;
}

function turnsOf(
  lowering: Lowering,
  members: readonly Reduction[],
  { tops, relaxed, block }: { tops: Tops; relaxed: Relaxed; block?: ListedBlock },
  scope: Scope,
): Turn[] {
  const { index, lo, hi, inside } = relaxed;
  const over = index === members[0].index ? (expr: Expr): Expr => expr : substitution([[members[0].index, index]]);
  const { value: lane, tile } = scope.lookup(index) as Binding;
  const bounds = [lo && operate("le", [lo, lane]), hi && operate("lt", [lane, hi])].filter(
    (bound) => bound !== undefined,
  );
  const { machine, schedule } = lowering;
  const within =
    tile && schedule.products
      ? inside?.(tile.start, machine.padded ? add(tile.start, tile.block) : tile.end)
      : undefined;
  const onEdge = within && or(not(within), block?.masked ?? bool(false));
  const listed = block && onEdge ? (schedule.sparse?.terms ?? []) : [];
  return members.map((node) => {
    const score = tops.get(node)?.score;
    const filter =
      listed.length === 0 ? node.filter : and(...conjuncts(node.filter).filter((term) => !listed.includes(term)));
    const parts = { filter: over(filter), body: over(node.body), score: score && over(score) };
    const row = listed.length > 0 ? node.free.find((each) => each === schedule.sparse?.row) : undefined;
    const sparse = { edgeTerms: listed.map(over), used: block?.isUsed?.(index), served: row && block?.isServed?.(row) };
    return { node, index, ...parts, ...sparse, bounds, boundsPadding: hi !== undefined, onEdge };
  });
}

/** The blocks that the members need, if those have been listed and no member needs others. */
function listedFor({ schedule: { sparse } }: Lowering, members: readonly Reduction[], home: Scope) {
  const start = sparse && home.lookup(sparse.row)?.tile?.start;
  const suits = ({ index, filter }: Reduction): boolean =>
    index === sparse?.index && sparse.terms.every((term) => conjuncts(filter).includes(term));
  if (!start || !members.every(suits)) return undefined;
  const block = (turn: Expr): ListedBlock => sparse.block(start, turn);
  return { count: sparse.count(start), block, first: (turn: Expr): Expr => block(turn).first };
}

/** Runs the loop of the members, each adding to its state. A rescaled sum's maximum has a state in `tops`. */
function runLoop(
  lowering: Lowering,
  members: readonly Reduction[],
  states: ReadonlyMap<Reduction, Variable>,
  tops: Tops,
  home: Scope,
  tiling = tilingOf(lowering, members[0].index, home),
): void {
  const relaxed = relax(lowering, members[0].index, members, home);
  const sides = new Map(members.map((node) => [node, productAxes(lowering, node, home)]));
  const listed = listedFor(lowering, members, home);
  inLoop(lowering, relaxed.index, home, { tiling, listed, ...relaxed.loop }, (scope, place) => {
    const turns = turnsOf(lowering, members, { tops, relaxed, block: listed?.block(place) }, scope);
    scope.roots = turns.flatMap((turn) => [turn.filter, turn.body, ...(turn.score ? [turn.score] : [])]);
    scope.reuse = lowering.schedule.rereads ? "soon" : undefined;
    for (const top of new Set(tops.values())) {
      const sharing = turns.filter((turn) => tops.get(turn.node) === top);
      const rescaling = advanceMaximum(lowering, sharing[0], top, top.state, scope);
      for (const turn of sharing.toSorted((a, b) => a.node.free.length - b.node.free.length)) {
        const target = states.get(turn.node) as Variable;
        const { weights, fade } = rescaling.at((turn.node.weight as Weight).rate);
        scope.body.push({ kind: "set", target, value: operate("mul", [read(target), fade]) });
        addTerms(lowering, turn, sides.get(turn.node), { target, accumulate: true }, scope, weights);
      }
      rescaling.finish();
    }
    for (const turn of turns.filter((each) => !each.score)) {
      const target = states.get(turn.node) as Variable;
      const { body } = turn;
      // The inner loop of a nest adds straight to the outer one's state.
      const continues =
        !tiling &&
        turn.bounds.length === 0 &&
        isConstant(turn.filter, true) &&
        body.kind === "reduce" &&
        body.op === turn.node.op &&
        !body.weight;
      if (
        continues &&
        lowering.homeOf(body, scope) === scope &&
        !scope.lookup(body.index)?.tile?.whole &&
        scope.axesOf(body.free).length === target.axes.length
      ) {
        lowering.quote(turn.node.label?.text, scope);
        runLoop(lowering, [body], new Map([[body, target]]), new Map(), scope);
      } else addTerms(lowering, turn, sides.get(turn.node), { target, accumulate: true }, scope);
    }
  });
}

export function lowerReduction(lowering: Lowering, node: Reduction, home: Scope): Value {
  if (home.lookup(node.index)?.tile?.whole) return overWholeTile(lowering, node, home);
  const all = siblingsOf(lowering, node, home);
  for (const member of all) lowering.pending.add(member);
  const tiling = tilingOf(lowering, node.index, home);

  const peakOf = ({ index, filter, weight }: Reduction): Expr | undefined =>
    weight && rawReduce("max", index, filter, weight.score);
  const tops = new Map<Reduction, Scoring & { state: Variable }>();
  const maxima = new Map<Expr, Scoring & { state: Variable }>();
  for (const peak of new Set(all.flatMap((member) => peakOf(member) ?? []))) {
    const sharing = all.filter((member) => peakOf(member) === peak);
    const state = lowering.state(
      peak.label?.name ?? "top",
      identityValue("max", peak.type),
      home.axesOf(peak.free),
      home,
    );
    const top = { ...scoringOf(lowering, sharing), state };
    maxima.set(peak, top);
    for (const member of sharing) tops.set(member, top);
  }
  const members = all.filter((member) => !maxima.has(member));
  const states = new Map(
    members.map((member) => {
      const axes = home.axesOf(member.free);
      // A GPU keeps a result for each lane, so that its threads meet once, after the loop.
      const perLane = tiling && lowering.machine.padded && (!lowering.schedule.products || axes.length === 0);
      const start = identityValue(member.op, resultType(lowering, member, home));
      return [
        member,
        lowering.state(
          nameOf(member) + (perLane ? "_lanes" : ""),
          start,
          perLane ? unionOfAxes(axes, [tiling.axis]) : axes,
          home,
        ),
      ];
    }),
  );
  runLoop(lowering, members, states, tops, home, tiling);

  for (const [peak, { state, scale }] of maxima) {
    const top = isConstant(scale, 1) ? read(state) : operate("mul", [read(state), lowering.value(scale, home)]);
    if (lowering.homeOf(peak, home) === home) home.values.set(peak, top);
  }
  for (const member of all) lowering.pending.delete(member);
  for (const [member, state] of states) {
    let result = state;
    if (tiling && result.axes.includes(tiling.axis)) {
      const target = lowering.variable(nameOf(member), result.type, home.axesOf(member.free));
      home.body.push({
        kind: "reduce",
        target,
        op: member.op,
        axis: tiling.axis,
        value: read(result),
        accumulate: false,
      });
      result = target;
    }
    home.values.set(member, read(result));
  }
  return home.values.get(node) as Value;
}
