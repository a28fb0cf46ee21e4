/** An operator with numbers for its sizes and params, in which shapes and scalar terms have values. */

import {
  type Call,
  evaluateScalar,
  type Operator,
  resolveShapes,
  type Scalar,
  subterms,
  type TensorDeclaration,
  type Term,
} from "@einkorn/spec";
import { declarationOf } from "./terms.ts";

export type Sizes = Readonly<Record<string, number>>;
export type Params = Readonly<Record<string, Scalar>>;

export interface Scope {
  readonly operator: Operator;
  readonly sizes: Sizes;
  readonly params: Params;
}

/** Fills in the params' defaults. Throws an `ArgumentError` where a call would refuse the sizes. */
export function checkedScope(operator: Operator, sizes: Sizes, params: Params): Scope {
  return { operator, sizes, params: resolveShapes(operator, { sizes, params }).params };
}

export function scalarOf({ operator, sizes, params }: Scope, term: Term, column = 0): Scalar {
  return evaluateScalar(operator, term, { sizes, params, indices: { column } });
}

export function numberOf(scope: Scope, term: Term, column = 0): number {
  return Number(scalarOf(scope, term, column));
}

/** The shape as the statements see it, with one axis for a starred size. */
export function flatShape(scope: Scope, tensor: TensorDeclaration): number[] {
  return tensor.shape.map((size) => numberOf(scope, size));
}

const verdicts = new WeakMap<Term, boolean>();

/** Whether sizes and params alone fix the term's value. */
export function isStatic(operator: Operator, term: Term): boolean {
  let verdict = verdicts.get(term);
  if (verdict === undefined) {
    if (term.kind === "read") {
      const definition = declarationOf(operator, term.name) ? undefined : operator.definitions.get(term.name);
      verdict = definition?.indices.length === 0 && isStatic(operator, definition.value);
    } else {
      const varies = term.kind === "index" || term.kind === "reduce" || term.kind === "argsort";
      verdict = !varies && subterms(term).every((child) => isStatic(operator, child));
    }
    verdicts.set(term, verdict);
  }
  return verdict;
}

/** The sizes and params that a call gives its callee. */
export function calleeScope(scope: Scope, call: Call): Scope {
  const sizes = call.callee.sizes.map(({ name, tensor, axis, scale, offset }): [string, number] => {
    const given = declarationOf(scope.operator, call.tensors.get(tensor)?.name ?? "");
    const shape = given ? flatShape(scope, given) : [];
    const declared = declarationOf(call.callee, tensor);
    const leading = declared?.star === undefined ? 0 : shape.length - declared.shape.length + 1;
    const flat =
      declared?.star === undefined
        ? shape
        : [shape.slice(0, leading).reduce((count, size) => count * size, 1), ...shape.slice(leading)];
    return [name, (flat[axis] - Number(offset)) / Number(scale)];
  });
  const params = [...call.params].map(([name, term]) => [name, scalarOf(scope, term)]);
  return checkedScope(call.callee, Object.fromEntries(sizes), Object.fromEntries(params));
}
