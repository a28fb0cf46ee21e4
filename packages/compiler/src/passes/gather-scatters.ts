/**
 * Turns a scatter that adds whole rows into a gather, so that each row of the target is written once, with no atomics.
 *
 *   y[r, d] = 0                          order = argsort(ids);  starts = running count of ids
 *   y[ids[s], d] += x[s, d]         →    y[r, d] = sum(x[order[p], d] for p in the run of r)
 *
 * Where programs can share counters, each row takes the next place of its key in place of a sort.
 */

import { type Assign, type Equation, tensorsRead, tensorsWritten } from "../equations/equation.ts";
import { convert } from "../expr/convert.ts";
import { bool, type Expr, hasHostRange, type Index, isConstant } from "../expr/node.ts";
import { combine, identityOf, reduce, substitution } from "../expr/rewrite.ts";
import type { Combiner } from "../tile/program.ts";
import type { Pass } from "./pass.ts";
import { runsByKey } from "./runs-by-key.ts";
import { store } from "./store.ts";

/** The axis whose subscript is a key, and the one index that the key varies with. Every other axis is run over whole. */
function keyOf({ domain, indices, guard, tensor, op }: Assign): { axis: number; source: Index } | undefined {
  const axis = indices.findIndex((subscript) => subscript.readsData);
  const [source, ...others] = indices[axis]?.free ?? [];
  const rest = indices.filter((_, at) => at !== axis);
  const whole = indices.every(
    (each, at) => at === axis || (each.kind === "index" && isConstant(each.lo, 0n) && each.hi === tensor.shape[at]),
  );
  const plain =
    op !== "set" && others.length === 0 && guard.free.every((index) => index === source) && domain.every(hasHostRange);
  const rows =
    axis < indices.length - 1 && new Set([source, ...rest]).size === domain.length && rest.length + 1 === domain.length;
  return source && whole && plain && rows ? { axis, source } : undefined;
}

export function gather(
  start: Assign,
  write: Assign,
  { axis, source }: { axis: number; source: Index },
  byCounting = false,
): Equation[] {
  const { tensor, text } = write;
  const keyed = {
    source,
    key: write.indices[axis],
    guard: write.guard,
    size: tensor.shape[axis],
    owner: tensor.name,
    text,
  };
  const runs = runsByKey(keyed, byCounting);
  const run = runs.over(start.domain[axis], start.domain);
  const others = write.indices.flatMap((index, at): [Index, Expr][] =>
    at === axis ? [] : [[index as Index, start.domain[at]]],
  );
  const op = write.op as Combiner;
  const total = reduce(op, run.place, bool(true), substitution([[source, run.source], ...others])(write.value));
  return [
    ...runs.equations,
    {
      ...start,
      text,
      value: convert(
        start.value === identityOf(op, total.type) ? total : combine(op, start.value, total),
        tensor.dtype,
      ),
    },
  ];
}

export const gatherScatters: Pass = (equations, context) => {
  let result = [...equations];
  for (const write of equations) {
    const found = write.kind === "assign" ? keyOf(write) : undefined;
    if (write.kind !== "assign" || !found) continue;
    const before = result.slice(0, result.indexOf(write));
    const start = before.findLast(
      (each) => tensorsWritten([each]).has(write.tensor) || tensorsRead([each]).has(write.tensor),
    );
    if (start?.kind !== "assign" || start.tensor !== write.tensor || start.scatters || start.value.kind !== "constant")
      continue;
    if (!start.indices.every((index, at) => index === start.domain[at])) continue;
    // A CPU's atomics are so slow that a computed row had better go through memory.
    const stored = write.value.heavy && context.target.kind === "cpu" ? store(write.value, write.domain) : undefined;
    if (write.value.heavy && !stored) continue;
    const gathered = [
      ...(stored ? [stored.equation] : []),
      ...gather(start, { ...write, value: stored?.load ?? write.value }, found, context.cooperative),
    ];
    context.note(
      `The rows that are added to ${write.tensor.name} are sorted by their keys, so each row of it is written once.`,
    );
    result = result.flatMap((each) => (each === start ? [] : each === write ? gathered : [each]));
  }
  return result;
};
