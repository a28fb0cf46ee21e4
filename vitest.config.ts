import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { skipReporter } from "./tools/repo/src/skip-reporter.ts";

const MODES = ["gpu", "mlir"];
const testsOf = (mode: string): string => `{packages,tools}/*/test/**/*.${mode}.test.ts`;

/** `--mode gpu` runs the tests that need a real GPU, and `--mode mlir` those that need MLIR's tools. */
export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      { find: /^@einkorn\/(\w+)$/, replacement: fileURLToPath(new URL("packages/$1/src/index.ts", import.meta.url)) },
    ],
  },
  test: {
    include: [MODES.includes(mode) ? testsOf(mode) : "{packages,tools}/*/test/**/*.test.ts"],
    exclude: MODES.includes(mode) ? [] : MODES.map(testsOf),
    reporters: ["default", skipReporter],
    maxWorkers: "100%",
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
}));
