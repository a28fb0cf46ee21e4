/** Gathers equations into groups, each of which becomes one kernel or a few variants of it. */

import {
  type Equation,
  exprsOf,
  partsOf,
  type Sequence,
  type Simple,
  tensorsRead,
  tensorsWritten,
} from "../equations/equation.ts";
import { type Expr, type Index, nodesOf, type Tensor } from "../expr/node.ts";
import { ridesAlong } from "../expr/structure.ts";
import type { ScheduleContext } from "./context.ts";

export interface Group {
  /** Of any two domains, one holds the other. The widest is `domain`. */
  readonly equations: readonly Simple[];
  readonly domain: readonly Index[];
}

type Nesting = Pick<ScheduleContext, "nests" | "partCounts">;

/** A kernel that reads and writes more tensors than this gains nothing from more. */
const MOST_EQUATIONS = 16;

const holds = (outer: Simple, inner: Simple): boolean => inner.domain.every((index) => outer.domain.includes(index));

export function groupOf(equations: readonly Simple[]): Group {
  const widest = equations.filter((each) => equations.every((other) => holds(each, other)));
  return { equations, domain: (widest.find((each) => each.kind === "assign") ?? widest[0]).domain };
}

export const rootsOf = (group: Group): Expr[] => group.equations.flatMap(exprsOf);

/** What is worth computing once: reductions, and the scores that they take a maximum of. */
function workOf(equations: readonly Equation[], { partCounts }: Nesting): Expr[] {
  return nodesOf(equations.flatMap(exprsOf), (expr) => expr.heavy).flatMap((expr) => {
    if (expr.kind !== "reduce" || expr.op === "any" || partCounts.has(expr.index.hi)) return [];
    return [expr, expr.weight?.score ?? (expr.op === "max" ? expr.body : expr)];
  });
}

/** Whether a check needs a loop that one of the other equations runs. */
function rides(checks: readonly Simple[], others: readonly Simple[]): boolean {
  const tests = nodesOf(
    checks.flatMap((each) => (each.kind === "check" ? each.failed : [])),
    (expr) => expr.heavy,
  );
  return tests.some((test) => test.kind === "reduce" && ridesAlong(test, others.flatMap(exprsOf)));
}

function fits(members: readonly Equation[], equation: Equation, nesting: Nesting): boolean {
  const all = [...members, equation];
  if (all.length > MOST_EQUATIONS || !all.every((each) => each.kind !== "sequence")) return false;
  const [simple, others] = [equation as Simple, members as Simple[]];
  if (all.some((each) => each.kind === "assign" && each.value.kind === "sort")) return false;
  if (!others.every((other) => holds(other, simple) || holds(simple, other))) return false;
  if (others.some((other) => holds(other, simple) && holds(simple, other))) return true;
  if (!nesting.nests) return false;
  const theirs = new Set(workOf(others, nesting));
  return (
    workOf([simple], nesting).some((each) => theirs.has(each)) || rides([simple], others) || rides(others, [simple])
  );
}

/** Each list is a sequence alone, or equations that can share a kernel.  */
export function groupEquations(
  equations: readonly Equation[],
  nesting: Nesting = { nests: true, partCounts: new Set() },
): (Simple[] | [Sequence])[] {
  const groups: Equation[][] = [];
  const lastWrite = new Map<Tensor, { group: number; scatters: boolean }>();
  const lastRead = new Map<Tensor, number>();
  for (const equation of equations) {
    const scatters = partsOf(equation).some((part) => part.kind === "assign" && part.scatters);
    const [reads, writes] = [[...tensorsRead([equation])], [...tensorsWritten([equation])]];
    const afterWrite = (tensor: Tensor): number => {
      const last = lastWrite.get(tensor);
      return last ? last.group + Number(scatters || last.scatters) : 0;
    };
    const earliest = Math.max(
      0,
      ...reads.map((tensor) => (lastWrite.get(tensor)?.group ?? -1) + 1),
      ...writes.flatMap((tensor) => [afterWrite(tensor), lastRead.get(tensor) ?? 0]),
    );
    let at = groups.findIndex((members, place) => place >= earliest && fits(members, equation, nesting));
    if (at < 0) at = groups.push([]) - 1;
    groups[at].push(equation);
    for (const tensor of writes) lastWrite.set(tensor, { group: at, scatters });
    for (const tensor of reads) {
      const memory = tensor.incomingOf ?? tensor;
      lastRead.set(memory, Math.max(lastRead.get(memory) ?? 0, tensor.incomingOf ? at : at + 1));
    }
  }
  return groups as (Simple[] | [Sequence])[];
}
