/** From sizes and params to the shape of every tensor, with `requires` and calls checked on the way. */

import { DTYPES } from "../dtype.ts";
import { convertScalar, integerRange } from "../element.ts";
import { ArgumentError } from "../errors.ts";
import { Host } from "../evaluator/host.ts";
import type { Call, Operator, ParamDeclaration, Requirement, Scalar, TensorDeclaration, Term } from "../operator.ts";
import { elementCount } from "../tensor.ts";
import { forEachTerm } from "../terms.ts";
import { counted, quoted, suggestion } from "../wording.ts";

type Table<Value> = Readonly<Record<string, Value>>;
type Shape = readonly number[];

export interface BoundCall {
  readonly operator: Operator;
  /** A starred size is the product of its axes. */
  readonly sizes: Table<number>;
  /** Every param, converted to its type, with the defaults filled in. An integer is a bigint. */
  readonly params: Table<Scalar>;
  /** The axes that each starred size stands for. */
  readonly stars: Table<Shape>;
  /** The shape of every tensor, as a caller sees it. */
  readonly shapes: Table<Shape>;
  /** The same with the starred axes as one, as the statements see it. */
  readonly extents: Table<Shape>;
  /** The shapes of the outputs alone, in their order. */
  readonly outputShapes: Table<Shape>;
  /** One for each of the operator's calls. */
  readonly calls: readonly BoundCall[];
}

export function own<Value>(table: Table<Value>, name: string): Value | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function describeTensor({ dtype, star, shapeText }: TensorDeclaration): string {
  return `${dtype}[${star ? "*" : ""}${shapeText.join(", ")}]`;
}

function convertParam({ name, dtype }: ParamDeclaration, value: Scalar): Scalar {
  const { kind } = DTYPES[dtype];
  const refuse = (wanted: string): never => {
    const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
    throw new ArgumentError(`The param \`${name}\` is ${dtype}, so it must be ${wanted}, not ${shown}.`);
  };
  if (kind === "bool") return typeof value === "boolean" ? value : refuse("true or false");
  if (kind === "float")
    return typeof value === "number" || typeof value === "bigint" ? convertScalar(dtype, value) : refuse("a number");
  if (typeof value !== "bigint" && !Number.isInteger(value)) return refuse("a whole number");
  // A `u64` reads as an `i64`, and may be given as one.
  const [lowest, highest] = [integerRange(dtype === "u64" ? "i64" : dtype)[0], integerRange(dtype)[1]];
  const whole = BigInt(value);
  return whole >= lowest && whole <= highest ? convertScalar(dtype, whole) : refuse(`from ${lowest} to ${highest}`);
}

function convertParams(operator: Operator, given: Table<Scalar>): Table<Scalar> {
  const names = operator.params.map(({ name }) => name);
  for (const name of Object.keys(given).filter((key) => !names.includes(key))) {
    const hint = suggestion(name, names, names.length > 0 ? `It has ${quoted(names)}.` : "It has no params.");
    throw new ArgumentError(`\`${operator.name}\` has no param \`${name}\`.${hint}`);
  }
  const entries = operator.params.flatMap((param) => {
    const value = own(given, param.name);
    if (value !== undefined) return [[param.name, convertParam(param, value)] as const];
    if (param.fallback) return [];
    throw new ArgumentError(`\`${operator.name}\` needs the param \`${param.name}\` (${param.dtype}).`);
  });
  return Object.fromEntries(entries);
}

/** `, with H = 6, G = 4`: the names that `term` reads and that have a value. */
function describeOperands(term: Term, host: Host): string {
  const values = new Map<string, string>();
  forEachTerm(term, (part) => {
    if (part.kind !== "size" && part.kind !== "param" && part.kind !== "read") return;
    try {
      values.set(part.name, `${part.name} = ${host.evaluate(part, part.name)}`);
    } catch (error) {
      if (!(error instanceof ArgumentError)) throw error;
    }
  });
  return values.size > 0 ? `, with ${[...values.values()].join(", ")}` : "";
}

function checkRequirement({ name }: Operator, { condition, text }: Requirement, host: Host): void {
  if (host.evaluate(condition, `The requirement \`${text}\` of \`${name}\``)) return;
  throw new ArgumentError(`\`${name}\` requires \`${text}\`, which is false${describeOperands(condition, host)}.`);
}

function computeExtent({ name, shape, shapeText }: TensorDeclaration, host: Host): number[] {
  return shape.map((term, axis) => {
    const subject = `The size \`${shapeText[axis]}\` of \`${name}\``;
    const size = Number(host.evaluate(term, subject));
    if (size >= 0 && Number.isSafeInteger(size)) return size;
    const operands = term.kind === "apply" ? describeOperands(term, host) : "";
    throw new ArgumentError(`${subject} comes out as ${size}${operands}, which no size can be.`);
  });
}

function bindInner(call: Call, host: Host, extents: Table<Shape>): BoundCall {
  try {
    const shapes = Object.fromEntries(Array.from(call.tensors, ([formal, { name }]) => [formal, extents[name]]));
    const params = Object.fromEntries(
      Array.from(call.params, ([name, term]) => [name, host.evaluate(term, `\`${name}\``)]),
    );
    return bindShapes(call.callee, shapes, params);
  } catch (error) {
    throw error instanceof ArgumentError ? new ArgumentError(`In \`${call.text}\`: ${error.message}`) : error;
  }
}

function checkResults(call: Call, inner: BoundCall, extents: Table<Shape>): void {
  Object.values(inner.outputShapes).forEach((shape, position) => {
    const name = call.results[position];
    if (extents[name].join() === shape.join()) return;
    const shapes = `has the shape [${extents[name].join(", ")}], but the call gives [${shape.join(", ")}]`;
    throw new ArgumentError(`In \`${call.text}\`: \`${name}\` ${shapes}.`);
  });
}

function checkShape(operator: Operator, tensor: TensorDeclaration, actual: Shape, expected: Shape): void {
  if (actual.join() === expected.join()) return;
  const fromEnd = tensor.shape.findLastIndex(
    (_, axis) => actual.at(axis - tensor.shape.length) !== expected.at(axis - tensor.shape.length),
  );
  const sizeName = tensor.shapeText[Math.max(fromEnd, 0)];
  const binder = operator.sizes.find(({ name }) => name === sizeName)?.tensor;
  const origin = binder ? ` \`${sizeName}\` comes from \`${binder}\`.` : "";
  const wanted = `${describeTensor(tensor)}, which is [${expected.join(", ")}] here`;
  throw new ArgumentError(
    `\`${tensor.name}\` must be ${wanted}, but it has the shape [${actual.join(", ")}].${origin}`,
  );
}

function complete(
  operator: Operator,
  sizes: Table<number>,
  stars: Table<Shape>,
  given: Table<Scalar>,
  actual: Table<Shape>,
): BoundCall {
  const host = new Host(operator, { sizes, params: convertParams(operator, given) });
  for (const requirement of operator.requires) checkRequirement(operator, requirement, host);
  const params = operator.params.map(({ name, dtype }) => {
    const term: Term = { kind: "param", name, type: DTYPES[dtype].widened };
    return [name, host.evaluate(term, `The default of \`${name}\``)] as const;
  });

  const extents: Record<string, Shape> = {};
  const shapes: Record<string, Shape> = {};
  const resolve = (name: string): void => {
    if (Object.hasOwn(extents, name)) return;
    const tensor = operator.tensors.find((candidate) => candidate.name === name) as TensorDeclaration;
    extents[name] = computeExtent(tensor, host);
    shapes[name] = tensor.star ? [...stars[tensor.star], ...extents[name].slice(1)] : extents[name];
  };
  for (const tensor of operator.tensors.filter(({ name }) => Object.hasOwn(actual, name))) {
    resolve(tensor.name);
    checkShape(operator, tensor, actual[tensor.name], shapes[tensor.name]);
  }
  // A callee's `requires` comes before the sizes of its results.
  const calls = operator.calls.map((call) => {
    for (const { name } of call.tensors.values()) resolve(name);
    const inner = bindInner(call, host, extents);
    call.results.forEach(resolve);
    checkResults(call, inner, extents);
    return inner;
  });
  for (const { name } of operator.tensors) resolve(name);
  const outputs = operator.tensors.filter(({ role }) => role === "output").map(({ name }) => [name, shapes[name]]);
  return {
    operator,
    sizes,
    params: Object.fromEntries(params),
    stars,
    shapes,
    extents,
    outputShapes: Object.fromEntries(outputs),
    calls,
  };
}

/** Binds the size names from the shapes of the arguments, which include every required one, and checks all of them. */
export function bindShapes(operator: Operator, shapes: Table<Shape>, params: Table<Scalar>): BoundCall {
  const stars: Record<string, Shape> = {};
  const extents = new Map<string, Shape>();
  for (const tensor of operator.tensors.filter(({ name }) => Object.hasOwn(shapes, name))) {
    const { name, star } = tensor;
    const shape = shapes[name];
    const leading = shape.length - tensor.shape.length + 1;
    if (star ? leading < 0 : leading !== 1) {
      const wanted = star
        ? `at least ${counted(tensor.shape.length - 1, "axis", "axes")}`
        : counted(tensor.shape.length, "axis", "axes");
      throw new ArgumentError(
        `\`${name}\` must be ${describeTensor(tensor)}, with ${wanted}, but it has the shape [${shape.join(", ")}].`,
      );
    }
    if (star && tensor.fallback === undefined && !Object.hasOwn(stars, star)) stars[star] = shape.slice(0, leading);
    extents.set(name, star ? [elementCount(shape.slice(0, leading)), ...shape.slice(leading)] : shape);
  }
  const sizes = operator.sizes.map(({ name, tensor, axis, scale, offset }) => {
    const extent = extents.get(tensor)?.[axis] ?? 0;
    const size = (extent - Number(offset)) / Number(scale) + 0;
    if (Number.isInteger(size) && size >= 0)
      return [name, own(stars, name) ? elementCount(stars[name]) : size] as const;
    const text = operator.tensors.find((candidate) => candidate.name === tensor)?.shapeText[axis];
    throw new ArgumentError(
      `\`${tensor}\` has ${extent} elements on the axis of size \`${text}\`, which no whole \`${name}\` of 0 or more gives.`,
    );
  });
  return complete(operator, Object.fromEntries(sizes), stars, params, shapes);
}

/** The shapes for chosen sizes, without any tensor. A starred size is one number, or its axes. */
export function resolveShapes(
  operator: Operator,
  given: { readonly sizes: Table<number | Shape>; readonly params?: Table<Scalar> },
): BoundCall {
  const sizes: Record<string, number> = {};
  const stars: Record<string, Shape> = {};
  for (const { name } of operator.sizes) {
    const axes = [own(given.sizes, name) ?? Number.NaN].flat();
    if (!axes.every((size) => Number.isSafeInteger(size) && size >= 0)) {
      throw new ArgumentError(`\`${operator.name}\` needs the size \`${name}\`, as a whole number of 0 or more.`);
    }
    sizes[name] = elementCount(axes);
    if (operator.tensors.some(({ star }) => star === name)) stars[name] = axes;
  }
  return complete(operator, sizes, stars, given.params ?? {}, {});
}
