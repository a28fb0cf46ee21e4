/**
 * Copies an inout first, if its incoming value is read where it may have been overwritten.
 *
 *   x[i] = x[N - 1 - i]   →   before[i] = x[i];  x[i] = before[N - 1 - i]
 *
 * An element that is read only by the one that replaces it needs no copy.
 */

import {
  assignsOf,
  definition,
  domainOf,
  type Equation,
  exprsOf,
  loadsOf,
  partsOf,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { load } from "../expr/convert.ts";
import { type Load, newTensor, nodesOf, type Tensor } from "../expr/node.ts";
import { rewriter } from "../expr/rewrite.ts";
import { isProduct, literalExtent, type Occurrence, occurrencesOf } from "../expr/structure.ts";
import { mapEquations } from "../passes/pass.ts";
import type { ScheduleContext } from "./context.ts";

/** Whether a load in the group that writes its tensor is sure to come before the store to its element. */
function precedesStore(read: Load, group: readonly Equation[]): boolean {
  const store = assignsOf(group).find(
    (each) =>
      each.tensor === read.tensor.incomingOf &&
      !each.scatters &&
      each.indices.every((index, axis) => index === read.args[axis]),
  );
  if (!store) return false;
  const parts = group.flatMap(partsOf);
  const readers = parts.filter((part) => loadsOf([part]).includes(read));
  if (readers.some((part) => part.domain.length !== store.domain.length)) return false;
  // A reduction over the row is done before the row is stored, unless several programs each compute it.
  const occurrences = occurrencesOf(group.flatMap(exprsOf));
  const across = occurrences.filter(
    ({ node }) => node.kind !== "scan" && read.free.includes(node.index) && nodesOf([node]).includes(read),
  );
  const shared = occurrences.some(({ node }) => isProduct(node));
  const once = ({ node, around }: Occurrence): boolean =>
    around.length === 0 && node.kind === "reduce" && node.op !== "any" && literalExtent(node.index) === undefined;
  return across.length === 0 || (group[0].kind !== "sequence" && !shared && across.every(once));
}

/** An inout that the group writes, and whose incoming value may be read after that. */
export function endangered(group: readonly Equation[], later: readonly Equation[]): Tensor | undefined {
  const writes = tensorsWritten(group);
  if (![...writes].some((tensor) => tensor.role === "inout")) return undefined;
  const overwritten = ({ incomingOf }: Tensor): boolean => incomingOf !== undefined && writes.has(incomingOf);
  return (
    [...tensorsRead(later)].find(overwritten) ??
    loadsOf(group).find((read) => overwritten(read.tensor) && !precedesStore(read, group))?.tensor
  );
}

/** Copies the incoming value now, and gives the equations reading the copy. */
export function protectIncoming(
  incoming: Tensor,
  equations: readonly Equation[],
  context: ScheduleContext,
): Equation[] {
  const { name, dtype, shape } = incoming;
  const copy = newTensor({ name: `${name}_before`, role: "scratch", dtype, shape });
  const domain = domainOf(shape);
  context.note(`${name} is copied first, because its incoming value is read where it may have been overwritten.`);
  context.schedule([definition(copy, domain, load(incoming, domain))], context);
  return mapEquations(
    equations,
    rewriter((expr) => (expr.kind === "load" && expr.tensor === incoming ? load(copy, expr.args) : undefined)),
  );
}
