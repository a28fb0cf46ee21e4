/**
 * Chooses what the forward pass keeps for the backward pass: a row's statistics, and sums no larger than an argument.
 * All else is computed again.
 *
 *   top[m] = max(s[m, n] for n)   is saved;   s[m, n] = sum(q[m, d] * k[n, d] for d)   is larger than q and k, and is not
 */

import type { Clause, Definition, TensorDeclaration, Term } from "@einkorn/spec";
import { boxOf, project, renameClauses, type Use, useKey } from "./flow.ts";
import { clauseKey, distinctBy, keyOf, same } from "./print.ts";
import { namesIn, type Program, reduces, UNPLACED } from "./program.ts";
import { forEachUse, forEachUseInClauses } from "./recurrence-steps.ts";
import {
  allOf,
  anyOf,
  conditionsOf,
  contains,
  freeInAll,
  index,
  indicesOf,
  isLoop,
  type Loop,
  mentions,
  pairing,
  read,
  select,
  substitute,
  truth,
  whole,
} from "./terms.ts";

/** A definition with more different uses than this is not saved. */
const MOST_USES = 8;

/** The elements that the operator computes of each definition that holds a reduction. A name is missing if that is not known. */
function usesOf(program: Program, outputs: readonly string[]): Map<string, Use[]> {
  const uses = new Map<string, Use[]>();
  const unknown = new Set<string>();
  const note = (name: string, use: Use): void => {
    if (program.tensors.has(name) || !program.isHeavyName(name)) return;
    const all = distinctBy([...(uses.get(name) ?? []), project(program, use)], useKey);
    uses.set(name, all.slice(0, MOST_USES));
    if (all.length > MOST_USES) unknown.add(name);
  };
  for (const { nodes, cyclic } of program.ordered(outputs).toReversed()) {
    const [name] = nodes;
    if (cyclic || unknown.has(name)) {
      for (const each of namesIn(nodes.flatMap((node) => program.termsOf(node))))
        if (!program.tensors.has(each)) unknown.add(each);
      continue;
    }
    const definition = program.definitions.get(name);
    if (definition && program.tensors.has(name)) forEachUse(definition.value, program.loopsOver(name), note);
    for (const { clauses, at } of definition ? (uses.get(name) ?? []) : [])
      forEachUse(substitute(definition?.value as Term, pairing(definition?.indices ?? [], at)), clauses, note);
    for (const write of program.writesTo(name)) {
      const { clauses, inner } = forEachUseInClauses(write.clauses, [], note);
      for (const term of [write.value, ...write.indices]) forEachUse(substitute(term, inner), clauses, note);
    }
  }
  return new Map([...uses].filter(([name]) => !unknown.has(name)));
}

export interface Saved {
  readonly shape: readonly Term[];
  /** The value to save at the definition's indices, which is 0 where the operator does not compute it. */
  readonly value: Term;
  /** For runs that lie end to end, the clauses to write it under, and the subscripts, which leave out the run. */
  readonly packed?: Use;
}

/** How many axes some argument or result has beyond these. -1 if none has all of them. */
function spareAxes(program: Program, shape: readonly Term[]): number {
  const spare = program.withRole("input", "output").map((tensor) => {
    const left = tensor.shape.map(keyOf);
    const fits = shape.every((size) => left.includes(keyOf(size)) && left.splice(left.indexOf(keyOf(size)), 1));
    return fits ? left.length : -1;
  });
  return Math.max(-1, ...spare);
}

/** Whether a reduction goes into each element alone, rather than into a whole row of them. */
function isStatistic(program: Program, { value, indices }: Definition, depth = 8): boolean {
  const isLevel = (name: string): boolean => {
    const other = program.definitions.get(name);
    return (
      other?.indices.length === indices.length &&
      !program.tensors.has(name) &&
      depth > 0 &&
      isStatistic(program, other, depth - 1)
    );
  };
  return contains(value, reduces) || namesIn([value]).some(isLevel);
}

/**
 * An output that is written run by run, as `y[m] = (… for b … for m in range(starts[b], starts[b + 1]))` is, has one
 * run for each `m`. A statistic of the same `b` and `m` needs no axis for `b` either.
 */
function packedAs(program: Program, { name, indices, value }: Definition, use: Use): Saved | undefined {
  const loops = use.clauses.filter(isLoop);
  const bare = use.at.flatMap((subscript) => (subscript.kind === "index" ? subscript.name : []));
  if (new Set(bare).size !== indices.length || loops.length !== indices.length) return undefined;
  const written = program.writes.filter(
    ({ mode, target }) => mode === "assign" && program.tensors.get(target)?.role === "output",
  );
  for (const { target, clauses, indices: subscripts } of written) {
    const own = new Set(clauses.map(clauseKey));
    const axes = loops.map((each) => subscripts.findIndex((subscript) => same(subscript, index(each.index))));
    const kept = loops.filter((_, at) => axes[at] >= 0);
    const owners = loops.filter((each) => !kept.includes(each)).map((each) => each.index);
    const isOwner = (owner: string): boolean =>
      kept.some(({ start }) => mentions(start, [owner])) && !subscripts.some((each) => mentions(each, [owner]));
    const isShared = loops.every((each) => own.has(clauseKey(each))) && clauses.every(isLoop);
    const isPlain = (each: Loop): boolean => loops.includes(each) || freeInAll([each.start, each.stop]).size === 0;
    const others = clauses.filter(isLoop).filter((each) => !bare.includes(each.index));
    if (!isShared || owners.length === 0 || !owners.every(isOwner) || !others.every(isPlain)) continue;
    const { shape } = program.tensors.get(target) as TensorDeclaration;
    const named = pairing(bare, indices.map(index));
    return {
      shape: axes.flatMap((axis) => shape[axis] ?? []),
      value: read(name, value.type, indices.map(index)),
      packed: { clauses: renameClauses(use.clauses, named), at: kept.map((each) => named.get(each.index) as Term) },
    };
  }
  return undefined;
}

function describeSaved(program: Program, definition: Definition, uses: readonly Use[]): Saved | undefined {
  const { name, indices, value } = definition;
  const packed = uses.length === 1 && isStatistic(program, definition) && packedAs(program, definition, uses[0]);
  if (packed) return packed;
  const boxes = uses.map((use) => boxOf(program, use));
  const shape = boxes.at(0)?.map(({ stop }) => stop);
  const agrees = boxes.every((box) => box?.map(({ stop }) => keyOf(stop)).join() === shape?.map(keyOf).join());
  if (!shape || !agrees || !shape.every(program.isNatural)) return undefined;
  const spare = spareAxes(program, shape);
  if (spare < 0 || !(spare > 0 ? isStatistic(program, definition) : contains(value, reduces))) return undefined;
  const guards = uses.map(({ clauses }, at) => {
    const own = pairing(indicesOf(boxes[at] as Clause[]), indices.map(index));
    return conditionsOf(clauses).map((condition) => substitute(condition, own));
  });
  const element = read(name, value.type, indices.map(index));
  if (uses.some(({ clauses }) => clauses.every(isLoop))) return { shape, value: element };
  return { shape, value: select(anyOf(guards.map(allOf)), element, value.type === "bool" ? truth(false) : whole(0)) };
}

/** Says of each definition of the forward pass how it would be saved, if it should be. `inverses` go by their divisors. */
export function saver(
  program: Program,
  outputs: readonly string[],
  inverses: ReadonlyMap<string, string>,
): (name: string) => Saved | undefined {
  const uses = usesOf(program, outputs);
  for (const [divisor, inverse] of inverses) uses.set(inverse, uses.get(divisor) ?? []);
  const forward = new Set(program.ordered(outputs).flatMap(({ nodes, cyclic }) => (cyclic ? [] : nodes)));
  return (name) => {
    const [definition, tensor] = [program.definitions.get(name), program.tensors.get(name)];
    if (!definition) return undefined;
    if (!tensor) return describeSaved(program, definition, uses.get(name) ?? []);
    const element = read(name, definition.value.type, definition.indices.map(index));
    return forward.has(name) && isStatistic(program, definition) ? { shape: tensor.shape, value: element } : undefined;
  };
}

export interface Kept {
  /** The tensor as the forward operator gives it, and as the backward one takes it. */
  readonly output: TensorDeclaration;
  readonly input: TensorDeclaration;
  /** What takes the place of the definition in the backward operator, unless the input does. */
  readonly reading?: Definition;
}

/** Adds the statement that saves a definition. */
export function keep(program: Program, definition: Definition, { shape, value, packed }: Saved): Kept {
  const { name, indices } = definition;
  const [first] = shape;
  const isStarred = first?.kind === "size" && [...program.tensors.values()].some(({ star }) => star === first.name);
  const dtype = program.tensors.get(name)?.dtype ?? definition.value.type;
  const declared = { dtype, shape, shapeText: [], star: isStarred ? first.name : undefined };
  const output: TensorDeclaration = { ...declared, name: program.fresh(`saved_${name}`), role: "output" };
  if (!packed) {
    program.set(output.name, indices, value);
    return { output, input: { ...declared, name, role: "input" } };
  }
  const { clauses, at } = packed;
  program.writes.push({ target: output.name, mode: "assign", clauses, indices: at, value, ...UNPLACED });
  const reading = { ...definition, value: read(output.name, value.type, at) };
  return { output, input: { ...output, role: "input" }, reading };
}
