/**
 * Stores the reductions that a recurrence in memory would repeat, as members of their own or ahead of its loop.
 *
 *   v[t, n] = sum(k[m, n] / sum(k[m, j] * v[t - 1, j] for j) for m)
 *   →   u[t, m] = sum(k[m, j] * v[t - 1, j] for j);  v[t, n] = sum(k[m, n] / u[t, m] for m)
 */

import {
  type Assign,
  definition,
  exprsOf,
  mapEquation,
  type Sequence,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { load } from "../expr/convert.ts";
import { type Expr, freeOf, type Index } from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { rewriter } from "../expr/rewrite.ts";
import { scratchFor } from "../passes/store.ts";
import type { ScheduleContext } from "./context.ts";
import { findRepeated } from "./redundancy.ts";

/** The member that holds an expression at each of `times`. Its indices stay as they are, since the members share them. */
function asMember(expr: Expr, times: readonly Index[]): Assign | undefined {
  const domain = freeOf([...times, expr]);
  const scratch = scratchFor(expr.label?.name ?? "part", expr.type, domain);
  return scratch && { ...definition(scratch.tensor, domain, expr, expr.label?.text), indices: scratch.at };
}

export function withPartsStored(sequence: Sequence, context: ScheduleContext): Sequence {
  const allTimes = sequence.times.map(({ index }) => index);
  const members = [...sequence.members];
  for (let at = 0; at < members.length; ) {
    const member = members[at];
    const times = member.domain.filter((index) => allTimes.includes(index));
    const loops = member.domain.filter((index) => !times.includes(index));
    const cut = findRepeated(exprsOf(member), { grid: times, loops, whole: new Set() }, context, {
      order: member.domain,
      grows: false,
      // A member's place among the loops is told by the indices that it has.
      tolerated: ({ node, around }) =>
        node.kind !== "reduce" || around.some(({ index }) => allTimes.includes(index) && node.free.includes(index)),
    });
    const own = tensorsWritten(members);
    const inside = cut && [...tensorsRead([cut.equation])].some((tensor) => own.has(tensor));
    const part = inside ? asMember(cut.expr, times) : cut?.equation;
    if (!cut || !part || (inside && cut.expr === member.value)) {
      at++;
      continue;
    }
    context.note(`${describe(cut.expr)} is stored, since the recurrence would compute it many times over.`);
    const stored = inside ? load(part.tensor, part.indices) : cut.load;
    const replace = rewriter(
      () => undefined,
      (expr) => (expr === cut.expr ? stored : undefined),
    );
    members.splice(at, 1, ...(inside ? [part] : []), mapEquation(member, replace));
    if (!inside) context.schedule([part], context);
  }
  return { ...sequence, members };
}
