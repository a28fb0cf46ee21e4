import { describe, vi } from "vitest";
import { library } from "./library.ts";
import { conformance } from "./suite.ts";

// Tests that run side by side share the runs of Mojo's compiler, which takes seconds to start.
vi.setConfig({ maxConcurrency: 1000, testTimeout: 900_000 });

describe.concurrent("mojo", async () => {
  await conformance("mojo");
  await library("mojo", "cpu");
});
