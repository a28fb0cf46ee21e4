/** Lowers equations: the loops over what is left of their domains, then their checks and stores. */

import { type Assign, type Check, exprsOf, type Simple } from "../equations/equation.ts";
import { load, unrounded } from "../expr/convert.ts";
import { and, lt } from "../expr/logic.ts";
import { type Expr, type Index, isConstant, nodesOf } from "../expr/node.ts";
import { occurrencesOf } from "../expr/structure.ts";
import type { Statement } from "../tile/program.ts";
import { inLoop, tilingOf } from "./loops.ts";
import type { Lowering } from "./lowering.ts";
import type { Scope } from "./scope.ts";

export function lowerStore(lowering: Lowering, equation: Assign, scope: Scope): Statement {
  const { tensor, indices, guard, op, domain } = equation;
  const value = lowering.value(op === "set" ? unrounded(equation.value, tensor.dtype) : equation.value, scope);
  const access = lowering.access(load(tensor, indices), scope, isConstant(guard, true) ? undefined : guard);
  lowering.quote(equation.text, scope);
  const rivals = lowering.machine.padded ? domain : lowering.schedule.grid;
  const atomic = op !== "set" && rivals.some((index) => !indices.includes(index));
  return { kind: "store", access, axes: scope.axesOf(domain), value, op, atomic };
}

/** A check runs as far out as its condition can, so it has to say that the loops that it left have a turn. */
function lowerCheck(lowering: Lowering, { domain, failed, message }: Check, scope: Scope): void {
  const absent = domain.filter((index) => !lowering.schedule.grid.includes(index) && !failed.free.includes(index));
  const condition = and(failed, ...absent.map((index) => lt(index.lo, index.hi)));
  if (isConstant(condition, false)) return;
  const value = lowering.value(condition, scope);
  const home = lowering.homeOf(condition, scope);
  // The root of a program that loops over tiles runs even where there is no tile.
  (home.parent ? home : scope).body.push({ kind: "check", failed: value, message });
}

/** Loads that wait for nothing go first, so that a short kernel waits for memory once. */
export function loadEarly(lowering: Lowering, roots: readonly Expr[], scope: Scope): void {
  const isReady = (each: Expr): boolean =>
    each.kind === "load" &&
    each.tensor !== lowering.schedule.team?.slots &&
    !each.heavy &&
    each.free.every((free) => scope.lookup(free));
  if (!scope.pinned)
    for (const each of nodesOf(roots, (expr) => expr.readsData || expr.kind === "index").filter(isReady))
      lowering.value(each, scope);
}

/** All values are computed before any is stored, and inner loops come first, so an inout is read before it changes. */
export function lowerEquations(
  lowering: Lowering,
  equations: readonly Simple[],
  loops: readonly Index[],
  scope: Scope,
): void {
  const [index, ...rest] = loops;
  const inner = equations.filter((equation) => loops.some((each) => equation.domain.includes(each)));
  const here = equations.filter((equation) => !inner.includes(equation));
  const { rereads, whole, products } = lowering.schedule;
  if (lowering.machine.padded && whole.size > 0 && !products) loadEarly(lowering, here.flatMap(exprsOf), scope);
  if (inner.length > 0) {
    const scans = occurrencesOf(inner.flatMap(exprsOf)).flatMap(({ node }) =>
      node.kind === "scan" && node.index === index ? node : [],
    );
    // A second pass starts where the first one ended, since that part is the likeliest to be in the cache.
    const descending = scans.length > 0 ? scans[0].reverse : rereads;
    inLoop(lowering, index, scope, { tiling: tilingOf(lowering, index, scope), descending }, (body) => {
      body.reuse = rereads ? "never" : undefined;
      lowerEquations(lowering, inner, rest, body);
    });
  }
  const stores = here.flatMap((equation) => (equation.kind === "assign" ? lowerStore(lowering, equation, scope) : []));
  for (const equation of here) if (equation.kind === "check") lowerCheck(lowering, equation, scope);
  scope.body.push(...stores);
}
