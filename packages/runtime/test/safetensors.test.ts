import { lstatSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DTYPES, type DType, EinkornError, tensorFrom, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { readSafetensors, writeSafetensors } from "../src/safetensors.ts";
import { scratchFolder } from "./scratch.ts";

function fileBytes(header: unknown, data: number[] = []): Buffer {
  const text = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(text.length));
  return Buffer.concat([length, text, Buffer.from(data)]);
}

function read(bytes: Buffer) {
  const path = join(scratchFolder(), "in.safetensors");
  writeFileSync(path, bytes);
  return readSafetensors(path);
}

test("every type, a scalar and an empty tensor come back as they were", async () => {
  const path = join(scratchFolder(), "new", "all.safetensors");
  const typed = (Object.keys(DTYPES) as DType[]).map((dtype) => [dtype, tensorFrom(dtype, [1, 3], [1, 0, 1])]);
  const tensors = {
    ...Object.fromEntries(typed),
    größe: tensorFrom("f32", [], [2]),
    none: tensorFrom("i8", [0, 2], []),
  };
  await writeSafetensors(path, tensors);
  expect(await readSafetensors(path)).toEqual(tensors);
  expect(readFileSync(path).readBigUInt64LE() % 8n).toBe(0n);
});

test("a view is written as its elements, through a link", async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, "real"), "");
  symlinkSync("real", join(folder, "link"));
  const base = tensorFrom("f32", [5], [0, 1, 2, 3, 4]);
  const transposed = { ...base, shape: [2, 2], strides: [1, 2], offset: 1 };
  await writeSafetensors(join(folder, "link"), { transposed, tail: { ...base, shape: [2], offset: 3 } });
  const back = await readSafetensors(join(folder, "real"));
  expect([tensorValues(back.transposed), tensorValues(back.tail)]).toEqual([
    [1, 3, 2, 4],
    [3, 4],
  ]);
  expect(lstatSync(join(folder, "link")).isSymbolicLink()).toBe(true);
});

test("it reads a file with metadata and unaligned data", async () => {
  const header = { __metadata__: { format: "pt" }, x: { dtype: "BF16", shape: [1], data_offsets: [1, 3] } };
  expect(tensorValues((await read(fileBytes(header, [9, 0xc0, 0x3f]))).x)).toEqual([1.5]);
});

const entry = { dtype: "I16", shape: [2], data_offsets: [0, 4] };
test.each([
  ["it is too short", Buffer.alloc(0)],
  ["does not start with the length of a header", Buffer.from("PK\x03\x04 a zip archive")],
  ["its header is not JSON", fileBytes("{")],
  ["not a JSON object", fileBytes([])],
  ['lacks a valid "shape"', fileBytes({ x: { ...entry, shape: [-2] } })],
  ['has the type "C64"', fileBytes({ x: { ...entry, dtype: "C64" } })],
  ["type and shape need 2000000000000", fileBytes({ x: { ...entry, shape: [1e12] } })],
  ["cut short", fileBytes({ x: entry }, [1, 2])],
  ["overlap", fileBytes({ x: entry, y: entry }, [1, 2, 3, 4])],
])("a bad file is refused: %s", async (message, bytes) => {
  const reading = read(bytes);
  await expect(reading).rejects.toThrow(EinkornError);
  await expect(reading).rejects.toThrow(message);
});

test("a missing file and a folder are named as such", async () => {
  await expect(readSafetensors(join(scratchFolder(), "none"))).rejects.toThrow("there is no such file");
  await expect(readSafetensors(scratchFolder())).rejects.toThrow("it is a folder");
});
