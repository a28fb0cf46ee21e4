import { ArgumentError, allocateTensor, bindCall, parseSpec, resolveShapes } from "@einkorn/spec";
import { expect, test } from "vitest";
import { specText } from "./helpers.ts";

const spec = parseSpec(
  specText(
    "Out = N // step - 1\ny[m, n] = 0",
    `types:
  T: [f32, f16]
inputs:
  x: T[*M, 2 * N]
  bias: T[N] = 0
inouts:
  u: f32[*M]
params:
  step: i32
  scale: f32 = 1 / N
outputs:
  y: T[*M, Out]
requires:
  - step >= 0`,
  ),
);
const [x, u] = [allocateTensor("f32", [2, 3, 8]), allocateTensor("f32", [2, 3])];

function refusal(tensors: object, params: object = { step: 1 }) {
  try {
    bindCall(spec, { tensors: { x, u, ...tensors }, params: { ...params } });
    return "accepted";
  } catch (error) {
    if (error instanceof ArgumentError) return error.message;
    throw error;
  }
}

test("arguments bind types, sizes, starred axes and defaults", () => {
  const bound = bindCall(spec, { tensors: { x: allocateTensor("f16", [2, 3, 8]), u }, params: { step: 2 } });
  expect(bound.operator.types).toEqual({ T: "f16" });
  expect(bound).toMatchObject({
    sizes: { M: 6, N: 4 },
    params: { step: 2n, scale: 0.25 },
    outputShapes: { y: [2, 3, 1] },
  });
  expect(resolveShapes(spec.bind(), { sizes: { M: [], N: 4 }, params: { step: 1 } }).shapes).toEqual({
    x: [8],
    bias: [4],
    u: [],
    y: [3],
  });
});

test("wrong tensors are refused by name", () => {
  expect(refusal({ bais: u })).toMatchInlineSnapshot(`"\`sample\` takes no tensor \`bais\`. Did you mean \`bias\`?"`);
  expect(refusal({ x: undefined })).toMatchInlineSnapshot(`"\`sample\` needs the input \`x: T[*M, 2 * N]\`."`);
  expect(refusal({ x: [1, 2] })).toMatchInlineSnapshot(
    `"\`x\` must be a tensor, with \`dtype\`, \`shape\`, \`strides\`, \`offset\` and \`data\`."`,
  );
  expect(refusal({ x: { ...x, offset: 1 } })).toMatchInlineSnapshot(
    `"\`x\` reaches positions 1 to 48 of its data, which has 48 elements."`,
  );
  expect(refusal({ x: { ...x, dtype: "f16" } })).toMatchInlineSnapshot(
    `"\`x\` is f16, so its data must be a Uint16Array."`,
  );
  expect(refusal({ x: allocateTensor("f64", [2, 3, 8]) })).toMatchInlineSnapshot(
    `"\`x\` must be f32 or f16, but it is f64."`,
  );
  expect(refusal({ bias: allocateTensor("f16", [4]) })).toMatchInlineSnapshot(
    `"\`bias\` must be f32, as \`x\` is, but it is f16."`,
  );
  expect(refusal({ x: allocateTensor("f32", []) })).toMatchInlineSnapshot(
    `"\`x\` must be f32[*M, 2 * N], with at least 1 axis, but it has the shape []."`,
  );
  expect(refusal({ x: allocateTensor("f32", [2, 3, 7]) })).toMatchInlineSnapshot(
    `"\`x\` has 7 elements on the axis of size \`2 * N\`, which no whole \`N\` of 0 or more gives."`,
  );
  expect(refusal({ bias: allocateTensor("f32", [5]) })).toMatchInlineSnapshot(
    `"\`bias\` must be f32[N], which is [4] here, but it has the shape [5]. \`N\` comes from \`x\`."`,
  );
  expect(refusal({ u: allocateTensor("f32", [3, 2]) })).toMatchInlineSnapshot(
    `"\`u\` must be f32[*M], which is [2, 3] here, but it has the shape [3, 2]. \`M\` comes from \`x\`."`,
  );
});

test("wrong params are refused by name", () => {
  expect(refusal({}, {})).toMatchInlineSnapshot(`"\`sample\` needs the param \`step\` (i32)."`);
  expect(refusal({}, { step: 1, scal: 1 })).toMatchInlineSnapshot(
    `"\`sample\` has no param \`scal\`. Did you mean \`scale\`?"`,
  );
  expect(refusal({}, { step: 1.5 })).toMatchInlineSnapshot(
    `"The param \`step\` is i32, so it must be a whole number, not 1.5."`,
  );
  expect(refusal({}, { step: 2 ** 31 })).toMatchInlineSnapshot(
    `"The param \`step\` is i32, so it must be from -2147483648 to 2147483647, not 2147483648."`,
  );
  expect(refusal({}, { step: -1 })).toMatchInlineSnapshot(
    `"\`sample\` requires \`step >= 0\`, which is false, with step = -1."`,
  );
  expect(refusal({}, { step: 0 })).toMatchInlineSnapshot(
    `"The size \`Out\` of \`y\` divides by zero, with M = 6, N = 4."`,
  );
  expect(refusal({}, { step: 5 })).toMatchInlineSnapshot(
    `"The size \`Out\` of \`y\` comes out as -1, which no size can be."`,
  );
});

test("an inout may interleave with another argument, but not touch it or itself", () => {
  const { data } = allocateTensor("f32", [54]);
  const wide = { ...x, strides: [27, 9, 1], data };
  expect(refusal({ x: wide, u: { ...u, strides: [27, 9], offset: 8, data } })).toBe("accepted");
  expect(refusal({ x: wide, u: { ...u, strides: [27, 9], offset: 7, data } })).toMatchInlineSnapshot(
    `"The inout \`u\` overlaps \`x\` in memory. Pass a copy of one of them."`,
  );
  expect(refusal({ u: { ...u, strides: [3, 2], data } })).toBe("accepted");
  expect(refusal({ u: { ...u, strides: [2, 1], data } })).toMatchInlineSnapshot(
    `"The inout \`u\` overlaps itself: its strides reach an element twice. Pass a copy."`,
  );
});
