import { fileURLToPath } from "node:url";
import { ArgumentError, DTYPES, type DType, type Tensor, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterAll, expect, test, vi } from "vitest";
import { findPython, PythonWorker, pythonParams } from "../../src/python/index.ts";
import { needsTriton } from "../triton/package.ts";

const ECHO = fileURLToPath(new URL("echo.py", import.meta.url));
const worker = new PythonWorker();
afterAll(() => worker.close());

test("tensors of every type come back with their values, whatever their strides", async (context) => {
  await needsTriton(context);
  const tensors = (Object.keys(DTYPES) as DType[]).flatMap((dtype) => {
    const dense = tensorFrom(dtype, [2, 3], [0, 1, 2, 3, 0, 6]);
    return [dense, { ...dense, shape: [3, 2], strides: [-1, 3], offset: 2 }, { ...dense, shape: [0, 3] }];
  });
  const result = await worker.call<{ tensors: Tensor[] }>(ECHO, "echo", { tensors });
  const contents = (tensor: Tensor) => [tensor.dtype, tensor.shape, tensorValues(tensor)];
  expect(result.tensors.map(contents)).toEqual(tensors.map(contents));
});

test("views keep their strides and share their memory, and params keep their kinds", async (context) => {
  await needsTriton(context);
  const second = tensorFrom("i32", [4], [1, 2, 3, 4]);
  const first = { ...second, shape: [2], strides: [2], offset: 1 };
  const params = pythonParams({ whole: 1, count: 2n ** 62n, flag: true });
  expect(await worker.call(ECHO, "describe", { first, second, params })).toEqual({
    strides: [2],
    values: [3, 5],
    types: ["float", "int", "bool"],
  });
});

test("a refusal keeps its class, and a crash costs one call", async (context) => {
  await needsTriton(context);
  await expect(worker.call(ECHO, "refuse")).rejects.toEqual(new ArgumentError("x is wrong."));
  await expect(worker.call(ECHO, "crash")).rejects.toThrow("Python stopped");
  expect(await worker.call(ECHO, "echo", { big: 2n ** 60n, x: Number.NaN })).toEqual({ big: 2n ** 60n, x: Number.NaN });
});

test("a missing Python is reported with the remedy", async (context) => {
  vi.stubEnv("EINKORN_PYTHON", fileURLToPath(new URL("no-such-python", import.meta.url)));
  context.onTestFinished(() => void vi.unstubAllEnvs());
  await expect(findPython()).rejects.toThrow(/Cannot run Python as .*no-such-python.*einkorn setup triton/);
});
