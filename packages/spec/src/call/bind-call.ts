/** Every check that a call makes on its arguments before it changes anything. */

import type { DType } from "../dtype.ts";
import { ArgumentError } from "../errors.ts";
import type { Operator, TypeBinding } from "../operator.ts";
import type { DeclaredTensor, Spec } from "../spec.ts";
import type { Arguments, Tensor } from "../tensor.ts";
import { listed, quoted, suggestion } from "../wording.ts";
import { outlineLists } from "./lists.ts";
import { checkNoOverlap, checkView } from "./memory.ts";
import { type BoundCall, bindShapes, describeTensor, own } from "./shapes.ts";

/** The params may be left out where none is needed. */
export type CallArguments = Pick<Arguments, "tensors"> & Partial<Arguments>;

type Formal = Pick<DeclaredTensor, "name" | "role" | "type" | "optional" | "text" | "star" | "shapeText" | "list">;

function formalsOf(target: Spec | Operator): Formal[] {
  const formals =
    "bind" in target
      ? target.tensors
      : target.tensors.map((tensor) => ({
          ...tensor,
          type: tensor.dtype,
          optional: tensor.fallback !== undefined,
          text: describeTensor(tensor),
        }));
  return formals.filter(({ role }) => role === "input" || role === "inout");
}

function checkNames(target: Spec | Operator, formals: readonly Formal[], tensors: Arguments["tensors"]): void {
  const names = formals.map(({ name }) => name);
  for (const name of Object.keys(tensors).filter((key) => !names.includes(key))) {
    const isParam = target.params.some((param) => param.name === name);
    const hint = isParam ? " It is a param." : suggestion(name, names, `It takes ${quoted(names) || "none"}.`);
    throw new ArgumentError(`\`${target.name}\` takes no tensor \`${name}\`.${hint}`);
  }
  for (const { name, role, optional, text } of formals) {
    if (Object.hasOwn(tensors, name)) checkView(name, tensors[name]);
    else if (!optional) throw new ArgumentError(`\`${target.name}\` needs the ${role} \`${name}: ${text}\`.`);
  }
}

function bindTypes(
  variables: Spec["typeVariables"],
  given: readonly Formal[],
  tensors: Arguments["tensors"],
): TypeBinding {
  const binders = new Map<string, { name: string; dtype: DType }>();
  for (const { name, type } of given) {
    const { dtype } = tensors[name];
    const isVariable = Object.hasOwn(variables, type);
    const binder = binders.get(type);
    const allowed = binder ? [binder.dtype] : isVariable ? variables[type] : [type];
    if (!allowed.includes(dtype)) {
      const reason = binder ? `, as \`${binder.name}\` is` : "";
      throw new ArgumentError(`\`${name}\` must be ${listed(allowed, "or")}${reason}, but it is ${dtype}.`);
    }
    if (isVariable && !binder) binders.set(type, { name, dtype });
  }
  return Object.fromEntries(Array.from(binders, ([variable, { dtype }]) => [variable, dtype]));
}

/** The tensors that are given. An optional input may be set to `undefined`. */
export function givenTensors({ tensors }: CallArguments): Arguments["tensors"] {
  return Object.fromEntries(Object.entries(tensors).filter(([, tensor]) => tensor !== undefined));
}

/** Picks the types, binds the sizes and fills in the defaults, or throws an `ArgumentError`. */
export function bindCall(target: Spec | Operator, args: CallArguments): BoundCall {
  const formals = formalsOf(target);
  const [plain, lists] = [givenTensors(args), args.lists ?? {}];
  const tensors = { ...plain, ...outlineLists(formals, plain, lists) };
  checkNames(target, formals, tensors);
  const given = formals.filter(({ name }) => Object.hasOwn(tensors, name));
  const types = bindTypes("bind" in target ? target.typeVariables : {}, given, tensors);
  const operator = "bind" in target ? target.bind(types) : target;
  const shapes = Object.fromEntries(given.map(({ name }) => [name, tensors[name].shape]));
  const bound = bindShapes(operator, shapes, args.params ?? {});
  const itemsOf = (name: string): [string, Tensor][] =>
    own(lists, name)?.map((item, at) => [`${name}[${at}]`, item]) ?? [[name, tensors[name]]];
  const memory = Object.fromEntries(given.flatMap(({ name }) => itemsOf(name)));
  for (const [name] of given.flatMap(({ name, role }) => (role === "inout" ? itemsOf(name) : [])))
    checkNoOverlap("inout", name, memory);
  return bound;
}
