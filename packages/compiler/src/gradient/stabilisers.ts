/**
 * Finds the maxima that only keep numbers in range. No result changes with one, so no gradient flows through it.
 *
 *   w[n] = exp(s[n] - top);  y[n] = w[n] / sum(w[j] for j)
 *
 * Adding δ to `top` multiplies each `w`, and so their sum, by exp(-δ), which leaves `y` as it was.
 */

import type { Term } from "@einkorn/spec";
import { groupBy, keyOf } from "./print.ts";
import { namesIn, type Program } from "./program.ts";
import { apply, contains, index, indicesOf, isFloat, mentions, pairing, read, substitute } from "./terms.ts";

/** A sum of multiples of δ is added to a value, or its exponential multiplies the value. With no parts, nothing changes. */
interface Change {
  readonly kind: "adds" | "scales";
  readonly parts: readonly { readonly term: Term; readonly coefficient: number }[];
}

const NONE: Change = { kind: "adds", parts: [] };
/** Constants such as log2(e) are written with a few digits. */
const ROUNDING = 1e-6;
const MOST_CANDIDATES = 64;

const isNone = (change?: Change): boolean => change?.parts.length === 0;

function scaled(change: Change, by: number, kind = change.kind): Change {
  return { kind, parts: change.parts.map(({ term, coefficient }) => ({ term, coefficient: coefficient * by })) };
}

function asKind(change: Change | undefined, kind: Change["kind"]): Change | undefined {
  return change && (isNone(change) || change.kind === kind) ? { ...change, kind } : undefined;
}

function combined(
  kind: Change["kind"],
  a: Change | undefined,
  b: Change | undefined,
  sign: number,
): Change | undefined {
  const [first, second] = [asKind(a, kind), asKind(b, kind)];
  if (!first || !second) return undefined;
  const parts = groupBy([...first.parts, ...scaled(second, sign).parts], ({ term }) => keyOf(term)).flatMap((group) => {
    const coefficient = group.reduce((total, part) => total + part.coefficient, 0);
    return Math.abs(coefficient) > ROUNDING * Math.abs(group[0].coefficient) ? { ...group[0], coefficient } : [];
  });
  return { kind, parts };
}

const agreed = (a?: Change, b?: Change): Change | undefined =>
  a && isNone(combined(a.kind, a, b, -1)) ? a : undefined;

/** What is added to a value, once that is multiplied or divided by one that does not change. */
function timesFixed(change: Change | undefined, op: "mul" | "div", by: Term): Change | undefined {
  if (change?.kind !== "adds") return undefined;
  if (by.kind === "literal") return scaled(change, Number(by.value) ** (op === "mul" ? 1 : -1));
  return { ...change, parts: change.parts.map((part) => ({ ...part, term: apply(op, part.term, by) })) };
}

function ofApplication({ op, operands }: Term & { kind: "apply" }, [a, b]: (Change | undefined)[]): Change | undefined {
  const through = (from: Change["kind"], by: number, to: Change["kind"]): Change | undefined =>
    a?.kind === from ? scaled(a, by, to) : undefined;
  switch (op) {
    case "add":
    case "sub":
      return combined("adds", a, b, op === "add" ? 1 : -1) ?? asKind(agreed(a, b), "scales");
    case "mul":
    case "div":
      return (
        combined("scales", a, b, op === "mul" ? 1 : -1) ??
        (isNone(b)
          ? timesFixed(a, op, operands[1])
          : op === "mul" && isNone(a)
            ? timesFixed(b, op, operands[0])
            : undefined)
      );
    case "neg":
      return through("adds", -1, "adds") ?? a;
    case "min":
    case "max":
      return agreed(a, b);
    case "exp":
    case "exp2":
      return through("adds", op === "exp" ? 1 : Math.LN2, "scales");
    case "log":
    case "log2":
      return through("scales", op === "log" ? 1 : Math.LOG2E, "adds");
    case "abs":
    case "sqrt":
    case "rsqrt":
      return through("scales", { abs: 1, sqrt: 0.5, rsqrt: -0.5 }[op], "scales");
    case "powi":
      return operands[1].kind === "literal" ? through("scales", Number(operands[1].value), "scales") : undefined;
    default:
      return undefined;
  }
}

/** Whether no result changes when each element of `candidate` is changed by a δ of its own. */
function isIdle(
  program: Program,
  order: ReturnType<Program["ordered"]>,
  candidate: string,
  kind: Change["kind"],
): boolean {
  const changes = new Map<string, Change | undefined>();
  const changeOf = (term: Term): Change | undefined => {
    if (!isFloat(term)) return NONE;
    switch (term.kind) {
      case "read": {
        const change = changes.has(term.name) ? changes.get(term.name) : NONE;
        const at = pairing(program.definitions.get(term.name)?.indices ?? [], term.indices);
        return (
          change && { ...change, parts: change.parts.map((part) => ({ ...part, term: substitute(part.term, at) })) }
        );
      }
      case "convert":
        return changeOf(term.operand);
      case "apply": {
        const operands = term.operands.map(changeOf);
        return operands.every(isNone) ? NONE : ofApplication(term, operands);
      }
      case "select": {
        const arms = [term.ifTrue, term.ifFalse];
        const [a, b] = arms.map(changeOf);
        const absorbs = (arm: Term, change?: Change): boolean =>
          arm.kind === "literal" && Math.abs(Number(arm.value)) === (change?.kind === "adds" ? Infinity : 0);
        return absorbs(arms[1], a) ? a : absorbs(arms[0], b) ? b : agreed(a, b);
      }
      case "reduce": {
        const change = changeOf(term.body);
        const varies = change?.parts.some((part) => mentions(part.term, indicesOf(term.clauses)));
        const passes = term.op === "max" || term.op === "min" || (term.op === "sum" && change?.kind === "scales");
        return isNone(change) || (passes && !varies) ? change : undefined;
      }
      default:
        return NONE;
    }
  };
  for (const { nodes, cyclic } of order) {
    const [name] = nodes;
    const definition = program.definitions.get(name);
    if (definition && name === candidate) {
      changes.set(name, { kind, parts: [{ term: read("δ", "f32", definition.indices.map(index)), coefficient: 1 }] });
    } else if (definition && !cyclic && program.writesTo(name).length === 0)
      changes.set(name, changeOf(definition.value));
    else if (!nodes.flatMap((node) => program.termsOf(node)).every((term) => isNone(changeOf(term))))
      for (const node of nodes) changes.set(node, undefined);
  }
  return program.withRole("output").every(({ name }) => !changes.has(name) || isNone(changes.get(name)));
}

export function findStabilisers(program: Program): Set<string> {
  const order = program.ordered(program.withRole("output").map(({ name }) => name));
  const isExtreme = (term: Term): boolean =>
    (term.kind === "reduce" || term.kind === "apply") && (term.op === "max" || term.op === "min") && isFloat(term);
  const candidates: string[] = [];
  for (const { nodes, cyclic } of order) {
    const definition = program.definitions.get(nodes[0]);
    if (!definition || cyclic || program.writesTo(definition.name).length > 0) continue;
    const follows = (name: string): boolean =>
      candidates.includes(name) && program.definitions.get(name)?.indices.length === definition.indices.length;
    if (contains(definition.value, isExtreme) || namesIn([definition.value]).some(follows)) candidates.push(nodes[0]);
  }
  return new Set(
    candidates
      .slice(0, MOST_CANDIDATES)
      .filter((name) => isIdle(program, order, name, "adds") || isIdle(program, order, name, "scales")),
  );
}
