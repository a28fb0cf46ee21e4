/** The safetensors format: the length of a JSON header in 8 bytes, that header, then row-major data. */

import type { FileHandle } from "node:fs/promises";
import { allocateTensor, DTYPES, type DType, elementCount, type Tensor } from "@einkorn/spec";
import { chunksOf, type Refuse, readBytes, readData, readTensorFile, writeTensorFile } from "./tensor-bytes.ts";

const FORMAT_NAMES: Readonly<Record<DType, string>> = {
  bool: "BOOL",
  i8: "I8",
  i16: "I16",
  i32: "I32",
  i64: "I64",
  u8: "U8",
  u16: "U16",
  u32: "U32",
  u64: "U64",
  f8e4m3: "F8_E4M3",
  f8e5m2: "F8_E5M2",
  f16: "F16",
  bf16: "BF16",
  f32: "F32",
  f64: "F64",
};
const LENGTH_BYTES = 8;
const HEADER_LIMIT = 100_000_000;

interface Entry {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly start: number;
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isCounts(value: unknown): value is number[] {
  return Array.isArray(value) && value.every((count) => Number.isSafeInteger(count) && count >= 0);
}

function parseEntry(name: string, entry: unknown, dataBytes: number, refuse: Refuse): Entry {
  const tensor = `the tensor ${JSON.stringify(name)}`;
  if (!isRecord(entry) || !isCounts(entry.shape) || !isCounts(entry.data_offsets) || entry.data_offsets.length !== 2) {
    return refuse(`${tensor} lacks a valid "shape" or "data_offsets"`);
  }
  const dtype = (Object.keys(FORMAT_NAMES) as DType[]).find((known) => FORMAT_NAMES[known] === entry.dtype);
  if (!dtype) {
    const known = Object.values(FORMAT_NAMES).join(", ");
    return refuse(`${tensor} has the type ${JSON.stringify(entry.dtype)}, which is none of ${known}`);
  }
  const [start, end] = entry.data_offsets;
  const needed = elementCount(entry.shape) * DTYPES[dtype].bytes;
  if (end - start !== needed) refuse(`${tensor} has ${end - start} bytes, but its type and shape need ${needed}`);
  if (end > dataBytes) refuse(`${tensor} ends ${end - dataBytes} bytes past the end of the file, which was cut short`);
  return { dtype, shape: entry.shape, start };
}

function parseHeader(text: string, refuse: Refuse): Record<string, unknown> {
  let header: unknown;
  try {
    header = JSON.parse(text);
  } catch {
    refuse("its header is not JSON");
  }
  return isRecord(header) ? header : refuse("its header is not a JSON object");
}

async function readTensors(file: FileHandle, refuse: Refuse): Promise<Record<string, Tensor>> {
  const { size } = await file.stat();
  const headerBytes = Number((await readBytes(file, 0, LENGTH_BYTES, refuse)).readBigUInt64LE());
  const dataStart = LENGTH_BYTES + headerBytes;
  if (headerBytes > HEADER_LIMIT || dataStart > size) refuse("it does not start with the length of a header");
  const header = await readBytes(file, LENGTH_BYTES, headerBytes, refuse);

  const tensors = new Map<string, Tensor>();
  let unclaimed = size - dataStart;
  for (const [name, entry] of Object.entries(parseHeader(header.toString("utf8"), refuse))) {
    if (name === "__metadata__") continue;
    const { dtype, shape, start } = parseEntry(name, entry, size - dataStart, refuse);
    unclaimed -= elementCount(shape) * DTYPES[dtype].bytes;
    if (unclaimed < 0) refuse("its tensors overlap");
    const tensor = allocateTensor(dtype, shape);
    await readData(file, dataStart + start, tensor, refuse);
    tensors.set(name, tensor);
  }
  return Object.fromEntries(tensors);
}

export function readSafetensors(path: string): Promise<Record<string, Tensor>> {
  return readTensorFile(path, "safetensors", "safetensors.torch.save_file or writeSafetensors", readTensors);
}

/** The file is replaced in one step, so a failure leaves what was there. */
export function writeSafetensors(path: string, tensors: Readonly<Record<string, Tensor>>): Promise<void> {
  // The widest types go first, which keeps every tensor aligned for readers that map the file.
  const named = Object.entries(tensors).sort(
    ([, left], [, right]) => DTYPES[right.dtype].bytes - DTYPES[left.dtype].bytes,
  );
  let end = 0;
  const entries = named.map(([name, { dtype, shape }]) => {
    const start = end;
    end += elementCount(shape) * DTYPES[dtype].bytes;
    return [name, { dtype: FORMAT_NAMES[dtype], shape, data_offsets: [start, end] }];
  });
  const json = JSON.stringify(Object.fromEntries(entries));
  const headerBytes = Math.ceil(Buffer.byteLength(json) / LENGTH_BYTES) * LENGTH_BYTES;
  const head = Buffer.alloc(LENGTH_BYTES + headerBytes, " ");
  head.writeBigUInt64LE(BigInt(headerBytes));
  head.write(json, LENGTH_BYTES);
  return writeTensorFile(path, [head, ...named.flatMap(([, tensor]) => chunksOf(tensor))]);
}
