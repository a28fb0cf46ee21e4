/**
 * Copies the statements of each callee into the caller, under names of their own.
 *
 *   y = scaled(x, by=2)   →   scaled_by = 2.0;  y[m, n] = x[m, n] * scaled_by
 */

import { type Call, DTYPES, mapSubterms, type TensorDeclaration, type Term } from "@einkorn/spec";
import { minus, plus, quotient, times } from "./integers.ts";
import { same } from "./print.ts";
import { GradientRefusal, Program } from "./program.ts";
import { apply, index, mapClause, read, whole } from "./terms.ts";

/** How many of the caller's axes the first axis of the callee's tensor stands for. */
const leadingAxes = (outer: TensorDeclaration, inner: TensorDeclaration): number =>
  outer.shape.length - inner.shape.length + 1;

function mergedShape(outer: TensorDeclaration, inner: TensorDeclaration): readonly Term[] {
  const count = leadingAxes(outer, inner);
  return count === 1 ? outer.shape : [outer.shape.slice(0, count).reduce(times, whole(1)), ...outer.shape.slice(count)];
}

function splitSubscripts(outer: TensorDeclaration, inner: TensorDeclaration, at: readonly Term[]): readonly Term[] {
  const count = leadingAxes(outer, inner);
  if (count === 1) return at;
  const leading: Term[] = [];
  let rest = at[0];
  for (let axis = count - 1; axis >= 0; axis--) {
    leading.unshift(axis === 0 ? rest : apply("mod", rest, outer.shape[axis]));
    rest = apply("floordiv", rest, outer.shape[axis]);
  }
  return [...leading, ...at.slice(1)];
}

/** Defines the caller's tensor as the callee's, whose starred axis stands for several. */
function defineReshaped(program: Program, outer: TensorDeclaration, inner: TensorDeclaration, name: string): void {
  const indices = outer.shape.map((_, axis) => `i${axis}`);
  const [count, at] = [leadingAxes(outer, inner), indices.map(index)];
  const flat = at.slice(0, count).reduce((total, each, axis) => plus(times(total, outer.shape[axis]), each), whole(0));
  program.set(outer.name, indices, read(name, DTYPES[inner.dtype].widened, [flat, ...at.slice(count)]));
}

function inlineCall(program: Program, call: Call): void {
  const callee = withoutCalls(call.callee);
  const prefix = call.callee.name;
  if (callee.withRole("inout").length > 0) throw new GradientRefusal(`it calls ${prefix}, which works in place`);
  const outer = (name: string): TensorDeclaration => program.tensors.get(name) as TensorDeclaration;
  const inner = (name: string): TensorDeclaration => callee.tensors.get(name) as TensorDeclaration;
  const results = new Map(callee.withRole("output").map(({ name }, at) => [name, outer(call.results[at])]));

  const names = new Map<string, string>();
  for (const [name, result] of results) if (leadingAxes(result, inner(name)) === 1) names.set(name, result.name);
  const renamed = (name: string): string =>
    names.get(name) ?? (names.set(name, program.fresh(`${prefix}_${name}`)).get(name) as string);
  const sizes = new Map(
    call.callee.sizes.map(({ name, tensor, axis, scale, offset }) => {
      const extent = mergedShape(outer(call.tensors.get(tensor)?.name as string), inner(tensor))[axis];
      return [name, quotient(minus(extent, whole(offset)), whole(scale))];
    }),
  );
  const translate = (term: Term): Term => {
    if (term.kind === "size") return sizes.get(term.name) as Term;
    if (term.kind === "param") return read(renamed(term.name), term.type, []);
    if (term.kind !== "read") return mapSubterms(term, translate);
    const [tensor, given] = [callee.tensors.get(term.name), call.tensors.get(term.name)];
    const indices = term.indices.map(translate);
    if (tensor?.role !== "input") return { ...term, name: renamed(term.name), indices };
    if (!given) return { kind: "literal", type: term.type, value: tensor.fallback ?? 0 };
    return { ...term, ...given, indices: splitSubscripts(outer(given.name), tensor, indices) };
  };

  for (const { name, dtype, fallback } of call.callee.params) {
    const operand = call.params.get(name) ?? translate(fallback as Term);
    const isBare = operand.kind === "literal" && DTYPES[dtype].kind === "float";
    program.set(renamed(name), [], isBare ? { kind: "convert", type: operand.type, to: dtype, operand } : operand);
  }
  const require = (condition: Term): void => void program.requires.push({ ...call, condition });
  for (const { condition } of callee.requires) require(translate(condition));
  for (const tensor of callee.tensors.values()) {
    const shape = tensor.shape.map(translate);
    const given = call.tensors.get(tensor.name);
    const passed = results.get(tensor.name) ?? (given && outer(given.name));
    for (const [axis, size] of passed ? mergedShape(passed, tensor).entries() : [])
      if (!same(minus(size, shape[axis]), whole(0))) require(apply("eq", size, shape[axis]));
    if (tensor.role === "input" || renamed(tensor.name) === passed?.name) continue;
    program.declare(renamed(tensor.name), "local", tensor.dtype, { shape });
    if (passed) defineReshaped(program, passed, tensor, renamed(tensor.name));
  }
  for (const { name, indices, value } of callee.definitions.values())
    program.set(renamed(name), indices, translate(value));
  for (const write of callee.writes) {
    const clauses = write.clauses.map((clause) => mapClause(clause, translate));
    const [indices, value] = [write.indices.map(translate), translate(write.value)];
    program.writes.push({ ...write, target: renamed(write.target), clauses, indices, value });
  }
}

export function withoutCalls(operator: Call["callee"]): Program {
  const program = new Program(operator);
  for (const call of operator.calls) inlineCall(program, call);
  return program;
}
