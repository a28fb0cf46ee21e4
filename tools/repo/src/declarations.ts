/** Bundles the types of the API into `dist/index.d.ts`, or into the folder that is named. */

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";

const root = fileURLToPath(new URL("../../..", import.meta.url));

const bundle = await rollup({
  input: resolve(root, "tools/cli/src/api.ts"),
  external: (name) => !/^(\.|\/|@einkorn\/)/.test(name),
  treeshake: { moduleSideEffects: false },
  plugins: [dts({ tsconfig: resolve(root, "tsconfig.json"), compilerOptions: { noCheck: true } })],
});
await bundle.write({ file: resolve(root, process.argv[2] ?? "dist", "index.d.ts"), format: "es" });
