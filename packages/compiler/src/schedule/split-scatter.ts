/**
 * Gives parts of a scatter copies of their own of a small target, so that they do not all meet on the same elements.
 *
 *   y[key[i]] += x[i]   →   copies[p, key[i]] += x[i] for i in run p;  y[b] += sum(copies[p, b] for p)
 */

import { type Assign, changeDomains, definition, domainOf } from "../equations/equation.ts";
import { add, mul } from "../expr/arithmetic.ts";
import { extentOf } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { and, lt } from "../expr/logic.ts";
import { bool, type Expr, hasHostRange, type Index, int, newTensor } from "../expr/node.ts";
import { identityOf, reduce } from "../expr/rewrite.ts";
import type { ScheduleContext } from "./context.ts";
import { type Group, rootsOf } from "./group.ts";
import { shrunk } from "./policy.ts";
import { roundUp, tilesOf } from "./sizing.ts";

/** The group's one store, if it combines values and no index of the domain picks its own elements of the target. */
export function crowdedScatter(group: Group, context: ScheduleContext): Assign | undefined {
  const [store, ...others] = group.equations.filter((each) => each.kind === "assign");
  const simple =
    context.split === undefined &&
    others.length === 0 &&
    group.domain.every(hasHostRange) &&
    !rootsOf(group).some((root) => root.heavy);
  return simple &&
    store &&
    store.op !== "set" &&
    group.domain.length > 0 &&
    !store.indices.some((index) => index.kind === "index")
    ? store
    : undefined;
}

export function splitScatter(group: Group, store: Assign, count: Expr, context: ScheduleContext): void {
  const { tensor, value, op } = store;
  const combiner = op as Exclude<Assign["op"], "set">;
  const [outer] = group.domain;
  const length = context.host.define(
    "part_length",
    roundUp(tilesOf(extentOf(outer), count), group.domain.length === 1 ? shrunk(context.policy, 256) : 1),
  );
  let part: Index = outer;
  let inside: Expr = bool(true);
  const { equations } = changeDomains(group.domain, group.equations, (index, { lo, hi }, addIndex) => {
    if (index !== outer) return undefined;
    // Parts vary fastest over the grid, so programs that run together add to different copies.
    const offset = addIndex(int(0), length, index.label?.name);
    part = addIndex(int(0), count, "part");
    const position = add(add(lo, mul(part, length)), offset);
    inside = lt(position, hi);
    return position;
  });
  const copies = newTensor({
    name: `${tensor.name}_parts`,
    role: "scratch",
    dtype: value.type,
    shape: [count, ...tensor.shape],
  });
  const [each, ...elements] = domainOf(copies.shape, ["part"]);
  context.schedule(
    [
      definition(copies, [each, ...elements], identityOf(combiner, value.type)),
      ...equations.map((equation) =>
        equation.kind === "check"
          ? { ...equation, failed: and(inside, equation.failed) }
          : { ...equation, tensor: copies, indices: [part, ...equation.indices], guard: and(inside, equation.guard) },
      ),
      {
        ...definition(
          tensor,
          elements,
          reduce(combiner, each, bool(true), load(copies, [each, ...elements])),
          store.text,
        ),
        op,
        scatters: true,
      },
    ],
    { ...context, split: false },
  );
}
