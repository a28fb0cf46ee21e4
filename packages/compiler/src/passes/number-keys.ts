/**
 * Numbers the distinct values of a key that has no known range, where a reduction is taken over those that share one.
 *
 *   sum(x[j] for j if key[j] == key[m])   →   total[g] = sum(x[j] for j if number[j] == g);  total[number[m]]
 */

import { type Assign, definition, type Equation } from "../equations/equation.ts";
import { add } from "../expr/arithmetic.ts";
import { cast, load } from "../expr/convert.ts";
import { fitsIn, intervalOfType } from "../expr/interval.ts";
import { and, conjuncts, eq, not } from "../expr/logic.ts";
import {
  bool,
  countsFromZero,
  type Expr,
  type Index,
  indexOver,
  int,
  isOp,
  labelled,
  newTensor,
  type Reduction,
  type Tensor,
} from "../expr/node.ts";
import { describe } from "../expr/print.ts";
import { reduce, sort, substitution } from "../expr/rewrite.ts";
import { type Extracted, extract } from "./extract.ts";
import type { Pass } from "./pass.ts";
import { type Stored, store } from "./store.ts";

/** For each value of `batch` and `index`, how many distinct keys are smaller than its own. */
function numbering(key: Expr, batch: readonly Index[], index: Index): Assign {
  const domain = [...batch, index];
  const tensor = newTensor({
    name: "number",
    role: "scratch",
    dtype: "i64",
    shape: domain.map(({ hi }) => hi),
    values: index,
  });
  const order = (rank: Expr): Expr => sort(index, key, rank, fitsIn(key, intervalOfType("i32")));
  const keyAt = (rank: Expr): Expr => substitution([[index, order(rank)]])(key);
  const place = indexOver(int(0), index.hi, domain, "place");
  const earlier = indexOver(int(0), place, [...domain, place], "earlier");
  const changes = cast(not(eq(keyAt(earlier), keyAt(add(earlier, int(1))))), "i64");
  return {
    ...definition(tensor, [...batch, place], reduce("sum", earlier, bool(true), changes)),
    indices: [...batch, order(place)],
    scatters: true,
  };
}

/** The key of a reduction, and the index whose own key it is compared with, if that index has no other part in it. */
function sharedKeyOf({ index, filter, body }: Reduction): { key: Expr; reader: Index; rest: Expr } | undefined {
  for (const match of conjuncts(filter).filter((term) => isOp(term, "eq"))) {
    const [key, own] = match.args[0].free.includes(index) ? match.args : match.args.toReversed();
    if (key.type !== "i64" || !key.readsData || key.heavy || !key.free.includes(index)) continue;
    const reader = own.free.find((each) => each.hi === index.hi && substitution([[index, each]])(key) === own);
    const rest = and(...conjuncts(filter).filter((term) => term !== match));
    if (reader && ![key, rest, body].some(({ free }) => free.includes(reader))) return { key, reader, rest };
  }
  return undefined;
}

export const numberKeys: Pass = (equations, context) => {
  // By their keys and reductions, with each index in the lowest slot.
  const [numbers, totals] = [new Map<Expr, Tensor>(), new Map<Expr, Stored>()];
  const byNumber = (node: Reduction): Extracted | undefined => {
    const found = sharedKeyOf(node);
    if (!found) return undefined;
    const { index, op, body, label } = node;
    const made: Equation[] = [];
    const batch = found.key.free.filter((each) => each !== index);
    const item = indexOver(int(0), index.hi, batch);
    const key = substitution([[index, item]])(found.key);
    if (!numbers.has(key)) {
      const write = numbering(key, batch, item);
      numbers.set(key, write.tensor);
      made.push(write);
    }
    const numberOf = (each: Index): Expr => load(numbers.get(key) as Tensor, [...batch, each]);
    const others = node.free.filter((each) => each !== found.reader);
    const bin = indexOver(int(0), index.hi, others, "bin");
    const member = indexOver(int(0), index.hi, [...others, bin], describe(index));
    const [rest, term] = [found.rest, body].map(substitution([[index, member]]));
    const total = labelled(reduce(op, member, and(rest, eq(numberOf(member), bin)), term), label);
    if (!totals.has(total)) {
      const stored = store(total, [...batch, bin]) as Stored;
      totals.set(total, stored);
      made.push(stored.equation);
    }
    context.note(`The keys of ${describe(node)} are sorted and numbered, so that it is taken once for each.`);
    return {
      equations: made,
      value: substitution([[bin, numberOf(found.reader)]])((totals.get(total) as Stored).load),
    };
  };
  return extract(equations, (expr, within) =>
    expr.kind === "reduce" &&
    within.kind !== "sequence" &&
    expr.op !== "prod" &&
    [expr.index, ...expr.free].every(countsFromZero)
      ? byNumber(expr)
      : undefined,
  );
};
