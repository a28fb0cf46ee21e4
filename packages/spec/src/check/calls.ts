/** Checks the call of an operator, and gives its results shapes in the caller's own sizes. */

import { DTYPES, type DType } from "../dtype.ts";
import { compare, productOf, reshapedSubscripts } from "../layouts/integers.ts";
import type { Call, Definition, Operator, Requirement, TensorDeclaration, Term } from "../operator.ts";
import { type Expression, type Name, updatedName } from "../syntax/ast.ts";
import { mapSubterms } from "../terms.ts";
import { counted, quoted } from "../wording.ts";
import { checkCondition, checkExpression, checkInteger } from "./expression.ts";
import { checkReadsNoData } from "./host-values.ts";
import { apply, closed, converted, literal, storedAs } from "./promotion.ts";
import type { Scope } from "./scope.ts";
import type { CallStatement } from "./statements.ts";

/** The parts of the caller that a call reads and adds to. */
export interface Caller {
  readonly scope: Scope;
  readonly tensors: Map<string, TensorDeclaration>;
  readonly definitions: Map<string, Definition>;
  /** What its calls add to its `requires`. */
  readonly requires: Requirement[];
}

interface Argument {
  readonly tensor: TensorDeclaration;
  readonly updated: boolean;
}

type Axis = { readonly size: Term; readonly text: string };

function axesOf({ shape, shapeText }: TensorDeclaration): Axis[] {
  return shape.map((size, axis) => ({ size, text: shapeText[axis] }));
}

function freshName({ scope, tensors, definitions }: Caller, wanted: string): string {
  const { producers, params, sizes } = scope.outline;
  let name = wanted;
  for (let count = 2; [tensors, definitions, producers, params, sizes].some((table) => table.has(name)); count++) {
    name = `${wanted}_${count}`;
  }
  return name;
}

function checkTensorArgument({ scope, tensors }: Caller, node: Expression): Argument | undefined {
  const name = node.kind === "name" ? node : updatedName(node);
  const tensor = name && tensors.get(name.name);
  if (tensor && (name === node || tensor.role === "inout")) return { tensor, updated: name !== node };
  const isDefinition = name && scope.outline.producers.get(name.name)?.kind === "definition" && !tensor;
  if (isDefinition)
    scope.refuse(node.at, `\`${name.name}\` has no type and shape to pass on. Declare it under \`locals\`.`);
  else if (name && !scope.outline.params.has(name.name) && !scope.outline.sizes.has(name.name)) {
    scope.resolve(name, [], name !== node, { indices: [] });
  } else
    scope.refuse(node.at, "An operator takes whole tensors, by their bare names. Declare this one under `locals`.");
  return undefined;
}

/** Checks types and ranks as a direct call does. Sizes and `requires` are checked when the caller is called. */
function matchTensors(caller: Caller, { callee, given }: CallStatement): [Operator, Map<string, Argument>] | undefined {
  const matched = new Map<string, Argument>();
  const types: Record<string, DType> = {};
  let fits = true;
  for (const { name, type, role, star, shapeText, text } of callee.tensors) {
    const node = given.get(name);
    if (!node || role === "output" || role === "local") continue;
    const argument = checkTensorArgument(caller, node);
    if (!argument) {
      fits = false;
      continue;
    }
    const { dtype, shape } = argument.tensor;
    const isVariable = Object.hasOwn(callee.typeVariables, type);
    const allowed = Object.hasOwn(types, type) ? [types[type]] : isVariable ? callee.typeVariables[type] : [type];
    let fault: string | undefined;
    if (!allowed.includes(dtype)) fault = `as ${quoted(allowed, "or")}, but this is \`${dtype}\``;
    else if (star ? shape.length < shapeText.length - 1 : shape.length !== shapeText.length) {
      fault = `as \`${text}\`, but this has ${counted(shape.length, "axis", "axes")}`;
    } else if (isVariable) types[type] = dtype;
    if (fault) caller.scope.refuse(node.at, `\`${callee.name}\` takes \`${name}\` ${fault}.`);
    fits &&= !fault;
    matched.set(name, argument);
  }
  return fits ? [callee.bind(types), matched] : undefined;
}

function checkParams(scope: Scope, callee: Operator, given: CallStatement["given"]): Map<string, Term> {
  const params = new Map<string, Term>();
  for (const { name, dtype } of callee.params) {
    const node = given.get(name);
    if (node && checkReadsNoData(scope, node, "A param")) params.set(name, checkParamValue(scope, node, name, dtype));
  }
  return params;
}

export function checkParamValue(scope: Scope, node: Expression, name: string, dtype: DType): Term {
  const position = { indices: [] };
  if (dtype === "bool") return checkCondition(scope, node, position);
  if (DTYPES[dtype].kind === "float") return converted(checkExpression(scope, node, position), dtype);
  return converted(closed(checkInteger(scope, node, position, `\`${name}\``)), dtype);
}

/** Rewrites the sizes of a callee in the caller's terms. */
class SizeTranslator {
  private readonly known = new Map<string, Term>();

  constructor(
    private readonly caller: Caller,
    private readonly call: Omit<Call, "results">,
    private readonly matched: ReadonlyMap<string, Argument>,
  ) {}

  /** The caller's axes that stand for one axis of the callee's argument. Only a starred one can be several. */
  private axesFor(name: string, axis: number): Axis[] {
    const formal = this.call.callee.tensors.find((tensor) => tensor.name === name) as TensorDeclaration;
    const axes = axesOf((this.matched.get(name) as Argument).tensor);
    const end = axes.length - formal.shape.length + axis + 1;
    return axes.slice(formal.star && axis === 0 ? 0 : end - 1, end);
  }

  private size(name: string): Term {
    const { tensor, axis, scale, offset } = this.call.callee.sizes.filter((size) => size.name === name)[0];
    const [first = literal(1n), ...others] = this.axesFor(tensor, axis).map(({ size }) => size);
    const extent = others.reduce((product, size) => apply("mul", "i64", product, size), first);
    const shifted = offset === 0n ? extent : apply("sub", "i64", extent, literal(offset));
    return scale === 1n ? shifted : apply("floordiv", "i64", shifted, literal(scale));
  }

  /** A scalar of the callee becomes one of the caller, so that a chain of them stays as small as it was. */
  private scalar(name: string, value: Term): Term {
    let read = this.known.get(name);
    if (!read) {
      const translated = this.translate(value);
      const { text, place, callee } = this.call;
      const fresh = freshName(this.caller, `${callee.name}_${name}`);
      this.caller.definitions.set(fresh, { name: fresh, indices: [], value: translated, text, place });
      read = { kind: "read", type: value.type, name: fresh, indices: [], updated: false };
      this.known.set(name, read);
    }
    return read;
  }

  private translate(term: Term): Term {
    const { callee, params } = this.call;
    if (term.kind === "size") return this.size(term.name);
    if (term.kind === "read") return this.scalar(term.name, (callee.definitions.get(term.name) as Definition).value);
    if (term.kind !== "param") return mapSubterms(term, (part) => this.translate(part));
    const fallback = callee.params.find(({ name }) => name === term.name)?.fallback as Term;
    return params.get(term.name) ?? this.scalar(term.name, fallback);
  }

  declare(name: string, output: TensorDeclaration): TensorDeclaration {
    const { star, dtype } = output;
    const own = axesOf(output).map(({ size, text }): Axis => {
      const translated = this.translate(size);
      return { size: translated, text: translated.kind === "size" ? translated.name : text };
    });
    const starred =
      star && this.call.callee.tensors.find((tensor) => tensor.star === star && this.matched.has(tensor.name));
    const leading = starred ? this.axesFor(starred.name, 0) : [];
    const axes = [...leading, ...own.slice(starred ? 1 : 0)];
    const inherited = starred && leading.length > 0 ? this.matched.get(starred.name)?.tensor.star : undefined;
    const [shape, shapeText] = [axes.map(({ size }) => size), axes.map(({ text }) => text)];
    return { name, role: "local", dtype, shape, shapeText, ...(inherited ? { star: inherited } : {}) };
  }
}

/** Gives the name of the tensor that the callee fills. */
function placeResult(caller: Caller, { name, at }: Name, result: TensorDeclaration, statement: CallStatement): string {
  const { scope, tensors, definitions } = caller;
  const declared = tensors.get(name);
  if (!declared) {
    tensors.set(name, result);
    scope.declare(name, "local", result.dtype, result.shape.length);
    return name;
  }
  const reshapes = statement.callee.isView;
  if (declared.shape.length !== result.shape.length && !reshapes) {
    const [has, gives] = [counted(declared.shape.length, "axis", "axes"), result.shape.length];
    scope.refuse(at, `\`${name}\` has ${has}, but \`${statement.callee.name}\` gives it ${gives}.`);
  }
  const isWritten = scope.outline.writes.some(({ target }) => target.name === name);
  if (!reshapes && declared.dtype === result.dtype && declared.role !== "inout" && !isWritten) return name;

  // The callee fills a local of its own type, and a definition copies that.
  const local = freshName(caller, `${name}_result`);
  const filled = reshapes ? result : declared;
  tensors.set(local, { ...filled, name: local, role: "local", dtype: result.dtype });
  scope.declare(local, "local", result.dtype, filled.shape.length);
  const indices = declared.shape.map((_, axis) => `i${axis}`);
  const own = indices.map((index): Term => ({ kind: "index", type: "i64", name: index }));
  const subscripts = reshapes ? reshapedSubscripts(own, declared.shape, result.shape) : own;
  if (reshapes) {
    const condition = compare("eq", productOf(declared.shape), productOf(result.shape));
    caller.requires.push({
      condition,
      ...statement.quoted,
      text: `${name} to have as many elements as the view ${statement.callee.name}`,
    });
  }
  const value = scope.resolve({ kind: "name", name: local, at }, subscripts, false, { indices: [] });
  definitions.set(name, { name, indices, value: storedAs(value, declared.dtype), ...statement.quoted });
  return local;
}

export function checkCall(caller: Caller, statement: CallStatement): Call | undefined {
  const match = matchTensors(caller, statement);
  if (!match) return undefined;
  const [callee, matched] = match;
  const params = checkParams(caller.scope, callee, statement.given);
  if (callee.params.some(({ name }) => statement.given.has(name) && !params.has(name))) return undefined;
  const tensors = new Map([...matched].map(([name, { tensor, updated }]) => [name, { name: tensor.name, updated }]));
  const call = { callee, tensors, params, ...statement.quoted };
  const translator = new SizeTranslator(caller, call, matched);
  const outputs = callee.tensors.filter(({ role }) => role === "output");
  const results = statement.results.map((name, position) =>
    placeResult(caller, name, translator.declare(name.name, outputs[position]), statement),
  );
  return { ...call, results };
}
