/**
 * Computes the reductions over all prefixes, or all suffixes, of a range in one pass.
 *
 *   y[n] = sum(x[j] for j in range(n + 1))   →   y[n] = running_sum(x[n] along n)
 *
 * Where the result feeds another reduction it becomes a recurrence, whose state can stay on the chip.
 */

import { definition, type Equation, exprsOf } from "../equations/equation.ts";
import { add, max, min, sub } from "../expr/arithmetic.ts";
import { boundOf, hostRangeOf } from "../expr/bounds.ts";
import { load } from "../expr/convert.ts";
import { and, le, lt, select } from "../expr/logic.ts";
import {
  type Expr,
  hasHostRange,
  type Index,
  indexOver,
  int,
  isConstant,
  isHost,
  type Reduction,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { combine, identityOf, reduce, scan, substitution } from "../expr/rewrite.ts";
import { namedIndices, occurrencesOf, ridesAlong } from "../expr/structure.ts";
import { type Extracted, extract, isRecurrent } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { inMemoryOrder, scratchFor, store } from "./store.ts";

interface Prefix {
  /** The whole range, of which `node` takes the part before `edge`, or from it on if `reverse`. */
  readonly index: Index;
  readonly term: Expr;
  readonly edge: Expr;
  readonly reverse: boolean;
  /** The indices that move the edge and nothing else. */
  readonly movers: readonly Index[];
}

function prefixOf(node: Reduction, reverse: boolean): Prefix | undefined {
  const [fixed, edge] = reverse ? [node.index.hi, node.index.lo] : [node.index.lo, node.index.hi];
  const used = [fixed, node.filter, node.body].flatMap(namedIndices);
  const movers = namedIndices(edge).filter((index) => !used.includes(index));
  if (
    node.weight ||
    movers.length === 0 ||
    used.some((index) => index !== node.index && index.free.some((each) => movers.includes(each)))
  )
    return undefined;
  const far = boundOf(edge, reverse ? "least" : "most", (expr) => movers.some((index) => expr.free.includes(index)));
  if (!far) return undefined;
  const index = indexOver(reverse ? far : fixed, reverse ? fixed : far, node.free, node.index.label?.name);
  const term = substitution([[node.index, index]])(select(node.filter, node.body, identityOf(node.op, node.type)));
  return { index, term, edge, reverse, movers };
}

/** The edge moves in step with `along`, so each step adds one term. */
function inStep(node: Reduction, prefix: Prefix, along: Index): { term: Expr; head: Expr } | undefined {
  const { index, edge, reverse } = prefix;
  const shift = sub(reverse ? edge : sub(edge, int(1)), along);
  if (shift.free.some((each) => prefix.movers.includes(each))) return undefined;
  const position = add(along, shift);
  const identity = identityOf(node.op, node.type);
  const term = select(
    reverse ? lt(position, index.hi) : le(index.lo, position),
    substitution([[index, position]])(prefix.term),
    identity,
  );
  return {
    term,
    head: reduce(
      node.op,
      index,
      reverse ? le(add(along.hi, shift), index) : lt(index, add(along.lo, shift)),
      prefix.term,
    ),
  };
}

function asRecurrence(
  node: Reduction,
  term: Expr,
  along: Index,
  reverse: boolean,
  domain: readonly Index[],
): Extracted | undefined {
  const named = [...new Set([...namedIndices(term), along])];
  const last = domain.filter((index) => index === domain.at(-1) && index !== along);
  const indices = inMemoryOrder(
    named,
    [],
    [...domain.filter((index) => !last.includes(index)), ...named.filter((index) => !domain.includes(index)), ...last],
  );
  const scratch = scratchFor(node.label?.name ?? "running", node.type, indices);
  if (!scratch || !indices.every((index) => hasHostRange(index) && isConstant(index.lo, 0n))) return undefined;
  const before = add(along, int(reverse ? 1 : -1));
  const previous = load(
    scratch.tensor,
    indices.map((index) => (index === along ? before : index)),
  );
  const carried = select(and(le(int(0), before), lt(before, along.hi)), previous, identityOf(node.op, node.type));
  const member = definition(scratch.tensor, indices, combine(node.op, carried, term), node.label?.text);
  return {
    equations: [{ kind: "sequence", times: [{ index: along, descending: reverse }], members: [member] }],
    value: load(scratch.tensor, indices),
  };
}

/** The running result is stored, and read at the edge. */
function throughMemory(node: Reduction, { index, term, edge, reverse }: Prefix): Extracted | undefined {
  const hull = hostRangeOf(index);
  const stored =
    hull &&
    namedIndices(term).every((each) =>
      each.free.every((outer) => outer === index || namedIndices(term).includes(outer)),
    );
  const running =
    stored && index.free.every((each) => each === index || namedIndices(term).includes(each))
      ? store(scan(node.op, index, term, reverse))
      : undefined;
  if (!running) return undefined;
  const position = reverse ? max(edge, index.lo) : sub(min(edge, index.hi), int(1));
  const value = substitution([[index, position]])(running.load);
  return {
    equations: [running.equation],
    value: select(lt(node.index.lo, node.index.hi), value, identityOf(node.op, node.type)),
  };
}

function running(node: Reduction, within: Equation): Extracted | undefined {
  const prefix = prefixOf(node, false) ?? prefixOf(node, true);
  if (!prefix) return undefined;
  const [along, ...others] = prefix.movers;
  const domain = within.kind === "sequence" ? [] : within.domain;
  const steps = others.length === 0 && domain.includes(along) ? inStep(node, prefix, along) : undefined;
  const places = occurrencesOf(exprsOf(within)).filter((each) => each.node === node);
  const nested = places.some((place) => place.around.length > 0);
  const rebound = places.length === 0 || places.some((place) => place.around.some((binder) => binder.index === along));
  if (!steps || rebound) return throughMemory(node, prefix);
  const finish = (value: Expr): Expr =>
    isHost(steps.head) && steps.head === identityOf(node.op, node.type) ? value : combine(node.op, steps.head, value);
  const bounded =
    domain.every((index) => hostRangeOf(index)) &&
    !domain.some((index) => index !== along && index.free.includes(along));
  const recurrence = nested ? asRecurrence(node, steps.term, along, prefix.reverse, domain) : undefined;
  if (recurrence) return { ...recurrence, value: finish(recurrence.value) };
  return nested || !bounded
    ? throughMemory(node, prefix)
    : { equations: [], value: finish(scan(node.op, along, steps.term, prefix.reverse)) };
}

export const runningReductions: Pass = (equations, context) => {
  const roots = equations.flatMap(exprsOf);
  const once = (equation: Equation): Equation[] =>
    extract([equation], (expr, within) => {
      const found = expr.kind === "reduce" && !ridesAlong(expr, roots) ? running(expr, within) : undefined;
      // One with no name is a test for a fault, beside a loop that the spec asks for.
      if (found && isRecurrent(found, within) && !expr.label) return undefined;
      if (found && isRecurrent(found, within))
        context.note(`Slow way: ${describe(expr)} reads its own recurrence, so each prefix is reduced afresh.`);
      else if (found) context.note(`${describe(expr)} is a running ${(expr as Reduction).op}, computed in one pass.`);
      return found;
    });
  // A prefix inside another shows once the outer one has become a scan.
  const settled = (equation: Equation): Equation[] =>
    once(equation).flatMap((each, at, all) => (each === equation || at < all.length - 1 ? each : settled(each)));
  return equations.flatMap(settled);
};
