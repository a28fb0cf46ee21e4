/** Arithmetic on subscripts and bounds, kept as tidy sums. */

import type { Term } from "@einkorn/spec";
import { keyOf } from "./print.ts";
import { apply, freeIn, isLiteral, type Loop, whole } from "./terms.ts";

/** Each part with its coefficient. The constant is the coefficient of the literal 1. */
type Sum = Map<string, { part: Term; coefficient: bigint }>;

const ONE = whole(1);

export const integerOf = (term: Term): bigint | undefined =>
  term.kind === "literal" && typeof term.value === "bigint" ? term.value : undefined;

function collect(term: Term, scale: bigint, sum: Sum): Sum {
  if (term.kind === "apply") {
    const [a, b] = term.operands;
    if (term.op === "add") return collect(b, scale, collect(a, scale, sum));
    if (term.op === "sub") return collect(b, -scale, collect(a, scale, sum));
    if (term.op === "neg") return collect(a, -scale, sum);
    const [left, right] = term.op === "mul" ? [integerOf(a), integerOf(b)] : [];
    if (left !== undefined) return collect(b, scale * left, sum);
    if (right !== undefined) return collect(a, scale * right, sum);
  }
  const known = integerOf(term);
  const part = known === undefined ? term : ONE;
  const coefficient = BigInt.asIntN(64, (sum.get(keyOf(part))?.coefficient ?? 0n) + scale * (known ?? 1n));
  return sum.set(keyOf(part), { part, coefficient });
}

function rebuilt(sum: Sum): Term {
  const place = ({ part, coefficient }: { part: Term; coefficient: bigint }): number =>
    2 * Number(coefficient < 0n) + Number(part === ONE);
  const parts = [...sum.values()].filter(({ coefficient }) => coefficient !== 0n).sort((a, b) => place(a) - place(b));
  const scaled = (part: Term, by: bigint): Term =>
    part === ONE ? whole(by) : by === 1n ? part : by === -1n ? apply("neg", part) : apply("mul", whole(by), part);
  const [first = { part: ONE, coefficient: 0n }, ...others] = parts;
  return others.reduce(
    (total, { part, coefficient }) =>
      coefficient < 0n
        ? apply("sub", total, scaled(part, -coefficient))
        : apply("add", total, scaled(part, coefficient)),
    scaled(first.part, first.coefficient),
  );
}

export const tidy = (term: Term): Term => rebuilt(collect(term, 1n, new Map()));
export const plus = (a: Term, b: Term | number): Term => tidy(apply("add", a, typeof b === "number" ? whole(b) : b));
export const minus = (a: Term, b: Term): Term => tidy(apply("sub", a, b));
export const times = (a: Term, b: Term): Term => tidy(apply("mul", a, b));

/** `a / b`, where the form of `a` shows that to be whole. */
export function exactQuotient(a: Term, b: Term): Term | undefined {
  const [parts, divisor] = [[...collect(a, 1n, new Map()).values()], integerOf(b)];
  const quotients = parts.map(({ part, coefficient }): Term | undefined => {
    if (coefficient === 0n) return whole(0);
    if (divisor !== undefined)
      return divisor !== 0n && coefficient % divisor === 0n ? times(whole(coefficient / divisor), part) : undefined;
    const factors = part.kind === "apply" && part.op === "mul" ? part.operands : [part, ONE];
    const at = factors.findIndex((factor) => keyOf(factor) === keyOf(b));
    return at < 0 ? undefined : times(whole(coefficient), factors[1 - at]);
  });
  return quotients.every((each) => each !== undefined) ? quotients.reduce((x, y) => plus(x, y)) : undefined;
}

export const quotient = (a: Term, b: Term): Term => exactQuotient(a, b) ?? apply("floordiv", a, b);

/** The term as `slope * name + rest`, where neither part has that index. */
export function affineIn(term: Term, name: string): { slope: Term; rest: Term } | undefined {
  if (!freeIn(term).has(name)) return { slope: whole(0), rest: term };
  if (term.kind === "index") return { slope: ONE, rest: whole(0) };
  if (term.kind !== "apply" || !["add", "sub", "neg", "mul"].includes(term.op)) return undefined;
  const parts = term.operands.map((operand) => affineIn(operand, name));
  if (!parts.every((part) => part !== undefined)) return undefined;
  const both = (side: "slope" | "rest"): Term => tidy(apply(term.op, ...parts.map((part) => part[side])));
  if (term.op !== "mul") return { slope: both("slope"), rest: both("rest") };
  const fixed = parts.findIndex(({ slope }) => isLiteral(slope, 0));
  return fixed < 0 ? undefined : { slope: times(parts[1 - fixed].slope, parts[fixed].rest), rest: both("rest") };
}

/** A bound on the term as one loop runs, from above or below. `isNatural` says that a term is never negative. */
export function extreme(term: Term, over: Loop, upper: boolean, isNatural: (term: Term) => boolean): Term | undefined {
  const bound = (part: Term, above: boolean): Term | undefined => {
    if (!freeIn(part).has(over.index)) return part;
    if (part.kind === "index") return above ? plus(over.stop, -1) : over.start;
    if (part.kind !== "apply") return undefined;
    const { op, operands } = part;
    const rises = (at: number): boolean | undefined => {
      if (!freeIn(operands[at]).has(over.index) || op === "add" || op === "min" || op === "max") return true;
      if (op === "sub" || op === "neg") return op === "sub" && at === 0;
      const other = operands[1 - at];
      if ((op !== "mul" && (op !== "floordiv" || at === 1)) || freeIn(other).has(over.index)) return undefined;
      return (integerOf(other) ?? 0n) < 0n ? false : isNatural(other) || undefined;
    };
    const ends = operands.map((operand, at) =>
      rises(at) === undefined ? undefined : bound(operand, above === rises(at)),
    );
    return ends.every((end) => end !== undefined) ? tidy(apply(op, ...ends)) : undefined;
  };
  return bound(tidy(term), upper);
}
