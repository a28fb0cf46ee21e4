import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { skipReporter } from "./tools/repo/src/skip-reporter.ts";

const NEEDS_GPU = "{packages,tools}/*/test/**/*.gpu.test.ts";

/** `--mode gpu` runs the tests that need a real GPU, and only those. */
export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      { find: /^@einkorn\/(\w+)$/, replacement: fileURLToPath(new URL("packages/$1/src/index.ts", import.meta.url)) },
    ],
  },
  test: {
    include: [mode === "gpu" ? NEEDS_GPU : "{packages,tools}/*/test/**/*.test.ts"],
    exclude: mode === "gpu" ? [] : [NEEDS_GPU],
    reporters: ["default", skipReporter],
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
}));
