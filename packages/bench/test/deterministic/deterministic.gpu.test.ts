import { closeProviders } from "@einkorn/runtime";
import { afterAll, expect, test } from "vitest";
import { BATCHES, differences, MORE_BATCHES, SCATTERS, specOf } from "./rows.ts";

afterAll(closeProviders);

for (const batch of [...BATCHES, ...SCATTERS, ...MORE_BATCHES]) {
  test(`${specOf(batch).name} gives the same bits on every run and in every batch`, async () => {
    expect(await differences(batch, { provider: "triton", deterministic: true })).toEqual([]);
  });
}
