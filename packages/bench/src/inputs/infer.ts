/** Chooses how to draw each argument: by its sampler, or else by how the equations use it. */

import { DTYPES, integerRange, type Operator, type Spec, type TensorDeclaration, type Term } from "@einkorn/spec";
import { type Draw, drawOf, plainDraw } from "./draws.ts";
import { type IntegerUse, integerUses } from "./limits.ts";
import { calleeScope, flatShape, type Scope } from "./scope.ts";
import { allTerms, argumentTensors, declarationOf, isFloat, statementTerms } from "./terms.ts";

export type Sampling = Pick<Spec, "samplers" | "callees">;

const NEEDS_POSITIVE = new Set(["sqrt", "rsqrt", "log", "log2", "log1p", "lgamma", "pow"]);
const KEEPS_SIGN = new Set(["add", "mul", "div", "sqrt", "rsqrt", "min"]);
const DIVIDES = new Set(["div", "floordiv", "mod"]);

/** The range of an integer that no subscript bounds: small enough for values to repeat. */
const FREE_RANGE = 16;

/** The arguments whose sign decides whether a root, a logarithm or a quotient is defined. */
function positiveArguments(operator: Operator): Set<string> {
  const reached = new Set<string>();
  const follow = (term: Term): void => {
    if (term.kind === "read" && !reached.has(term.name)) {
      reached.add(term.name);
      const definition = operator.definitions.get(term.name);
      if (definition && declarationOf(operator, term.name)?.role !== "inout") follow(definition.value);
    } else if (term.kind === "apply" && KEEPS_SIGN.has(term.op)) term.operands.forEach(follow);
    else if (term.kind === "select") [term.ifTrue, term.ifFalse].forEach(follow);
    else if (term.kind === "convert") follow(term.operand);
    else if (term.kind === "reduce") follow(term.body);
  };
  for (const term of statementTerms(operator).flatMap(allTerms)) {
    if (term.kind !== "apply") continue;
    if (NEEDS_POSITIVE.has(term.op)) follow(term.operands[0]);
    if (DIVIDES.has(term.op)) follow(term.operands[1]);
  }
  return reached;
}

const positives = new WeakMap<Operator, Set<string>>();

function mustBePositive(operator: Operator, name: string): boolean {
  const names = positives.get(operator) ?? positiveArguments(operator);
  positives.set(operator, names);
  return names.has(name);
}

function usedAsSubscript({ dtype }: TensorDeclaration, use: IntegerUse): Draw {
  const limit = Math.min(Number.isFinite(use.limit) ? use.limit : FREE_RANGE, Number(integerRange(dtype)[1]) + 1);
  if (use.starts && use.stops) return plainDraw("offsets", limit - 1);
  return plainDraw(use.assigns ? "distinct" : "integers", 0, limit);
}

function usedAsValue(operator: Operator, { name, dtype }: TensorDeclaration): Draw {
  const positive = mustBePositive(operator, name);
  if (dtype === "bool") return plainDraw("integers", 0, 2);
  if (isFloat(dtype)) {
    if (positive) return plainDraw("uniform", 0.25, 1.25);
    // A factor below 1 keeps a recurrence from growing with its length.
    return operator.recurrences.length > 0 ? plainDraw("uniform", -0.5, 0.5) : plainDraw("normal", 0, 1);
  }
  const [lowest, highest] = integerRange(dtype).map(Number);
  const [low, high] = DTYPES[dtype].bytes === 1 ? [lowest, highest + 1] : [Math.max(lowest, -2), FREE_RANGE];
  return plainDraw("integers", positive ? 1 : low, high);
}

/** The draws that a sampler or a subscript decides, here or in a callee. */
function decidedDraws(scope: Scope, { samplers, callees }: Sampling): Map<string, Draw> {
  const tensors = argumentTensors(scope.operator);
  const draws = new Map<string, Draw>();
  const open = tensors.filter(({ name }) => !samplers.has(name));
  for (const call of open.length > 0 ? scope.operator.calls : []) {
    const passed = [...call.tensors].filter(([, given]) => open.some(({ name }) => name === given.name));
    const callee = callees.find(({ name }) => name === call.callee.name);
    if (passed.length === 0 || !callee) continue;
    const inner = decidedDraws(calleeScope(scope, call), callee);
    for (const [parameter, given] of passed) {
      const draw = inner.get(parameter);
      if (draw) draws.set(given.name, draw);
    }
  }
  const uses = open.some(({ dtype }) => !isFloat(dtype)) ? integerUses(scope) : undefined;
  for (const tensor of tensors) {
    const sampler = samplers.get(tensor.name);
    const use = isFloat(tensor.dtype) || tensor.dtype === "bool" ? undefined : uses?.get(tensor.name);
    if (sampler) draws.set(tensor.name, drawOf(scope, sampler, flatShape(scope, tensor)));
    else if (use) draws.set(tensor.name, usedAsSubscript(tensor, use));
  }
  return draws;
}

/** How to draw each input and inout. */
export function argumentDraws(scope: Scope, sampling: Sampling): [TensorDeclaration, Draw][] {
  const decided = decidedDraws(scope, sampling);
  return argumentTensors(scope.operator).map((tensor) => [
    tensor,
    decided.get(tensor.name) ?? usedAsValue(scope.operator, tensor),
  ]);
}
