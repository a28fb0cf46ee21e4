/** Comparisons, connectives and `select`, simplified as they are built. */

import { intervalOf } from "./interval.ts";
import { bool, type Expr, int, isConstant, isOp, type Load, raw } from "./node.ts";
import { fromPolynomial, minus, negated, number, type Polynomial, polynomialOf } from "./polynomial.ts";
import { isPositive, provesAtMost, provesNonNegative, slackOf } from "./prove.ts";

/** Past this many terms, a condition is combined as it stands, so that building stays linear. */
const MOST_TERMS = 16;

function termsOf(expr: Expr, op: "and" | "or"): Expr[] {
  const terms: Expr[] = [];
  const pending = [expr];
  for (let next = pending.pop(); next; next = pending.pop()) {
    if (isOp(next, op) && terms.length + pending.length < MOST_TERMS) pending.push(next.args[1], next.args[0]);
    else if (!isConstant(next, op === "and")) terms.push(next);
  }
  return terms;
}

export const conjuncts = (expr: Expr): Expr[] => termsOf(expr, "and");
export const disjuncts = (expr: Expr): Expr[] => termsOf(expr, "or");

/** For an integer inequality, a polynomial that is at least 0 just where it holds. */
export function slackOfCondition(condition: Expr): Polynomial | undefined {
  if (!isOp(condition, "lt") && !isOp(condition, "le")) return undefined;
  return slackOf(condition.args[0], condition.args[1], condition.op === "lt" ? 1n : 0n);
}

function compare(op: "lt" | "le", a: Expr, b: Expr): Expr {
  if (a.kind === "constant" && b.kind === "constant") return bool(op === "lt" ? a.value < b.value : a.value <= b.value);
  if (a.type !== "i64") return raw(op, "bool", [a, b]);
  const gap = op === "lt" ? 1n : 0n;
  if (provesAtMost(a, b, gap)) return bool(true);
  if (provesAtMost(b, a, 1n - gap)) return bool(false);
  if (op === "lt" && isOp(a, "mod") && a.args[1] === b && intervalOf(b)[0] >= 0) return lt(int(0), b);
  if (op === "le" && isOp(b, "mod") && b.args[1] === a && intervalOf(a)[0] >= 0) return le(a, int(0));
  if (isOp(a, "abs") && !a.readsData) {
    return and(compare(op, a.args[0], b), compare(op, fromPolynomial(negated(polynomialOf(a.args[0]))), b));
  }
  return raw(op, "bool", [a, b]);
}

export const lt = (a: Expr, b: Expr): Expr => compare("lt", a, b);
export const le = (a: Expr, b: Expr): Expr => compare("le", a, b);

export function eq(a: Expr, b: Expr): Expr {
  if (a.kind === "constant" && b.kind === "constant") return bool(a.value === b.value);
  if (a.type === "bool") return b.kind === "constant" ? (b.value ? a : not(a)) : not(raw("xor", "bool", [a, b]));
  if (a.type === "i64" && provesAtMost(b, a)) return le(a, b);
  if (a.type === "i64" && provesAtMost(a, b)) return le(b, a);
  return raw("eq", "bool", [a, b]);
}

export function not(a: Expr): Expr {
  if (a.kind === "constant") return bool(!a.value);
  if (a.kind !== "apply") return raw("not", "bool", [a]);
  const [x, y] = a.args;
  if (a.op === "not") return x;
  if (a.op === "eq" || a.op === "ne") return raw(a.op === "eq" ? "ne" : "eq", "bool", a.args);
  if (a.op === "lt" && x.type === "i64") return le(y, x);
  if (a.op === "le" && x.type === "i64") return lt(y, x);
  if (a.op === "and" || a.op === "or") {
    const terms = termsOf(a, a.op);
    const flat = terms.length < MOST_TERMS && !terms.some((term) => isOp(term, "and") || isOp(term, "or"));
    if (flat) return terms.map(not).reduce((left, right) => raw(a.op === "and" ? "or" : "and", "bool", [left, right]));
  }
  return raw("not", "bool", [a]);
}

export const isNaNOf = (a: Expr): Expr => not(eq(a, a));

/** `condition`, simplified for where all the facts hold. */
export function given(facts: readonly Expr[], condition: Expr, depth = 3): Expr {
  if (facts.length === 0 || condition.kind === "constant") return condition;
  if (facts.includes(condition)) return bool(true);
  if (isOp(condition, "and") || isOp(condition, "or")) {
    if (depth === 0) return condition;
    const terms = termsOf(condition, condition.op);
    const simpler = terms.map((term) => given(facts, term, depth - 1));
    return simpler.every((term, at) => term === terms[at]) ? condition : connect(condition.op, simpler);
  }
  if (facts.includes(not(condition))) return bool(false);
  const slack = slackOfCondition(condition);
  for (const fact of slack ? facts : []) {
    const known = slackOfCondition(fact);
    if (!slack || !known) continue;
    if (provesNonNegative(minus(slack, known))) return bool(true);
    if (provesNonNegative(minus(minus(number(-1n), slack), known))) return bool(false);
  }
  return condition;
}

function connect(op: "and" | "or", operands: readonly Expr[]): Expr {
  const neutral = op === "and";
  let terms = [...new Set(operands.flatMap((operand) => termsOf(operand, op)))];
  if (terms.length > MOST_TERMS) terms = [...new Set(operands)];
  else {
    for (let at = terms.length - 1; at >= 0 && terms.length > 1; at--) {
      const others = terms.filter((_, other) => other !== at);
      terms[at] = given(neutral ? others : others.filter((other) => !isOp(other, "and")).map(not), terms[at]);
    }
  }
  if (terms.some((term) => isConstant(term, !neutral))) return bool(!neutral);
  const kept = terms.filter((term) => !isConstant(term, neutral));
  return kept.length === 0 ? bool(neutral) : kept.reduce((a, b) => raw(op, "bool", [a, b]));
}

export const and = (...operands: Expr[]): Expr => connect("and", operands);
export const or = (...operands: Expr[]): Expr => connect("or", operands);

/** The conditions for a subscript to be in range. */
export function withinAxis(subscript: Expr, size: Expr): Expr[] {
  if (isOp(subscript, "mod") && subscript.args[1] === size && isPositive(size, subscript.free)) return [];
  return [le(int(0), subscript), lt(subscript, size)].filter((side) => !isConstant(side, true));
}

const rangeConditions = (load: Load): Expr[] =>
  load.args.flatMap((subscript, axis) => (load.checked[axis] ? withinAxis(subscript, load.tensor.shape[axis]) : []));

export function select(condition: Expr, ifTrue: Expr, ifFalse: Expr): Expr {
  if (condition.kind === "constant") return condition.value ? ifTrue : ifFalse;
  if (ifTrue === ifFalse) return ifTrue;
  if (isOp(condition, "not")) return select(condition.args[0], ifFalse, ifTrue);
  if (ifTrue.type === "bool") {
    if (ifFalse.kind === "constant") return ifFalse.value ? or(not(condition), ifTrue) : and(condition, ifTrue);
    if (ifTrue.kind === "constant") return ifTrue.value ? or(condition, ifFalse) : and(not(condition), ifFalse);
    return or(and(condition, ifTrue), and(not(condition), ifFalse));
  }
  if (ifTrue.kind === "constant" && ifFalse.kind !== "constant" && !isOp(not(condition), "not")) {
    return select(not(condition), ifFalse, ifTrue);
  }
  if (isOp(ifTrue, "select") && ifTrue.args[0] === condition) return select(condition, ifTrue.args[1], ifFalse);
  if (ifTrue.kind === "load" && ifFalse.kind === "constant" && Object.is(Number(ifFalse.value), 0)) {
    // A load outside its tensor is 0 already.
    const inRange = rangeConditions(ifTrue);
    const rest = conjuncts(condition).filter((term) => !isConstant(given(inRange, term), true));
    if (rest.length < conjuncts(condition).length) return select(and(...rest), ifTrue, ifFalse);
  }
  return raw("select", ifTrue.type, [condition, ifTrue, ifFalse]);
}
