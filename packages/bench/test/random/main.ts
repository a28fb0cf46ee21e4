/** The long mode: `npm run test:random -- PROVIDER FIRST_SEED COUNT`. A target in place of the provider interprets the plans. */

import { targetNames } from "@einkorn/compiler";
import { closeProviders, compile } from "@einkorn/runtime";
import { interpretedTrial } from "./interpreted.ts";
import { describeFailure, runTrial } from "./trial.ts";

const [provider = "c", ...numbers] = process.argv.slice(2);
const [first = 0, count = 100] = numbers.map(Number);
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  console.error("Usage: npm run test:random -- PROVIDER FIRST_SEED COUNT");
  process.exit(2);
}

const failed: number[] = [];
for (let seed = first; seed < first + count; seed++) {
  // A kernel that crashes takes this process with it, so the seed is shown first.
  process.stderr.write(`seed ${seed}\r`);
  const failure = targetNames().includes(provider)
    ? await interpretedTrial(seed, provider)
    : await runTrial(seed, (spec) => {
        const compiled = compile(spec, { provider });
        return (args) => compiled.call(args);
      });
  if (!failure) continue;
  failed.push(seed);
  console.log(describeFailure(failure));
}
await closeProviders();
console.log(
  `${count - failed.length} of ${count} specs agree on ${provider}.${failed.length > 0 ? ` Failed: ${failed.join(" ")}` : ""}`,
);
process.exitCode = failed.length > 0 ? 1 : 0;
