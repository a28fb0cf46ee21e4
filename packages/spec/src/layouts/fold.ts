/**
 * Folds storage layouts into an operator's subscripts, which leaves an ordinary operator on the stored tensors.
 *
 *   b: (K,(32,?)):(32,(1,32*K))      b: T[N // 32, K, 32]
 *   … b[k, n] …                  →   … b[n // 32, k, n % 32] …
 *
 * A tensor that a definition or a call gives is a local under its own shape first, which the inliner then reads through.
 */

import { DTYPES } from "../dtype.ts";
import type { Call, Clause, Definition, Operator, Quoted, TensorDeclaration, Term, Write } from "../operator.ts";
import { mapSubterms } from "../terms.ts";
import { indexNames, indexTerm, whole } from "./integers.ts";
import type { StoredTensor } from "./stored-tensor.ts";

/** The operator with `change` applied to each of its outermost terms. */
export function mapOperatorTerms(operator: Operator, change: (term: Term) => Term): Operator {
  const inClause = (clause: Clause): Clause =>
    clause.kind === "for"
      ? { ...clause, start: change(clause.start), stop: change(clause.stop) }
      : { ...clause, condition: change(clause.condition) };
  return {
    ...operator,
    tensors: operator.tensors.map((tensor) => ({ ...tensor, shape: tensor.shape.map(change) })),
    params: operator.params.map((param) => (param.fallback ? { ...param, fallback: change(param.fallback) } : param)),
    requires: operator.requires.map((each) => ({ ...each, condition: change(each.condition) })),
    definitions: new Map(
      [...operator.definitions].map(([name, each]) => [name, { ...each, value: change(each.value) }]),
    ),
    writes: operator.writes.map((write) => ({
      ...write,
      clauses: write.clauses.map(inClause),
      indices: write.indices.map(change),
      value: change(write.value),
    })),
    calls: operator.calls.map((call) => ({
      ...call,
      params: new Map([...call.params].map(([name, term]) => [name, change(term)])),
    })),
  };
}

function freshName({ tensors, definitions, params, sizes }: Operator, wanted: string): string {
  const taken = [...tensors, ...definitions.values(), ...params, ...sizes].map(({ name }) => name);
  let name = wanted;
  while (taken.includes(name)) name += "_";
  return name;
}

/** `quoted` is the tensor's entry under `layouts`. */
export function foldLayout(given: Operator, stored: StoredTensor, quoted: Quoted): Operator {
  const { logical, declaration } = stored;
  const { name, role, dtype } = logical;
  const isComputed = given.definitions.has(name) || given.calls.some(({ results }) => results.includes(name));
  const [final, incoming] = [freshName(given, `${name}_values`), freshName(given, `${name}_incoming`)];
  const renamed = (each: string): string => (each === name && isComputed ? final : each);
  const isFinal = (updated: boolean): boolean => updated || role !== "inout";
  const read = (from: string, indices: readonly Term[], updated = false): Term => ({
    kind: "read",
    type: DTYPES[dtype].widened,
    name: from,
    indices,
    updated,
  });
  const fold = (outer: Term): Term => {
    const term = mapSubterms(outer, fold);
    if (term.kind !== "read" || term.name !== name) return term;
    return isComputed && isFinal(term.updated)
      ? read(final, term.indices)
      : read(name, stored.subscripts(term.indices), term.updated);
  };
  const operator = mapOperatorTerms(given, fold);

  const indices = indexNames(logical.shape.length);
  const own = indices.map(indexTerm);
  const locals = new Map<string, TensorDeclaration>();
  const definitions = new Map(
    [...operator.definitions.values()].map((each): [string, Definition] => [
      renamed(each.name),
      { ...each, name: renamed(each.name) },
    ]),
  );
  const declare = (local: string): void =>
    void locals.set(local, { ...logical, name: local, role: "local", fallback: undefined });
  const writes = operator.writes.map((write): Write => {
    if (write.target !== name) return write;
    return isComputed ? { ...write, target: final } : { ...write, indices: stored.subscripts(write.indices) };
  });
  const passed = (argument: { name: string; updated: boolean }): typeof argument => {
    if (argument.name !== name) return argument;
    const local = isFinal(argument.updated) ? final : incoming;
    declare(local);
    if (renamed(name) !== local)
      definitions.set(local, {
        name: local,
        indices,
        value: read(name, stored.subscripts(own), argument.updated),
        ...quoted,
      });
    return { name: local, updated: false };
  };
  const calls = operator.calls.map(
    (call): Call => ({
      ...call,
      tensors: new Map([...call.tensors].map(([formal, argument]) => [formal, passed(argument)])),
      results: call.results.map(renamed),
    }),
  );
  if (isComputed) {
    declare(final);
    const places = indexNames(declaration.shape.length);
    const element = stored.elementAt(places.map(indexTerm));
    const clauses = indices.map(
      (index, axis): Clause => ({ kind: "for", index, start: whole(0), stop: logical.shape[axis], step: 1n }),
    );
    if (element) definitions.set(name, { name, indices: places, value: read(final, element), ...quoted });
    else
      writes.push({
        target: name,
        mode: "assign",
        clauses,
        indices: stored.subscripts(own),
        value: read(final, own),
        ...quoted,
      });
  }
  return {
    ...operator,
    tensors: [...operator.tensors.map((tensor) => (tensor.name === name ? declaration : tensor)), ...locals.values()],
    definitions,
    writes,
    calls,
    recurrences: operator.recurrences.map((each) => ({
      ...each,
      members: each.members.map((member) => ({ ...member, name: renamed(member.name) })),
    })),
  };
}
