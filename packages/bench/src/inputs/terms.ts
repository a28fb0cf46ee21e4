/** Small questions about the terms of an operator. */

import {
  clauseTerms,
  DTYPES,
  type DType,
  type Operator,
  subterms,
  type TensorDeclaration,
  type Term,
} from "@einkorn/spec";

export function isFloat(dtype: DType): boolean {
  return DTYPES[dtype].kind === "float";
}

/** The term itself and everything within it. Definitions are not followed. */
export function allTerms(term: Term): Term[] {
  return [term, ...subterms(term).flatMap(allTerms)];
}

/** The terms of the statements that give `name` its value, or of all statements. */
export function statementTerms(operator: Operator, name?: string): Term[] {
  const definitions = [...operator.definitions.values()].filter((each) => name === undefined || each.name === name);
  const writes = operator.writes.filter((each) => name === undefined || each.target === name);
  return [
    ...definitions.map((definition) => definition.value),
    ...writes.flatMap((write) => [...clauseTerms(write.clauses), ...write.indices, write.value]),
  ];
}

export function declarationOf(operator: Operator, name: string): TensorDeclaration | undefined {
  return operator.tensors.find((tensor) => tensor.name === name);
}

/** The tensors that a caller passes. */
export function argumentTensors(operator: Operator): TensorDeclaration[] {
  return operator.tensors.filter(({ role }) => role === "input" || role === "inout");
}

/** The tensors that a call returns or updates. */
export function resultTensors(operator: Operator): TensorDeclaration[] {
  return operator.tensors.filter(({ role }) => role === "output" || role === "inout");
}
