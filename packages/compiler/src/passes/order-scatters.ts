/**
 * For the deterministic mode: gives the writes that may meet on one element an order that no timing changes.
 *
 *   y[key[i]] += x[i]    →   totals[k] = sum(x[i] for the i with key k, sorted);  y[k] += totals[k]
 *   y[key[i]] = x[i]     →   last[key[i]] max= i;  y[key[i]] = x[i] if last[key[i]] == i
 *
 * A write that takes neither form is marked `serial`, and one program makes it step by step. So is each sum on a CPU.
 */

import { DTYPES } from "@einkorn/spec";
import { type Assign, definition, domainOf, type Equation } from "../equations/equation.ts";
import { flatten, unflatten } from "../equations/source.ts";
import { add, product, sub } from "../expr/arithmetic.ts";
import { extentOf, hostRangeOf, type Range } from "../expr/bounds.ts";
import { cast, load } from "../expr/convert.ts";
import { and, eq, not, withinAxis } from "../expr/logic.ts";
import { constant, type Expr, hasHostRange, type Index, indexOver, int, isConstant, newTensor } from "../expr/node.ts";
import { byAtom, fromPolynomial, numberOf, polynomialOf } from "../expr/polynomial.ts";
import { substitution } from "../expr/rewrite.ts";
import { gather } from "./gather-scatters.ts";
import type { Pass } from "./pass.ts";
import { store } from "./store.ts";

/** Whether the subscripts tell the points of the domain apart: each index steps one of them, given those found before. */
function hitsOnce({ domain, indices }: Assign): boolean {
  const known: Index[] = [];
  const steps = (index: Index, subscript: Expr): boolean => {
    const { quotient, rest } = byAtom(polynomialOf(subscript), index);
    return Boolean(numberOf(quotient)) && fromPolynomial(rest).free.every((other) => known.includes(other));
  };
  for (const _ of domain) {
    known.push(...domain.filter((index) => !known.includes(index) && indices.some((each) => steps(index, each))));
  }
  return known.length === domain.length;
}

/** A write's axes: those that an index of its own runs over whole, and the keyed ones, on which `sources` may meet. */
function axesOf({ domain, indices, guard, tensor }: Assign): { own: number[]; keyed: number[]; sources: Index[] } {
  const isOwn = (axis: number): boolean => {
    const index = indices[axis];
    if (index.kind !== "index" || !isConstant(index.lo, 0n) || index.hi !== tensor.shape[axis]) return false;
    const others = [guard, ...indices.filter((_, at) => at !== axis), ...domain.filter((each) => each !== index)];
    return !others.some((other) => other.free.includes(index));
  };
  const own = [...indices.keys()].filter(isOwn);
  const sources = domain.filter((index) => !own.some((axis) => indices[axis] === index));
  return { own, keyed: [...indices.keys()].filter((axis) => !own.includes(axis)), sources };
}

const pick = <Item>(items: readonly Item[], axes: readonly number[]): Item[] => axes.map((axis) => items[axis]);

function sortedSum(write: Assign): Equation[] | undefined {
  const { tensor, indices, text } = write;
  const { own, keyed, sources } = axesOf(write);
  if (!sources.every(hasHostRange)) return undefined;
  const [rows, sizes] = [pick(indices, own) as Index[], pick(tensor.shape, keyed)];
  const source = indexOver(int(0), product(sources.map(extentOf)), rows, "source");
  const coordinates = unflatten(source, sources.map(extentOf));
  const at = substitution(sources.map((index, place) => [index, add(index.lo, coordinates[place])]));
  const shape = [product(sizes), ...pick(tensor.shape, own)];
  const totals = newTensor({
    name: `${tensor.name}_totals`,
    role: "scratch",
    dtype: DTYPES[tensor.dtype].widened,
    shape,
  });
  const flat: Assign = {
    ...write,
    tensor: totals,
    domain: [source, ...rows],
    indices: [at(flatten(pick(indices, keyed), sizes)), ...rows],
    guard: at(and(write.guard, ...keyed.flatMap((axis) => withinAxis(indices[axis], tensor.shape[axis])))),
    value: at(cast(write.value, DTYPES[tensor.dtype].widened)),
  };
  const zero = constant(flat.value.type, 0);
  const elements = domainOf(tensor.shape);
  const total = load(totals, [flatten(pick(elements, keyed), sizes), ...pick(elements, own)]);
  return [
    ...gather(definition(totals, domainOf(shape, ["key"]), zero), flat, { axis: 0, source }),
    // Adding 0 would turn an untouched -0 into 0.
    { ...definition(tensor, elements, total, text), guard: not(eq(total, zero)), op: "sum", scatters: true },
  ];
}

function lastWins(write: Assign): Equation[] | undefined {
  const { tensor, guard, text } = write;
  const { keyed, sources } = axesOf(write);
  if (!sources.every(hostRangeOf)) return undefined;
  const hulls = sources.map(hostRangeOf) as Range[];
  const turn = flatten(
    sources.map((index, place) => sub(index, hulls[place].lo)),
    hulls.map(extentOf),
  );
  const last = newTensor({
    name: `${tensor.name}_last`,
    role: "scratch",
    dtype: "i64",
    shape: pick(tensor.shape, keyed),
  });
  const indices = pick(write.indices, keyed);
  const clear: Assign = { ...definition(last, sources, int(-1), text), indices, guard, scatters: true };
  return [clear, { ...clear, value: turn, op: "max" }, { ...write, guard: and(guard, eq(load(last, indices), turn)) }];
}

export const orderScatters: Pass = (equations, context) =>
  equations.flatMap((equation): Equation[] => {
    if (!context.deterministic || equation.kind !== "assign" || !equation.scatters) return [equation];
    const adds = equation.op === "sum" && DTYPES[equation.tensor.dtype].kind === "float";
    if (!(adds || equation.op === "set") || hitsOnce(equation)) return [equation];
    // A reduction keeps its own parallel kernel.
    const stored = adds && equation.value.heavy ? store(equation.value, equation.domain) : undefined;
    const write = stored ? { ...equation, value: stored.load } : equation;
    const ordered = !adds ? lastWins(write) : context.target.kind === "gpu" ? sortedSum(write) : undefined;
    const how = !ordered ? "made one after another" : adds ? "sorted, then summed" : "numbered, and the last is kept";
    context.note(`Writes that meet on an element of ${write.tensor.name} are ${how}.`);
    return [...(stored ? [stored.equation] : []), ...(ordered ?? [{ ...write, serial: true }])];
  });
