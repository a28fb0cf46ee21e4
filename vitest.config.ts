import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: {
    alias: [
      { find: /^@einkorn\/(\w+)$/, replacement: fileURLToPath(new URL("packages/$1/src/index.ts", import.meta.url)) },
    ],
  },
  test: { include: ["{packages,tools}/*/test/**/*.test.ts"], testTimeout: 120_000, hookTimeout: 300_000 },
});
