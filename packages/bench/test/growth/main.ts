/** `npm run test:growth -- [SPEC…]` times each operator on `c`, at its workload and with its longest size ten times that. */

import { namedTarget } from "@einkorn/compiler";
import { closeProviders, compile } from "@einkorn/runtime";
import { installPath, loadSpecs } from "@einkorn/spec";
import { type Case, sampleArguments, workloadsFor } from "../../src/inputs/index.ts";
import { neededGrowth, planned, tenfold } from "./cases.ts";

/** A call that leaves the caches is a few times slower for each element. One of a higher order is ten times slower. */
const CACHES = 5;

// The time of one thread on its processor does not depend on what else the machine is doing.
process.env.OMP_NUM_THREADS = "1";

const names = process.argv.slice(2);
const faster: string[] = [];
for (const spec of loadSpecs(names.length > 0 ? names : [installPath("operators")])) {
  const [usual] = workloadsFor(spec, "cpu");
  const [larger] = tenfold(spec, usual);
  const compiled = compile(spec, { provider: "c" });
  const [loaded, { plan }] = [await compiled.load(usual.operator.types), await compiled.inspect(usual.operator.types)];
  const milliseconds = (chosen: Case): number => {
    const call = loaded.prepare?.(sampleArguments(chosen)) as () => void;
    const rounds = [0, 1, 2].map(() => {
      const start = process.cpuUsage();
      call();
      const { user, system } = process.cpuUsage(start);
      return (user + system) / 1000;
    });
    return Math.min(...rounds);
  };
  const times = [usual, larger].map(milliseconds);
  const bytes = [usual, larger].map((each) => planned(plan, namedTarget("host"), each).bytes);
  const [time, memory, needed] = [times[1] / times[0], bytes[1] / bytes[0], neededGrowth(usual, larger)];
  if (time > CACHES * needed.work || memory > 2 * needed.memory) faster.push(spec.name);
  const shown = (factor: number, need: number): string => `×${factor.toFixed(1)} (needs ×${need.toFixed(1)})`;
  console.log(
    `${spec.name}: ${times[0].toFixed(2)} ms, time ${shown(time, needed.work)}, memory ${shown(memory, needed.memory)} at ${larger.name}`,
  );
}
await closeProviders();
console.log(faster.length > 0 ? `Too fast a growth: ${faster.join(" ")}` : "None grows faster than it needs.");
process.exitCode = faster.length > 0 ? 1 : 0;
