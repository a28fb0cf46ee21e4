/** The long mode. Seeds are handed out in order to child processes, so that a kernel that crashes fails only its own. */

import { fork } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { targetNames } from "@einkorn/compiler";
import { closeProviders, preload } from "@einkorn/runtime";
import { parseSpec } from "@einkorn/spec";
import { interpretedTrial } from "./interpreted.ts";
import { randomSpec } from "./statements.ts";
import { describeFailure, providerTrial } from "./trial.ts";

const USAGE = "Usage: npm run test:random -- PROVIDER_OR_TARGET FIRST_SEED COUNT [--jobs N] [--seconds S]";

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { jobs: { type: "string", default: "1" }, seconds: { type: "string", default: "1000000" } },
});
const [where = "c", ...numbers] = positionals;
const [first = 0, count = 100] = numbers.map(Number);
const [jobs, seconds] = [Number(values.jobs), Number(values.seconds)];

/** Answers each seed with what went wrong, or with "". */
function serve(): void {
  const trial = targetNames().includes(where) ? interpretedTrial : providerTrial;
  process.on("message", async (seed: number) => {
    const failure = await trial(seed, where);
    process.send?.(failure ? describeFailure(failure) : "");
  });
  process.on("disconnect", () => closeProviders().then(() => process.exit()));
}

async function direct(): Promise<void> {
  const all = Array.from({ length: count }, (_, at) => first + at);
  if (where === "mojo")
    await preload(
      all.map((seed) => parseSpec(String(randomSpec(seed)))),
      { provider: where },
    );
  const outcomes = new Map<number, string>();
  const deadline = AbortSignal.timeout(1000 * seconds);
  setMaxListeners(2 * jobs + 10, deadline);
  let next = first;
  const work = async (): Promise<void> => {
    while (next < first + count && !deadline.aborted) {
      const child = fork(fileURLToPath(import.meta.url), process.argv.slice(2), { signal: deadline });
      const ended = new Promise<undefined>((done) => child.on("error", () => {}).on("exit", () => done(undefined)));
      for (let alive = true; alive && next < first + count; ) {
        const seed = next++;
        child.send(seed);
        const reply = await Promise.race([once(child, "message").catch(() => undefined), ended]);
        if (deadline.aborted) return;
        alive = reply !== undefined;
        outcomes.set(seed, reply?.[0] ?? `Seed ${seed}: the process ended with ${child.signalCode ?? child.exitCode}.`);
        if (outcomes.get(seed)) console.log(outcomes.get(seed));
      }
      if (child.connected) child.disconnect();
    }
  };
  await Promise.all(Array.from({ length: jobs }, work));

  let end = first;
  while (outcomes.has(end)) end++;
  const failed = [...outcomes.keys()].filter((seed) => outcomes.get(seed)).sort((a, b) => a - b);
  const agreed = end - first - failed.filter((seed) => seed < end).length;
  if (end < first + count) console.log(`Stopped after ${seconds} s, before seed ${end}.`);
  console.log(`${agreed} of ${end - first} specs from seed ${first} on agree on ${where}.`);
  if (failed.length > 0) console.log(`Failed: ${failed.join(" ")}`);
  process.exitCode = failed.length > 0 ? 1 : 0;
}

if (![first, count, jobs, seconds].every(Number.isInteger) || Math.min(count, jobs, seconds) < 1) {
  console.error(USAGE);
  process.exitCode = 2;
} else if (process.send) serve();
else await direct();
