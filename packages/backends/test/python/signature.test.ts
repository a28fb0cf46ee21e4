import { parseSpec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { commentLines, packageFiles, pythonFunction, pythonLiteral, pythonString } from "../../src/python/index.ts";

const spec = parseSpec(
  String.raw`
name: shift
summary: Adds """things""" \N{x}
inputs:
  bias: f32[N] = 0
  x: f32[N]
params:
  times: i64
  step: f32 = 1
outputs:
  y: f32[N]
compute: |
  y[n] = x[n] + bias[n] + times * step
`,
  "shift.yaml",
);

test("tensors go by position and params by name, and the summary stays text", () => {
  expect(pythonFunction(spec, "Tensor").header).toBe(String.raw`def shift(
    bias: Tensor | None = None,
    x: Tensor | None = None,
    *,
    times: int,
    step: float | None = None,
) -> Tensor:
    """Adds \"\"\"things\"\"\" \\N{x}

    Inputs:
        bias: f32[N] = 0
        x: f32[N]

    Params:
        times: i64
        step: f32 = 1

    Returns:
        y: f32[N]
    """`);
});

test("text cannot leave its string or comment", () => {
  expect(pythonString('a"\n\\\u2028')).toBe(String.raw`"a\"\u000a\\\u2028"`);
  expect(commentLines("a\rb\nc")).toEqual(["# a b", "# c"]);
});

test("a float stays a float", () => {
  expect([1, -0, 1e21, 1n].map(pythonLiteral)).toEqual(["1.0", "-0.0", "1e+21", "1"]);
});

test.each(["my-ops", "../ops", "class", ""])("%j is refused as the name of a package", (name) => {
  expect(() => packageFiles({ name, units: [], dependencies: [], needsTorch: false })).toThrow(
    "cannot name a Python package",
  );
});
