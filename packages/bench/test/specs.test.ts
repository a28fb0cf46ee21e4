/** Operators as users write them, unlike any in the library. */

import { join } from "node:path";
import { loadSpecs } from "@einkorn/spec";
import { describe, test } from "vitest";
import { smallBlocks } from "../../compiler/test/machine/small-blocks.ts";
import { subjectFor } from "./conformance/harness.ts";
import { verifyInterpreted } from "./interpreted.ts";

const SPECS = loadSpecs([join(import.meta.dirname, "specs")]);

test.for(SPECS)("the plans of $name are right for a CPU and for a GPU", async (spec) => {
  const variant = spec.name.length % 8;
  await verifyInterpreted(spec, "avx2", { policy: smallBlocks(variant, false) });
  await verifyInterpreted(spec, "h100", { policy: smallBlocks(variant, true) });
});

describe.each(["c", "triton"])("on %s", async (provider) => {
  const { verifies } = await subjectFor(provider);
  const chosen = SPECS.filter(({ name }) => ["viterbi", "implicit_heat", "sinkhorn", "nms"].includes(name));
  test.for(chosen)("$name is right", ({ source }) => verifies(source));
});
