/** Builds the typed operator for one binding of the type variables. */

import { DTYPES } from "../dtype.ts";
import type { Report } from "../file/source.ts";
import type { Component } from "../graph.ts";
import type {
  Call,
  Definition,
  Operator,
  ParamDeclaration,
  TensorDeclaration,
  TypeBinding,
  Write,
} from "../operator.ts";
import { type Caller, checkCall, checkParamValue } from "./calls.ts";
import type { TensorEntry } from "./declarations.ts";
import { checkClauses, checkCondition, checkExpression, checkInteger, checkSubscripts } from "./expression.ts";
import { checkReadsEarlierParams, checkReadsNoData } from "./host-values.ts";
import type { Outline } from "./outline.ts";
import { converted, isFloat, literal, PLACEHOLDER, promoted, settled, storedAs, widest } from "./promotion.ts";
import { orderRecurrence } from "./recurrence.ts";
import { Scope } from "./scope.ts";
import type { DefinitionStatement, Producer, WriteStatement } from "./statements.ts";

const NO_INDICES = { indices: [] };

function checkTensor(scope: Scope, { declared, syntax }: TensorEntry): TensorDeclaration {
  const { name, role, shapeText, star } = declared;
  const dtype = scope.dtypeOf(declared.type);
  const shape = syntax.shape.map((size) => {
    const term = checkReadsNoData(scope, size, "A size")
      ? checkInteger(scope, size, NO_INDICES, "A size")
      : PLACEHOLDER.term;
    if (term.kind === "literal" && Number(term.value) < 0)
      scope.refuse(size.at, "A size cannot be negative. Give it a name.");
    return term;
  });
  const tensor = { name, role, dtype, shape, shapeText, ...(star ? { star } : {}) };
  if (!syntax.fallback) return tensor;
  const fallback = converted(checkExpression(scope, syntax.fallback, NO_INDICES), dtype);
  if (fallback.kind === "literal") return { ...tensor, fallback: fallback.value };
  scope.refuse(syntax.fallback.at, "An optional input reads as a constant, such as `0` or `-inf`.");
  return tensor;
}

function checkParams(scope: Scope): ParamDeclaration[] {
  const earlier = new Set<string>();
  return Array.from(scope.outline.params, ([name, { declared, syntax }]) => {
    const dtype = scope.dtypeOf(declared.type);
    if (syntax.fallback) checkReadsEarlierParams(scope, syntax.fallback, earlier);
    earlier.add(name);
    if (!syntax.fallback || !checkReadsNoData(scope, syntax.fallback, "A default")) return { name, dtype };
    return { name, dtype, fallback: checkParamValue(scope, syntax.fallback, name, dtype) };
  });
}

/** Whether any value is an `f64`. Only then does a definition of sizes and literals need to stay open. */
function usesDoubles({ signatures, outline, types }: Scope): boolean {
  const stored = [...signatures.values()].map((signature) => signature.stored);
  const params = [...outline.params.values()].map(({ declared }) => declared.type);
  return (
    [...stored, ...params, ...Object.values(types)].includes("f64") || /\bf64\b/.test(outline.document.data.compute)
  );
}

/** In a recurrence, the type that an undeclared definition had so far only ever widens. */
function checkDefinition(scope: Scope, statement: DefinitionStatement, mayStayOpen: boolean): Definition {
  const { target, indices, quoted } = statement;
  const { name } = target;
  const value = checkExpression(scope, statement.value, { indices });
  const earlier = scope.signatures.get(name);
  if (earlier?.stored) return { name, indices, value: storedAs(value, earlier.stored), ...quoted };
  const open = value.open && !earlier && (mayStayOpen || !isFloat(value.term.type));
  const type = open ? value.term.type : widest([settled(value).type, earlier?.type ?? "bool"]);
  scope.signatures.set(name, { rank: indices.length, type, open });
  return { name, indices, value: promoted(value, type), ...quoted };
}

function inferRecurrenceTypes(scope: Scope, members: readonly DefinitionStatement[]): void {
  const undeclared = members.filter(({ target }) => !scope.signatures.has(target.name));
  for (const { target, indices } of undeclared) {
    scope.signatures.set(target.name, { rank: indices.length, type: "bool", open: false });
  }
  const typesNow = (): string => undeclared.map(({ target }) => scope.signatures.get(target.name)?.type).join();
  const { report } = scope;
  scope.report = () => {};
  for (let before = ""; before !== typesNow(); ) {
    before = typesNow();
    for (const member of [...undeclared, ...undeclared.toReversed()]) checkDefinition(scope, member, false);
  }
  scope.report = report;
}

function checkWrite(scope: Scope, { target, mode, generator, quoted, ...statement }: WriteStatement): Write {
  const [clauses, inside] = checkClauses(scope, generator.clauses, NO_INDICES);
  const indices = checkSubscripts(scope, statement.indices, inside);
  const value = checkExpression(scope, generator.body, inside);
  const dtype = scope.signatures.get(target.name)?.stored ?? "f32";
  const write = { target: target.name, mode, clauses, indices, ...quoted };
  if (mode === "assign") return { ...write, value: storedAs(value, dtype) };
  if (dtype !== "bool") return { ...write, value: promoted(value, DTYPES[dtype].widened) };
  if (value.term.type !== "bool") return { ...write, value: promoted(value, "i64") };
  // A sum of bools is not 0 just where one of them is true.
  return {
    ...write,
    mode: "assign",
    clauses: [...clauses, { kind: "if", condition: value.term }],
    value: literal(true),
  };
}

function definitionsOf({ nodes }: Component<Producer>): DefinitionStatement[] {
  return nodes.filter((statement) => statement.kind === "definition");
}

/** The operator is sound only if nothing was reported. */
export function checkOperator(outline: Outline, types: TypeBinding, report: Report): [Operator, Scope] {
  const scope = new Scope(outline, types, report);
  const caller: Caller = { scope, tensors: new Map(), definitions: new Map(), requires: [] };
  const calls: Call[] = [];
  const mayStayOpen = usesDoubles(scope);
  const checkComponent = (component: Component<Producer>): void => {
    if (component.cyclic) inferRecurrenceTypes(scope, definitionsOf(component));
    for (const statement of component.nodes) {
      if (statement.kind === "definition") {
        caller.definitions.set(statement.target.name, checkDefinition(scope, statement, mayStayOpen));
      } else {
        const call = component.cyclic ? undefined : checkCall(caller, statement);
        if (call) calls.push(call);
      }
    }
  };

  // Shapes read the scalars, and calls read the shapes.
  const isScalar = (component: Component<Producer>): boolean =>
    outline.scalars.has(definitionsOf(component).at(0)?.target.name ?? "");
  outline.order.filter(isScalar).forEach(checkComponent);
  for (const [name, entry] of outline.tensors) caller.tensors.set(name, checkTensor(scope, entry));
  outline.order.filter((component) => !isScalar(component)).forEach(checkComponent);

  const { name, summary = "" } = outline.document.data;
  const operator: Operator = {
    name,
    summary: summary.trim(),
    types,
    tensors: [...caller.tensors.values()],
    params: checkParams(scope),
    sizes: [...outline.sizes.values()],
    requires: outline.requires
      .filter(({ condition }) => checkReadsNoData(scope, condition, "A condition in `requires`"))
      .map(({ condition, quoted }) => ({ condition: checkCondition(scope, condition, NO_INDICES), ...quoted }))
      .concat(caller.requires),
    definitions: caller.definitions,
    writes: outline.writes.map((write) => checkWrite(scope, write)),
    calls,
    recurrences: [],
  };
  const cycles = outline.order.filter(
    ({ cyclic, nodes }) => cyclic && nodes.every(({ kind }) => kind === "definition"),
  );
  const recurrences = cycles.flatMap((cycle) => orderRecurrence(operator, definitionsOf(cycle), scope) ?? []);
  return [{ ...operator, recurrences }, scope];
}
