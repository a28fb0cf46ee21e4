/**
 * Gives each step of a recurrence kernels of its own, where one step is work enough for the whole machine.
 *
 *   h[t, b, j] = tanh(sum(h[t - 1, b, k] * w[j, k] for k))   →   for t on the host: launch a matrix product
 */

import { changeDomain, exprsOf, type Sequence } from "../equations/equation.ts";
import { add, max, min, sub } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { type Expr, hasHostRange, type Index, int, nodesOf } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { hasProduct, occurrencesOf } from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";
import { likelyPoints } from "./extents.ts";
import { shrunk } from "./policy.ts";
import { atMost, times } from "./sizing.ts";

/** The operations that take about as long as a step's launches do: on a CPU's thread, and in one program of a GPU. */
const LAUNCH_WORK = { cpu: 2 ** 17, gpu: 2 ** 20 };

/** `batch` are the indices that one kernel for all steps could share out. */
export function stepByStep(
  sequence: Sequence,
  batch: readonly Index[],
  context: ScheduleContext,
): { pays: Expr; schedule(): void } | undefined {
  const { host, policy, target } = context;
  const { members } = sequence;
  const [{ index: time, descending }, ...others] = sequence.times;
  const roots = exprsOf(sequence);
  const multiplies = hasProduct(roots);
  // Blocks are sized once for all steps.
  const alike = nodesOf(roots).every((expr) => expr.kind !== "index" || hasHostRange(expr));
  const plain = others.length === 0 && members.every(({ tensor }) => tensor.role !== "inout");
  if (target.kind === "scratchpad" || context.deterministic || !alike || !plain) return undefined;
  if (batch.length > 0 && !multiplies) return undefined;

  const nests = [
    ...members.map(({ domain }) => domain),
    ...occurrencesOf(roots).map(({ node }) => [...node.free, node.index]),
  ];
  const work = nests.map((nest) => likelyPoints(nest.filter((index) => index !== time))).reduce(max);
  const least = policy.shrink ? shrunk(policy, 64) : LAUNCH_WORK[target.kind];
  const programs = target.kind === "gpu" ? min(likelyPoints(batch), policy.programs(host)) : int(1);
  const schedule = (): void => {
    context.note(`Where a step along ${describe(time)} is large, each has kernels of its own.`);
    for (const { tensor } of members) host.buffer(tensor);
    host.loop(describe(time), extentOf(time), (turn) => {
      const now = descending ? sub(sub(time.hi, int(1)), turn) : add(time.lo, turn);
      const steps = members.map((member) => changeDomain(member, (index) => (index === time ? now : undefined)));
      context.schedule(steps, { ...context, split: false });
    });
  };
  return { pays: atMost(times(least, programs), work), schedule };
}
