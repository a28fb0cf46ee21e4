/** What the formats of tensor files share: moving a tensor's bytes, and the words for a file that cannot be used. */

import { type FileHandle, open } from "node:fs/promises";
import { cloneTensor, DTYPES, EinkornError, elementCount, isRowMajor, type Tensor } from "@einkorn/spec";
import { attempt, replaceFile } from "./files.ts";

const CHUNK_BYTES = 2 ** 30;

export type Refuse = (cause: string) => never;

/** The bytes in row-major order, in pieces that one system call takes. Those of a row-major tensor are not copied. */
export function chunksOf(tensor: Tensor): Uint8Array[] {
  const { data, dtype, offset, shape } = isRowMajor(tensor) ? tensor : cloneTensor(tensor);
  const start = data.byteOffset + offset * DTYPES[dtype].bytes;
  const length = elementCount(shape) * DTYPES[dtype].bytes;
  return Array.from({ length: Math.ceil(length / CHUNK_BYTES) }, (_, index) => {
    const done = index * CHUNK_BYTES;
    return new Uint8Array(data.buffer, start + done, Math.min(CHUNK_BYTES, length - done));
  });
}

async function fill(file: FileHandle, position: number, bytes: Uint8Array, refuse: Refuse): Promise<void> {
  const { bytesRead } = await file.read(bytes, 0, bytes.length, position);
  if (bytesRead < bytes.length) refuse("it is too short");
}

export async function readBytes(file: FileHandle, position: number, length: number, refuse: Refuse): Promise<Buffer> {
  const bytes = Buffer.alloc(length);
  await fill(file, position, bytes, refuse);
  return bytes;
}

/** Fills a row-major tensor. */
export async function readData(file: FileHandle, position: number, tensor: Tensor, refuse: Refuse): Promise<void> {
  for (const [index, chunk] of chunksOf(tensor).entries()) {
    await fill(file, position + index * CHUNK_BYTES, chunk, refuse);
  }
}

/** `savers` names the functions that write the format. */
export function readTensorFile<Result>(
  path: string,
  format: string,
  savers: string,
  read: (file: FileHandle, refuse: Refuse) => Promise<Result>,
): Promise<Result> {
  const refuse: Refuse = (cause) => {
    throw new EinkornError(`${path} is not a usable ${format} file: ${cause}. Save it with ${savers}.`);
  };
  return attempt(`read ${path}`, `Name a ${format} file.`, async () => {
    const file = await open(path);
    try {
      return await read(file, refuse);
    } finally {
      await file.close();
    }
  });
}

export function writeTensorFile(path: string, chunks: readonly Uint8Array[]): Promise<void> {
  return attempt(`write ${path}`, "Name a file in a folder that you can write.", () => replaceFile(path, chunks));
}
