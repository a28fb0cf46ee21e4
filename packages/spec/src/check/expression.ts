/** Gives an expression its type, and writes every promotion as a conversion. */

import type { ValueType } from "../dtype.ts";
import type { Clause, Primitive, Term } from "../operator.ts";
import { type ClauseSyntax, type Comparator, type Expression, type Syntax, updatedName } from "../syntax/ast.ts";
import { describeBadName } from "./declarations.ts";
import { checkArgsort, checkFunction } from "./functions.ts";
import {
  apply,
  closed,
  isFloat,
  literal,
  PLACEHOLDER,
  promoted,
  select,
  settled,
  type Typed,
  unify,
} from "./promotion.ts";
import type { Position, Scope } from "./scope.ts";

const ARITHMETIC = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "//": "floordiv",
  "%": "mod",
  "**": "pow",
} as const;
const BITWISE = { "&": "bitand", "|": "bitor", "^": "bitxor", "<<": "shl", ">>": "shr" } as const;
const COMPARISONS: Record<Comparator, Primitive> = {
  "<": "lt",
  ">": "lt",
  "<=": "le",
  ">=": "le",
  "==": "eq",
  "!=": "ne",
};
const FOLDED: Partial<Record<Primitive, (a: number, b: number) => number>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
};

/** `op` on `values`, after they are brought to one type that is `least` or wider. */
export function operate(op: Primitive, least: ValueType, ...values: Typed[]): Typed {
  const { terms, type, open } = unify(values, least);
  const [a, b] = terms;
  const fold = FOLDED[op];
  if (fold && open && type === "f64" && a.kind === "literal" && b.kind === "literal") {
    return { term: literal(fold(Number(a.value), Number(b.value))), open };
  }
  return { term: apply(op, type, ...terms), open };
}

export function checkCondition(scope: Scope, node: Expression, position: Position): Term {
  return promoted(checkExpression(scope, node, position), "bool");
}

/** `what` names the place, such as "A subscript". */
export function checkInteger(scope: Scope, node: Expression, position: Position, what: string): Term {
  const value = checkExpression(scope, node, position);
  if (!isFloat(value.term.type)) return promoted(value, "i64");
  const remedy = node.kind === "binary" && node.op === "/" ? "Divide with `//`." : "Convert it with `i64(…)`.";
  return scope.refuse(node.at, `${what} must be an integer, but this is a float. ${remedy}`).term;
}

export function checkSubscripts(scope: Scope, nodes: readonly Expression[], { indices }: Position): Term[] {
  return nodes.map((node) => {
    const term = { ...checkInteger(scope, node, { indices, inSubscript: true }, "A subscript") };
    scope.spans.set(term, node.at);
    return term;
  });
}

function checkRange(scope: Scope, index: string, range: Expression, position: Position): Clause {
  const isRange = range.kind === "call" && range.callee.name === "range" && range.keywords.length === 0;
  const args = isRange ? range.args : [];
  if (args.length < 1 || args.length > 3) {
    scope.refuse(range.at, "An index runs over `range(end)`, `range(start, end)` or `range(start, end, step)`.");
  }
  const bounds = args.slice(0, 2).map((bound) => checkInteger(scope, bound, position, "The bound of a range"));
  const written = args.at(2);
  const step = written?.kind === "integer" && written.value < 2n ** 63n ? written.value : 0n;
  if (written && step <= 0n)
    scope.refuse(written.at, "The step of a range must be a positive whole number, written as a literal.");
  const start = bounds.length === 2 ? bounds[0] : literal(0n);
  return { kind: "for", index, start, stop: bounds.at(-1) ?? PLACEHOLDER.term, step: step || 1n };
}

/** The clauses of a generator, and the position inside them. */
export function checkClauses(scope: Scope, nodes: readonly ClauseSyntax[], outer: Position): [Clause[], Position] {
  let position: Position = { indices: outer.indices };
  const clauses = nodes.map((node): Clause => {
    if (node.kind === "if") return { kind: "if", condition: checkCondition(scope, node.condition, position) };
    const fault = describeBadName(node.index.name);
    if (fault) scope.refuse(node.index.at, fault);
    const clause = checkRange(scope, node.index.name, node.range, position);
    position = { indices: [...position.indices, node.index.name] };
    return clause;
  });
  return [clauses, position];
}

function checkUnary(scope: Scope, { op, operand, at }: Syntax<"unary">, position: Position): Typed {
  if (op === "not") return closed(apply("not", "bool", checkCondition(scope, operand, position)));
  const value = checkExpression(scope, operand, position);
  if (op === "~") {
    if (value.term.type === "bool")
      return scope.refuse(at, "`~` flips the bits of an integer. For a bool, write `not`.");
    if (isFloat(value.term.type)) return scope.refuse(at, "`~` takes an integer, but this is a float.");
    return operate("bitnot", "i64", value);
  }
  const { terms, open } = unify([value], "i64");
  const [term] = terms;
  if (op === "+") return { term, open };
  if (term.kind !== "literal") return operate("neg", "i64", value);
  const negated = typeof term.value === "bigint" ? BigInt.asIntN(64, -term.value) : -term.value;
  return { term: { ...term, value: negated }, open };
}

function checkPower(base: Typed, exponent: Typed, written: Expression): Typed {
  const isLiteral = written.kind === "integer" || written.kind === "float";
  if (!isLiteral || !Number.isSafeInteger(Number(written.value))) return operate("pow", "f32", base, exponent);
  const { terms, type, open } = unify([base, exponent], "i64");
  return { term: apply("powi", type, terms[0], literal(BigInt(written.value))), open };
}

function checkBinary(scope: Scope, { op, left, right }: Syntax<"binary">, position: Position): Typed {
  const [a, b] = [checkExpression(scope, left, position), checkExpression(scope, right, position)];
  switch (op) {
    case "and":
      return closed(select(promoted(a, "bool"), promoted(b, "bool"), literal(false)));
    case "or":
      return closed(select(promoted(a, "bool"), literal(true), promoted(b, "bool")));
    case "**":
      return checkPower(a, b, right);
    case "&":
    case "|":
    case "^":
    case "<<":
    case ">>": {
      if (!isFloat(a.term.type) && !isFloat(b.term.type)) return operate(BITWISE[op], "i64", a, b);
      const hint = {
        "^": " A power is written `**`.",
        "&": " For conditions, write `and`.",
        "|": " For conditions, write `or`.",
      };
      const message = `\`${op}\` takes integers, but this is a float.${hint[op as keyof typeof hint] ?? ""}`;
      return scope.refuse(isFloat(a.term.type) ? left.at : right.at, message);
    }
    default:
      return operate(ARITHMETIC[op], op === "/" ? "f32" : "i64", a, b);
  }
}

function checkComparison(scope: Scope, { ops, operands }: Syntax<"compare">, position: Position): Typed {
  const values = operands.map((operand) => checkExpression(scope, operand, position));
  const links = ops.map((op, index) => {
    const { terms, open } = unify(values.slice(index, index + 2), op === "==" || op === "!=" ? "bool" : "i64");
    const pair = terms.map((term) => settled({ term, open }));
    return apply(COMPARISONS[op], "bool", ...(op.startsWith(">") ? pair.reverse() : pair));
  });
  return closed(links.reduce((earlier, link) => select(earlier, link, literal(false))));
}

function checkSubscript(scope: Scope, node: Syntax<"subscript">, position: Position): Typed {
  const { target, indices } = node;
  if (target.kind === "call" && target.callee.name === "argsort") return checkArgsort(scope, target, indices, position);
  const name = target.kind === "name" ? target : updatedName(target);
  if (name) return scope.resolve(name, checkSubscripts(scope, indices, position), name !== target, position);
  const { name: called } = (target as Syntax<"call">).callee;
  return scope.refuse(node.at, `\`${called}(…)\` takes no subscripts. Functions work on elements: \`exp(x[i])\`.`);
}

export function checkExpression(scope: Scope, node: Expression, position: Position): Typed {
  switch (node.kind) {
    case "integer":
      if (node.value < 2n ** 64n) return { term: literal(BigInt.asIntN(64, node.value)), open: true };
      return scope.refuse(node.at, "This integer does not fit in 64 bits. Write it as a float, such as `1e20`.");
    case "float":
      return { term: literal(node.value), open: true };
    case "name":
      return scope.resolve(node, [], false, position);
    case "unary":
      return checkUnary(scope, node, position);
    case "binary":
      return checkBinary(scope, node, position);
    case "compare":
      return checkComparison(scope, node, position);
    case "conditional": {
      const arms = [checkExpression(scope, node.ifTrue, position), checkExpression(scope, node.ifFalse, position)];
      const { terms, open } = unify(arms, "bool");
      return { term: select(checkCondition(scope, node.condition, position), terms[0], terms[1]), open };
    }
    case "subscript":
      return checkSubscript(scope, node, position);
    case "call":
      return checkFunction(scope, node, position);
    case "generator":
      return scope.refuse(node.at, "A generator stands only in a reduction, or as the whole right side of a write.");
    case "tuple":
      return scope.refuse(node.at, "There are no tuples. Give each value a definition of its own.");
  }
}
