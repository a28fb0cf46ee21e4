import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { allSteps, namedTarget, compile as runPasses } from "@einkorn/compiler";
import {
  installPath,
  loadSpec,
  parseSpec,
  parseViewFile,
  RunError,
  tensorFrom,
  tensorValues,
  viewSpecText,
  viewsIn,
} from "@einkorn/spec";
import { afterAll, expect, test } from "vitest";
import { pythonWith } from "../../layout/test/outside.ts";
import { randomViews } from "../../layout/test/random-views.ts";
import { closeProviders, compile, loadView, parseView } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

afterAll(closeProviders);

const counting = (...shape: number[]) =>
  tensorFrom(
    "f32",
    shape,
    Array.from({ length: shape.reduce((a, b) => a * b, 1) }, (_, at) => at),
  );

/** A view's params, and NumPy's way to the same array from `a(…)`, which counts from 0 in that shape. */
const SHIPPED = [
  ["nhwc_to_nchw", { N: 2, H: 3, W: 4, C: 5 }, "a(2, 3, 4, 5).transpose(0, 3, 1, 2)"],
  ["im2col", { N: 2, H: 5, W: 4, C: 2, R: 3, S: 2 }, "np.moveaxis(windows(a(2, 5, 4, 2), (3, 2), (1, 2)), 3, -1)"],
  [
    "im2col",
    { N: 1, H: 7, W: 6, C: 2, R: 3, S: 2, STRIDE: 2, ROWS: 3, COLUMNS: 3 },
    "np.moveaxis(windows(a(1, 7, 6, 2), (3, 2), (1, 2)), 3, -1)[:, ::2, ::2]",
  ],
  [
    "vol2col",
    { N: 2, D: 4, H: 5, W: 4, C: 2, Q: 2, R: 3, S: 2 },
    "np.moveaxis(windows(a(2, 4, 5, 4, 2), (2, 3, 2), (1, 2, 3)), 4, -1)",
  ],
  ["unfold", { BEFORE: 2, N: 3, AFTER: 4 }, "np.moveaxis(a(2, 3, 4), 1, 0)"],
  ["windows", { M: 2, N: 9, SIZE: 3, STEP: 2, COUNT: 4 }, "windows(a(2, 9), 3, 1)[:, ::2]"],
  ["reflection", { H: 2, W: 4, C: 3 }, "np.fliplr(a(2, 4, 3))"],
  ["rotation", { H: 2, W: 4, C: 3 }, "np.rot90(a(2, 4, 3))"],
  ["projection", { M: 3, N: 9, FIRST: 1, STEP: 3, COUNT: 3 }, "a(3, 9)[:, 1::3]"],
  ["reshape", { M: 3, N: 4 }, "a(2, 6).reshape(3, 4)"],
] as const;

test("each view that ships is what NumPy makes it, from Node and as an operator", async (context) => {
  const program = `import json, math, numpy as np
from numpy.lib.stride_tricks import sliding_window_view as windows
a = lambda *shape: np.arange(math.prod(shape)).reshape(shape)
print(json.dumps([[each.shape, each.ravel().tolist()] for each in [${SHIPPED.map(([, , numpy]) => numpy)}]]))`;
  const wanted = JSON.parse(pythonWith("numpy", context)(["-c", program]));
  expect(new Set(SHIPPED.map(([name]) => name))).toEqual(new Set(viewsIn().keys()));
  for (const [at, [name, params]] of SHIPPED.entries()) {
    const [view, x] = [loadView(name, params), counting(400)];
    expect([view.shape, [...view.over(x.data).materialize()]], name).toEqual(wanted[at]);
    expect(tensorValues({ dtype: "f32", ...view.over(x.data).strided }), name).toEqual(wanted[at][1]);
    const { y } = await compile(viewsIn().get(name), { provider: "reference" }).call({ tensors: { x }, params });
    expect([y.shape, tensorValues(y)], name).toEqual(wanted[at]);
  }
});

test("the spec of a random view gathers its offsets", async () => {
  const fitting = randomViews(50, false).filter(({ offsets }) =>
    offsets.every((offset) => offset >= 0 && offset < 2000),
  );
  const x = counting(40, 50);
  expect(fitting.length).toBeGreaterThan(30);
  for (const { text, params, offsets } of fitting) {
    const spec = parseSpec(viewSpecText(parseViewFile(text, "random.dtl")));
    expect(
      tensorValues((await compile(spec, { provider: "reference" }).call({ tensors: { x }, params })).y),
      text,
    ).toEqual(offsets);
  }
});

test("a view reads its buffer in place, and never outside it", () => {
  const data = new Int32Array([10, 11, 12, 13, 14]);
  const squares = parseView("for (int i = 0; i < N; i++) { out = i * i; }", { N: 4 }).over(data);
  data[4] = 99;
  expect([squares.at(2), squares.strided]).toEqual([99, undefined]);
  expect(() => squares.at(3)).toThrow(RunError);
  expect(() => squares.at(4)).toThrow("none at 4");
  expect(() => loadView("reshape", { M: 2, N: 3 }).over(data)).toThrow("offsets 0 to 5, and the buffer has 5");
  expect(() => loadView("reshape", { M: 2 })).toThrow("needs a value for N");
});

test("an operator calls a view beside it, in any shape of as many elements, whatever the view's names", async () => {
  const folder = scratchFolder();
  writeFileSync(
    join(folder, "mirror.dtl"),
    "\ufefffor (int x = 0; x < 2; x++) {\r\n for (int in = 1; in < y + 1; in++) { out = x * y + y - in; } }\r\n",
  );
  const spec = (shape: string) =>
    parseSpec(
      `name: user\ninputs:\n  a: f32[2, N]\noutputs:\n  b: f32[${shape}]\ncompute: |\n  b = mirror(a, y=N)\n`,
      join(folder, "user.yaml"),
    );
  const tensors = { a: counting(2, 3) };
  expect(tensorValues((await compile(spec("N, 2")).call({ tensors })).b)).toEqual([2, 1, 0, 5, 4, 3]);
  await expect(compile(spec("N"), { provider: "reference" }).call({ tensors })).rejects.toThrow(
    "as many elements as the view mirror",
  );
  writeFileSync(join(folder, "mirror.dtl"), "for (int i = 0; i < 2; j++) { out = i; }");
  expect(() => spec("N")).toThrow("mirror.dtl:1:24: This header declares `i`, but steps `j`");
});

test.each(["avx512", "h100"])("on %s, im2col and a product allocate and launch what a convolution does", (target) => {
  const outline = (file: string) => {
    const { plan } = runPasses(loadSpec(installPath(file)).bind(), namedTarget(target));
    return allSteps(plan.steps).flatMap((step) =>
      step.kind === "allocate" ? step.buffer.shape.length : step.kind === "launch" ? "launch" : [],
    );
  };
  expect(outline("examples/layouts/im2col_conv.yaml")).toEqual(outline("operators/matrix/conv2d.yaml"));
});

test("im2col and a product give a convolution's numbers", async () => {
  const input = { tensors: { x: counting(2, 6, 5, 3), weight: counting(4, 3, 2, 3) }, params: { pad: 1, stride: 2 } };
  const { y } = await compile(installPath("examples/layouts/im2col_conv.yaml")).call(input);
  expect(y).toEqual((await compile("conv2d", { provider: "reference" }).call(input)).y);
});
