/** Types the built-in functions, conversions and reductions. */

import { DTYPES } from "../dtype.ts";
import type { Clause, Reducer, Term } from "../operator.ts";
import { BOOLEANS, type CallSyntax, type Expression, type Syntax, updatedName } from "../syntax/ast.ts";
import { counted, suggestion } from "../wording.ts";
import { describeUnknownType } from "./declarations.ts";
import { checkClauses, checkExpression, checkInteger, operate } from "./expression.ts";
import { apply, closed, converted, PLACEHOLDER, promoted, settled, type Typed, unify } from "./promotion.ts";
import type { Position, Scope } from "./scope.ts";
import { FLOAT_FUNCTIONS, FUNCTION_NAMES, isFunctionName, REDUCERS, respelling } from "./vocabulary.ts";

function asNumber(value: Typed, least: "i64" | "f32"): Term {
  const { terms, open } = unify([value], least);
  return settled({ term: terms[0], open });
}

function checkGenerator(scope: Scope, name: string, node: Syntax<"generator">, position: Position): [Clause[], Typed] {
  const [clauses, inside] = checkClauses(scope, node.clauses, position);
  const second = node.clauses.filter((clause) => clause.kind === "for").at(1);
  if (second && name.startsWith("arg"))
    scope.refuse(second.index.at, `\`${name}\` gives one index, so it takes one \`for\`.`);
  return [clauses, checkExpression(scope, node.body, inside)];
}

function checkReduction(scope: Scope, op: Reducer, { args, at }: CallSyntax, position: Position): Typed {
  const [generator] = args;
  const takesValues = op === "max" || op === "min";
  if (takesValues && args.length > 1) {
    return args.map((arg) => checkExpression(scope, arg, position)).reduce((a, b) => operate(op, "i64", a, b));
  }
  if (args.length !== 1 || generator.kind !== "generator") {
    const other = takesValues ? ", or two or more values" : "";
    return scope.refuse(
      at,
      `\`${op}\` needs a \`for\` inside its brackets, as in \`${op}(x[i] for i in range(N))\`${other}.`,
    );
  }
  const [clauses, value] = checkGenerator(scope, op, generator, position);
  const body = op === "any" || op === "all" ? promoted(value, "bool") : asNumber(value, "i64");
  return closed({ kind: "reduce", type: op.startsWith("arg") ? "i64" : body.type, op, clauses, body });
}

export function checkArgsort(scope: Scope, call: CallSyntax, ranks: readonly Expression[], position: Position): Typed {
  const [generator] = call.args;
  if (call.args.length !== 1 || generator.kind !== "generator" || ranks.length !== 1) {
    return scope.refuse(call.at, "`argsort` takes a generator and one rank: `argsort(x[i] for i in range(N))[r]`.");
  }
  let descending = false;
  for (const { name, value } of call.keywords) {
    const flag = value.kind === "name" ? BOOLEANS.get(value.name) : undefined;
    if (name.name === "descending" && flag !== undefined) descending = flag;
    else scope.refuse(name.at, "The one option of `argsort` is `descending=true` or `descending=false`.");
  }
  const [clauses, value] = checkGenerator(scope, "argsort", generator, position);
  const rank = checkInteger(scope, ranks[0], { ...position, inSubscript: true }, "A rank");
  return closed({ kind: "argsort", type: "i64", clauses, body: asNumber(value, "i64"), descending, rank });
}

function checkBitcast(scope: Scope, [type, operand]: readonly Expression[], position: Position): Typed {
  if (type.kind !== "name") return scope.refuse(type.at, "`bitcast` takes a type first: `bitcast(f16, u16(x))`.");
  if (!scope.isType(type.name)) return scope.refuse(type.at, describeUnknownType(type.name, Object.keys(scope.types)));
  const to = scope.dtypeOf(type.name);
  const value = checkExpression(scope, operand, position);
  const from = value.stored;
  if (value === PLACEHOLDER) return value;
  if (from === undefined) {
    const sample = `u${DTYPES[to].bytes * 8}(…)`;
    return scope.refuse(
      operand.at,
      `\`bitcast\` needs the stored type of this value. Convert it first, as in \`${sample}\`.`,
    );
  }
  if (from === "bool" || to === "bool") return scope.refuse(type.at, "`bitcast` does not take `bool`. Use `u8`.");
  const [fromBits, toBits] = [DTYPES[from].bytes * 8, DTYPES[to].bytes * 8];
  if (fromBits !== toBits) {
    return scope.refuse(
      type.at,
      `\`bitcast\` keeps the width, but \`${from}\` has ${fromBits} bits and \`${to}\` has ${toBits}.`,
    );
  }
  return {
    term: { kind: "bitcast", type: DTYPES[to].widened, from, to, operand: value.term },
    open: false,
    stored: to,
  };
}

function describeUnknownFunction(scope: Scope, name: string): string {
  const { tensors, producers, library } = scope.outline;
  if (tensors.has(name) || producers.has(name)) return `\`${name}\` is read with square brackets: \`${name}[…]\`.`;
  const spelling = respelling(name);
  if (spelling) return `Unknown function \`${name}\`.${spelling}`;
  if (library.names().includes(name)) {
    return `\`${name}\` is an operator. Its call is a statement of its own, on whole tensors: \`y = ${name}(x)\`.`;
  }
  const known = [...FUNCTION_NAMES, ...Object.keys(DTYPES), ...library.names()];
  return `Unknown function \`${name}\`.${suggestion(name, known)}`;
}

export function checkFunction(scope: Scope, call: CallSyntax, position: Position): Typed {
  const { callee, args, keywords, at } = call;
  const { name } = callee;
  if (!isFunctionName(name) && !scope.isType(name))
    return scope.refuse(callee.at, describeUnknownFunction(scope, name));
  if (name === "argsort") return checkArgsort(scope, call, [], position);
  if (name === "range") return scope.refuse(at, "`range` stands only in a clause such as `for i in range(N)`.");
  const reducer = REDUCERS.find((candidate) => candidate === name);
  if (keywords.length > 0) {
    const hint = reducer ? ` The generator says what is reduced: \`${name}(x[m, n] for n in range(N))\`.` : "";
    return scope.refuse(keywords[0].name.at, `\`${name}\` takes no arguments by name.${hint}`);
  }
  if (reducer) return checkReduction(scope, reducer, call, position);
  if (name === "new") {
    const inout = updatedName(call);
    if (inout) return scope.resolve(inout, [], true, position);
    return scope.refuse(at, "`new` takes the bare name of an inout, with the subscripts after it: `new(x)[i]`.");
  }

  const arity = name === "bitcast" || name === "uniform" ? 2 : 1;
  if (args.length !== arity)
    return scope.refuse(at, `\`${name}\` takes ${counted(arity, "argument")}, not ${args.length}.`);
  if (name === "bitcast") return checkBitcast(scope, args, position);
  if (name === "uniform") {
    const operands = args.map((arg) => checkInteger(scope, arg, position, "An argument of `uniform`"));
    return closed(apply("uniform", "f32", ...operands));
  }
  const value = checkExpression(scope, args[0], position);
  if (name === "abs") return operate("abs", "i64", value);
  if (name === "isnan") return closed(apply("isnan", "bool", asNumber(value, "f32")));
  const floatFunction = FLOAT_FUNCTIONS.find((candidate) => candidate === name);
  if (floatFunction) return operate(floatFunction, "f32", value);
  const stored = scope.dtypeOf(name);
  return { term: converted(value, stored), open: false, stored };
}
