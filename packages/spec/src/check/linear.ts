/** Bounds on integer linear expressions, by Fourier-Motzkin elimination. Past a budget it drops facts, which is sound. */

export interface Linear {
  readonly factors: ReadonlyMap<number, bigint>;
  readonly constant: bigint;
}

/** A `Linear` states that its value is 0 or more. */
export type Formula = Linear | { readonly all: readonly Formula[] } | { readonly any: readonly Formula[] };

/** `-Infinity` where the facts contradict each other, and `Infinity` where they give no bound. */
export type Bound = bigint | number;

const MOST_CONSTRAINTS = 120;
const MOST_CASES = 64;
const GOAL = -1;

export function constant(value: bigint): Linear {
  return { factors: new Map(), constant: value };
}

export function variable(id: number): Linear {
  return { factors: new Map([[id, 1n]]), constant: 0n };
}

/** `a + scale * b`. */
export function plus(a: Linear, b: Linear, scale = 1n): Linear {
  const factors = new Map(a.factors);
  for (const [id, factor] of b.factors) {
    const sum = (factors.get(id) ?? 0n) + scale * factor;
    if (sum === 0n) factors.delete(id);
    else factors.set(id, sum);
  }
  return { factors, constant: a.constant + scale * b.constant };
}

export function scaled(a: Linear, scale: bigint): Linear {
  return plus(constant(0n), a, scale);
}

export function atMost(a: Linear, b: Linear): Linear {
  return plus(b, a, -1n);
}

export function below(a: Linear, b: Linear): Linear {
  return plus(atMost(a, b), constant(-1n));
}

export function equal(a: Linear, b: Linear): Formula {
  return { all: [atMost(a, b), atMost(b, a)] };
}

export function factorsKey({ factors }: Linear): string {
  return [...factors].sort(([a], [b]) => a - b).join(" ");
}

function gcd(a: bigint, b: bigint): bigint {
  return b === 0n ? (a < 0n ? -a : a) : gcd(b, a % b);
}

/** Divides by the common factor, rounding the constant down as whole numbers allow. */
function tightened(fact: Linear): Linear {
  const divisor = [...fact.factors.values()].reduce(gcd, 0n);
  if (divisor <= 1n) return fact;
  const remainder = ((fact.constant % divisor) + divisor) % divisor;
  const factors = new Map(Array.from(fact.factors, ([id, factor]) => [id, factor / divisor]));
  return { factors, constant: (fact.constant - remainder) / divisor };
}

function strongest(facts: readonly Linear[]): Linear[] {
  const byFactors = new Map<string, Linear>();
  for (const fact of facts.map(tightened)) {
    const key = factorsKey(fact);
    const earlier = byFactors.get(key);
    if (!earlier || fact.constant < earlier.constant) byFactors.set(key, fact);
  }
  return [...byFactors.values()].sort((a, b) => a.factors.size - b.factors.size).slice(0, MOST_CONSTRAINTS);
}

function cheapestVariable(facts: readonly Linear[]): number | undefined {
  const counts = new Map<number, [number, number]>();
  for (const [id, factor] of facts.flatMap(({ factors }) => [...factors])) {
    const count = counts.get(id) ?? [0, 0];
    count[factor > 0n ? 0 : 1]++;
    if (id !== GOAL) counts.set(id, count);
  }
  return [...counts].sort(([, a], [, b]) => a[0] * a[1] - b[0] * b[1]).at(0)?.[0];
}

function boundOfGoal(start: readonly Linear[]): Bound {
  let facts = strongest(start);
  for (let id = cheapestVariable(facts); id !== undefined; id = cheapestVariable(facts)) {
    const factorOf = (fact: Linear): bigint => fact.factors.get(id) ?? 0n;
    const uppers = facts.filter((fact) => factorOf(fact) < 0n);
    const combined = facts
      .filter((fact) => factorOf(fact) > 0n)
      .flatMap((lower) => uppers.map((upper) => plus(scaled(lower, -factorOf(upper)), upper, factorOf(lower))));
    facts = strongest([...facts.filter((fact) => factorOf(fact) === 0n), ...combined]);
  }
  if (facts.some((fact) => fact.factors.size === 0 && fact.constant < 0n)) return -Infinity;
  return facts.find((fact) => fact.factors.size > 0)?.constant ?? Infinity;
}

function boundOverCases(known: readonly Linear[], formulas: readonly Formula[], cases: number): Bound {
  const facts = [...known];
  const choices: (readonly Formula[])[] = [];
  const collect = (formula: Formula): void => {
    if ("all" in formula) formula.all.forEach(collect);
    else if ("any" in formula) choices.push(formula.any);
    else facts.push(formula);
  };
  formulas.forEach(collect);
  const bound = boundOfGoal(facts);
  const [first, ...others] = choices;
  if (!first || bound === -Infinity || first.length > cases) return bound;
  const rest = others.map((any) => ({ any }));
  let highest: Bound = -Infinity;
  for (const choice of first) {
    const inCase = boundOverCases(facts, [choice, ...rest], cases / first.length);
    if (inCase > highest) highest = inCase;
  }
  return highest;
}

/** A number that `value` cannot exceed where all the `facts` hold. */
export function upperBound(value: Linear, facts: readonly Formula[]): Bound {
  return boundOverCases([atMost(variable(GOAL), value)], facts, MOST_CASES);
}
