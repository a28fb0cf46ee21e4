/**
 * Takes a mean and the squares around it in one pass over memory, and keeps them centred.
 *
 *   sum((x[m] - mean) ** 2 for m)   →   each run p of m gives its own mean, and its squares around that;
 *                                       sum(squares[p] + count[p] * (means[p] - mean) ** 2 for p)
 */

import { definition, mapEquation } from "../equations/equation.ts";
import { add, div, min, mul, sub } from "../expr/arithmetic.ts";
import { cast, load } from "../expr/convert.ts";
import { lt } from "../expr/logic.ts";
import {
  bool,
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isConstant,
  isOp,
  labelled,
  nodesOf,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rawReduce, reduce, rewriter, substitution } from "../expr/rewrite.ts";
import { occurrencesOf } from "../expr/structure.ts";
import { inMemoryOrder, scratchOver } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, rootsOf } from "./group.ts";
import { shrunk } from "./policy.ts";
import { tilesOf } from "./sizing.ts";
import { scheduleResultsFirst } from "./split-reduction.ts";
import { coveringBlock, leastBeside } from "./tile-blocks.ts";

export interface Centred {
  readonly squares: Reduction;
  /** The sum of the same values, which `centre` waits for. */
  readonly total: Reduction;
  readonly centre: Expr;
}

const PART = 8192;

const isPlainSum = (node: Expr): node is Reduction =>
  node.kind === "reduce" && node.op === "sum" && !node.weight && isConstant(node.filter, true);

/** The group's sum of centred squares, if that and its total are all that the group reduces over their index. */
export function centredOf(group: Group): Centred | undefined {
  const nodes = [...new Set(occurrencesOf(rootsOf(group)).map(({ node }) => node))];
  for (const squares of nodes.filter(isPlainSum)) {
    const { body, index } = squares;
    if (!isOp(body, "mul") || body.args[0] !== body.args[1] || !isOp(body.args[0], "sub")) continue;
    const [value, centre] = body.args[0].args;
    const total = nodesOf([centre])
      .filter(isPlainSum)
      .find((each) => each.index === index && each.body === value);
    const plain = !value.heavy && !centre.free.includes(index) && isConstant(index.lo, 0n);
    const alone = nodes.filter((each) => each.index === index).length === 2;
    if (total && plain && alone && value.free.every(hasHostRange)) return { squares, total, centre };
  }
  return undefined;
}

export function scheduleCentred(
  group: Group,
  { squares, total, centre }: Centred,
  lanes: readonly Index[],
  context: ScheduleContext,
): void {
  const { host, policy } = context;
  const { index, body: value, type } = total;
  const most = Math.max(2, shrunk(policy, PART) / (lanes.includes(index) ? 1 : leastBeside(context)));
  const length = host.defineConstant("RUN", min(coveringBlock(index, context), int(most)));
  const taken = [...group.domain, ...value.free, ...centre.free];
  const part = indexOver(int(0), host.define("runs", tilesOf(index.hi, length), 0), taken, "run");
  const offset = indexOver(int(0), length, [...taken, part], describe(index));
  const position = add(mul(part, length), offset);
  const count = cast(min(length, sub(index.hi, mul(part, length))), type);
  // The end of the last run stays a filter, so that one tile covers any run.
  const overRun = (term: Expr): Expr => rawReduce("sum", offset, lt(position, index.hi), term);
  const square = (term: Expr): Expr => mul(term, term);

  const own = substitution([[index, position]])(value);
  const indices = inMemoryOrder(value.free, [value]).map((each) => (each === index ? part : each));
  const mean = div(overRun(own), count);
  const [means, spreads] = [mean, overRun(square(sub(own, mean)))].map((result, which) => {
    const { tensor, at } = scratchOver(["run_means", "run_squares"][which], type, indices);
    return { equation: definition(tensor, indices, result), load: load(tensor, at) };
  });
  const overRuns = (node: Reduction, term: Expr): Expr => labelled(reduce("sum", part, bool(true), term), node.label);
  const replace: (expr: Expr) => Expr = rewriter(
    () => undefined,
    (expr) => {
      if (expr === total) return overRuns(total, mul(count, means.load));
      if (expr !== squares) return undefined;
      return overRuns(squares, add(spreads.load, mul(count, square(sub(means.load, replace(centre))))));
    },
  );
  context.note(`Each run of ${describe(index)} gives its own mean and centred squares, from one read.`);
  context.schedule([means.equation, spreads.equation], { ...context, split: false });
  scheduleResultsFirst(
    group.equations.map((equation) => mapEquation(equation, replace)),
    (node) => nodesOf([node]).includes(part),
    { ...context, split: false },
    context,
  );
}
