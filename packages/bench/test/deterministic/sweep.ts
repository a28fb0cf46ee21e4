/** The long mode: `npx tsx packages/bench/test/deterministic/sweep.ts PROVIDER DTYPE [PART PARTS]`. */

import { closeProviders } from "@einkorn/runtime";
import type { DType } from "@einkorn/spec";
import { BATCHES, differences, MORE_BATCHES, SCATTERS, specOf } from "./rows.ts";

const [provider = "c", dtype = "f32", part = "0", parts = "1"] = process.argv.slice(2);
const batches = [...BATCHES, ...SCATTERS, ...MORE_BATCHES].filter((_, at) => at % Number(parts) === Number(part));
for (const batch of batches) {
  const found = await differences(batch, { provider, deterministic: true }, dtype as DType).catch((error) => [error]);
  console.log(`${specOf(batch).name}: ${found.join(", ") || "the same bits"}`);
  if (found.length > 0) process.exitCode = 1;
}
await closeProviders();
