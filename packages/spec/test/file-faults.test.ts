import { parseSpec } from "@einkorn/spec";
import { expect, test } from "vitest";
import { faultsOf, specText } from "./helpers.ts";

const faults = (text: string) => faultsOf(text).join("\n");
const declared = (declarations: string, compute = "y = 1") => faults(specText(compute, declarations));

test("faults in declarations", () => {
  expect(declared("inputs: {x: f32[M, N]}\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"2:16 Inside \`{…}\` or \`[…]\`, YAML takes the brackets and commas of this entry for its own. Put each entry on a line of its own, or in quotes."`,
  );
  expect(declared("input:\n  x: f32[N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"2:1 Unknown key \`input\`. Did you mean \`inputs\`?"`,
  );
  expect(declared("inputs:\n  x: f32[N]\n  x: f32[N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"4:3 The key \`x\` is repeated: it is on line 3 too."`,
  );
  expect(declared("inputs:\n\tx: f32[N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:1 YAML does not allow a tab in indentation. Indent with spaces."`,
  );
  expect(declared("inputs:\n  x: *M\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:6 YAML takes \`*M\` for an alias. A tensor is written like \`f32[*M, N]\`."`,
  );
  expect(declared("inputs:\n  x: [M, N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:6 \`inputs.x\` must be a type and a shape, such as \`f32[M, N]\`."`,
  );
  expect(declared("summary: a: b\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"2:10 YAML takes the second \`: \` for another key. Put the summary in quotes."`,
  );
  expect(declared("summary: 'a\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"7:1 This is not valid YAML: Missing closing 'quote."`,
  );
  expect(declared("inputs:\n  x: float32[N]\n  z: f23[N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:6 Unknown type \`float32\`. Write \`f32\`.
    4:6 Unknown type \`f23\`. Did you mean \`f32\`?"
  `);
  expect(declared("inputs:\n  x: f32\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:6 A tensor needs a shape: \`f32[M, N]\`, or \`f32[]\` for no axes."`,
  );
  expect(declared("inputs:\n  x: f32[N, *M]\n  z: f32[..., N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:13 Only the first axis may be starred.
    4:10 Write \`*M\`, with a name of your choice, for any number of leading axes."
  `);
  expect(declared("inputs:\n  x: f32[*2]\n  z: f32[-1]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:6 A star takes a bare size name, as in \`*M\`.
    4:10 A size cannot be negative. Give it a name."
  `);
  expect(declared("inputs:\n  in: f32[N]\n  a-b: f32[N]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:3 \`in\` is a reserved word. Choose another name.
    4:3 \`a-b\` is not a name. Use ASCII letters, digits and \`_\`, with no digit first."
  `);
  expect(declared("inputs:\n  y: f32[]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "5:3 \`y\` is declared twice: it is on line 3 too.
    7:3 \`y\` is an input, which cannot change. Declare it under \`inouts\` to update it."
  `);
  expect(declared("inputs:\n  x: f32[N // 2]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:10 No argument gives the size \`N\`. It must stand in a required input or inout, alone or as \`a * N + b\`, or be a param."`,
  );
  expect(declared("inputs:\n  x: f32[N]\n  z: f32[*N] = N\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "4:11 \`*N\` must be a size name that is starred in a required input or inout.
    4:16 An optional input reads as a constant, such as \`0\` or \`-inf\`."
  `);
  expect(declared("inputs:\n  x: i64[]\n  z: f32[x]\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"4:10 A size may use only sizes, params and scalars defined from those, but \`x\` is a tensor."`,
  );
  expect(declared("params:\n  eps: 0.1\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:8 \`params.eps\` must be a type with an optional default, such as \`f32 = 1e-5\`."`,
  );
  expect(declared("params:\n  p: f32[N]\n  a: i64 = b\n  b: i64 = 0.5\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:6 A param is a scalar, with no shape. Declare a tensor under \`inputs\`.
    4:12 A default may use only the params above it, and \`b\` is not one of them.
    5:12 \`b\` must be an integer, but this is a float. Convert it with \`i64(…)\`."
  `);
  expect(declared("params:\n  y: f32")).toMatchInlineSnapshot(`
    "1:1 The operator has no result. Declare a tensor under \`outputs\` or \`inouts\`.
    5:3 \`y\` is a param, so it cannot be defined."
  `);
  expect(declared("outputs:\n  y: f32[] = 0")).toMatchInlineSnapshot(`"3:14 Only an input can be optional."`);
  expect(declared("types:\n  T: [f32, f16]\n  exp: [f32]\noutputs:\n  y: T[]")).toMatchInlineSnapshot(`
    "3:3 No input or inout has the type \`T\`, so a call cannot bind it. Use one type in its place.
    4:3 \`exp\` already names a type or a function."
  `);
  expect(declared("requires: N > 0\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"2:11 \`requires\` must be a list of conditions, each on a line of its own after \`- \`."`,
  );
  expect(declared("requires:\n  - y > 0\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(
    `"3:5 A condition in \`requires\` may use only sizes, params and scalars defined from those, but \`y\` is a tensor."`,
  );
  expect(
    declared(
      "inputs:\n  x: f32[N]\nworkloads:\n  - {device: cpu, sizes: {n: 1}, params: {p: 1}}\ntolerance: {z: 0.1}\noutputs:\n  y: f32[]",
    ),
  ).toMatchInlineSnapshot(`
    "5:19 This workload must also give \`N\`.
    5:27 \`n\` is not a size name of this operator. Did you mean \`N\`?
    5:43 \`p\` is not a param of this operator.
    6:13 \`z\` is not an output or inout of this operator. Use \`y\`."
  `);
  expect(declared("workloads:\n  - {device: tpu}\noutputs:\n  y: f32[]")).toMatchInlineSnapshot(`
    "3:5 The key \`sizes\` is missing.
    3:14 \`workloads[0].device\` must be \`cpu\` or \`gpu\`."
  `);
  expect(
    declared(
      "types:\n  T: [f32]\nparams:\n  p: i64\nworkloads:\n  - {device: cpu, sizes: {}, types: {T: f16}, params: {p: 0.5}}\noutputs:\n  y: f32[]",
    ),
  ).toMatchInlineSnapshot(`
    "7:41 \`T\` may be \`f32\`, not \`f16\`.
    7:59 \`p\` must be a whole number."
  `);
  expect(
    declared(
      "inputs:\n  x: f32[]\n  z: f32[]\nsamplers:\n  x: normle(0, 1)\n  z: normal(K, seed=1)\noutputs:\n  y: f32[]",
    ),
  ).toMatchInlineSnapshot(`
    "6:6 A sampler is a draw, such as \`normal(0, 1)\`. Did you mean \`normal\`?
    7:6 \`normal(mean, std)\` takes 2 arguments, not 1.
    7:13 Unknown name \`K\`.
    7:16 The options of a draw are \`special\` and \`share\`."
  `);
});

test("faults in the file", () => {
  expect(faults("name:\u00a0a\ncompute: y = 1\n")).toContain("no-break space");
  expect(faults("```yaml\nname: a\n```\n")).toContain("Markdown code fence");
  expect(faults("")).toMatchInlineSnapshot(
    `"1:1 A spec must be a mapping with the keys \`name\`, \`compute\`, and \`outputs\` or \`inouts\`."`,
  );
  expect(faults("name: a\noutputs:\n  y: f32[]\ncompute: >\n  z = 1\n  y = z\n")).toMatchInlineSnapshot(
    `"4:10 After \`>\`, YAML joins these lines into one. Write \`compute: |\`."`,
  );
  expect(faults("name: a\noutputs:\n  y: f32[]\ncompute:\n  z = 1\n  y = z\n")).toMatchInlineSnapshot(
    `"5:3 Without \`|\`, YAML joins these lines into one. Write \`compute: |\`."`,
  );
  expect(faults("name: a-b\noutputs:\n  y: f32[]\ncompute: y = 1\n")).toMatchInlineSnapshot(
    `"1:7 \`name\` must be an identifier: ASCII letters, digits and \`_\`, with no digit first."`,
  );
  expect(faults("name: a\noutputs:\n  y: f32[]\n")).toMatchInlineSnapshot(`"1:1 The key \`compute\` is missing."`);
  expect(faults("name: a\n---\nname: b\n")).toMatchInlineSnapshot(
    `"2:1 A second YAML document starts here. Give each operator its own file."`,
  );
  expect(faults("n\u0000a\u0000m\u0000e\u0000")).toMatchInlineSnapshot(
    `"1:1 The file holds zero bytes, so it is not UTF-8 text. Save it as UTF-8."`,
  );
});

test("faults that depend on the declared types", () => {
  expect(declared("types:\n  T: [i32, f32]\ninputs:\n  x: T[]\noutputs:\n  y: T[]", "y = x & 1")).toMatchInlineSnapshot(
    `"9:7 \`&\` takes integers, but this is a float. For conditions, write \`and\`. This is where \`T\` is \`f32\`."`,
  );
  expect(declared("inputs:\n  x: f32[N]\noutputs:\n  y: f32[]", "y = softmax(x)")).toMatchInlineSnapshot(
    `"7:3 \`y\` has 0 axes, but \`softmax\` gives it 1."`,
  );
});

test("a fault shows its file, its place and its line", () => {
  expect(() =>
    parseSpec(specText("y[i] = (x[i]  # first\n        + xx[i])"), "a.yaml"),
  ).toThrowErrorMatchingInlineSnapshot(`
    [SpecError: a.yaml:8:13: Unknown name \`xx\`. Did you mean \`x\`?
    > 8 |           + xx[i])
        |             ^^]
  `);
});
