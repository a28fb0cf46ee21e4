/** Each of a GPU's special schedules is derived for an operator from outside the library, and gives its result. */

import { join } from "node:path";
import { loadProvider } from "@einkorn/backends";
import { compile, namedTarget } from "@einkorn/compiler";
import { loadSpecs, type Spec, tensorValues } from "@einkorn/spec";
import { describe, expect, test } from "vitest";
import { smallBlocks } from "../../../compiler/test/machine/small-blocks.ts";
import { filled, subjectFor } from "../conformance/harness.ts";
import { verifyInterpreted } from "../interpreted.ts";

const specOf = (name: string): Spec => loadSpecs([join(import.meta.dirname, `${name}.yaml`)])[0];

test.for([
  ["conv1d", "come in patches"],
  ["conv1d_first", "become one axis of the product"],
  ["scatter_max", "sorted by their keys"],
  ["doc_attention", "the filter keeps nothing for a tile"],
  ["sparse_attention", "the filter keeps nothing for a tile"],
  ["linear_xent", "The product z stays in registers"],
  ["ln_backward", "taken while the rows are on the chip"],
  ["gated_rnn", "is linear, so it is a scan"],
  ["returns", "is linear, so it is a scan"],
  ["w8_matmul", "is computed once and stored"],
  ["group_norm_silu", "shared out among programs"],
  ["bn_last", "its own mean and centred squares"],
  ["maxsim", "stays in registers"],
  ["tri_mul", "stored by a kernel of its own"],
])("%s: %s", async ([name, note]) => {
  const spec = specOf(name);
  const { notes } = compile(spec.bind(spec.bindings()[0]), namedTarget("h100"), { cooperative: true });
  expect(notes.join("\n")).toContain(note);
  for (const variant of [0, 7])
    await verifyInterpreted(spec, "h100", { cooperative: true, policy: smallBlocks(variant, true) });
});

describe("on triton", async () => {
  const [triton, reference] = [await subjectFor("triton"), await subjectFor("reference")];

  test.for([
    ["avg_pool", "ek.load_in_order("],
    ["take", "ek.scattered("],
  ])("%s places its threads by %s", async ([name, helper]) => {
    const spec = specOf(name);
    const { plan } = compile(spec.bind(), namedTarget("h100"));
    const files = (await loadProvider("triton")).print([{ spec, plans: [plan] }], {
      target: namedTarget("h100"),
      python: "ops",
    });
    expect(new Map(files).get(`ops/_kernels_${name}.py`)).toContain(helper);
    await triton.verifies(spec.source);
  });

  test("patches that overhang the batch and the borders give the convolution", async () => {
    const wave = (at: number): number => ((at * 7) % 5) - 2;
    const tensors = { x: filled("bf16", [15, 4, 4, 16], wave), weight: filled("bf16", [24, 3, 3, 16], wave) };
    const [ours, expected] = await Promise.all(
      [triton, reference].map((subject) => subject.operator("conv2d")(tensors, { stride: 1n, pad: 1n })),
    );
    expect(tensorValues(ours.y)).toEqual(tensorValues(expected.y));
  });
});
