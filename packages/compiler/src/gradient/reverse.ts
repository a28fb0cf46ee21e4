/**
 * Adds the statements of the gradient to a program, going from its outputs back to its inputs.
 *
 *   y[m, n] = sum(a[m, k] * b[k, n] for k)   →   grad_a[m, k] = sum(grad_y[m, n] * b[k, n] for n)
 *
 * An input, a declared tensor and a step of a recurrence gather all that flows to each element. Any other definition
 * has no shape, so the flows that reach the same elements of it are added up, and each such sum goes on by itself.
 */

import { type Clause, type Definition, DTYPES, type TensorDeclaration, type Term, type Write } from "@einkorn/spec";
import { ChainRule } from "./chain-rule.ts";
import { apartFrom, boxOf, enter, type Flow, indexOrder, mapFlow, project, renameClauses, useKey } from "./flow.ts";
import { byElement, gather } from "./gather.ts";
import { groupBy, same } from "./print.ts";
import { added, factoredSum, fromFactors, multiply, type Product, product, sumOf, termOf } from "./products.ts";
import { GradientRefusal, type Program, UNPLACED } from "./program.ts";
import { stepsOf } from "./recurrence-steps.ts";
import { findStabilisers } from "./stabilisers.ts";
import {
  apply,
  filters,
  freeInAll,
  index,
  indicesOf,
  isLoop,
  loop,
  mentions,
  pairing,
  read,
  reduce,
  substitute,
  unusedName,
  whole,
} from "./terms.ts";

/** A longer product gets a name, so that the text of a chain of definitions does not grow with its square. */
const MOST_FACTORS = 10;
const MOST_FLOWS = 4000;

export const holdsFloats = ({ dtype }: TensorDeclaration): boolean => DTYPES[dtype].kind === "float";

/** The flows over the same elements, each renamed to the indices of the first. */
function alike<Item extends Flow & { summed?: readonly Clause[] }>(flows: readonly Item[]): Item[][] {
  return groupBy(flows, useKey).map((group) => {
    const names = indexOrder(group[0]);
    return group.map((flow, place) => {
      if (place === 0) return flow;
      const apart = apartFrom({ ...flow, clauses: [...flow.clauses, ...(flow.summed ?? [])] }, names);
      const own = indexOrder({ clauses: apart.clauses.slice(0, flow.clauses.length), at: apart.at });
      const renaming = pairing(own, names.map(index));
      const { value } = mapFlow(apart, (term) => substitute(term, renaming));
      return { ...group[0], value, summed: renameClauses(apart.clauses.slice(flow.clauses.length), renaming) };
    });
  });
}

const joined = (flows: readonly Flow[]): Flow[] =>
  alike(flows).map((group) => ({ ...group[0], value: sumOf(group.map(({ value }) => value)) }));

export class Reversal {
  readonly rule: ChainRule;
  readonly stabilisers: ReadonlySet<string>;
  private readonly flows = new Map<string, Flow[]>();
  private readonly active = new Set<string>();
  private count = 0;

  constructor(private readonly program: Program) {
    this.stabilisers = findStabilisers(program);
    this.rule = new ChainRule(
      program,
      (name) => this.active.has(name),
      (name, flow) => this.arrive(name, flow),
    );
  }

  /** `seeds` names the tensor that holds each output's gradient, and `results` the one that gets each input's. */
  run(seeds: ReadonlyMap<string, string>, results: ReadonlyMap<string, string>): void {
    const { program } = this;
    const order = program.ordered([...seeds.keys()]);
    for (const name of results.keys()) this.active.add(name);
    for (const { nodes } of order) {
      const varies = (name: string): boolean =>
        !this.active.has(name) &&
        !this.stabilisers.has(name) &&
        program.termsOf(name).some((term) => this.rule.isActive(term));
      for (let name = nodes.find(varies); name; name = nodes.find(varies)) this.active.add(name);
    }
    for (const [name, seed] of seeds) {
      const indices = this.indicesFor(name);
      const value = product(this.element(seed, indices.map(index)));
      if (this.active.has(name))
        this.arrive(name, { clauses: program.loopsOver(name, indices), at: indices.map(index), value });
    }
    for (const { nodes, cyclic } of order.toReversed()) {
      const [name] = nodes;
      if (cyclic) this.throughRecurrence(nodes);
      else if (results.has(name) || !this.flows.has(name)) continue;
      else if (program.tensors.has(name)) this.throughTensor(name);
      else this.throughDefinition(program.definitions.get(name) as Definition);
    }
    for (const [name, result] of results) this.collect(name, result);
  }

  private arrive(name: string, flow: Flow): void {
    if (++this.count > MOST_FLOWS) throw new GradientRefusal(`its gradient has more than ${MOST_FLOWS} terms`);
    this.flows.set(name, [...(this.flows.get(name) ?? []), flow]);
  }

  private flowsTo(name: string): Flow[] {
    return this.flows.get(name) ?? [];
  }

  private element(name: string, at: readonly Term[]): Term {
    return read(name, DTYPES[(this.program.tensors.get(name) as TensorDeclaration).dtype].widened, at);
  }

  /** Names for a tensor's indices: those of its definition, or else those that it is used with. */
  private indicesFor(name: string): readonly string[] {
    const used = this.flowsTo(name).at(0)?.at ?? this.program.writesTo(name).at(0)?.indices ?? [];
    const names: string[] = [];
    for (const axis of this.program.tensors.get(name)?.shape.keys() ?? []) {
      const subscript = used.at(axis);
      names.push(unusedName(subscript?.kind === "index" ? subscript.name : "j", (each) => names.includes(each)));
    }
    return this.program.definitions.get(name)?.indices ?? names;
  }

  private throughDefinition({ name, indices, value }: Definition): void {
    const { program } = this;
    const projected = this.flowsTo(name).map((arrived) => {
      const flow = program.isHeavyName(name) ? byElement(program, arrived, indices) : arrived;
      const parted = project(program, flow);
      // Where the definition is only arithmetic, a guarded or overlapping sum is better left to the next step.
      const repeats = parted.clauses.filter(isLoop).length > indices.length;
      return (parted.uneven || repeats) && !program.isHeavyName(name)
        ? { ...flow, summed: [] }
        : { ...flow, ...parted };
    });
    for (const group of alike(projected)) {
      const { clauses, at } = group[0];
      const named = (term: Term): Product =>
        fromFactors([{ term: program.define(`grad_${name}`, term, indicesOf(clauses)), divides: false }]);
      const shares = group.map(({ summed, value: { coefficient, factors } }): Product => {
        if (summed.length === 0) return { coefficient, factors };
        const inside = factors.filter(({ term }) => mentions(term, indicesOf(summed)) || !summed.some(isLoop));
        const total = reduce("sum", summed, termOf(fromFactors(inside)));
        const outside = { coefficient, factors: factors.filter((factor) => !inside.includes(factor)) };
        return multiply(group.length === 1 ? named(total) : product(total), outside);
      });
      const { common, rest } = factoredSum(shares);
      const total = rest ? multiply(named(rest), common) : common;
      const own = { read: read(name, value.type, at), rounded: false };
      this.rule.back(
        substitute(value, pairing(indices, at)),
        clauses,
        total.factors.length > MOST_FACTORS ? named(termOf(total)) : total,
        own,
      );
    }
  }

  /** Gives `result` the sum of all that flows to a declared tensor. It is declared too, if any flow must scatter. */
  private collect(name: string, result: string): void {
    const { program } = this;
    const indices = this.indicesFor(name);
    // Sums that are kept apart can share one pass, where a single sum might have to wait for one inside it.
    const isInput = program.tensors.get(name)?.role === "input";
    const terms = (isInput ? joined(this.flowsTo(name)) : this.flowsTo(name)).flatMap((flow) => {
      const { term, searches } = gather(program, flow, indices, program.loopsOver(name, indices));
      if (!searches) return term;
      const tensor = program.tensors.get(name) as TensorDeclaration;
      if (!program.tensors.has(result)) program.declare(result, "local", DTYPES[tensor.dtype].widened, tensor);
      const { clauses, at, summed } = project(program, flow);
      // A subscript that was never used may not even be computed.
      const sized = summed.filter(isLoop).filter(({ start, stop }) => freeInAll([start, stop]).size === 0);
      const used = sized.flatMap(({ start, stop }) => filters(apply("lt", start, stop)));
      const once = isLoop(clauses[0])
        ? []
        : [
            loop(
              unusedName("once", (each) => indicesOf(flow.clauses).includes(each)),
              whole(1),
            ),
          ];
      const value = reduce("sum", summed, termOf(flow.value));
      program.writes.push({
        target: result,
        mode: "add",
        clauses: [...once, ...clauses, ...used],
        indices: at,
        value,
        ...UNPLACED,
      });
      return [];
    });
    if (terms.length > 0 || program.writesTo(result).length === 0) program.set(result, indices, added(terms));
  }

  /** The gradient of a declared tensor's element. */
  private gradientOf(name: string): (at: readonly Term[]) => Product {
    const { program } = this;
    const { shape, dtype } = program.tensors.get(name) as TensorDeclaration;
    const [flow, ...others] = joined(this.flowsTo(name));
    const box = others.length === 0 && flow.clauses.every(isLoop) ? boxOf(program, flow) : undefined;
    if (box?.every(({ stop }, axis) => same(stop, shape[axis])))
      return (at) => mapFlow(flow, (term) => substitute(term, pairing(indicesOf(box), at))).value;
    const result = program.fresh(`total_grad_${name}`);
    this.collect(name, result);
    return (at) => product(read(result, DTYPES[dtype].widened, at));
  }

  /** For each element, the number of the last `=` write that hits it, or 0. What came before that has no gradient. */
  private lastAssignment(name: string, writes: readonly Write[]): (at: readonly Term[], number: number) => Clause[] {
    const { program } = this;
    let marks: string | undefined;
    return (at, number) => {
      if (!writes.slice(number).some(({ mode }) => mode === "assign")) return [];
      if (marks === undefined) {
        marks = program.fresh(`last_write_${name}`);
        program.declare(marks, "local", "i32", program.tensors.get(name) as TensorDeclaration);
        for (const [place, write] of writes.entries())
          if (write.mode === "assign") program.writes.push({ ...write, target: marks, value: whole(place + 1) });
      }
      return filters(apply("le", read(marks, "i64", at), whole(number)));
    };
  }

  private throughTensor(name: string): void {
    const { program, rule } = this;
    const [definition, writes] = [program.definitions.get(name), program.writesTo(name)];
    const [gradient, survives] = [this.gradientOf(name), this.lastAssignment(name, writes)];
    const isReadable = DTYPES[(program.tensors.get(name) as TensorDeclaration).dtype].bytes > 1;
    const back = (
      value: Term,
      clauses: readonly Clause[],
      at: readonly Term[],
      number: number,
      isFinal: boolean,
    ): void => {
      const own = isFinal && isReadable ? { read: this.element(name, at), rounded: true } : undefined;
      if (rule.isActive(value)) rule.back(value, [...clauses, ...survives(at, number)], gradient(at), own);
    };
    if (definition)
      back(definition.value, program.loopsOver(name), definition.indices.map(index), 0, writes.length === 0);
    for (const [place, write] of writes.entries()) {
      const { clauses, inner } = enter([], write.clauses);
      const at = write.indices.map((subscript) => substitute(subscript, inner));
      back(
        substitute(write.value, inner),
        clauses,
        at,
        place + 1,
        place === writes.length - 1 && write.mode === "assign",
      );
    }
  }

  private throughRecurrence(names: readonly string[]): void {
    const { program } = this;
    const entered = names.filter((name) => this.flows.has(name));
    if (entered.length === 0) return;
    const steps = [...stepsOf(program, names, (name) => this.flowsTo(name))].filter(([name]) => this.active.has(name));
    const results = steps.map(([name]) => program.fresh(`step_grad_${name}`));
    for (const [at, [name, clauses]] of steps.entries()) {
      const { indices, value } = program.definitions.get(name) as Definition;
      this.rule.back(value, clauses, product(read(results[at], value.type, indices.map(index))));
    }
    for (const [at, [name, clauses]] of steps.entries()) {
      const { indices, value } = program.definitions.get(name) as Definition;
      const loops = clauses.filter(isLoop);
      const terms = joined(this.flowsTo(name)).map((flow) => gather(program, flow, indices, loops).term);
      program.set(results[at], indices, added(terms));
      // A shape tells the compiler where the steps end. The members that have none need not be stored.
      if (!entered.includes(name) || !loops.every(({ start }) => same(start, whole(0)))) continue;
      const shape = loops.map(({ stop }) => (program.isNatural(stop) ? stop : apply("max", stop, whole(0))));
      program.declare(results[at], "local", value.type, { shape });
    }
  }
}
