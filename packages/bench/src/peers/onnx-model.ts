/** A spec's `onnx` nodes as a model for one workload. The numbers are those of the fields in onnx.proto. */

import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { type DType, type OnnxAttribute, type OnnxGraph, type Scalar, type Tensor, tensorFrom } from "@einkorn/spec";
import { bytesOf } from "../inputs/views.ts";

/**
 * One more output, of one element. The Node binding copies each output that is fetched into new memory, which takes
 * longer than most operators do. A timed call fetches this one alone, and still computes them all.
 */
export const RECEIPT = "einkorn.receipt";

const IR_VERSION = 10;
const OPSETS = { "": 23, "com.microsoft": 1 };

/** The types that both ONNX Runtime and typed arrays have, with their names in the one and numbers in ONNX. */
export const ONNX_TYPES: Readonly<Partial<Record<DType, readonly [name: string, code: number]>>> = {
  f32: ["float32", 1],
  u8: ["uint8", 2],
  i8: ["int8", 3],
  i32: ["int32", 6],
  i64: ["int64", 7],
  bool: ["bool", 9],
  f64: ["float64", 11],
};

const ATTRIBUTE_TYPES = { float: 1, integer: 2, text: 3, integers: 7 };

/** A bigint is an integer field, and a number a float. */
type Field = readonly [number: number, value: bigint | number | string | Uint8Array];

function message(...fields: Field[]): Uint8Array {
  const writer = new BinaryWriter();
  for (const [number, value] of fields) {
    if (typeof value === "bigint") writer.tag(number, WireType.Varint).int64(value);
    else if (typeof value === "number") writer.tag(number, WireType.Bit32).float(value);
    else if (typeof value === "string") writer.tag(number, WireType.LengthDelimited).string(value);
    else writer.tag(number, WireType.LengthDelimited).bytes(value);
  }
  return writer.finish();
}

const each = (number: number, values: readonly Field[1][]): Field[] => values.map((value) => [number, value]);
const codeOf = ({ dtype }: Tensor): bigint => BigInt(ONNX_TYPES[dtype]?.[1] ?? 0);

function declared([name, tensor]: [string, Tensor]): Uint8Array {
  const axes = tensor.shape.map((size) => message([1, BigInt(size)]));
  return message([1, name], [2, message([1, message([1, codeOf(tensor)], [2, message(...each(1, axes))])])]);
}

function initializer([name, tensor]: [string, Tensor]): Uint8Array {
  return message(...each(1, tensor.shape.map(BigInt)), [2, codeOf(tensor)], [8, name], [9, bytesOf(tensor)]);
}

function attribute(name: string, given: OnnxAttribute, params: Readonly<Record<string, Scalar>>): Uint8Array {
  const resolve = (item: string | number): bigint | number | string => {
    const value = typeof item === "number" ? (Number.isInteger(item) ? BigInt(item) : item) : (params[item] ?? item);
    return typeof value === "boolean" ? BigInt(value) : value;
  };
  const typed = (type: keyof typeof ATTRIBUTE_TYPES, ...fields: Field[]): Uint8Array =>
    message([1, name], ...fields, [20, BigInt(ATTRIBUTE_TYPES[type])]);
  if (typeof given === "object") return typed("integers", ...each(8, given.map(resolve)));
  const value = resolve(given);
  if (typeof value === "string") return typed("text", [4, value]);
  return typeof value === "bigint" ? typed("integer", [3, value]) : typed("float", [2, value]);
}

export interface OnnxCall {
  /** Dense tensors: those that each call is given, those that the model holds, and those that it gives. */
  readonly fed: Readonly<Record<string, Tensor>>;
  readonly held: Readonly<Record<string, Tensor>>;
  readonly outputs: Readonly<Record<string, Tensor>>;
  readonly params: Readonly<Record<string, Scalar>>;
}

export function onnxModel({ nodes }: OnnxGraph, { fed, held, outputs, params }: OnnxCall): Uint8Array {
  const constants = new Map(Object.entries(held));
  const inputName = (input: string | number): string => {
    const value = typeof input === "number" ? BigInt(input) : Object.hasOwn(params, input) ? params[input] : undefined;
    if (value !== undefined)
      constants.set(String(input), tensorFrom(typeof value === "number" ? "f32" : "i64", [1], [value]));
    return String(input);
  };
  const steps = nodes.map(({ op, inputs, outputs: results, attributes = {} }) => {
    const dot = op.lastIndexOf(".");
    const settings = Object.entries(attributes).map(([name, value]) => attribute(name, value, params));
    const names = [...each(1, inputs.map(inputName)), ...each(2, results)];
    return message(...names, [4, op.slice(dot + 1)], ...each(5, settings), [7, op.slice(0, Math.max(dot, 0))]);
  });
  const graph = message(
    ...each(1, steps),
    [1, message([1, Object.keys(outputs)[0]], [2, RECEIPT], [4, "Size"])],
    [2, "peer"],
    ...each(5, [...constants].map(initializer)),
    ...each(11, Object.entries(fed).map(declared)),
    ...each(12, Object.entries({ ...outputs, [RECEIPT]: tensorFrom("i64", [], [0n]) }).map(declared)),
  );
  const opsets = Object.entries(OPSETS).map(([domain, version]) => message([1, domain], [2, BigInt(version)]));
  return message([1, BigInt(IR_VERSION)], [7, graph], ...each(8, opsets));
}
