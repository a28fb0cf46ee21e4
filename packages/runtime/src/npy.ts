/** NumPy's format for one array: a magic word, a version, the length of a header, that Python literal, then the data. */

import type { FileHandle } from "node:fs/promises";
import {
  allocateTensor,
  DTYPES,
  type DType,
  EinkornError,
  elementCount,
  rowMajorStrides,
  type Tensor,
} from "@einkorn/spec";
import { chunksOf, type Refuse, readBytes, readData, readTensorFile, writeTensorFile } from "./tensor-bytes.ts";

const MAGIC = Buffer.from("\x93NUMPY", "latin1");
const ALIGNMENT = 64;
const HEADER_LIMIT = 2 ** 16;
const KINDS = { bool: "b", signed: "i", unsigned: "u", float: "f" } as const;
const LACKING: readonly DType[] = ["bf16", "f8e4m3", "f8e5m2"];
const NPY_TYPES = (Object.keys(DTYPES) as DType[]).filter((dtype) => !LACKING.includes(dtype));

function codeOf(dtype: DType): string {
  return `${KINDS[DTYPES[dtype].kind]}${DTYPES[dtype].bytes}`;
}

function parseHeader(header: string, refuse: Refuse): { dtype: DType; shape: number[]; columnMajor: boolean } {
  const [, order, code] = /'descr': *'([<>|=])(\w+)/.exec(header) ?? [];
  const columnMajor = /'fortran_order': *(True|False)/.exec(header)?.[1];
  const sizes = /'shape': *\(([\d, ]*)\)/.exec(header)?.[1];
  if (!columnMajor || sizes === undefined) return refuse("its header lacks a shape or an order");
  const dtype = NPY_TYPES.find((known) => codeOf(known) === code);
  if (!dtype) return refuse(`its elements are ${code ? `of NumPy's type ${code}` : "records"}, not plain numbers`);
  if (order === ">") refuse(`it is big-endian, so it needs .astype("<${code}")`);
  return { dtype, shape: (sizes.match(/\d+/g) ?? []).map(Number), columnMajor: columnMajor === "True" };
}

async function readArray(file: FileHandle, refuse: Refuse): Promise<Tensor> {
  const start = await readBytes(file, 0, MAGIC.length + 6, refuse);
  if (!start.subarray(0, MAGIC.length).equals(MAGIC)) refuse("it does not start with NumPy's magic word");
  const [lengthAt, lengthBytes] = [MAGIC.length + 2, start[MAGIC.length] === 1 ? 2 : 4];
  const headerBytes = start.readUIntLE(lengthAt, lengthBytes);
  if (headerBytes > HEADER_LIMIT) refuse(`its header has more than ${HEADER_LIMIT} bytes`);
  const header = await readBytes(file, lengthAt + lengthBytes, headerBytes, refuse);
  const { dtype, shape, columnMajor } = parseHeader(header.toString("utf8"), refuse);
  const dataAt = lengthAt + lengthBytes + headerBytes;
  const [needed, held] = [elementCount(shape) * DTYPES[dtype].bytes, (await file.stat()).size - dataAt];
  if (needed !== held) refuse(`it has ${held} bytes of data, but its type and shape need ${needed}`);
  const tensor = allocateTensor(dtype, shape);
  await readData(file, dataAt, tensor, refuse);
  return columnMajor ? { ...tensor, strides: rowMajorStrides(shape.toReversed()).reverse() } : tensor;
}

export function readNpy(path: string): Promise<Tensor> {
  return readTensorFile(path, ".npy", "numpy.save", readArray);
}

/** Throws if NumPy has no such type. */
export function requireNpyType(path: string, dtype: DType): void {
  if (NPY_TYPES.includes(dtype)) return;
  throw new EinkornError(`Cannot write ${path}: NumPy has no ${dtype}. Write a .safetensors file instead.`);
}

/** The file is replaced in one step, so a failure leaves what was there. */
export async function writeNpy(path: string, tensor: Tensor): Promise<void> {
  const { dtype, shape } = tensor;
  requireNpyType(path, dtype);
  const descr = `${DTYPES[dtype].bytes === 1 ? "|" : "<"}${codeOf(dtype)}`;
  const sizes = `${shape.join(", ")}${shape.length === 1 ? "," : ""}`;
  const literal = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes}), }`;
  const headerAt = MAGIC.length + 4;
  const head = Buffer.alloc(Math.ceil((headerAt + literal.length + 1) / ALIGNMENT) * ALIGNMENT, " ");
  head.set([...MAGIC, 1, 0]);
  head.writeUInt16LE(head.length - headerAt, headerAt - 2);
  head.write(literal, headerAt);
  head.write("\n", head.length - 1);
  await writeTensorFile(path, [head, ...chunksOf(tensor)]);
}
