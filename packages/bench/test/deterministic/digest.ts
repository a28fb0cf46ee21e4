/** Prints a digest of deterministic results, for a test to compare across numbers of threads. */

import { createHash } from "node:crypto";
import { compile } from "@einkorn/runtime";
import { bytesOf } from "../../src/inputs/views.ts";
import { argumentsOf, BATCHES, SCATTERS, specOf, TOTALS } from "./rows.ts";

const hash = createHash("sha256");
const fewRows = BATCHES.slice(0, 3).map((batch) => ({ ...batch, sizes: { ...batch.sizes, M: 2 } }));
for (const batch of [...fewRows, SCATTERS[0], { source: TOTALS, sizes: { M: 9000, N: 40 } }]) {
  const spec = specOf(batch);
  const results = await compile(spec, { deterministic: true }).call(argumentsOf(spec, batch, "f32"));
  for (const tensor of Object.values(results)) hash.update(bytesOf(tensor));
}
console.log(hash.digest("hex"));
