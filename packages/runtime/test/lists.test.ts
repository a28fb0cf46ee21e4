import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { findPython, hasPython } from "@einkorn/backends";
import { installPath, parseSpec, RunError, tensorFrom, tensorValues } from "@einkorn/spec";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { build, closeProviders, compile } from "../src/index.ts";
import { scratchFolder } from "./scratch.ts";

afterAll(closeProviders);

const floats = (shape: number[], ...values: number[]) => tensorFrom("f32", shape, values);
const skipsWithoutPython = async (context) =>
  (await hasPython(["torch", "triton", "numpy"])) || context.skip("Needs PyTorch and Triton");

/** `w` is walked in order. `g` is reduced and `h` is read backwards, so those two are joined first. */
const RAGGED = parseSpec(`name: ragged
inouts:
  w: f32[*N, D]
  h: f32[*N, D]
inputs:
  g: f32[*N, D]
outputs:
  y: f32[*N]
layouts: {w: list, g: list, h: list}
compute: |
  total = sum(g[i, d] for i in range(N) for d in range(D))
  w[i, d] = w[i, d] + total * g[i, d]
  h[i, d] = h[N - 1 - i, d]
  y[i] = w[i, 0]
`);

const PICK = parseSpec(`name: pick
inouts:
  tables: f32[E, D]
inputs:
  ids: i32[M]
outputs:
  y: f32[M, D]
layouts: {tables: list}
compute: |
  y[m, d] = tables[ids[m], d]
  tables[ids[m], d] += (1 for m in range(M) for d in range(D))
`);

describe.each(["reference", "c", "triton"])("on %s", (provider) => {
  beforeEach(async (context) => void (provider === "triton" && (await skipsWithoutPython(context))));
  const [ragged, pick] = [RAGGED, PICK].map((spec) => compile(spec, { provider }));
  const items = (from: number) => [
    floats([2], from, from + 1),
    floats([0, 2]),
    floats([1, 2, 2], from + 2, from + 3, from + 4, from + 5),
  ];

  test("items of unequal shapes join along a starred axis, and are updated in place", async () => {
    const lists = { w: items(100), g: items(0), h: items(10) };
    const results = await ragged.call({ tensors: {}, lists });
    expect(Object.keys(results)).toEqual(["y"]);
    expect(tensorValues(results.y)).toEqual([100, 102, 104]);
    expect(lists.w.flatMap(tensorValues)).toEqual([100, 116, 132, 148, 164, 180]);
    expect(lists.h.flatMap(tensorValues)).toEqual([14, 15, 12, 13, 10, 11]);
  });

  test("data picks an item, and an item that is not there is a fault", async () => {
    const tables = [floats([2], 1, 2), floats([2], 3, 4), floats([2], 5, 6)];
    const call = (...ids: number[]) =>
      pick.call({ tensors: { ids: tensorFrom("i32", [ids.length], ids) }, lists: { tables } });
    expect(tensorValues((await call(2, 0, 2)).y)).toEqual([5, 6, 1, 2, 5, 6]);
    expect(tables.flatMap(tensorValues)).toEqual([2, 3, 3, 4, 7, 8]);
    for (const id of [-1, 3, 2 ** 30]) await expect(call(id)).rejects.toThrow(RunError);
  });

  test("a plain tensor of any strides is a list too", async () => {
    const tables = { ...floats([2, 2], 1, 3, 2, 4), strides: [1, 2] };
    const { y } = await pick.call({ tensors: { tables, ids: tensorFrom("i32", [1], [1]) } });
    expect([tensorValues(y), tensorValues(tables)]).toEqual([
      [3, 4],
      [1, 2, 4, 5],
    ]);
  });
});

test("a wrong list is refused by name", async () => {
  const [ragged, pick] = [RAGGED, PICK].map((spec) => compile(spec, { provider: "reference" }));
  const [ids, row] = [tensorFrom("i32", [0], []), floats([2], 1, 2)];
  const cases = [
    [[], "at least one tensor"],
    [[row, floats([1], 1)], "`tables[1]` must have the last axes"],
    [[row, floats([1, 2], 1, 2)], "`tables[1]` has the wrong number of axes"],
    [[row, tensorFrom("f64", [2], [1, 2])], "`tables[1]` must have the type"],
    [[{ ...row, strides: [-1], offset: 1 }], "`tables[0]` must be contiguous"],
    [[row, row], "`tables[0]` overlaps `tables[1]`"],
  ];
  for (const [tables, message] of cases)
    await expect(pick.call({ tensors: { ids }, lists: { tables } })).rejects.toThrow(message);
  await expect(pick.call({ tensors: { tables: floats([0, 2]) }, lists: { ids: [ids] } })).rejects.toThrow(
    "`ids` cannot be a list",
  );
  const lists = { w: [row], g: [floats([1, 2], 1, 2)], h: [floats([2], 1, 2)] };
  await expect(ragged.call({ tensors: {}, lists })).rejects.toThrow("`g` must have as many items as `w`");
});

test("only the lists that are not walked in order are copied", async () => {
  const { notes } = await compile(RAGGED).inspect();
  expect(notes.flatMap((note) => /^The list (\w+) is joined/.exec(note)?.[1] ?? []).sort()).toEqual(["g", "h"]);
});

test.for(["c", "triton"])(
  "from Python, the %s package steps a list as PyTorch's AdamW does",
  async (provider, context) => {
    await skipsWithoutPython(context);
    const out = scratchFolder();
    await build([installPath("examples/layouts/multi_adamw.yaml")], { provider, out, python: "ops" });
    const script = fileURLToPath(new URL("list_checks.py", import.meta.url));
    const count = provider === "c" ? "200" : "12";
    const env = { ...process.env, PYTHONPATH: out, TRITON_INTERPRET: "1" };
    expect(execFileSync((await findPython(["torch"])).command, [script, count], { env, encoding: "utf8" })).toBe(
      "ok\n",
    );
  },
);
