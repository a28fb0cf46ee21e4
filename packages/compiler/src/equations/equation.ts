/** The form that the equation passes work on: stores and checks over domains of indices, in the order they run. */

import type { Range } from "../expr/bounds.ts";
import {
  bool,
  type Expr,
  freeOf,
  type Index,
  indexOver,
  int,
  isHost,
  type Load,
  memoised,
  nodesOf,
  type Tensor,
} from "../expr/node.ts";
import { substitution } from "../expr/rewrite.ts";

/** At each point of the domain where `guard` holds, `value` is stored at `indices`, or combined with what is there. */
export interface Assign {
  readonly kind: "assign";
  /** The range of an index may depend on those before it. */
  readonly domain: readonly Index[];
  readonly tensor: Tensor;
  readonly indices: readonly Expr[];
  readonly guard: Expr;
  readonly value: Expr;
  readonly op: "set" | "sum" | "max" | "min";
  /** Whether it may hit an element twice, or one that another equation stores. A definition does neither. */
  readonly scatters?: boolean;
  /** Whether the points that meet on one element must be stored one after another. */
  readonly serial?: boolean;
  /** The statement of the spec that it comes from. */
  readonly text?: string;
}

/** The call fails if `failed` holds anywhere in the domain. */
export interface Check {
  readonly kind: "check";
  readonly domain: readonly Index[];
  readonly failed: Expr;
  readonly message: string;
}

/**
 * Stores that read their own earlier results. They run in turn, each inside the loops of `times` that its domain has.
 * All have the first, and those that share a later one stand together.
 */
export interface Sequence {
  readonly kind: "sequence";
  readonly times: readonly { readonly index: Index; readonly descending: boolean }[];
  readonly members: readonly Assign[];
}

export type Simple = Assign | Check;
export type Equation = Simple | Sequence;

/** An index for each axis of a shape. */
export function domainOf(shape: readonly Expr[], names: readonly string[] = []): Index[] {
  const domain: Index[] = [];
  for (const [axis, size] of shape.entries()) domain.push(indexOver(int(0), size, domain, names[axis]));
  return domain;
}

/** An equation that sets one element at each point of its domain. */
export function definition(tensor: Tensor, domain: readonly Index[], value: Expr, text?: string): Assign {
  return { kind: "assign", domain, tensor, indices: domain, guard: bool(true), value, op: "set", text };
}

export function partsOf(equation: Equation): readonly Simple[] {
  return equation.kind === "sequence" ? equation.members : [equation];
}

export function exprsOf(equation: Equation): Expr[] {
  return partsOf(equation).flatMap((part) =>
    part.kind === "check" ? [...part.domain, part.failed] : [...part.domain, ...part.indices, part.guard, part.value],
  );
}

function mapSimple<T extends Simple>(equation: T, domain: readonly Index[], change: (expr: Expr) => Expr): T {
  if (equation.kind === "check") return { ...equation, domain, failed: change(equation.failed) };
  return {
    ...equation,
    domain,
    indices: equation.indices.map(change),
    guard: change(equation.guard),
    value: change(equation.value),
  };
}

/** Applies a rewrite that keeps indices as indices to every expression. */
export function mapEquation<T extends Equation>(equation: T, change: (expr: Expr) => Expr): T {
  if (exprsOf(equation).every((expr) => change(expr) === expr)) return equation;
  if (equation.kind !== "sequence")
    return mapSimple(equation as T & Simple, equation.domain.map(change) as Index[], change);
  const times = equation.times.map((time) => ({ ...time, index: change(time.index) as Index }));
  return { ...equation, times, members: equation.members.map((member) => mapEquation(member, change)) };
}

/** Gets an index, its range so far and a way to add an index to the new domain. Says what takes its place, if anything. */
export type DomainChange = (
  index: Index,
  range: Range,
  add: (lo: Expr, hi: Expr, name?: string) => Index,
) => Expr | undefined;

/** Changes a domain, and with it equations that each run over some of its indices. */
export function changeDomains<T extends Simple>(
  domain: readonly Index[],
  equations: readonly T[],
  change: DomainChange,
): { equations: T[]; replace: (expr: Expr) => Expr } {
  const changed: Index[] = [];
  const pairs: [Index, Expr][] = [];
  const add = (lo: Expr, hi: Expr, name?: string): Index => {
    changed.push(indexOver(lo, hi, changed, name));
    return changed[changed.length - 1];
  };
  const owners = new Map<Index, Index>();
  for (const index of domain) {
    const [lo, hi] = [index.lo, index.hi].map(substitution(pairs));
    pairs.push([index, change(index, { lo, hi }, add) ?? add(lo, hi, index.label?.name)]);
    for (const made of changed) if (!owners.has(made)) owners.set(made, index);
  }
  const replace = substitution(pairs);
  const own = (equation: T): Index[] => changed.filter((index) => equation.domain.includes(owners.get(index) as Index));
  return { equations: equations.map((equation) => mapSimple(equation, own(equation), replace)), replace };
}

export function changeDomain<T extends Simple>(equation: T, change: DomainChange): T {
  return changeDomains(equation.domain, [equation], change).equations[0];
}

export function loadsOf(equations: readonly Equation[]): Load[] {
  return nodesOf(equations.flatMap(exprsOf), (expr) => !isHost(expr)).filter((expr) => expr.kind === "load");
}

const readBy = memoised((equation: Equation) => [...new Set(loadsOf([equation]).map((each) => each.tensor))]);

export function tensorsRead(equations: readonly Equation[]): Set<Tensor> {
  return new Set(equations.flatMap(readBy));
}

export function assignsOf(equations: readonly Equation[]): Assign[] {
  return equations.flatMap(partsOf).filter((part) => part.kind === "assign");
}

export function tensorsWritten(equations: readonly Equation[]): Set<Tensor> {
  return new Set(assignsOf(equations).map((assign) => assign.tensor));
}

/** Throws if a pass has left the equations malformed. */
export function verifyEquations(equations: readonly Equation[]): void {
  const written = new Set<Tensor>();
  for (const equation of equations) {
    if (equation.kind === "sequence") for (const member of equation.members) written.add(member.tensor);
    for (const part of partsOf(equation)) {
      const loose = freeOf(exprsOf(part)).some((index) => !part.domain.includes(index));
      const early = part.domain.some((index, at) => index.free.some((outer) => part.domain.indexOf(outer) > at));
      if (loose || early) throw new Error("An equation uses an index outside its domain.");
      if (part.kind === "assign" && part.indices.length !== part.tensor.shape.length) {
        throw new Error(`A store to ${part.tensor.name} has the wrong rank.`);
      }
    }
    for (const tensor of tensorsRead([equation])) {
      const computed = tensor.role === "scratch" || tensor.role === "output";
      if (computed && !written.has(tensor)) throw new Error(`${tensor.name} is read before it is written.`);
    }
    for (const tensor of tensorsWritten([equation])) written.add(tensor);
  }
}
