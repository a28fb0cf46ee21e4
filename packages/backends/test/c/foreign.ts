/** Calls an operator through runner.c. */

import {
  ArgumentError,
  type Arguments,
  allocateTensor,
  bindCall,
  DTYPES,
  elementCount,
  RunError,
  type Scalar,
  type Spec,
  type Tensor,
} from "@einkorn/spec";
import { passedTensors } from "../../src/c/print-operator.ts";
import type { Program } from "./programs.ts";

const words = (...values: (number | bigint)[]): Buffer => Buffer.from(BigInt64Array.from(values, BigInt).buffer);

/** The bytes from a tensor's lowest element to its highest, and where among them its first lies. */
function spanOf({ data, offset, shape, strides }: Tensor): { bytes: Buffer; first: number } {
  const reach = (sign: number): number =>
    shape.reduce((sum, size, axis) => sum + Math.max(0, sign * strides[axis] * (size - 1)), 0);
  const size = data.BYTES_PER_ELEMENT;
  if (elementCount(shape) === 0) return { bytes: Buffer.alloc(0), first: 0 };
  const bytes = Buffer.from(
    data.buffer,
    data.byteOffset + (offset - reach(-1)) * size,
    (reach(-1) + reach(1) + 1) * size,
  );
  return { bytes, first: reach(-1) * size };
}

function encodeTensor(tensor: Tensor | undefined): Buffer[] {
  if (!tensor) return [words(-1, 0, 0, 0)];
  const { bytes, first } = spanOf(tensor);
  const axes = tensor.shape.flatMap((size, axis) => [size, tensor.strides[axis]]);
  return [words(tensor.shape.length, Object.keys(DTYPES).indexOf(tensor.dtype), ...axes, bytes.length, first), bytes];
}

function encodeParam(value: Scalar | undefined): Buffer[] {
  if (typeof value === "number") return [words(2, 0), Buffer.from(Float64Array.of(value).buffer)];
  return [value === undefined ? words(0, 0, 0) : words(1, BigInt(value), 0)];
}

export function callThrough(runner: Program, spec: Spec, input: Arguments): Record<string, Tensor> {
  const { operator, outputShapes, params } = bindCall(spec, input);
  const given = passedTensors(spec).filter(({ role }) => role !== "output");
  const outputs = operator.tensors.filter(({ role }) => role === "output");
  const request = [
    words(given.length, outputs.length, spec.params.length),
    ...given.flatMap(({ name }) => encodeTensor(input.tensors[name])),
    ...spec.params.flatMap(({ name }) => encodeParam(name in input.params ? params[name] : undefined)),
  ];
  const reply = runner([`einkorn_operator_${spec.name}`], Buffer.concat(request));
  const status = reply.readBigInt64LE();
  if (status !== 0n) throw new (status === 1n ? ArgumentError : RunError)(String(reply.subarray(8)));
  const results: Record<string, Tensor> = {};
  for (const { name, dtype } of outputs) results[name] = allocateTensor(dtype, outputShapes[name]);
  for (const { name, role } of given) if (role === "inout") results[name] = input.tensors[name];
  let at = 8;
  for (const { name } of [...given, ...outputs]) {
    const tensor = results[name] ?? input.tensors[name];
    if (tensor) at += reply.copy(spanOf(tensor).bytes, 0, at);
  }
  return results;
}
