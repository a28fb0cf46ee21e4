import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tensorFrom, tensorValues } from "@einkorn/spec";
import { expect, test } from "vitest";
import { readNpy, writeNpy } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

const scratchFile = () => join(scratchFolder(), "x.npy");

test.each([
  ["bool", [2], [1, 0]],
  ["i8", [], [-3]],
  ["u64", [1, 2], [1, 2]],
  ["f16", [0, 3], []],
  ["f64", [2, 1, 1], [0.1, -2]],
])("%s%j comes back as it was", async (dtype, shape, values) => {
  const path = scratchFile();
  await writeNpy(path, tensorFrom(dtype, shape, values));
  const tensor = await readNpy(path);
  expect([tensor.dtype, tensor.shape, tensorValues(tensor)]).toEqual([dtype, shape, values]);
});

test.each([
  ["NUMPY", "DUMPY", "magic word"],
  ["<f4", ">f4", "big-endian"],
  ["<f4", "<c8", "NumPy's type c8"],
  ["'<f4'", "'|O' ", "NumPy's type O"],
  ["(2,)", "(9,)", "8 bytes of data, but its type and shape need 36"],
  ["shape", "shope", "lacks a shape"],
])("with %s changed to %s, a file is refused", async (from, to, message) => {
  const path = scratchFile();
  await writeNpy(path, tensorFrom("f32", [2], [1, 2]));
  writeFileSync(path, readFileSync(path, "latin1").replace(from, to), "latin1");
  await expect(readNpy(path)).rejects.toThrow(message);
});

test("a type that NumPy lacks is refused, and nothing is written", async () => {
  const path = scratchFile();
  await expect(writeNpy(path, tensorFrom("bf16", [1], [1]))).rejects.toThrow("NumPy has no bf16");
  expect(existsSync(path)).toBe(false);
});
