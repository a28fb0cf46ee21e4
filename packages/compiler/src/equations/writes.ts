/** Turns a write into a store over its generator's indices, and the checks that go with it. */

import { DTYPES, type Write } from "@einkorn/spec";
import { solve } from "../expr/bounds.ts";
import { convert, load } from "../expr/convert.ts";
import { and, conjuncts } from "../expr/logic.ts";
import { bool, type Expr, type Index, newTensor, type Tensor } from "../expr/node.ts";
import { type Assign, changeDomains, definition, domainOf, type Equation, type Simple } from "./equation.ts";
import { clampRange, type Faults, faultsWhere, joinFaults, subscriptFaults } from "./faults.ts";
import { type Environment, openClauses, translate } from "./terms.ts";

export function checksOf(domain: readonly Index[], faults: Faults): Simple[] {
  return [...faults].map(([message, failed]) => ({ kind: "check", domain, failed, message }));
}

/** The equation over the part of one index's range where `condition` can hold, and the rest of the condition. */
function narrowed<T extends Simple>(equation: T, index: Index, condition: Expr): { equation: T; rest: Expr } {
  const { lo, hi, rest } = solve(condition, index);
  const { equations, replace } = changeDomains(equation.domain, [equation], (each, _, add) =>
    each === index ? add(lo, hi, index.label?.name) : undefined,
  );
  return { equation: equations[0], rest: replace(rest) };
}

/** The checks of a write, then its store to `target`. */
export function translateWrite(write: Write, target: Tensor, environment: Environment): Simple[] {
  const { levels, inner } = openClauses(write.clauses, environment);
  const subscripts = write.indices.map((index) => translate(index, inner));
  const indices = subscripts.map((subscript) => subscript.value);
  const { value, faults } = translate(write.value, inner);
  const domain = levels.map((level) => level.index);
  const filtersBefore = (depth: number): Expr => and(...levels.slice(0, depth).map((level) => level.filter.value));
  const innermost = joinFaults(
    faults,
    ...subscripts.map((each) => each.faults),
    subscriptFaults(write.target, target.shape, indices),
  );

  const reached = faultsWhere(filtersBefore(levels.length), innermost);
  const clamps = levels.map((level) => clampRange(level.index, reached));
  let checks = [
    ...levels.flatMap((level, depth) => [
      ...checksOf(
        domain.slice(0, depth),
        faultsWhere(filtersBefore(depth), joinFaults(level.rangeFaults, clamps[depth].beyond)),
      ),
      ...checksOf(domain.slice(0, depth + 1), faultsWhere(filtersBefore(depth), level.filter.faults)),
    ]),
    ...checksOf(domain, reached),
  ];
  let store: Assign = {
    ...definition(target, domain, value, write.text),
    indices,
    scatters: true,
    guard: filtersBefore(levels.length),
    op: write.mode === "add" ? "sum" : "set",
  };

  // Innermost first, so that the indices still to be narrowed are the ones that the conditions name.
  for (let depth = levels.length - 1; depth >= 0; depth--) {
    const [index, { inside }] = [domain[depth], clamps[depth]];
    checks = checks.map((check) => (check.domain.includes(index) ? narrowed(check, index, inside).equation : check));
    const own = conjuncts(store.guard).filter((term) =>
      term.free.every((each) => domain.slice(0, depth + 1).includes(each)),
    );
    const others = conjuncts(store.guard).filter((term) => !own.includes(term));
    const { equation, rest } = narrowed({ ...store, guard: and(...others) }, index, and(inside, ...own));
    store = { ...equation, guard: and(equation.guard, rest) };
  }
  return [...checks.filter((check) => check.kind !== "check" || check.failed !== bool(false)), store];
}

/** `+=` adds in the widened type and rounds once, so a narrower target is summed in a wide copy. */
export function inWideCopy(equations: readonly Simple[]): Equation[] {
  const store = equations[equations.length - 1] as Assign;
  const { tensor } = store;
  const { kind, bytes, widened } = DTYPES[tensor.dtype];
  if (store.op === "set" || (bytes >= 4 && kind !== "bool")) return [...equations];
  const wide = newTensor({
    name: `${tensor.name}_sum`,
    role: "scratch",
    dtype: kind === "float" ? widened : "i64",
    shape: tensor.shape,
  });
  const domain = domainOf(tensor.shape);
  return [
    definition(wide, domain, convert(load(tensor, domain), wide.dtype)),
    ...equations.slice(0, -1),
    { ...store, tensor: wide, value: convert(store.value, wide.dtype) },
    definition(tensor, domain, convert(load(wide, domain), tensor.dtype)),
  ];
}
