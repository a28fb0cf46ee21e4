/** Checks a document for the combinations of its types, and makes a `Spec` of it. */

import type { DType } from "../dtype.ts";
import { ArgumentError } from "../errors.ts";
import type { SpecDocument } from "../file/document.ts";
import type { Fault } from "../file/source.ts";
import { applyLayouts } from "../layouts/apply.ts";
import type { Operator, TypeBinding } from "../operator.ts";
import type { Spec } from "../spec.ts";
import { listed, quoted, suggestion } from "../wording.ts";
import { checkBounds } from "./bounds.ts";
import { checkExtras } from "./extras.ts";
import { checkOperator } from "./operator.ts";
import { readOutline } from "./outline.ts";
import type { Library } from "./statements.ts";

type Variables = Readonly<Record<string, readonly DType[]>>;

/** Combinations times characters of `compute` that are checked on loading. The rest are checked when they are bound. */
const EAGER_WORK = 200_000;

function combinations(variables: Variables): TypeBinding[] {
  return Object.entries(variables).reduce<TypeBinding[]>(
    (earlier, [name, types]) => earlier.flatMap((binding) => types.map((type) => ({ ...binding, [name]: type }))),
    [{}],
  );
}

function completeBinding(variables: Variables, given: TypeBinding): TypeBinding {
  for (const [name, type] of Object.entries(given)) {
    if (!Object.hasOwn(variables, name)) {
      throw new ArgumentError(`There is no type variable \`${name}\`.${suggestion(name, Object.keys(variables))}`);
    }
    if (!variables[name].includes(type)) {
      throw new ArgumentError(`\`${name}\` may be ${quoted(variables[name], "or")}, not \`${type}\`.`);
    }
  }
  const typeOf = (name: string): DType => (Object.hasOwn(given, name) ? given[name] : variables[name][0]);
  return Object.fromEntries(Object.keys(variables).map((name) => [name, typeOf(name)]));
}

function withBinding({ at, message }: Fault, types: TypeBinding): Fault {
  const choices = Object.entries(types).map(([name, type]) => `\`${name}\` is \`${type}\``);
  return { at, message: `${message} This is where ${listed(choices, "and")}.` };
}

/** Each fault once. One that only some combinations have names the first of them. */
function mergeFaults(found: readonly (readonly [TypeBinding, readonly Fault[]])[]): Fault[] {
  const byPlace = new Map<number, { faults: Fault[]; first: TypeBinding; seen: Set<TypeBinding> }>();
  for (const [types, faults] of found) {
    for (const fault of faults) {
      const entry = byPlace.get(fault.at.start) ?? { faults: [], first: types, seen: new Set() };
      if (entry.first === types) entry.faults.push(fault);
      byPlace.set(fault.at.start, { ...entry, seen: entry.seen.add(types) });
    }
  }
  return [...byPlace.values()].flatMap(({ faults, first, seen }) =>
    seen.size === found.length ? faults : faults.map((fault) => withBinding(fault, first)),
  );
}

export function checkSpec(document: SpecDocument, library: Library): Spec {
  const { source, data } = document;
  const outline = readOutline(document, library);
  const tensors = [...outline.tensors.values()].map(({ declared }) => declared);
  const typeVariables = Object.fromEntries(outline.typeVariables);
  const bindings = combinations(typeVariables);
  const operators = new Map<string, Operator>();
  const keyOf = (types: TypeBinding): string => Object.values(types).join();

  const eager = bindings.slice(0, Math.max(1, EAGER_WORK / (data.compute.length + 500)));
  const checked = eager.map((types) => {
    const faults: Fault[] = [];
    const [operator, scope] = checkOperator(outline, types, (at, message) => faults.push({ at, message }));
    operators.set(keyOf(types), operator);
    return { types, faults, operator, scope };
  });
  const [{ operator, scope }] = checked;
  scope.report = source.report;
  checkBounds(operator, scope);
  const extras = checkExtras(scope);
  for (const { at, message } of mergeFaults(checked.map(({ types, faults }) => [types, faults])))
    source.report(at, message);
  source.stopOnFaults();

  const bind = (given: TypeBinding = {}): Operator => {
    const types = completeBinding(typeVariables, given);
    const faults: Fault[] = [];
    const report = (at: Fault["at"], message: string): void => void faults.push(withBinding({ at, message }, types));
    const bound = operators.get(keyOf(types)) ?? checkOperator(outline, types, report)[0];
    if (faults.length > 0) throw source.error(faults);
    operators.set(keyOf(types), bound);
    return bound;
  };
  const spec: Spec = {
    name: operator.name,
    summary: operator.summary,
    file: source.file,
    source: source.text,
    typeVariables,
    tensors,
    params: [...outline.params.values()].map(({ declared }) => declared),
    isView: data.view,
    callees: [...new Set(outline.calls.map(({ callee }) => callee))],
    ...extras,
    bindings: () => [...bindings],
    bind,
  };
  return data.layouts ? applyLayouts(spec, outline) : spec;
}
