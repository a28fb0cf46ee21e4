/**
 * Gives a name to each reduction, and to what a row computes from its reductions, so that it can be saved and has one
 * gradient. The compiler makes equal expressions one, so the operator's own kernels do not change.
 *
 *   y[m, n] = x[m, n] * rsqrt(sum(x[m, j] ** 2 for j in range(N)))
 *     →   y_sum[m] = sum(x[m, j] ** 2 for j in range(N));  y_rsqrt[m] = rsqrt(y_sum[m]);  y[m, n] = x[m, n] * y_rsqrt[m]
 */

import { mapSubterms, type Term } from "@einkorn/spec";
import { keyOf } from "./print.ts";
import { factorise } from "./products.ts";
import { namesIn, type Program } from "./program.ts";
import { contains, freeIn, index, indicesOf, isFloat, mentions, pairing, substitute } from "./terms.ts";

/** Writes out a factor of a sum that hides a divisor of the whole sum, as a normalised weight does. */
function exposeDivisors(program: Program, body: Term, summed: readonly string[], cycle: ReadonlySet<string>): Term {
  if (body.kind === "apply" && body.op === "mul")
    return mapSubterms(body, (part) => exposeDivisors(program, part, summed, cycle));
  const value = body.kind === "read" && !cycle.has(body.name) && mentions(body, summed) && program.opened(body);
  const hides = (term: Term): boolean =>
    factorise(term).factors.some(
      (factor) => factor.divides && !mentions(factor.term, summed) && program.isHeavy(factor.term),
    );
  return value && hides(value) ? value : body;
}

export function nameParts(program: Program): void {
  const named = new Map<string, Term>();
  const name = (hint: string, value: Term, order: readonly string[]): Term => {
    const own = [...new Set(order)].filter((each) => freeIn(value).has(each));
    const key = keyOf(
      substitute(
        value,
        pairing(
          own,
          own.map((_, at) => index(`#${at}`)),
        ),
      ),
    );
    const known = named.get(key) ?? program.define(hint, value, own);
    named.set(key, known);
    return known.kind === "read" ? { ...known, indices: own.map(index) } : known;
  };

  const rewrite = (owner: string, root: Term, indices: readonly string[], cycle: ReadonlySet<string>): Term => {
    const inside = (term: Term, around: readonly string[], width: number): Term => {
      if (term.kind !== "reduce") return mapSubterms(term, (part) => visit(part, around, width));
      const summed = indicesOf(term.clauses);
      const body = term.op === "sum" ? exposeDivisors(program, term.body, summed, cycle) : term.body;
      return { ...term, body: visit(body, [...around, ...summed], freeIn(body).size) };
    };
    const visit = (term: Term, around: readonly string[], width: number): Term => {
      if (!isFloat(term) || term.kind === "read") return term;
      const { size } = freeIn(term);
      const isWider = (part: Term): boolean =>
        part.kind === "read" && part.indices.length < size && program.isHeavy(part);
      const isRowPart = term.kind !== "convert" && size < width && program.isHeavy(term) && !contains(term, isWider);
      const lifts = (term.kind === "reduce" || isRowPart) && !namesIn([term]).some((each) => cycle.has(each));
      if (!lifts) return inside(term, around, width);
      const hint = `${owner}_${term.kind === "apply" || term.kind === "reduce" ? term.op : "part"}`;
      return name(hint, inside(term, around, size), around);
    };
    // A declared tensor is rounded, so only the value of a sum is read back from it.
    const stays = root.kind === "reduce" && (root.op === "sum" || !program.tensors.has(owner));
    return (stays ? inside : visit)(root, indices, freeIn(root).size);
  };

  const results = program.withRole("output").map((tensor) => tensor.name);
  for (const { nodes, cyclic } of program.ordered(results)) {
    const cycle = new Set(cyclic ? nodes : []);
    for (const node of nodes) {
      const definition = program.definitions.get(node);
      if (definition) program.set(node, definition.indices, rewrite(node, definition.value, definition.indices, cycle));
      for (const write of program.writesTo(node)) {
        const value = rewrite(node, write.value, indicesOf(write.clauses), cycle);
        program.writes[program.writes.indexOf(write)] = { ...write, value };
      }
    }
  }
}
